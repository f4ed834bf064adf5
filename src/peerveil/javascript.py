"""Links the ES modules of `browser/`, for the member's page and for an embedded engine.

So page and command share one code. The engine has no files, no network and no DOM.
"""

import json
import posixpath
import re
import threading
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import quickjs

from peerveil.errors import InputError

BROWSER = files("peerveil") / "browser"
_IMPORT = re.compile(r'^import (\{(?:\s*\w+,)*\s*\w*\s*\}) from "(\.[./\w]+\.js)";', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:(?:async )?function|class|const) (\w+))", re.MULTILINE)
_UNSUPPORTED = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)
_REGISTRY = "const modules = {};"
_CALL = """(module, name, json) => {
  try {
    return JSON.stringify({ result: modules[module][name](...JSON.parse(json)) });
  } catch (error) {
    if (error.kind !== "input") throw error;
    return JSON.stringify({ problem: error.message });
  }
}"""


class _PerThread(threading.local):
    """An engine belongs to the thread that made it."""

    def __init__(self) -> None:
        self.engine = quickjs.Context()
        self.engine.eval(_REGISTRY)
        self.loaded: set[str] = set()
        self.call = self.engine.eval(_CALL)


_THREAD = _PerThread()


def call(module: str, function: str, *arguments: object) -> Any:
    """What an exported function returns. Arguments and result travel as JSON, and a `Problem` is raised."""
    for definition in _definitions(module, _THREAD.loaded):
        _THREAD.engine.eval(definition)
    reply = json.loads(_THREAD.call(module, function, json.dumps(arguments)))
    if "problem" in reply:
        raise InputError(reply["problem"])
    return reply.get("result")


def link(*modules: str) -> str:
    """One script that runs the modules and all that they import. Their exports are in `modules`, by path."""
    defined: set[str] = set()
    return "\n".join([_REGISTRY, *(each for module in modules for each in _definitions(module, defined))])


def source(path: str) -> str:
    """A file of `browser/`, the same whichever line ends it was installed with."""
    return (BROWSER / path).read_text(encoding="utf-8")


def _definitions(module: str, defined: set[str]) -> Iterator[str]:
    """A statement for each module that is not yet `defined`, after those that it imports."""
    if module in defined:
        return

    def path_of(statement: re.Match[str]) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(module), statement[2]))

    text = source(module)
    for statement in _IMPORT.finditer(text):
        yield from _definitions(path_of(statement), defined)
    body = _EXPORT.sub("", _IMPORT.sub(lambda each: f'const {each[1]} = modules["{path_of(each)}"];', text))
    if unsupported := _UNSUPPORTED.search(body):
        raise ImportError(
            f"{module} has `{unsupported[0]}`. Only `import {{ a, b }} from` and the export of one named "
            "function, class or constant can be loaded."
        )
    exports = ", ".join(_EXPORT.findall(text))
    yield f'modules["{module}"] = (() => {{ "use strict";\n{body}\nreturn {{ {exports} }}; }})();'
    defined.add(module)
