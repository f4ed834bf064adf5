"""Printing. Users' text is never read as markup, and cannot move the cursor."""

import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text

lazy from peerveil.model import Model
lazy from peerveil.reports.report import Report
lazy from peerveil.reports.terminal import report_blocks
lazy from peerveil.transport.member_api import Groups

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead.")]
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
BACKUP_WRITTEN = "Wrote {}. It holds private keys, so keep it as safe as the folder."


def printable(text: object) -> str:
    return _CONTROL.sub(" ", str(text))


def say(*lines: object) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def say_paragraphs(paragraphs: Iterable[str]) -> None:
    for paragraph in paragraphs:
        say(textwrap.fill(paragraph, 100), "")


def say_json(model: Model) -> None:
    print(model.model_dump_json(indent=2, ensure_ascii=True))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]], right: Iterable[str] = ()) -> None:
    """`right` names the columns that hold numbers."""
    columns = [
        Column(Text(printable(name)), justify="right" if name in right else "left", overflow="fold")
        for name in header
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def say_groups(listed: Groups, as_json: bool) -> None:
    if as_json:
        say_json(listed)
    else:
        rows = [[group.id, group.size, group.label] for group in listed.groups]
        say_table(["Group", "Members", "Label"], rows, right=["Group", "Members"])
        if listed.cuts:
            say("")
            say_table(["Cut"], [[label] for label in listed.cuts])


def confirm(question: str, already_agreed: bool) -> None:
    """Asks a person at a terminal. A script has decided by running the command."""
    if not already_agreed and sys.stdin.isatty():
        typer.confirm(printable(question), abort=True)


def say_report(report: Report) -> None:
    for block in report_blocks(report):
        if isinstance(block, str):
            say(block)
        else:
            say_table(*block)
