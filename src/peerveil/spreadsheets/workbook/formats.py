"""Which format a workbook has."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from xlrd import XLRDError

from peerveil.errors import InputError
from peerveil.spreadsheets.archive import Archive
from peerveil.spreadsheets.sheet import Sheet
from peerveil.spreadsheets.workbook import ods, xls, xlsb, xlsx
from peerveil.spreadsheets.workbook.book import Book
from peerveil.spreadsheets.workbook.parts import linked, links


def read_compound(file: str, data: bytes, wanted: str | None) -> list[Sheet]:
    book = Book(file, wanted)
    xls.read(book, data)
    return book.sheets()


def read_zipped(archive: Archive, wanted: str | None) -> list[Sheet] | None:
    """None for a plain zip file."""
    book = Book(archive.file, wanted)
    main = linked(archive, links(archive, ""), "officeDocument", "xl/workbook.xml")
    kind = archive.read("mimetype") if "mimetype" in archive else b""
    if "Index/Document.iwa" in archive or "Index.zip" in archive:
        raise InputError(f"{book.file} is a document of Apple's Numbers or Pages. Export it to Excel there.")
    if "word/document.xml" in archive or "ppt/presentation.xml" in archive or (kind and b"sheet" not in kind):
        raise InputError(
            f"{book.file} is a text or a presentation, such as Word's. Copy its table into a workbook."
        )
    if main:
        (xlsb if main.lower().endswith(".bin") else xlsx).read(book, archive, main)
    elif kind or "content.xml" in archive:
        ods.read(book, archive)
    else:
        return None
    return book.sheets()


@contextmanager
def reporting_damage(file: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        ArithmeticError, AssertionError, BadZipFile, EOFError, ExpatError, LookupError, OSError, RuntimeError,
        ValueError, XLRDError, struct.error, zlib.error,
    ):  # fmt: skip
        raise InputError(
            f"{file} is damaged, or is not a workbook. Open it, and save it as .xlsx or as CSV."
        ) from None
