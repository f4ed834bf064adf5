"""`peerveil member export-key` and `import-key`: the key file that the web pages save and load."""

import os
from pathlib import Path
from typing import Annotated

import typer

from peerveil.cli.member.commands import FOLDER, Folder, commands, open_member
from peerveil.cli.output import say
from peerveil.errors import StateError
lazy from peerveil.files import create_private
lazy from peerveil.identity.key_file import KeyFile
lazy from peerveil.member.member import CREDENTIALS


@commands.command()
def export_key(
    file: Annotated[Path, typer.Argument(help="The key file to write.")] = Path("peerveil-key.json"),
    folder: Folder = FOLDER,
) -> None:
    """Write your key under a passphrase, for a browser or a colleague.

    It asks for the passphrase, unless PEERVEIL_PASSPHRASE holds it.
    """
    credentials = open_member(folder).credentials
    if file.exists():
        raise StateError(f"{file} exists and may hold another key. Name a new file.")
    create_private(file, KeyFile.encrypt(credentials, _passphrase(twice=True)).to_json())
    say(f"Wrote {file}. With it and the passphrase, anyone can sign in at {credentials.provider} as you.")


@commands.command()
def import_key(
    file: Annotated[Path, typer.Argument(help="The key file from a browser or from export-key.")],
    folder: Folder = FOLDER,
) -> None:
    """Carry on here with a key file.

    It asks for the passphrase, unless PEERVEIL_PASSPHRASE holds it.
    """
    credentials = KeyFile.load(file).decrypt(_passphrase(twice=False))
    if not (folder / CREDENTIALS).exists():
        credentials.save_new(folder / CREDENTIALS)
    elif open_member(folder).credentials.key != credentials.key:
        raise StateError(f"{folder} holds another key, which is kept. Choose a new folder with --folder.")
    say(f"Your key is in {folder}. Next: `peerveil member status`.")


def _passphrase(twice: bool) -> str:
    # Never an option, which would show in the list of processes and in the shell's history.
    given = os.environ.get("PEERVEIL_PASSPHRASE")
    return given or str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=twice))
