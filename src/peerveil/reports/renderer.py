"""Runs the browser's own renderer, the ES modules in `browser/report/`, in an embedded JavaScript engine."""

import re
from importlib.resources import files

import quickjs

from peerveil.reports.report import Report

STATIC = files("peerveil") / "browser" / "report"
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+\.js)";', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:function|const) (\w+))", re.MULTILINE)


def run(module: str, function: str, report: Report, *arguments: str) -> str:
    """What an exported function returns for the report. The engine has no files and no network."""
    engine = quickjs.Context()
    _load(engine, module)
    call = engine.eval(f'(json, ...rest) => globalThis["{module}"].{function}(JSON.parse(json), ...rest)')
    return str(call(report.model_dump_json(), *arguments))


def _load(engine: quickjs.Context, module: str) -> None:
    """The binding has no module loader, so each module's exports become a global under its file name."""
    if engine.get(module) is not None:
        return
    source = (STATIC / module).read_text(encoding="utf-8")
    for _, dependency in _IMPORT.findall(source):
        _load(engine, dependency)
    body = _EXPORT.sub("", _IMPORT.sub(r'const \1 = globalThis["\2"];', source))
    exports = ", ".join(_EXPORT.findall(source))
    engine.eval(f'globalThis["{module}"] = (() => {{ "use strict"; {body}\nreturn {{ {exports} }}; }})()')
