"""Tables that are safe to open in a spreadsheet, and that the reader reads back without a question."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

lazy from xlsxwriter import Workbook

from peerveil.errors import InputError
from peerveil.files import write_result
from peerveil.spreadsheets.limits import MAX_ROWS
from peerveil.spreadsheets.loading import load
from peerveil.spreadsheets.sheet import FORMULA_START, Sheet

# A spreadsheet splits at the separator of its own country, which need not be the comma.
_NEEDS_QUOTES = re.compile(r'[,;\t|"\r\n]')
_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_TELLING_HEADINGS = 5  # later ones vary with the programme and the version


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    text = "".join((",".join(map(_field, row)) or '""') + "\r\n" for row in chain([header], rows))
    # Without the byte-order mark, Excel reads UTF-8 as the computer's own code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def xlsx_chunks(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """In bounded memory, however long the table is."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.xlsx")
        with Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book:
            heading, remaining = book.add_format({"bold": True, "bottom": 1}), map(tuple, rows)
            for index, row in enumerate(chain([next(remaining, ("",) * len(header))], remaining)):
                line = index % (MAX_ROWS - 1) + 1
                if line == 1:  # a table too long for one sheet goes on in another
                    sheet = book.add_worksheet()
                    sheet.freeze_panes(1, 0)
                    for column, value in enumerate(row):
                        sheet.set_column(column, column, 40 if isinstance(value, str) else 14)
                        sheet.write_string(0, column, header[column], heading)
                for column, value in enumerate(row):
                    if value is not None and value != "":
                        # Never `write`, which makes formulas and links of text.
                        write = sheet.write_string if isinstance(value, str) else sheet.write_number
                        write(line, column, value)
        with path.open("rb") as file:
            while chunk := file.read(2**18):
                yield chunk


def write_table(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Iterable[object]],
    write: Callable[[Path, bytes], None] | None = None,
) -> None:
    """A workbook if the name ends in .xlsx, and otherwise CSV. By default it replaces only its like."""
    write = write or partial(write_result, is_earlier=partial(is_table_of, header))
    is_workbook = path.suffix.lower() == ".xlsx"
    write(path, b"".join(xlsx_chunks(header, rows)) if is_workbook else csv_bytes(header, rows))


def is_table_of(header: Sequence[str], path: Path) -> bool:
    """Whether the file is an earlier table of this kind."""
    return starts_with(header[:_TELLING_HEADINGS], path)


def starts_with(headings: Sequence[str], path: Path) -> bool:
    """Whether the file is a table as `write_table` writes it, and has these headings first."""
    with path.open("rb") as file:
        line = file.readline(2**16)
    if not line.startswith(b"PK"):
        start = csv_bytes(headings, ()).removeprefix(BOM_UTF8).rstrip()
        return line.removeprefix(BOM_UTF8).startswith((start + b",", start + b"\r\n"))
    sheets = sheets_in(path)
    return bool(sheets) and all(
        [row[: len(headings)] for row in sheet.rows[:1]] == [list(headings)] for sheet in sheets
    )


def sheets_in(path: Path) -> list[Sheet]:
    """Of a workbook that may be about to be replaced. Any other file has none."""
    try:
        content = load(path, None, "utf-8")
    except InputError:
        return []
    return [] if isinstance(content, str) else content


def _field(value: object) -> str:
    if value is None:
        return ""
    if type(value) is int:
        return str(value)
    if isinstance(value, float | Decimal):
        number = Decimal(str(value))
        text = "" if number.is_nan() else f"{number:f}"
        return f"{text}0" if _LIKE_THOUSANDS.fullmatch(text) else text
    return _text_field(str(value))


@lru_cache(4096)  # names and labels repeat down a column
def _text_field(text: str) -> str:
    if FORMULA_START.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
