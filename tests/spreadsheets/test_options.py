from dataclasses import fields

import typer
from typer.testing import CliRunner

from peerveil.cli.options import names, reads_table
from peerveil.spreadsheets.reader import ReadOptions


def test_every_reading_option_has_a_flag_that_reaches_the_command():
    app, calls = typer.Typer(), []

    @app.command()
    @reads_table
    def command(file: str, options: ReadOptions, size: int = 3):
        calls.append((file, size, options))

    CliRunner().invoke(app, "a.csv --decimal comma --blank NI --blank=- --header-row 4")
    assert calls == [("a.csv", 3, ReadOptions(decimal="comma", blank=["NI", "-"], header_row=4))]
    shown = CliRunner().invoke(app, "--help").output
    assert all(f"--{field.name.replace('_', '-')}" in shown for field in fields(ReadOptions))


def test_comma_lists():
    assert names(' A, Market Cap ,"$1,000 and more",') == ["A", "Market Cap", "$1,000 and more"]
    assert names("") == []
