"""Which rows under a header belong to the table, and which are totals and notes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from peerveil.errors import InputError
from peerveil.spreadsheets.cells import is_number
from peerveil.spreadsheets.numbers import VOCABULARY, ask, is_blank
from peerveil.spreadsheets.sheet import Sheet, key, listed, quoted, text_of

TOTALS, _AVERAGES = frozenset(VOCABULARY["totals"]), frozenset(VOCABULARY["averages"])
_NOTE = re.compile(
    r"[*†©#]|```|\(?[0-9]+\) |(?:sources?|notes?|quelle|fonte)\s*[0-9]*:|(?:generated|exported|printed)[ :]"
    r"|\(?[0-9]+ (?:rows|records)|page [0-9]|end of ",
    re.IGNORECASE,
)


def only_sheet(sheets: Sequence[Sheet], holding: str) -> Sheet:
    if len(sheets) > 1:
        raise InputError(
            f"{sheets[0].file} has {holding} on several sheets: {listed(sheet.name for sheet in sheets)}. "
            "Name the one to read with --sheet."
        )
    return sheets[0]


def rows_below(sheet: Sheet, header: list[int], last_row: int | None) -> list[int]:
    """Without the empty ones, and without the header where it is repeated on each page."""
    names, start = [sheet.rows[row] for row in header], header[-1] + 1
    return [
        row
        for row, cells in enumerate(sheet.rows[start:last_row], start)
        if any(map(text_of, cells)) and cells not in names
    ]


def without_footer(sheet: Sheet, rows: list[int], id_column: int) -> list[int]:
    """Leave out the totals and notes under the table."""
    rows = rows[: _appendix(sheet, rows, id_column)]
    while len(rows) > 1 and _is_footer(sheet, rows):
        rows.pop()
    return rows


def is_total(sheet: Sheet, row: int, labels: frozenset[str] = TOTALS) -> bool:
    """A label and numbers alone. A company called Total has other texts beside its name."""
    texts = sheet.filled(row).values()
    words = [text for text in texts if not is_number(text) and not is_blank(text)]
    return len(words) == 1 and key(words[0]).rstrip(":") in labels and any(map(is_number, texts))


def check_widths(sheet: Sheet, header: int, rows: list[int]) -> None:
    """A separator inside a value moves the rest of its row into the wrong columns."""
    names = sheet.rows[header]
    if not sheet.separator or not any(len(sheet.rows[row]) > len(names) for row in rows):
        return
    even = len({len(sheet.rows[row]) for row in rows}) == 1
    if even and len(rows) > 1 and not text_of(names[-1]):
        return  # the header itself ends in columns without a name
    for row in rows:
        if len(sheet.rows[row]) <= len(names):
            continue
        texts = [text_of(cell) for cell in sheet.rows[row]]
        cut = sheet.separator == "," and any(a[-1:].isdigit() and b[:1].isdigit() for a, b in pairwise(texts))
        if any(texts[len(names) :]) or (cut and not even):
            raise InputError(
                f"{sheet.source}, row {row + 1} has {len(texts)} cells, and the header in row {header + 1} "
                f"has {len(names)}: {quoted(sheet.separator.join(texts))}. Put quotes around a value that "
                f"holds {quoted(sheet.separator)}, or name the right header with --header-row."
            )


def _appendix(sheet: Sheet, rows: list[int], id_column: int) -> int:
    """Where summaries start: under a heading, with no ids of their own, and empty where the rest is not."""
    for column in sheet.filled(rows[0]) if rows else ():
        end = len(rows)
        while not sheet.text(rows[end - 1], column):
            end -= 1
        if len(rows) - end < 2 or end < 3 or len(sheet.filled(rows[end])) > 1:
            continue
        ids = Counter(sheet.text(row, id_column) for row in rows[end:])
        unnamed = set(ids) == {""} or (len(ids) > 2 and 3 * len(ids) < 2 * ids.total())
        if unnamed and all(sheet.text(row, column) for row in rows[:end]):
            return end
    return len(rows)


def _is_footer(sheet: Sheet, rows: list[int]) -> bool:
    (column, text), *others = sheet.filled(rows[-1]).items()
    if others:
        # "Average" may be one of the column's own values.
        return is_total(sheet, rows[-1], TOTALS | _AVERAGES) and not any(
            sheet.text(row, column) == text for row in rows[:-1]
        )
    set_apart = rows[-1] - rows[-2] > 1 or len(sheet.filled(rows[-2])) == 1
    is_prose = ": " in text or sum(word.islower() for word in text.split()) >= 3
    is_prose = is_prose or (" in " in f" {text.lower()}" and bool(ask("signIn", text)))
    return bool(_NOTE.match(text) and " " in text) or text == "```" or (set_apart and is_prose)
