"""OpenDocument workbooks. Calamine would give the values without their formats."""

import re
from datetime import datetime
from xml.etree.ElementTree import Element

from xlrd import error_text_from_code

from peerveil.spreadsheets import limits
from peerveil.spreadsheets.archive import Archive
from peerveil.spreadsheets.sheet import UNCOMPUTED, Cell, formatted
from peerveil.spreadsheets.workbook.book import Book, Grid
from peerveil.spreadsheets.workbook.number_formats import date_text
from peerveil.spreadsheets.workbook.ods_styles import STYLES, Styles
from peerveil.spreadsheets.workbook.parts import elements, read_xml

_CELLS = ("table-cell", "covered-table-cell")
_ERROR = re.compile(r"#\w\S*|\w+:5[0-9][0-9]")


def read(book: Book, archive: Archive) -> None:
    if "META-INF/manifest.xml" in archive and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise book.locked()
    styles = Styles(book.file)
    for _, each in elements(read_xml(archive, "styles.xml"), STYLES) if "styles.xml" in archive else ():
        styles.add(each)
    content = read_xml(archive, "content.xml", cells=(b"table-cell", b"table-row"))
    table = None
    for parent, each in elements(content, whole={*STYLES, *_CELLS, "shapes"}):
        if each.tag == "table":
            visible = styles.shows(each)
            grid = book.add(each.get("name", ""), visible) if parent == "spreadsheet" else None
            table = _Table(book, grid, styles) if grid else None
        elif each.tag in STYLES:
            styles.add(each)
        elif table:
            table.add(each)


class _Table:
    def __init__(self, book: Book, grid: Grid, styles: Styles) -> None:
        self._book, self._grid, self._styles = book, grid, styles
        self._column_styles: list[str] = []
        self._row_style = ""
        self._row = self._height = self._column = 0

    def add(self, element: Element) -> None:
        if element.tag in _CELLS:
            width = _count(element, "number-columns-repeated")
            if len(element) or "value-type" in element.attrib or "formula" in element.attrib:
                self._put(element, width)
            if "number-rows-spanned" in element.attrib or "number-columns-spanned" in element.attrib:
                down, across = (_count(element, f"number-{each}-spanned") for each in ("rows", "columns"))
                self._grid.merge(self._row, self._row + down - 1, self._column, self._column + across - 1)
            self._column += width
        elif element.tag == "table-row":
            self._row, self._column = self._row + self._height, 0
            self._height = _count(element, "number-rows-repeated")
            self._row_style = element.get("default-cell-style-name", "")
        elif element.tag == "table-column":
            first = len(self._column_styles)
            width = min(_count(element, "number-columns-repeated"), limits.MAX_COLUMNS - first)
            self._column_styles += [element.get("default-cell-style-name", "")] * width
            if not self._styles.shows(element):
                self._grid.hide(first, first + width - 1)

    def _put(self, element: Element, width: int) -> None:
        cell = self._value(element)
        if cell == "":
            return
        self._grid.reserve(self._row + self._height, self._column + width)
        for column in range(self._column, self._column + width):
            value = cell if isinstance(cell, str) else self._number(element, cell, column)
            self._grid.put(self._row, column, value, self._height)

    def _value(self, cell: Element) -> Cell:
        kind = cell.get("value-type")
        paragraphs = [self._text(each) for each in cell if each.tag in ("p", "h")]
        text = "\n".join(paragraphs)
        if kind == "error":
            return _error(text)
        # A formula that fails, or gives TRUE, may store a number as well.
        if "formula" in cell.attrib and cell.get("value") in ("0", "1"):
            if _ERROR.fullmatch(text):
                return _error(text)
            if text.isalpha():
                return text
        if kind in ("float", "percentage", "currency") and cell.get("value"):
            return float(cell.attrib["value"])
        if kind == "boolean":
            return cell.attrib["boolean-value"].upper()
        if kind == "date":
            return date_text(datetime.fromisoformat(cell.attrib["date-value"]))
        if kind == "time":
            return text or cell.attrib["time-value"]
        if "formula" in cell.attrib and not paragraphs and "string-value" not in cell.attrib:
            return UNCOMPUTED
        return cell.get("string-value") or text

    def _number(self, cell: Element, number: float, column: int) -> float:
        column_style = self._column_styles[column] if column < len(self._column_styles) else ""
        code = self._styles.code(cell.get("style-name") or self._row_style or column_style)
        if not code and cell.get("value-type") == "percentage":
            code = "0%"
        elif not code and "currency" in cell.attrib:
            code = f"#,##0.00 [${cell.attrib['currency'][:3]}]"
        return formatted(code)(number) if code else number

    def _text(self, element: Element) -> str:
        if element.tag == "s":
            self._book.spend(spaces := _count(element, "c"))
            return " " * spaces
        own = {"tab": "\t", "line-break": "\n"}.get(element.tag, element.text or "")
        return own + "".join(self._text(each) + (each.tail or "") for each in element)


def _error(shown: str) -> str:
    """It is shown in the writer's language, which may be any."""
    return shown if shown in error_text_from_code.values() else "#VALUE!"


def _count(element: Element, attribute: str) -> int:
    return min(max(int(element.get(attribute, 1)), 1), limits.MAX_BYTES + 1)
