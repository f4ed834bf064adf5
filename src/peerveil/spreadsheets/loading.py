"""From a file to its sheets. The content decides the format, never the file's name."""

import io
from collections.abc import Collection
from pathlib import Path

from peerveil.errors import InputError
from peerveil.spreadsheets import limits
from peerveil.spreadsheets.decoding import decode
from peerveil.spreadsheets.delimited import split
from peerveil.spreadsheets.sheet import Sheet


def load_sheets(path: Path, sheet: str | None, encoding: str | None, wanted: Collection[str]) -> list[Sheet]:
    content = load(path, sheet, encoding)
    return [split(str(path), content, wanted)] if isinstance(content, str) else content


def load(path: Path, sheet: str | None, encoding: str | None) -> str | list[Sheet]:
    """A text file's text. Of a workbook, the sheet named, or every visible one."""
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
    return decode(file, data, encoding)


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
