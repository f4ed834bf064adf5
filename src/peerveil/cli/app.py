"""The command tree that the other modules add their commands to."""

from typing import Annotated
lazy from importlib.metadata import version

import typer


def command_group(help_text: str) -> typer.Typer:
    # Plain help renders in a third of the time of Rich's, and tracebacks must never show locals.
    return typer.Typer(
        help=help_text,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


app = command_group("Compare key figures with a peer group's, while nobody sees a company's own.")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"Peerveil {version('peerveil')}")
        raise typer.Exit


@app.callback()
def options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Say which Peerveil this is.")
    ] = False,
) -> None:
    pass
