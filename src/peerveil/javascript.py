"""Runs the ES modules of `browser/` in an embedded engine, so that page and command share one code.

The engine has no files, no network and no DOM.
"""

import json
import posixpath
import re
import threading
from importlib.resources import files
from typing import Any

import quickjs

from peerveil.errors import InputError

BROWSER = files("peerveil") / "browser"
_IMPORT = re.compile(r'^import (\{(?:\s*\w+,)*\s*\w*\s*\}) from "(\.[./\w]+\.js)";', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:function|class|const) (\w+))", re.MULTILINE)
_UNSUPPORTED = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)
_CALL = """(module, name, json) => {
  try {
    return JSON.stringify({ result: globalThis[module][name](...JSON.parse(json)) });
  } catch (error) {
    if (error.kind !== "input") throw error;
    return JSON.stringify({ problem: error.message });
  }
}"""


class _PerThread(threading.local):
    """An engine belongs to the thread that made it."""

    def __init__(self) -> None:
        self.engine = quickjs.Context()
        self.call = self.engine.eval(_CALL)


_THREAD = _PerThread()


def call(module: str, function: str, *arguments: object) -> Any:
    """What an exported function returns. Arguments and result travel as JSON, and a `Problem` is raised."""
    _load(_THREAD.engine, module)
    reply = json.loads(_THREAD.call(module, function, json.dumps(arguments)))
    if "problem" in reply:
        raise InputError(reply["problem"])
    return reply.get("result")


def _load(engine: quickjs.Context, module: str) -> None:
    """The binding has no module loader, so each module's exports become a global under its path."""
    if engine.get(module) is not None:
        return

    def link(statement: re.Match[str]) -> str:
        dependency = posixpath.normpath(posixpath.join(posixpath.dirname(module), statement[2]))
        _load(engine, dependency)
        return f'const {statement[1]} = globalThis["{dependency}"];'

    source = (BROWSER / module).read_text(encoding="utf-8")
    body = _EXPORT.sub("", _IMPORT.sub(link, source))
    if statement := _UNSUPPORTED.search(body):
        raise ImportError(
            f"{module} has `{statement[0]}`. Only `import {{ a, b }} from` and the export of one named "
            "function, class or constant can be loaded."
        )
    exports = ", ".join(_EXPORT.findall(source))
    engine.eval(f'globalThis["{module}"] = (() => {{ "use strict"; {body}\nreturn {{ {exports} }}; }})()')
