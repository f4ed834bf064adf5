"""What an OpenDocument workbook's styles hide, and their number formats in Excel's notation."""

import re
from xml.etree.ElementTree import Element

from peerveil.spreadsheets import limits

STYLES = {"style", "number-style", "percentage-style", "currency-style", "text-style"}
_NO_WIDTH = re.compile(r"[0.]+[a-z]*")
_MAX_DIGITS = 30
_MAX_PARENTS = 100
_MAX_CODE = 1000


class Styles:
    def __init__(self, file: str) -> None:
        self._file = file
        self._count = 0
        self._hidden: set[tuple[str, str]] = set()
        self._cell_styles: dict[str, tuple[str, str]] = {}
        self._formats: dict[str, tuple[str, list[tuple[str, str]]]] = {}
        self._codes: dict[str, str] = {}

    def add(self, style: Element) -> None:
        name = style.get("name", "")
        if style.tag == "style":
            self._count += 1
            limits.check(self._file, self._count, limits.MAX_ELEMENTS, "styles")
            if style.get("family") == "table-cell":
                self._cell_styles[name] = style.get("data-style-name", ""), style.get("parent-style-name", "")
            elif any(
                each.get("display") == "false" or _NO_WIDTH.fullmatch(each.get("column-width", ""))
                for each in style
            ):
                self._hidden.add((style.get("family", ""), name))
        elif style.tag in STYLES:
            cases = [
                (each.attrib["condition"], each.attrib["apply-style-name"]) for each in style.iterfind("map")
            ]
            code = "".join(_piece(each, style.tag == "percentage-style") for each in style)
            if len(code) > _MAX_CODE:
                raise ValueError("no number format is so long")
            self._formats[name] = code, cases[:3]
            limits.check(self._file, len(self._formats), limits.MAX_PARTS, "number formats")

    def shows(self, element: Element) -> bool:
        """Of a table or a column."""
        hidden = (element.tag, element.get("style-name", "")) in self._hidden
        return not hidden and element.get("visibility", "visible") == "visible"

    def code(self, cell_style: str) -> str:
        """Empty for General."""
        name = ""
        for _ in range(_MAX_PARENTS):
            if name or cell_style not in self._cell_styles:
                break
            name, cell_style = self._cell_styles[cell_style]
        if name not in self._codes:
            last, cases = self._formats.get(name, ("", []))
            conditions = [condition.replace(" ", "").removeprefix("value()") for condition, _ in cases]
            implied = conditions in ([">=0"], [">0", "<0"], [">0", "<0", "=0"])
            sections = [
                ("" if implied else f"[{condition[:_MAX_DIGITS]}]") + self._formats.get(other, ("",))[0]
                for condition, (_, other) in zip(conditions, cases, strict=True)
            ]
            code = ";".join([*sections, last])
            self._codes[name] = "" if code == "General" else code
        return self._codes[name]


def _piece(element: Element, percent: bool) -> str:
    text = element.text or ""
    match element.tag:
        case "text":
            return "%".join(map(_literal, text.split("%"))) if percent else _literal(text)
        case "currency-symbol":
            return f"[${text}]"
        case "text-content":
            return "@"
        case "fraction":
            return "# ?/?"
        case "scientific-number":
            return _digits(element) + "E+00"
        case "number":
            return _digits(element)
    return ""


def _digits(number: Element) -> str:
    def count(element: Element, attribute: str) -> int:
        return min(int(element.get(attribute, 0)), _MAX_DIGITS)

    scale = "," * ((len(f"{float(number.get('display-factor', 1)):.0f}") - 1) // 3)
    grouped = number.get("grouping") == "true"
    zeros = count(number, "min-integer-digits")
    if "decimal-places" not in number.attrib and zeros <= 1 and not (scale or grouped or len(number)):
        return "General"
    digits = list(("0" * zeros).rjust(4 if grouped else 1, "#"))
    if grouped:
        digits[-3] = "," + digits[-3]
    for each in number.iterfind("embedded-text"):  # placed by the digits to its right
        position = max(count(each, "position"), 0)
        digits[:0] = "#" * (position + 1 - len(digits))
        digits[-1 - position] += _literal(each.text or "")
    places = count(number, "decimal-places")
    fixed = count(number, "min-decimal-places") if "min-decimal-places" in number.attrib else places
    return "".join(digits) + ("." + ("0" * fixed).ljust(places, "#") if places else "") + scale


def _literal(text: str) -> str:
    return '\\"'.join(f'"{each}"' if each.strip(" -()") else each for each in text.split('"'))
