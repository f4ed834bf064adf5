"""The one table reader. It reads a file as people save it, and refuses what it would have to guess."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from peerveil.errors import InputError
from peerveil.spreadsheets import layout
from peerveil.spreadsheets.cells import Spelling
from peerveil.spreadsheets.loading import load_sheets
from peerveil.spreadsheets.numbers import (
    BLANKS,
    CURRENCIES,
    Mark,
    Percent,
    Unreadable,
    bare_numbers,
    fold,
    is_error,
    percent_meaning,
    settle_mark,
)
from peerveil.spreadsheets.sheet import (
    Cell,
    Sheet,
    closest,
    formatted,
    is_percent,
    key,
    letters,
    listed,
    quoted,
    text_of,
)

_Value = TypeVar("_Value")
_COLUMN_SUFFIX = re.compile(r" \(column [A-Z]+\)$")
_CODE = re.compile(r"\s*0[0-9]")
_LABEL = re.compile(r"[^-+−()0-9.,'\s]")
_SAMPLE = 1000
_log = logging.getLogger("peerveil.spreadsheets")


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said about a file. Rows count from 1, as in a spreadsheet."""

    sheet: str | None = None
    decimal: Mark | None = None
    header_row: int | None = None
    encoding: str | None = None
    blank: Sequence[str] = ()
    percent: Percent | None = None
    last_row: int | None = None

    def spelling(self, texts: Iterable[tuple[str, str]] = ()) -> Spelling:
        """For a set of cells, each given with its unit."""
        return Spelling({fold(each) for each in self.blank}, self.decimal or settle_mark(texts), self.percent)


NO_OPTIONS = ReadOptions()


class Table:
    def __init__(self, sheet: Sheet, header: int, options: ReadOptions, id_key: str) -> None:
        self._sheet, self._options = sheet, options
        names = sheet.filled(header)
        repeats = Counter(names.values())
        self._columns = {
            f"{name} (column {letters(column)})" if repeats[name] > 1 else name: column
            for column, name in names.items()
        }
        self._header = header
        id_column = next((column for column, name in names.items() if key(name) == id_key), min(names))
        below = layout.rows_below(sheet, header, options.last_row)
        self._rows = layout.without_margins(sheet, header, below, id_column)
        if not self._rows:
            raise InputError(f"{sheet.source} has no rows under the header in row {header + 1}. Fill it in.")
        layout.check_widths(sheet, header, self._rows)
        self.columns = list(self._columns)
        self.left_out = [row + 1 for row in sorted(set(below).difference(self._rows))]
        """The numbers of the rows taken for units, totals or notes."""

    def __len__(self) -> int:
        return len(self._rows)

    def has(self, name: str) -> bool:
        return bool(self._matches(name))

    def first(self, names: Iterable[str]) -> str | None:
        """The first of these names that the table has. A visible column comes before a hidden one."""
        hidden = self._sheet.hidden_columns
        return min(
            filter(self.has, names),
            key=lambda name: all(self._columns[each] in hidden for each in self._matches(name)),
            default=None,
        )

    def column(self, name: str) -> str:
        """The file's spelling of a column's name."""
        matches = self._matches(name)
        if not matches:
            raise _missing(self._sheet, self._header, name)
        if len(matches) > 1:
            raise InputError(
                f"{self._sheet.source}, row {self._header + 1} has {quoted(name)} more than once. "
                f"Rename all but one, or ask for one of {listed(matches)}."
            )
        return matches[0]

    def fault(self, name: str, index: int, problem: str) -> InputError:
        """An error that names the cell of this column in the table's row `index`."""
        return self._sheet.fault(
            self._rows[index], self._columns[self.column(name)], self.column(name), problem
        )

    def ids(self, name: str) -> list[str]:
        """Texts that are all there and all different, whatever their case and spacing."""
        ids = [text_of(cell) for cell in self._cells(name)]
        seen: dict[str, int] = {}
        for index, text in enumerate(ids):
            folded = " ".join(text.casefold().split())
            if not text or folded == "n/a" or is_error(text):
                problem = f"{quoted(text)} names nothing" if text else "the cell is empty"
                problem += ", and every row needs one of its own. Fill it in"
            elif seen.setdefault(folded, index) != index:
                problem = f"{quoted(text)} is also in row {self._rows[seen[folded]] + 1}. Make them differ"
            elif folded in layout.TOTALS and layout.is_total(self._sheet, self._rows[index]):
                problem = f"{quoted(text)} looks like a row of totals. If it is a name, write it in full"
            else:
                continue
            problem += " or delete the row."
            if 4 * index >= 3 * len(ids):
                problem += f" If the table ends above it, give --last-row {self._rows[index]}."
            else:
                problem += " Another column may serve better as the id."
            raise self.fault(name, index, problem)
        return ids

    def texts(self, name: str) -> list[str | None]:
        spelling = self._options.spelling()
        return self._convert(name, self._cells(name), spelling.text, {}, spelling.explain)

    def numbers(self, name: str, unit: str = "") -> list[Decimal | None]:
        cells = self._cells(name)
        unit = unit or _unit_in(self.column(name))
        texts = [cell for cell in dict.fromkeys(cells) if isinstance(cell, str)]
        spelling = self._options.spelling((text_of(text), unit) for text in texts)
        if not spelling.mark and not all(map(str.isdigit, filter(None, texts))):
            spelling = replace(spelling, mark=self._common_mark)
        bare = bare_numbers(texts if spelling.mark else filter(str.isdigit, texts), spelling.mark or "point")
        known: dict[str, Decimal | None] = {**bare, **dict.fromkeys(spelling.blanks)}
        self._check_percent_format(name, cells)
        read, explain = partial(spelling.number, unit=unit), partial(spelling.explain, unit=unit)
        numbers = self._convert(name, cells, read, known, explain)
        self._check_currency(name, cells, [text for text in texts if text not in bare])
        return numbers

    def values(self, name: str) -> list[Decimal | None] | list[str | None]:
        """Numbers if the column is numeric, else texts. A few stray words among numbers are refused."""
        return self.numbers(name) if self._is_numeric(self._cells(name)) else self.texts(name)

    def _matches(self, name: str) -> list[str]:
        if name in self._columns:
            return [name]
        return [each for each in self._columns if key(name) in (key(each), key(_COLUMN_SUFFIX.sub("", each)))]

    def _cells(self, name: str) -> list[Cell]:
        column, rows = self._columns[self.column(name)], self._sheet.rows
        return [cells[column] if column < len(cells := rows[row]) else "" for row in self._rows]

    def _convert(
        self,
        name: str,
        cells: list[Cell],
        read: Callable[[Cell], _Value],
        known: dict[str, _Value],
        explain: Callable[[Cell, Unreadable], str],
    ) -> list[_Value]:
        """Each text is read once, and those in `known` not at all."""
        values = []
        try:
            for cell in cells:
                if not isinstance(cell, str):
                    values.append(read(cell))
                else:
                    values.append(known[cell] if cell in known else known.setdefault(cell, read(cell)))
        except Unreadable as refusal:
            raise self.fault(name, len(values), explain(cells[len(values)], refusal)) from None
        return values

    def _is_numeric(self, cells: list[Cell]) -> bool:
        spelling = self._options.spelling()
        numbers = words = 0
        for cell in set(cells):
            if isinstance(cell, str) and _CODE.match(cell):
                return False
            if layout.is_number(cell):
                numbers += 1
            elif not (fold(text := text_of(cell)) in BLANKS or spelling.is_blank(text) or is_error(text)):
                words += 1
                if words > 5:
                    return False
        return numbers > 0 and numbers >= 5 * words

    @cached_property
    def _common_mark(self) -> Mark | None:
        """The decimal mark of the numeric columns, if they agree."""
        marks: Counter[Mark] = Counter()
        for column in self._columns.values():
            cells = [self._sheet.cell(row, column) for row in self._rows[:_SAMPLE]]
            texts = ((cell, "") for cell in cells if isinstance(cell, str))
            if self._is_numeric(cells) and (mark := settle_mark(texts)):
                marks[mark] += 1
        # One column of codes such as 25.11 must not turn a German 1.200 into 1.2.
        if marks == {"point": 1} and self._sheet.separator != ",":
            return None
        return next(iter(marks)) if len(marks) == 1 else None

    def _check_currency(self, name: str, cells: list[Cell], texts: list[str]) -> None:
        shared: set[str] | None = None
        for text in texts:
            if codes := set(CURRENCIES.get(fold("".join(_LABEL.findall(text))), ())):
                shared = codes if shared is None else shared & codes
                if not shared:
                    problem = (
                        f"{quoted(text)} is in another currency than the cells above. Convert all to one."
                    )
                    raise self.fault(name, cells.index(text), problem)

    def _check_percent_format(self, name: str, cells: list[Cell]) -> None:
        if not any(map(is_percent, cells)) or self._options.percent == "fraction":
            return
        for index, cell in enumerate(cells):
            if isinstance(cell, float) and not is_percent(cell) and 0 < abs(cell) <= 1:
                raise self.fault(
                    name,
                    index,
                    f"{text_of(cell)} stands among percent cells, so it may mean {text_of(cell)}% or "
                    f"{text_of(formatted('0%')(cell))}. Give the whole column one format.",
                )


def read_table(
    path: Path, options: ReadOptions = NO_OPTIONS, expect: Sequence[str | tuple[str, ...]] = ()
) -> Table:
    """`expect` names the columns that must be there, the one that identifies a row first.

    They find the sheet and the header row. Of a tuple of names, one is enough.
    """
    choices = [(entry,) if isinstance(entry, str) else entry for entry in expect]
    keys = [key(_COLUMN_SUFFIX.sub("", name)) for names in choices for name in names]
    found = [
        (sheet, *match)
        for sheet in load_sheets(path, options.sheet, options.encoding, keys)
        if (match := layout.find_header(sheet, set(keys), options.header_row))
    ]
    if not found:
        if options.header_row:
            raise InputError(f"{path} has nothing in row {options.header_row}. Correct --header-row.")
        raise InputError(f"{path} holds no table. Save or export it again.")
    # A sheet of prose has one column.
    ranks = [(hits, len(sheet.filled(header)) > 1) for sheet, header, hits in found]
    best = [each for each, rank in zip(found, ranks, strict=True) if rank == max(ranks)]
    sheet, header, _ = max(best, key=lambda each: len(each[0].rows))
    names = sheet.filled(header).values()
    for choice in choices:
        if not {key(_COLUMN_SUFFIX.sub("", name)) for name in choice}.intersection(map(key, names)):
            raise _missing(sheet, header, choice[0])
    layout.only_sheet([each[0] for each in best], "such a table")
    if not expect and not options.header_row and all(map(layout.is_number, names)):
        raise InputError(
            f"{sheet.source}, row {header + 1} holds numbers where the columns' names should be. Add a row "
            f"of names above it, or give --header-row {header + 1} if these are the names."
        )
    table = Table(sheet, header, options, next((each for each in keys if each in map(key, names)), ""))
    if rows := table.left_out:
        shown = ", ".join(map(str, rows[:10])) + (f" and {len(rows) - 10} more" if len(rows) > 10 else "")
        _log.warning("%s: left out rows %s as units, totals or notes.", path, shown)
    return table


def _missing(sheet: Sheet, header: int, name: str) -> InputError:
    names = sheet.filled(header).values()
    similar = closest(name, names, cutoff=0.7)
    return InputError(
        f"{sheet.source} has no column {quoted(name)}. "
        + (f"Is it {quoted(similar)}? " if similar else "")
        + f"Row {header + 1} has {listed(names)}. Correct the name, or say where the names are with "
        + ("--sheet and --header-row." if sheet.name else "--header-row.")
    )


def _unit_in(heading: str) -> str:
    """The unit in a heading such as "Area (m2)", "Margin %" or "BonusPercent"."""
    if percent_meaning(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)) == "points":
        return "%"
    bracketed = re.search(r"[(\[]([^()\[\]]+)[)\]]$", _COLUMN_SUFFIX.sub("", heading))
    return bracketed[1] if bracketed else ""
