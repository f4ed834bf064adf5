"""What the rest of a sheet says of a column's unit: its titles, notes and columns of units."""

from collections.abc import Sequence

from peerveil.spreadsheets.cells import label_of
from peerveil.spreadsheets.header import SEARCHED_ROWS, Header
from peerveil.spreadsheets.numbers import ask, is_blank, is_number


def shifts(
    header: Header, rows: Sequence[int], notes: Sequence[int], heading: str, name: str, unit: str
) -> list[int]:
    """For each row, the power of ten that a unit beside the amount adds. Raises where they do not fit `unit`.

    `notes` are the rows under the table. `name` is what the column under `heading` is asked for as.
    """
    sheet, column = header.sheet, header.columns[heading].index
    titles = [row for row in range(header.rows[0]) if sheet.filled(row)][-SEARCHED_ROWS:]
    outside = [
        _text(row, at, text)
        for row in [*titles, *notes[:SEARCHED_ROWS]]
        for at, text in sheet.filled(row).items()
    ]
    said = [
        ask("nameAndUnit", heading)[1],
        *(each for each in header.columns[heading].headings if each != heading),
    ]
    sign = header.sign(heading, name)
    others = [text for text in said if ask("isUnitCell", text) and not (sign and ask("signIn", text) == sign)]
    table = {
        "file": sheet.file,
        "sheet": sheet.name,
        "sign": _text(header.row, column, sign),
        "headings": [_text(header.row, column, text) for text in others],
        "outside": outside,
    }
    units = _units_beside(header, rows, column)
    known: dict[tuple[str, ...], int] = {}
    found = []
    for row in rows:
        if (own := label_of(sheet.cell(row, column), unit)) is None:
            found.append(0)
            continue
        beside = [text if (text := sheet.text(row, at)) in texts else "" for at, texts in units.items()]
        if (own, *beside) not in known:
            cells = [_text(row, at, text) for at, text in zip(units, beside, strict=True)]
            asked = {"name": name, "unit": unit}
            known[own, *beside] = ask("shiftBeside", table, asked, _text(row, column, own), cells)
        found.append(known[own, *beside])
    return found


def _units_beside(header: Header, rows: Sequence[int], column: int) -> dict[int, set[str]]:
    """By column, the texts that are units: the next one's, or else those in any column headed Unit."""

    def texts(at: int) -> set[str]:
        return {text for text in {header.sheet.text(row, at) for row in rows} if not is_blank(text)}

    headed = [each.index for each in header.columns.values() if ask("headsUnits", each.headings[-1])]
    following = texts(column + 1)
    if column + 1 in headed:
        holds_units = all(ask("isUnitCell", f"x {text}") for text in following)  # "1000" is one here
    else:
        holds_units = all(not is_number(text) and ask("isSignCell", text) for text in following)
    if following and holds_units:
        return {column + 1: following}
    return {at: {text for text in texts(at) if ask("signIn", text)} for at in headed}


def _text(row: int, column: int, text: str) -> dict[str, int | str]:
    return {"row": row, "column": column, "text": text}
