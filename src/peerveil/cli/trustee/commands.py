"""`peerveil trustee`: all that the invited trustee does."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerveil.cli import serving, working
from peerveil.cli.app import command_group

if TYPE_CHECKING:
    from peerveil.trustee.folder import InvitedTrustee

commands = command_group("Be the third organisation, which the authority invites to the panel.")

FOLDER = Path("trustee")
Folder = Annotated[Path, typer.Option(envvar="PEERVEIL_TRUSTEE_FOLDER", help="The trustee's folder.")]
Database = Annotated[
    str | None,
    typer.Option(
        envvar="PEERVEIL_TRUSTEE_DATABASE",
        metavar="URL",
        help="A PostgreSQL URL. The folder remembers it, without its password.",
    ),
]


@commands.command()
def run(
    folder: Folder = FOLDER,
    database: Database = None,
    once: working.Once = False,
    interval: working.Interval = 2,
    batch: working.Batch = None,
    log_level: serving.LogLevel = "info",
) -> None:
    """Sign the panel, give each period a key, and compute with the other two."""
    working.work(_open(folder, database).trustee, once, interval, batch, log_level)


@commands.command()
def resume(period: working.HaltedPeriod, folder: Folder = FOLDER, database: Database = None) -> None:
    """Go on after a failed check, once its cause is known."""
    working.resume(_open(folder, database).trustee, period)


def _open(folder: Path, database: str | None) -> "InvitedTrustee":
    from peerveil.trustee.folder import InvitedTrustee

    return InvitedTrustee(folder, database)
