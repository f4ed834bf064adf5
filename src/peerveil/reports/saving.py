"""Writing a report to a file. It holds the member's answers, so only its owner can read it."""

from pathlib import Path

from peerveil.errors import InputError
from peerveil.files import write_result
from peerveil.reports.html import render_html
from peerveil.reports.report import Report
from peerveil.reports.xlsx import render_xlsx


def report_paths(folder: Path, stem: str) -> list[Path]:
    return [folder / f"{stem}.html", folder / f"{stem}.xlsx"]


def save_report(report: Report, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm", ".xlsx"):
        raise InputError(f"A report is HTML or xlsx, and {path} is neither. End its name in .html or .xlsx.")
    write_result(
        path, render_xlsx(report) if path.suffix.lower() == ".xlsx" else render_html(report).encode()
    )
