"""Sheets of an xlsx workbook.

Calamine reads the values. It does not tell number formats, hidden columns or which formulas have
no result, and it fills the whole rectangle up to the farthest cell, so the XML is searched for those first.
"""

import io
import re
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, CellError

from peerveil.errors import InputError
from peerveil.spreadsheets import limits
from peerveil.spreadsheets.number_formats import BUILT_IN, number_type
from peerveil.spreadsheets.sheet import UNCOMPUTED, Cell, Sheet, key, letters, listed, quoted

_COLUMN = re.compile(rb"<(?:\w+:)?col\s[^<>]*>")
_ATTRIBUTE = re.compile(rb"""(\w+)\s*=\s*["']([^"']*)""")
_TAG = re.compile(rb"<(?:\w+:)?(c|row)(\s[^<>]*)?>")
_REFERENCE = re.compile(rb"""\sr=["']([A-Za-z]*)([0-9]+)""")
_USUAL_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^<>/]*>')
_UNUSUAL_CELL = re.compile(rb'<c(?! r="[A-Z]{1,3}[0-9]{1,7}")[\s/>]')
_STYLE = re.compile(rb"""\ss=["']([0-9]+)""")
_FORMULA = re.compile(rb"\s*<(?:\w+:)?f\b[^<>]*>(?:[^<]*</(?:\w+:)?f>)?\s*(?:<(?:\w+:)?v\b[^<>/]*>([^<]*))?")
_SHARED_INDEX = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>([0-9]+)""")
_DAMAGE = (BadZipFile, CalamineError, EOFError, LookupError, OSError, ParseError, RuntimeError, zlib.error)


def read_workbook(file: str, data: bytes, wanted: str | None) -> list[Sheet]:
    try:
        workbook = _Workbook(file, data)
        return [workbook.sheet(name) for name in workbook.choose(wanted)]
    except InputError:
        raise
    except (*_DAMAGE, ValueError):
        raise InputError(
            f"{file} is damaged, or is not an .xlsx workbook. Open it, and save it as .xlsx or as CSV."
        ) from None


class _Workbook:
    def __init__(self, file: str, data: bytes) -> None:
        self._file = file
        self._archive = ZipFile(io.BytesIO(data))
        size = sum(part.file_size for part in self._archive.infolist())
        limits.check(file, size, limits.MAX_BYTES, "bytes when unpacked")
        self._parts = {name.lower().replace("\\", "/"): name for name in self._archive.namelist()}
        book = fromstring(self._read("xl/workbook.xml"))  # noqa: S314 - Expat bounds entity expansion
        self._entries = {entry.attrib["name"]: entry for entry in book.iterfind("{*}sheets/{*}sheet")}
        self._targets = {
            link.attrib["Id"]: link.attrib["Target"].removeprefix("/").removeprefix("xl/")
            for link in self._tree("xl/_rels/workbook.xml.rels")
        }
        # Libraries that cannot compute store 0 for every formula, and ask the spreadsheet to do it later.
        self._deferred = any(
            each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")
        )
        self._types = _number_types(self._tree("xl/styles.xml"))
        strings = self._read("xl/sharedStrings.xml") if "xl/sharedstrings.xml" in self._parts else b""
        self._string_sizes = [len(each) for each in re.split(rb"<(?:\w+:)?si\b", strings)[1:]]
        self._cells = 0
        self._values = CalamineWorkbook.from_filelike(io.BytesIO(data))

    def choose(self, wanted: str | None) -> list[str]:
        if wanted is None:
            return [
                name for name, entry in self._entries.items() if entry.get("state", "visible") == "visible"
            ]
        names = [name for name in self._entries if key(name) == key(wanted)]
        if not names:
            raise InputError(
                f"{self._file} has no sheet {quoted(wanted)}. Give --sheet one of {listed(self._entries)}."
            )
        return [wanted] if wanted in names else names

    def sheet(self, name: str) -> Sheet:
        sheet = Sheet(self._file, [], name)
        link = next(value for label, value in self._entries[name].items() if label.endswith("}id"))
        xml = self._read(f"xl/{self._targets[link]}")
        # Nearly every program gives each cell its reference first, which allows much faster searches.
        usual = b"<sheetData" in xml and not _UNUSUAL_CELL.search(xml)
        self._check_size(sheet.source, xml, usual)
        values = self._values.get_sheet_by_name(name, load_merged_cells=b"mergeCell" in xml)
        rows = sheet.rows
        rows.extend(
            [cell if type(cell) is str or type(cell) is float else _cell(cell) for cell in row]
            for row in values.to_python(skip_empty_area=False, preserve_errors=True)
        )
        self._mark(rows, xml, usual)
        sheet.hidden_columns.update(_hidden_columns(xml))
        if b"mergeCell" in xml:
            for (top, column), (bottom, _) in values.merged_cell_ranges:
                # A label merged down a column belongs to each of its rows. A number would count twice.
                if top < len(rows) and isinstance(label := sheet.cell(top, column), str) and label:
                    for row in rows[top + 1 : bottom + 1]:
                        row[column : column + 1] = [label]
        return sheet

    def _check_size(self, source: str, xml: bytes, usual: bool) -> None:
        limits.check(source, xml.count(b"</c>"), limits.MAX_CELLS, "cells")
        height, width = _extent(xml, usual)
        self._cells += height * width
        way_out = (
            f"Its cells reach to row {height:,} and column {letters(max(width - 1, 0))}. Delete what lies "
            "outside the table, or name the table's sheet with --sheet."
        )
        limits.check(source, height, limits.MAX_ROWS, "rows", way_out)
        limits.check(source, width, limits.MAX_COLUMNS, "columns", way_out)
        limits.check(source, self._cells, limits.MAX_CELLS, "cells", way_out)
        if height * width * max(self._string_sizes, default=0) > limits.MAX_BYTES:
            size = sum(self._string_sizes[int(index)] for index in _SHARED_INDEX.findall(xml))
            limits.check(source, size, limits.MAX_BYTES, "bytes when unpacked")

    def _mark(self, rows: list[list[Cell]], xml: bytes, usual: bool) -> None:
        """Put in the number formats and the formulas without a result."""
        tags = _TAG
        if usual and 0 not in self._types:
            styles = b"|".join(b"%d" % style for style in self._types)
            tags = re.compile(
                rb"""<(c) (?=[^>]*+>\s*<f|(?![^>]* t="s")r="\w++"[^>]*?\ss=["'](?:%b)["'])[^>]*>""" % styles
            )
        for row, column, tag in _cells(xml, tags):
            formula = _FORMULA.match(xml, tag.end())
            if formula and self._lacks_result(formula[1], tag[0]):
                rows.extend([] for _ in range(len(rows), row + 1))
                rows[row].extend([""] * (column + 1 - len(rows[row])))
                rows[row][column] = UNCOMPUTED
            style = _STYLE.search(tag[0])
            number = self._types.get(int(style[1] if style else 0))
            if number and row < len(rows) and column < len(rows[row]) and type(rows[row][column]) is float:
                rows[row][column] = number(rows[row][column])

    def _lacks_result(self, result: bytes | None, tag: bytes) -> bool:
        if result:
            return self._deferred and result == b"0"
        return b'"str"' not in tag  # a formula may well give the empty text

    def _read(self, part: str) -> bytes:
        entry = self._archive.getinfo(self._parts[part.lower()])
        with self._archive.open(entry) as stream:
            return stream.read(entry.file_size + 1)

    def _tree(self, part: str) -> Element:
        return fromstring(self._read(part)) if part in self._parts else Element("none")  # noqa: S314


def _number_types(styles: Element) -> dict[int, type[float]]:
    """By style, for those whose format is not General."""
    codes = BUILT_IN | {
        int(each.attrib["numFmtId"]): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    types = (
        number_type(codes.get(int(style.get("numFmtId", 0)), ""))
        for style in styles.iterfind("{*}cellXfs/{*}xf")
    )
    return {index: each for index, each in enumerate(types) if each is not float}


def _hidden_columns(xml: bytes) -> Iterator[int]:
    for tag in _COLUMN.finditer(xml, 0, xml.find(b"sheetData")):
        column = dict(_ATTRIBUTE.findall(tag[0]))
        if column.get(b"hidden") in (b"1", b"true") or float(column.get(b"width", 1)) == 0:
            yield from range(int(column[b"min"]) - 1, min(int(column[b"max"]), limits.MAX_COLUMNS))


def _extent(xml: bytes, usual: bool) -> tuple[int, int]:
    """The height and width up to the farthest cell that holds something."""
    height = width = 0
    if usual:
        for start in range(0, len(xml), 1 << 20):
            found = _USUAL_CELL.findall(xml, start, start + (1 << 20) + 1000)
            height = max([height, *map(int, {row for _, row in found})])
            width = max([width, *map(_column_number, {column for column, _ in found})])
    else:
        for row, column, _ in _cells(xml, _TAG):
            height, width = max(height, row + 1), max(width, column + 1)
    return height, width


def _cells(xml: bytes, tags: re.Pattern[bytes]) -> Iterator[tuple[int, int, re.Match[bytes]]]:
    """The row, column and opening tag of each cell with content. One without a reference follows the last."""
    row = column = -1
    for tag in tags.finditer(xml):
        reference = _REFERENCE.search(tag[0])
        if tag[1] == b"row":
            row, column = int(reference[2]) - 1 if reference else row + 1, -1
            continue
        row, column = (
            (int(reference[2]) - 1, _column_number(reference[1]) - 1) if reference else (row, column + 1)
        )
        if not tag[0].endswith(b"/>"):
            yield row, column, tag


@lru_cache(limits.MAX_COLUMNS)
def _column_number(name: bytes) -> int:
    number = 0
    for letter in name[:7]:
        number = 26 * number + letter % 32
    return number


def _cell(value: object) -> Cell:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return float(value)
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)
