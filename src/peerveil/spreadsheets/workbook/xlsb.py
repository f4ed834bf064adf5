"""Excel's binary workbooks, after [MS-XLSB]. Calamine would give the values without their formats."""

from collections.abc import Iterator
from enum import IntEnum
from struct import pack, unpack, unpack_from

from xlrd import error_text_from_code

from peerveil.spreadsheets import limits
from peerveil.spreadsheets.archive import Archive
from peerveil.spreadsheets.sheet import UNCOMPUTED, Cell
from peerveil.spreadsheets.workbook.book import Book, Grid
from peerveil.spreadsheets.workbook.number_formats import NumberType, number_types
from peerveil.spreadsheets.workbook.parts import linked, links


class _Record(IntEnum):
    ROW = 0
    SHARED_TEXT = 19
    FORMAT = 44
    STYLE = 47
    COLUMNS = 60
    END_OF_CELLS = 146
    PROPERTIES = 153
    SHEET = 156
    CALCULATION = 157
    MERGED = 176
    CELL_STYLES = 617


_BLANK, _PACKED, _ERROR, _BOOLEAN, _REAL, _TEXT, _SHARED, _RICH = 1, 2, 3, 4, 5, 6, 7, 62
_FORMULAS = {8: _TEXT, 9: _REAL, 10: _BOOLEAN, 11: _ERROR}
_SHORT = range(12, 19)
"""The first seven kinds of cell again, without a column: each follows the cell before it."""


def read(book: Book, archive: Archive, main: str) -> None:
    def records(part: str | None, most: int = limits.MAX_ELEMENTS) -> Iterator[tuple[int, bytes]]:
        data = archive.read(part) if part else b""
        book.spend(len(data))
        return _records(book.file, data, most)

    related = links(archive, main)
    chosen = []
    from_1904 = deferred = False
    for kind, data in records(main):
        if kind == _Record.PROPERTIES:
            from_1904 = bool(data[0] & 1)
        elif kind == _Record.CALCULATION:
            deferred = bool(data[24] & 1)
        elif kind == _Record.SHEET:
            link = related.get(_text(data, 8))
            name = 12 + 2 * unpack_from("<I", data, 8)[0]
            if link and link.kind == "worksheet" and (grid := book.add(_text(data, name), data[0] == 0)):
                chosen.append((grid, link.part))
    codes: dict[int, str] = {}
    styles: list[int] = []
    for kind, data in records(linked(archive, related, "styles", "xl/styles.bin")):
        if kind == _Record.FORMAT:
            codes[unpack_from("<H", data)[0]] = _text(data, 2)
        elif kind == _Record.CELL_STYLES:
            styles.clear()  # those so far were the named styles
        elif kind == _Record.STYLE:
            styles.append(unpack_from("<H", data, 2)[0])
    types = number_types(book.file, codes, styles, from_1904)
    shared = records(linked(archive, related, "sharedStrings", "xl/sharedStrings.bin"), limits.MAX_CELLS)
    texts = [_text(data, 1) for kind, data in shared if kind == _Record.SHARED_TEXT]
    for grid, part in chosen:
        _fill(grid, records(part, limits.MAX_CELLS + 4 * limits.MAX_ROWS), texts, types, deferred)


def _fill(
    grid: Grid,
    records: Iterator[tuple[int, bytes]],
    texts: list[str],
    types: list[NumberType],
    deferred: bool,
) -> None:
    row = column = -1
    complete = False
    for kind, data in records:
        if kind in _SHORT:
            kind, data = kind - 11, pack("<I", column + 1) + data
        if kind == _Record.ROW:
            row, column = unpack_from("<I", data)[0], -1
        elif (kind <= max(_FORMULAS) or kind == _RICH) and row >= 0:
            column, style = unpack_from("<IH", data)
            cell = _value(_FORMULAS.get(kind, kind), data, texts)
            if deferred and kind in _FORMULAS and cell == 0:
                cell = UNCOMPUTED
            grid.put(row, column, types[style](cell) if isinstance(cell, float) and types else cell)
        elif kind == _Record.COLUMNS:
            first, last, width, _, flags = unpack_from("<4IH", data)
            if flags & 1 or not width:
                grid.hide(first, last)
        elif kind == _Record.MERGED:
            grid.merge(*unpack_from("<4I", data))
        complete = complete or kind == _Record.END_OF_CELLS
    if not complete:
        raise EOFError


def _value(kind: int, data: bytes, texts: list[str]) -> Cell:
    if kind == _BLANK:
        return ""
    if kind == _PACKED:
        [bits] = unpack_from("<i", data, 8)
        number = bits >> 2 if bits & 2 else unpack("<d", pack("<ii", 0, bits & ~3))[0]
        return float(number) / (100 if bits & 1 else 1)
    if kind == _REAL:
        return float(unpack_from("<d", data, 8)[0])
    if kind == _ERROR:
        return str(error_text_from_code.get(data[8], "#N/A"))
    if kind == _BOOLEAN:
        return "TRUE" if data[8] else "FALSE"
    if kind == _SHARED:
        return texts[int.from_bytes(data[8:12], "little")]
    return _text(data, 9 if kind == _RICH else 8)


def _text(data: bytes, offset: int) -> str:
    [length] = unpack_from("<I", data, offset)
    return data[offset + 4 : offset + 4 + 2 * length].decode("utf-16-le", "replace")


def _records(file: str, data: bytes, most: int) -> Iterator[tuple[int, bytes]]:
    offset = count = 0

    def integer() -> int:
        nonlocal offset
        value = 0
        for shift in (0, 7, 14, 21):
            byte = data[offset]
            offset += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return value

    while offset < len(data):
        kind, size = integer(), integer()
        offset, count = offset + size, count + 1
        limits.check(file, count, most, "records in one part")
        yield kind, data[offset - size : offset]
