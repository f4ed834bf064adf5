"""Excel's XML workbooks.

Calamine reads the values, from a plain package of just the sheets and their texts. It tells neither formats
nor which formulas have no result, and it fills the whole rectangle up to the farthest cell, so the XML is
searched for those. The searches are fast since they know one spelling, into which any other is rewritten.
"""

import io
import re
from array import array
from datetime import datetime, time, timedelta
from functools import lru_cache
from html import escape
from itertools import chain, pairwise
from xml.etree.ElementTree import Element
from zipfile import ZIP_DEFLATED, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, CellError

from peerveil.spreadsheets import limits
from peerveil.spreadsheets.archive import Archive
from peerveil.spreadsheets.sheet import UNCOMPUTED, Cell, letters
from peerveil.spreadsheets.workbook.book import Book, Grid
from peerveil.spreadsheets.workbook.number_formats import NumberType, date_text, number_types
from peerveil.spreadsheets.workbook.parts import elements, linked, links, read_xml

_TRUE = ("1", "true")
_REFERENCE = re.compile(r"\$?([A-Z]{1,3})\$?([0-9]{1,7})")
_UNUSUAL = [
    re.compile(rb'<c(?! r="[A-Z]{1,3}[1-9][0-9]{0,6}"(?: (?:[st]|cm|vm|ph)="\w+")*+ ?/?>)[\s/>]'),
    re.compile(rb":[cfv][\s/>]"),
    re.compile(rb'"inlineStr"[^<>/]*>\s*+(?!<is)'),
    re.compile(rb"<!"),
]
_OTHER_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["'](?!utf-8)""", re.IGNORECASE)
_C = rb'<c r="([A-Z]+)([0-9]+)"'
_FILLED = re.compile(_C + rb"[^>/]*>")
_NUMBER = _C + rb'(?![^>]* t="[^n])(?:[^>]*? s="([0-9]+)")%b[^>/]*>'
_FORMULA = re.compile(_C + rb"([^>/]*)>\s*+<f\b[^<>]*+>(?:[^<]*+</f>)?\s*+(?:<v\b[^<>]*+>\s*+([^<]*))?")
_SHARED_INDEX = re.compile(rb't="s"[^<>]*>\s*<v\b[^<>]*>([^<]+)')
_SHARED_TEXT = re.compile(rb"<(?:[^\s<>:]+:)?si\b")
_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def read(book: Book, archive: Archive, main: str) -> None:
    related = links(archive, main)
    chosen: list[tuple[Grid, bytes]] = []
    from_1904 = deferred = False
    for parent, each in elements(read_xml(archive, main)):
        if (parent, each.tag) == ("workbook", "workbookPr"):
            from_1904 = each.get("date1904") in _TRUE
        elif each.tag == "calcPr":
            # Libraries that cannot compute store 0 for every formula, and ask the spreadsheet to do it later.
            deferred = each.get("fullCalcOnLoad") in _TRUE
        elif each.tag == "sheet" and (link := related.get(each.get("id", ""))) and link.kind == "worksheet":
            visible = each.get("state", "visible") == "visible"
            if grid := book.add(each.attrib["name"], visible):
                chosen.append((grid, _survey(book, grid, archive, link.part)))
    styles = linked(archive, related, "styles", "xl/styles.xml")
    types = _number_types(book.file, read_xml(archive, styles) if styles else b"", from_1904)
    texts = b"<sst/>"
    if part := linked(archive, related, "sharedStrings", "xl/sharedStrings.xml"):
        # A text takes a few tags, and a cell that uses it some thirty bytes.
        sheets = {link.part for link in related.values() if link.kind == "worksheet" and link.part in archive}
        texts = read_xml(archive, part, spare=sum(map(archive.size, sheets)) // 4)
    _count_texts(book, texts, [xml for _, xml in chosen])
    try:
        values = CalamineWorkbook.from_filelike(_package(texts, [xml for _, xml in chosen]))
        for index, (grid, xml) in enumerate(chosen):
            sheet = values.get_sheet_by_index(index, load_merged_cells=False)
            grid.sheet.rows.extend(
                [cell if type(cell) is str or type(cell) is float else _cell(cell) for cell in row]
                for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
            )
            _mark_formulas(grid, xml, deferred)
            _mark_formats(grid.sheet.rows, xml, types)
    except CalamineError as error:
        raise ValueError from error


def _survey(book: Book, grid: Grid, archive: Archive, part: str) -> bytes:
    """A sheet's cells in the usual spelling, once its size, hidden columns and merged ranges are noted."""
    book.spend(archive.size(part))
    xml = read_xml(archive, part, cells=(b"<c ", b"<c>", b":c ", b":c>", b"<row", b":row"))
    start, end = xml.find(b"<sheetData>"), xml.rfind(b"</sheetData>")
    cells = io.BytesIO()
    if 0 < start < end and not (
        _OTHER_ENCODING.match(xml) or any(each.search(xml, 0, end) for each in _UNUSUAL)
    ):
        limits.check(grid.sheet.source, xml.count(b"</c>"), limits.MAX_CELLS, "cells")
        start += len(b"<sheetData>")
        for offset in range(start, end, 1 << 20):
            if found := _FILLED.findall(xml, offset, min(offset + (1 << 20) + 1000, end)):
                columns, rows = zip(*found, strict=True)
                grid.reserve(max(map(int, set(rows))), max(map(_column, set(columns))) + 1)
        cells.write(memoryview(xml)[start:end])
        xml = xml[:start] + xml[end:]
    row = column = -1
    for parent, each in elements(xml, whole={"c"}):
        if (parent, each.tag) == ("sheetData", "row"):
            row, column = int(each.get("r", row + 2)) - 1, -1
        elif (parent, each.tag) == ("row", "c"):
            row, column = _place(each.attrib["r"]) if each.get("r") else (row, column + 1)
            limits.check(grid.sheet.source, column, limits.MAX_COLUMNS, "columns")
            if len(each):
                grid.reserve(row + 1, column + 1)
                cells.write(_usual_cell(each, row, column).encode())
        elif (parent, each.tag) == ("cols", "col"):
            if each.get("hidden") in _TRUE or float(each.get("width", 1)) == 0:
                grid.hide(int(each.attrib["min"]) - 1, int(each.attrib["max"]) - 1)
        elif each.tag == "mergeCell" and len(corners := _REFERENCE.findall(each.get("ref", ""))) == 2:
            (left, top), (right, bottom) = corners
            grid.merge(int(top) - 1, int(bottom) - 1, _column(left.encode()), _column(right.encode()))
    return cells.getvalue()


def _usual_cell(cell: Element, row: int, column: int) -> str:
    kind, value = cell.get("t") or "n", cell.findtext("v")
    if not kind.isalpha() or not kind.isascii() or row < 0:
        raise ValueError("no cell")
    content = "" if cell.find("f") is None else "<f/>"
    if cell.find("is") is not None:
        kind, value = (
            "str",
            "".join(each.text or "" for path in ("is/t", "is/r/t") for each in cell.iterfind(path)),
        )
    elif kind == "inlineStr":
        kind = "str"
    if value is not None:
        content += f"<v>{escape(value if kind == 'str' else value.strip(), quote=False)}</v>"
    return f'<c r="{letters(column)}{row + 1}" s="{int(cell.get("s") or 0)}" t="{kind}">{content}</c>'


def _number_types(file: str, xml: bytes, from_1904: bool) -> list[NumberType]:
    codes, styles = {}, []
    for parent, each in elements(xml):
        if (parent, each.tag) == ("numFmts", "numFmt"):
            codes[int(each.attrib["numFmtId"])] = each.get("formatCode", "")
        elif (parent, each.tag) == ("cellXfs", "xf"):
            styles.append(int(each.get("numFmtId", 0)))
    return number_types(file, codes, styles, from_1904)


def _count_texts(book: Book, texts: bytes, sheets: list[bytes]) -> None:
    """Calamine copies a shared text into every cell that uses it."""
    starts = chain((each.start() for each in _SHARED_TEXT.finditer(texts)), [len(texts)])
    sizes = array("I", (end - start for start, end in pairwise(starts)))
    if book.cells * max(sizes, default=0) > limits.MAX_BYTES:
        book.spend(sum(sizes[int(each[1])] for xml in sheets for each in _SHARED_INDEX.finditer(xml)))


def _package(texts: bytes, sheets: list[bytes]) -> io.BytesIO:
    def listing(kind: str, targets: list[str]) -> str:
        entries = (
            f'<Relationship Id="r{index}" Type="{_RELATIONSHIPS}/{kind}" Target="{target}"/>'
            for index, target in enumerate(targets)
        )
        return f"<Relationships>{''.join(entries)}</Relationships>"

    parts = [f"worksheets/{index}.xml" for index in range(len(sheets))]
    entries = "".join(f'<sheet name="{index}" r:id="r{index}"/>' for index in range(len(sheets)))
    package = io.BytesIO()
    with ZipFile(package, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("_rels/.rels", listing("officeDocument", ["xl/workbook.xml"]))
        archive.writestr("xl/_rels/workbook.xml.rels", listing("worksheet", parts))
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{_RELATIONSHIPS}"><sheets>{entries}</sheets></workbook>'
        )
        # Calamine would set memory aside for as many texts as the part claims to have.
        archive.writestr(
            "xl/sharedStrings.xml", re.sub(rb"""uniqueCount\s*=\s*["'][^"']*.""", b"", texts, count=1)
        )
        for part, cells in zip(parts, sheets, strict=True):
            with archive.open(f"xl/{part}", "w") as stream:
                stream.writelines([b"<worksheet><sheetData>", cells, b"</sheetData></worksheet>"])
    package.seek(0)
    return package


def _mark_formulas(grid: Grid, xml: bytes, deferred: bool) -> None:
    for formula in _FORMULA.finditer(xml) if b"<f" in xml else ():
        column, row, attributes, result = formula.groups()
        is_empty_text = result == b"" and b'"str"' in attributes
        if (deferred and result == b"0") or not (result or is_empty_text):
            grid.put(int(row) - 1, _column(column), UNCOMPUTED)


def _mark_formats(rows: list[list[Cell]], xml: bytes, types: list[NumberType]) -> None:
    by_style = {b"%d" % style: each for style, each in enumerate(types) if each is not float}
    if not by_style:
        return
    for cell in re.finditer(_NUMBER % (b"?" if b"0" in by_style else b""), xml):
        if number_type := by_style.get(cell[3] or b"0"):
            row, column = int(cell[2]) - 1, _column(cell[1])
            if row < len(rows) and column < len(cells := rows[row]) and type(value := cells[column]) is float:
                cells[column] = number_type(value)


def _place(reference: str) -> tuple[int, int]:
    if not (match := _REFERENCE.fullmatch(reference.upper())):
        raise ValueError("no cell's reference")
    return int(match[2]) - 1, _column(match[1].encode())


@lru_cache(limits.MAX_COLUMNS)
def _column(name: bytes) -> int:
    number = 0
    for letter in name:
        number = 26 * number + letter % 32
    return number - 1


def _cell(value: object) -> Cell:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return float(value)
    return date_text(value) if isinstance(value, datetime | time | timedelta) else str(value)
