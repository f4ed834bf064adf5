"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
lazy import csv

import typer

lazy from peerveil.spreadsheets.reader import ReadOptions

Archive = Annotated[Path, typer.Argument(metavar="FILE", help="The backup, a zip file.")]
DecimalMark = Annotated[Literal["point", "comma"] | None, typer.Option(help="The file's decimal mark.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The file's encoding, such as cp1252.")]
OrganisationName = Annotated[
    str | None, typer.Option("--name", help="The organisation's name, which members see on the panel.")
]


@dataclass
class _Reading:
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet to read.")] = None
    header_row: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The row with the columns' names.")
    ] = None
    last_row: Annotated[int | None, typer.Option(min=1, metavar="N", help="The table's last row.")] = None
    decimal: DecimalMark = None
    percent: Annotated[
        Literal["points", "fraction"] | None,
        typer.Option(help="Read 12% as 12 or as 0.12, where the unit does not settle it."),
    ] = None
    blank: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Another spelling of no answer. Repeat for more.")
    ] = None
    encoding: Encoding = None


Command = Callable[..., None]


def bundled(
    name: str, declared: Callable[..., object], build: Callable[..., object]
) -> Callable[[Command], Command]:
    """A decorator that gives a command the options that `declared` takes, built into its parameter `name`.

    It goes below `@app.command()`.
    """
    added = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(declared).parameters.values()]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            bundle = build(**{each.name: arguments.pop(each.name) for each in added})
            command(**arguments, **{name: bundle})

        parameters = [
            each for each in inspect.signature(command).parameters.values() if each.name != name
        ] + added
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _read_options(**options: Any) -> object:
    return ReadOptions(**{name: value for name, value in options.items() if value is not None})


reads_table = bundled("options", _Reading, _read_options)
type Reading = ReadOptions
"""For that parameter. Reading a command's signature does not evaluate an alias, so the import stays lazy."""


def names(text: str) -> list[str]:
    """The names in a comma list. One that holds a comma stands in double quotes."""
    return [
        name.strip()
        for row in csv.reader(text.splitlines(), skipinitialspace=True)
        for name in row
        if name.strip()
    ]
