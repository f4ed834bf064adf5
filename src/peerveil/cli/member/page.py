"""`peerveil member page`."""

from pathlib import Path
from typing import Annotated

import typer

from peerveil.cli.member.commands import commands
from peerveil.cli.output import say
lazy from peerveil.files import write_result
lazy from peerveil.member_pages.page import is_page, page_bytes, page_sha256


@commands.command()
def page(file: Annotated[Path, typer.Argument(help="The file to write.")] = Path("peerveil.html")) -> None:
    """Write the member's page as one file, to open in a browser, and print its SHA-256."""
    write_result(file, page_bytes(), is_page)
    say(f"Wrote {file}. Open it in a browser, and join or sign in there.", f"SHA-256: {page_sha256()}")
