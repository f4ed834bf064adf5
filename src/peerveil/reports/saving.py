"""Writing a report to a file. It holds the member's answers, so only its owner can read it."""

from pathlib import Path

from peerveil.errors import InputError
from peerveil.files import write_result
from peerveil.reports.html import render_html
from peerveil.reports.report import Report
from peerveil.reports.xlsx import render_xlsx
from peerveil.spreadsheets.writing import sheets_in

_IMPRINT = "Made with Peerveil."


def report_paths(folder: Path, stem: str) -> list[Path]:
    return [folder / f"{stem}.html", folder / f"{stem}.xlsx"]


def save_report(report: Report, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm", ".xlsx"):
        raise InputError(f"A report is HTML or xlsx, and {path} is neither. End its name in .html or .xlsx.")
    content = render_xlsx(report) if path.suffix.lower() == ".xlsx" else render_html(report).encode()
    write_result(path, content, _is_report)


def _is_report(path: Path) -> bool:
    if path.suffix.lower() != ".xlsx":
        return _IMPRINT.encode() in path.read_bytes()
    return any(_IMPRINT in str(cell) for sheet in sheets_in(path)[:1] for row in sheet.rows for cell in row)
