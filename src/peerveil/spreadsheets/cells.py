"""One cell as a number or a text, or else a message that names the cell and the way out."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from peerveil.spreadsheets.numbers import (
    BLANKS,
    Mark,
    Percent,
    Refusal,
    Unreadable,
    fold,
    is_error,
    percent_meaning,
    read_number,
)
from peerveil.spreadsheets.sheet import UNCOMPUTED, Cell, decimal_of, is_percent, quoted, text_of

_TEXT_BLANKS = BLANKS - {"na", "nan"}  # North America, Namibia, and a province of Thailand
_OR_BLANK = "If it means no answer, say so with --blank={value}."
_PROBLEMS: dict[Refusal, str] = {
    "ambiguous": "{value} may have a decimal mark or a thousands separator, and no other cell settles which. "
    "Give --decimal point if the file writes a half as 0.5, or --decimal comma if as 0,5.",
    "mark": "{value} does not fit the decimal {mark} that other cells or --decimal give. "
    "Write all numbers one way, or correct --decimal.",
    "percent": "{value} is a percentage, and {unit} does not settle how to read it. Write a plain number, "
    "or give --percent points to read 12% as 12, or --percent fraction to read it as 0.12.",
    "unit": "{value} has a unit or a scale that {unit} does not match. Write the number alone, in full.",
    "bound": "{value} is a bound or an estimate. Write one number. " + _OR_BLANK,
    "dash": "{value} is how accounts show zero, and also how people show no answer. Write 0 if it is zero. "
    + _OR_BLANK,
    "error": "{value} is a spreadsheet error. Correct the formula. " + _OR_BLANK,
    "text": "{value} is not a number. Correct it. " + _OR_BLANK,
}


@dataclass(frozen=True)
class Spelling:
    """How one set of cells is written. Its methods raise `Unreadable`, which `explain` puts into words."""

    blanks: Collection[str]
    mark: Mark | None = None
    percent: Percent | None = None

    def is_blank(self, cell: Cell) -> bool:
        return fold(text_of(cell)) in self.blanks

    def text(self, cell: Cell) -> str | None:
        text = text_of(cell)
        folded = fold(text)
        if folded in self.blanks or (folded in _TEXT_BLANKS and cell != f"'{text}"):
            return None
        if is_error(text):
            raise Unreadable("error")
        return text

    def number(self, cell: Cell, unit: str) -> Decimal | None:
        if self.blanks and self.is_blank(cell):
            return None
        if isinstance(cell, float) and not is_percent(cell) and math.isfinite(cell):
            return decimal_of(cell)
        # Trailing spaces tell the accounting format's dash from a typed one.
        text = cell if isinstance(cell, str) and cell.endswith(" ") and fold(cell) == "-" else text_of(cell)
        if self.percent and "%" in text and not percent_meaning(unit):
            unit = "%" if self.percent == "points" else "fraction"
        return read_number(text, unit, "point" if is_percent(cell) else self.mark)

    def explain(self, cell: Cell, refusal: Unreadable, unit: str = "") -> str:
        if cell == UNCOMPUTED:
            return "the formula has no stored result. Open the workbook, recalculate it and save it."
        named = f"the unit {quoted(unit)}" if unit else "the heading"
        return _PROBLEMS[refusal.kind].format(value=quoted(text_of(cell)), mark=self.mark, unit=named)
