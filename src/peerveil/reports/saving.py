"""Writing reports to files. A member's holds its answers, so only their owner can read them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from peerveil.errors import InputError
from peerveil.files import check_replaceable, write_result
from peerveil.reports.html import render_html
from peerveil.reports.report import Report
from peerveil.reports.xlsx import render_xlsx
from peerveil.spreadsheets.writing import sheets_in
lazy from peerveil.reports.board import BOARD_IMPRINT, Board
lazy from peerveil.reports.board_workbook import board_workbook

_IMPRINT = "Made with Peerveil."


def report_paths(folder: Path, stem: str) -> list[Path]:
    return [folder / f"{stem}.html", folder / f"{stem}.xlsx"]


def save_report(report: Report, path: Path, compact: bool = False) -> None:
    """As HTML or xlsx, by the name's ending. Compact HTML has a row for each KPI, and no card."""
    content = render_xlsx(report) if _is_workbook(path) else render_html(report, compact).encode()
    write_result(path, content, is_report)


def save_board_report(board: Board, paths: Sequence[Path]) -> None:
    """Nothing is written if any file is in the way."""
    are_workbooks = list(map(_is_workbook, paths))
    for path in paths:
        check_replaceable(path, _is_board_report, "--out")
    for path, is_workbook in zip(paths, are_workbooks, strict=True):
        content = b"".join(board_workbook(board)) if is_workbook else board.html().encode()
        write_result(path, content, _is_board_report)


def _is_workbook(path: Path) -> bool:
    if path.suffix.lower() not in (".html", ".htm", ".xlsx"):
        raise InputError(f"A report is HTML or xlsx, and {path} is neither. End its name in .html or .xlsx.")
    return path.suffix.lower() == ".xlsx"


def _is_board_report(path: Path) -> bool:
    if not _is_workbook(path):
        return f'<meta name="generator" content="{BOARD_IMPRINT}">'.encode() in path.read_bytes()
    # By its properties, since its sheets may have millions of cells.
    with suppress(BadZipFile, KeyError), ZipFile(path) as book, book.open("docProps/core.xml") as properties:
        return BOARD_IMPRINT.encode() in properties.read(2**16)
    return False


def is_report(path: Path) -> bool:
    if path.suffix.lower() != ".xlsx":
        return _IMPRINT.encode() in path.read_bytes()
    return any(_IMPRINT in str(cell) for sheet in sheets_in(path)[:1] for row in sheet.rows for cell in row)
