"""Where a table lies among titles, notes and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

from peerveil.errors import InputError
from peerveil.spreadsheets.numbers import BLANKS, Unreadable, fold, take_apart
from peerveil.spreadsheets.sheet import Cell, Sheet, key, listed, quoted, text_of

SEARCHED_ROWS = 100
TOTALS = frozenset(
    {
        "total",
        "totals",
        "grandtotal",
        "subtotal",
        "sum",
        "summe",
        "gesamt",
        "gesamtergebnis",
        "totaal",
        "totale",
    }
)
_AVERAGES = frozenset({"average", "mean", "median"})
_USUAL_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
_NOTE = re.compile(
    r"[*†©#]|```|\(?[0-9]+\) |(?:sources?|notes?|quelle|fonte)\s*[0-9]*:|(?:generated|exported|printed)[ :]"
    r"|\(?[0-9]+ (?:rows|records)|page [0-9]|end of ",
    re.IGNORECASE,
)


def is_number(cell: Cell) -> bool:
    """Whether it has the shape of one, whatever it may turn out to mean."""
    try:
        return not isinstance(cell, str) or bool(_USUAL_NUMBER.fullmatch(cell) or take_apart(cell))
    except Unreadable:
        return False


def find_header(sheet: Sheet, wanted: set[str], header_row: int | None) -> tuple[int, int] | None:
    """The likeliest row of column names, and how many of the wanted keys it holds."""
    if header_row is None:
        candidates = list(islice((row for row, cells in enumerate(sheet.rows) if any(cells)), SEARCHED_ROWS))
    else:
        candidates = [header_row - 1] if 0 < header_row <= len(sheet.rows) else []
    filled = {row: texts for row in candidates if (texts := sheet.filled(row).values())}
    if not filled:
        return None
    hits = {row: len(wanted.intersection(map(key, texts))) for row, texts in filled.items()}
    most = max(hits.values())
    filled = {row: texts for row, texts in filled.items() if hits[row] == most}
    # Titles are narrow, and the names come no later than the first full row.
    fullest = max(filled, key=lambda row: len(filled[row]))
    wide = [row for row in filled if row <= fullest and 2 * len(filled[row]) > len(filled[fullest])]
    return max(wide, key=lambda row: sum(not is_number(text) for text in filled[row])), most


def only_sheet(sheets: Sequence[Sheet], holding: str) -> Sheet:
    if len(sheets) > 1:
        raise InputError(
            f"{sheets[0].file} has {holding} on several sheets: {listed(sheet.name for sheet in sheets)}. "
            "Name the one to read with --sheet."
        )
    return sheets[0]


def rows_below(sheet: Sheet, header: int, last_row: int | None) -> list[int]:
    """Without the empty ones, and without the header where it is repeated on each page."""
    names = sheet.rows[header]
    return [
        row
        for row, cells in enumerate(sheet.rows[header + 1 : last_row], header + 1)
        if any(map(text_of, cells)) and cells != names
    ]


def without_margins(sheet: Sheet, header: int, rows: list[int], id_column: int) -> list[int]:
    """Leave out the rows of units under the header, and the totals and notes under the table."""
    start = 0
    while start < 3 and _describes_columns(sheet, rows[start : start + 20], id_column):
        start += 1
    rows = rows[start:]
    if len(sheet.filled(header)) > 1:
        del rows[_appendix(sheet, rows, id_column) :]
        while len(rows) > 1 and _is_footer(sheet, rows):
            rows.pop()
    return rows


def is_total(sheet: Sheet, row: int, labels: frozenset[str] = TOTALS) -> bool:
    """A label and numbers alone. A company called Total has other texts beside its name."""
    texts = sheet.filled(row).values()
    words = [text for text in texts if not is_number(text) and fold(text) not in BLANKS]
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


def _describes_columns(sheet: Sheet, rows: list[int], id_column: int) -> bool:
    """Whether the first of these rows has no id and no number, and words where the others have numbers."""
    if not rows or sheet.text(rows[0], id_column):
        return False
    texts = sheet.filled(rows[0])
    return not any(map(is_number, texts.values())) and any(
        fold(text) not in BLANKS and any(is_number(sheet.cell(row, column)) for row in rows[1:])
        for column, text in texts.items()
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
    return bool(_NOTE.match(text) and " " in text) or text == "```" or (set_apart and is_prose)
