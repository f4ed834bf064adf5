"""The workbooks of Excel 95 to 2003. Xlrd reads them, once a scan has found their size and formulas."""

import io
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from struct import pack, unpack_from

import xlrd
from olefile import OleFileIO

from peerveil.errors import InputError
from peerveil.spreadsheets import limits
from peerveil.spreadsheets.sheet import UNCOMPUTED, Cell
from peerveil.spreadsheets.workbook.book import Book, Grid
from peerveil.spreadsheets.workbook.number_formats import NumberType, number_types


class _Record(IntEnum):
    """After [MS-XLS]."""

    FORMULA = 0x06
    END = 0x0A
    NAME = 0x18
    PASSWORD = 0x2F
    SHEET = 0x85
    NUMBERS = 0xBD
    SHARED_TEXTS = 0xFC
    CALCULATED_BY = 0x1C1
    BEGIN = 0x809
    UNUSED = 0xFFFF


_ONE_CELL = {_Record.FORMULA, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
_STAND_INS = (bytes(8), b"\x03\0\0\0\0\0\xff\xff")
"""Zero and the empty text, which libraries that cannot compute store for every formula."""
_MAX_OF_A_KIND = 1 << 16


def read(book: Book, data: bytes) -> None:
    stream = _stream(book, data)
    kinds: Counter[int] = Counter()
    sheets = []
    head = bytearray()
    for kind, record in _records(stream, 0):
        kinds[kind] += 1
        limits.check(book.file, kinds[kind], _MAX_OF_A_KIND, "styles, names or other records of one kind")
        # Xlrd would evaluate every defined name, and give up at a formula that it does not know.
        head += pack("<HH", _Record.UNUSED if kind == _Record.NAME else kind, len(record)) + record
        if kind == _Record.PASSWORD:
            raise book.locked()
        if kind == _Record.SHARED_TEXTS:
            limits.check(book.file, unpack_from("<I", record, 4)[0], limits.MAX_CELLS, "texts")
        elif kind == _Record.SHEET and record[5] == 0:  # no chart or macro
            sheets.append(unpack_from("<IB", record))
    stream = bytes(head) + stream[len(head) :]
    source = xlrd.open_workbook(
        file_contents=stream, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
    )
    codes = {each.format_key: each.format_str for each in source.format_list}
    types = number_types(book.file, codes, [each.format_key for each in source.xf_list], source.datemode == 1)
    for index, (name, (offset, hidden)) in enumerate(zip(source.sheet_names(), sheets, strict=True)):
        if grid := book.add(name, not hidden & 3):
            stand_ins = _survey(book, grid, _records(stream, offset))
            _fill(grid, source.sheet_by_index(index), types)
            source.unload_sheet(index)
            for row, column in () if kinds[_Record.CALCULATED_BY] else stand_ins:
                grid.put(row, column, UNCOMPUTED)


def _stream(book: Book, data: bytes) -> bytes:
    container = OleFileIO(io.BytesIO(data))
    if container.exists("EncryptedPackage"):
        raise book.locked()
    for name in ("Workbook", "Book"):
        if container.exists(name):
            return bytes(container.openstream(name).read())
    raise InputError(f"{book.file} is an Office document, but no workbook. Copy its table into one.")


def _survey(book: Book, grid: Grid, records: Iterator[tuple[int, bytes]]) -> list[tuple[int, int]]:
    """Reserve the sheet's cells, and find the formulas whose results may be stand-ins."""
    stand_ins = []
    for kind, record in records:
        book.spend(4 + len(record))
        if kind in _ONE_CELL or kind == _Record.NUMBERS:
            row, column = unpack_from("<HH", record)
            grid.reserve(row + 1, column + (len(record) // 6 - 1 if kind == _Record.NUMBERS else 1))
            if kind == _Record.FORMULA and record[6:14] in _STAND_INS:
                stand_ins.append((row, column))
    return stand_ins


def _fill(grid: Grid, sheet: xlrd.sheet.Sheet, types: list[NumberType]) -> None:
    for row in range(sheet.nrows):
        for column, value in enumerate(sheet.row_values(row)):
            if value == "":
                continue
            kind = sheet.cell_type(row, column)
            cell: Cell = value
            if kind == xlrd.XL_CELL_ERROR:
                cell = xlrd.error_text_from_code.get(value, "#N/A")
            elif kind == xlrd.XL_CELL_BOOLEAN:
                cell = "TRUE" if value else "FALSE"
            elif kind != xlrd.XL_CELL_TEXT:
                cell = types[sheet.cell_xf_index(row, column)](value)
            grid.put(row, column, cell)
    for column, each in sheet.colinfo_map.items():
        if each.hidden or not each.width:
            grid.hide(column, column)
    for top, below, left, beyond in sheet.merged_cells:
        grid.merge(top, below - 1, left, beyond - 1)


def _records(stream: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """Up to the end of the part that begins at `offset`, without the charts inside it."""
    depth = 0
    while True:
        kind, size = unpack_from("<HH", stream, offset)
        offset += 4 + size
        depth += (kind == _Record.BEGIN) - (kind == _Record.END)
        if depth <= 0:
            return
        if depth == 1:
            yield kind, stream[offset - size : offset]
