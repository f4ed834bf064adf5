"""From a file to its sheets. The content decides the format, never the file's name."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import cast

from peerveil.errors import InputError
from peerveil.spreadsheets import limits
from peerveil.spreadsheets.sheet import Cell, Sheet, key, quoted

SEPARATORS = "\t;,|"
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"),
)
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[\r\n]')


def load_sheets(path: Path, sheet: str | None, encoding: str | None, wanted: Collection[str]) -> list[Sheet]:
    """The sheet named, or every visible one. `wanted` holds the keys of names that the caller looks for."""
    file = str(path)
    data = _read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        from peerveil.spreadsheets.workbook import read_workbook

        return read_workbook(file, data, sheet)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{file} is an old .xls workbook, or has a password. Save it as .xlsx without one, or as CSV."
        )
    limits.check(file, max(data.count(b"\n"), data.count(b"\r")), limits.MAX_ROWS, "rows")
    return [_split(file, _decode(file, data, encoding), wanted)]


def _read_bytes(path: Path) -> bytes:
    try:
        limits.check(str(path), path.stat().st_size, limits.MAX_BYTES, "bytes")
        with path.open("rb") as stream:
            data = stream.read(limits.MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the file's name.") from None
    if data.startswith(b"\x1f\x8b"):
        import gzip
        import zlib

        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise InputError(f"{path} is a damaged gzip file. Copy or pack it again.") from None
    limits.check(str(path), len(data), limits.MAX_BYTES, "bytes when unpacked")
    if not data:
        raise InputError(f"{path} is empty. Save or export it again.")
    return data


def _decode(file: str, data: bytes, encoding: str | None) -> str:
    if encoding is None:
        import chardet

        encoding = chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            f"{file} is neither text nor an .xlsx workbook. Save it as .xlsx or CSV, "
            "or if it is text, name its encoding with --encoding."
        )
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(
            f"There is no encoding {quoted(encoding)}. Give --encoding one such as utf-8 or cp1252."
        ) from None
    except UnicodeError:
        raise InputError(
            f"{file} is not {encoding} text. Name its encoding with --encoding, or save it as CSV UTF-8."
        ) from None


def _split(file: str, text: str, wanted: Collection[str]) -> Sheet:
    declared = _SEPARATOR_LINE.match(text)
    separator = declared[1] if declared else max(SEPARATORS, key=lambda each: _fit(text, each, wanted))
    limits.check(file, text.count(separator) + text.count("\n"), limits.MAX_CELLS, "cells")
    rows: list[list[str]] = []
    try:
        lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # smaller than a StringIO
        rows.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(
            f"{file}, row {len(rows) + 1}: a cell is too long or its quotation marks do not pair up "
            f"({error}). Correct that row, or save the file again from a spreadsheet."
        ) from None
    limits.check(file, max(map(len, rows), default=0), limits.MAX_COLUMNS, "columns")
    if declared:
        rows[0] = []
    return Sheet(file, cast("list[list[Cell]]", rows), separator=separator)


def _fit(text: str, separator: str, wanted: Collection[str]) -> tuple[int, int]:
    """How many wanted names a separator brings out, and how many rows it cuts to one length."""
    lines = io.StringIO(text[:100_000], newline="")
    rows = list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), 100))
    found = {name for row in rows if len(row) > 1 for cell in row if (name := key(cell)) in wanted}
    return len(found), max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
