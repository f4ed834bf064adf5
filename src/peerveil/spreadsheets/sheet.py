"""A grid of cells, as both text files and workbooks give it, and the ways to name and read one cell."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import ClassVar
lazy from difflib import get_close_matches

from peerveil.errors import InputError


class Formatted(float):
    """A workbook's number that has a number format, in Excel's notation."""

    __slots__ = ()
    format: ClassVar[str]


@lru_cache(1024)
def formatted(code: str) -> type[Formatted]:
    """A class for each format, so that a cell is no larger than its number."""
    return type("Formatted", (Formatted,), {"__slots__": (), "format": code})


Cell = str | float
"""Text as written, or a workbook's number."""

UNCOMPUTED = "#NOT COMPUTED!"
"""Stands for a formula whose result the workbook does not hold."""

FORMULA_START = re.compile(r"['\s]*[-=+@]|'*[\t\r]")
"""Text that a spreadsheet would run. In a CSV file it stands behind one more apostrophe."""

_INVISIBLE = {0: None, 0x200B: None, 0xFEFF: None, 0xA0: " ", 0x202F: " "}


@dataclass(frozen=True, repr=False)
class Sheet:
    file: str
    rows: list[list[Cell]]
    name: str = ""
    separator: str = ""
    """Of a text file, whose rows keep the length that they were written with."""
    hidden_columns: set[int] = field(default_factory=set)

    @property
    def source(self) -> str:
        return f"{self.file}, sheet {quoted(self.name)}" if self.name else self.file

    def cell(self, row: int, column: int) -> Cell:
        cells = self.rows[row]
        return cells[column] if column < len(cells) else ""

    def text(self, row: int, column: int) -> str:
        return text_of(self.cell(row, column))

    def filled(self, row: int) -> dict[int, str]:
        """The texts of a row that are not empty, by column."""
        return {column: text for column, cell in enumerate(self.rows[row]) if (text := text_of(cell))}

    def fault(self, row: int, column: int, about: str, problem: str) -> InputError:
        place = f"{self.source}, row {row + 1}, column {letters(column)}"
        return InputError(f"{place} ({quoted(about)[1:-1]}): {problem}" if about else f"{place}: {problem}")


def text_of(cell: Cell) -> str:
    if not isinstance(cell, str):
        return f"{decimal_of(cell):f}"
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    text = cell.strip()
    if (
        text[:2] == '="' and text.find('"', 2) == len(text) - 1
    ):  # how exports keep a code from becoming a number
        return text[2:-1].strip()
    return text[1:] if text[:1] == "'" and FORMULA_START.match(text, 1) else text


def decimal_of(number: float) -> Decimal:
    """To the 15 digits that a spreadsheet keeps, so that its 0.1 + 0.2 is 0.3."""
    return Decimal(int(number) if number.is_integer() and abs(number) < 2**53 else f"{number:.15g}")


def key(name: Cell) -> str:
    """What is left of a name without case and spacing."""
    return "".join(text_of(name).casefold().split())


def letters(column: int) -> str:
    return (letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def quoted(text: str) -> str:
    """Short, and with control characters spelt out, so that a file cannot write to the terminal."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = [quoted(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def closest(name: str, names: Iterable[str], cutoff: float = 0.8) -> str | None:
    """The one of `names` that `name` is probably a misspelling of."""
    by_key = {key(each): each for each in names}
    matches = get_close_matches(key(name)[:300], by_key, 1, cutoff)
    return by_key[matches[0]] if matches else None
