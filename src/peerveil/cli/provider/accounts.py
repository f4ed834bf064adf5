"""`peerveil provider`: the console's accounts."""

import sys
from typing import Annotated

import typer

from peerveil.cli.output import say
from peerveil.cli.provider.commands import FOLDER, Folder, commands
lazy from peerveil.provider.client.accounts import remove_account, set_password
lazy from peerveil.web.accounts import account_name


@commands.command()
def password(
    name: Annotated[str, typer.Argument(help="The account, which is made if it is new.")] = "operator",
    remove: Annotated[bool, typer.Option("--remove", help="Remove the account instead.")] = False,
    folder: Folder = FOLDER,
) -> None:
    """Set a password for the console. It is asked for, or read from standard input."""
    name = account_name(name)
    if remove:
        remove_account(folder, name)
        return say(f"Removed the account {name}.")
    if sys.stdin.isatty():
        chosen = typer.prompt(f"New password for {name}", hide_input=True, confirmation_prompt=True)
    else:
        chosen = sys.stdin.readline().rstrip("\r\n")
    return say(f"Password set. Sign in as {name} at {set_password(folder, name, chosen)}")
