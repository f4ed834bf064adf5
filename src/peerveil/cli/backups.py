"""`backup` and `restore`, for the provider and for the authority."""

from pathlib import Path
from typing import Annotated

import typer

from peerveil.cli import authority, provider
from peerveil.cli.output import say

Archive = Annotated[Path, typer.Argument(metavar="FILE", help="The backup, a zip file.")]
_WRITTEN = "Wrote {}. It holds private keys, so keep it as safe as the folder."


@provider.commands.command("backup")
def back_up_provider(
    archive: Archive, folder: provider.Folder = provider.FOLDER, database: provider.Database = None
) -> None:
    """Write the folder and the database to one file. The server can keep running."""
    from peerveil.provider.hub import Hub

    say(Hub(folder, database).back_up(archive), _WRITTEN.format(archive))


@provider.commands.command("restore")
def restore_provider(
    archive: Archive, folder: provider.Folder = provider.FOLDER, database: provider.Database = None
) -> None:
    """Restore a backup into a new folder, on SQLite or PostgreSQL."""
    from peerveil.provider.hub import Hub

    say(
        f"Restored {folder}: {Hub.restore(archive, folder, database)}",
        "Once it serves, the trustee hands back the releases that it has signed since.",
    )


@authority.commands.command("backup")
def back_up_authority(
    archive: Archive, folder: authority.Folder = authority.FOLDER, database: authority.Database = None
) -> None:
    """Write the keys, the register and the ledger to one file, without the periods' sealing keys."""
    say(authority.open_authority(folder, database).back_up(archive), _WRITTEN.format(archive))


@authority.commands.command("restore")
def restore_authority(
    archive: Archive, folder: authority.Folder = authority.FOLDER, database: authority.Database = None
) -> None:
    """Restore a backup into a new folder. If the ledger survives, use that one instead."""
    from peerveil.authority.folder import Authority

    say(
        f"Restored {folder}: {Authority.restore(archive, folder, database)}",
        "Repeat the approvals and revocations made since the backup.",
    )
