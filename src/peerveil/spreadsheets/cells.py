"""One cell as a number or a text, or else a message that names the cell and the way out."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from peerveil.spreadsheets import numbers
from peerveil.spreadsheets.numbers import Expected, Refusal, Unreadable, ask, is_blank, is_error, read_number
from peerveil.spreadsheets.sheet import UNCOMPUTED, Cell, Formatted, decimal_of, key, quoted, text_of

_ALSO_NAMES = {"na", "nan"}  # North America, Namibia, and a province of Thailand
# Only what holds no data may be declared a blank: signs, errors, and such as NI, n.v. or "unknown".
_PLACEHOLDER = re.compile(r"\W+|#.*|x+|n[./]?[adirsv]\.?|none|missing|unknown|withheld|confidential|tbd")
_PROBLEMS: dict[Refusal, str] = {
    "ambiguous": "{value} may have a decimal mark or a thousands separator, and no other cell settles which. "
    "Give --decimal point if the file writes a half as 0.5, or --decimal comma if as 0,5.",
    "mark": "{value} does not fit the decimal {mark} that other cells or --decimal give. "
    "Write all numbers one way, or correct --decimal.",
    "percent": "{value} is a percentage, and {unit} does not settle how to read it. Write a plain number, "
    "or give --percent points to read 12% as 12, or --percent fraction to read it as 0.12.",
    "unit": "{value} has a unit or a scale that {unit} does not match. "
    "Convert it, and write the number alone.",
    "bound": "{value} is a bound or an estimate. Write one number.",
    "dash": "{value} is how accounts show zero, and also how people show no answer. Write 0 if it is zero.",
    "error": "{value} is a spreadsheet error. Correct the formula.",
    "text": "{value} is not a number. Correct it.",
}


@lru_cache(1024)
def format_of(code: str, unit: str = "") -> Any:
    """What a number format means for a column in this unit, as `formatIn` of reading/command.js gives it."""
    return ask("formatIn", code, unit)


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or numbers.is_number(text_of(cell))


def is_percent(cell: Cell) -> bool:
    return isinstance(cell, Formatted) and bool(format_of(cell.format)["isPercent"])


def shown(cell: Cell) -> str:
    """As its format shows it, where that loses nothing: the code 01.10 is stored as 1.1."""
    if not isinstance(cell, Formatted) or not math.isfinite(cell):
        return text_of(cell)
    number, mask = decimal_of(cell), format_of(cell.format)["mask"]
    if is_percent(cell):
        return f"{number.scaleb(2):f}%"
    if not mask or number < 0 or (steps := number.scaleb(mask["decimals"])) != int(steps):
        return text_of(cell)
    *around, last = mask["around"]
    digits = str(int(steps)).zfill(len(around))
    first = len(digits) - len(around) + 1  # the first place takes the digits that the others have no room for
    return "".join(map("".join, zip(around, [digits[:first], *digits[first:]], strict=True))) + str(last)


@dataclass(frozen=True)
class Spelling:
    """How one set of cells is written. Its methods raise `Unreadable`, which `explain` puts into words."""

    blanks: Collection[str]
    """The keys of the user's own spellings of no answer."""
    expected: Expected

    def is_blank(self, cell: Cell) -> bool:
        return bool(self.blanks) and key(cell) in self.blanks

    def text(self, cell: Cell) -> str | None:
        text = shown(cell)
        if self.is_blank(cell) or (is_blank(text) and text.lower() not in _ALSO_NAMES and cell != f"'{text}"):
            return None
        if is_error(text):
            raise Unreadable("error")
        return text

    def number(self, cell: Cell) -> Decimal | None:
        if self.is_blank(cell):
            return None
        if isinstance(cell, str):
            # Trailing spaces tell the accounting format's dash from a typed one.
            return read_number(text_of(cell) + " " * cell.endswith(" "), self.expected)
        if is_percent(cell) or not math.isfinite(cell):
            return read_number(shown(cell), self.expected._replace(mark="point"))
        if not isinstance(cell, Formatted):
            return decimal_of(cell)
        if (shift := format_of(cell.format, self.expected.unit)["shift"]) is None:
            raise Unreadable("unit")
        return decimal_of(cell).scaleb(shift) if shift else decimal_of(cell)

    def explain(self, cell: Cell, refusal: Unreadable) -> str:
        if cell == UNCOMPUTED:
            return "the formula has no stored result. Open the workbook, recalculate it and save it."
        value, unit = quoted(labelled(cell)), self.expected.unit
        named = f"the unit {quoted(unit)}" if unit else "the heading"
        problem = _PROBLEMS[refusal.kind].format(value=value, mark=self.expected.mark, unit=named)
        is_placeholder = refusal.kind == "dash" or _PLACEHOLDER.fullmatch(key(cell))
        return f"{problem} If it means no answer, say so with --blank={value}." if is_placeholder else problem


def label_of(cell: Cell, unit: str) -> str | None:
    """The currency or scale that a number shows, in its text or by its format. `None` if it is no number."""
    if isinstance(cell, str):
        return numbers.label_in(text_of(cell), unit)
    return format_of(cell.format)["sign"] if isinstance(cell, Formatted) else ""


def labelled(cell: Cell) -> str:
    """With the currency or scale that its format shows."""
    if not isinstance(cell, Formatted) or is_percent(cell):
        return shown(cell)
    form = format_of(cell.format)
    return f"{decimal_of(cell).scaleb(form['shownShift']):f} {form['label']}".strip()
