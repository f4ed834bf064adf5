"""`peerveil provider backup` and `restore`."""

from peerveil.cli.options import Archive
from peerveil.cli.output import BACKUP_WRITTEN, say
from peerveil.cli.provider.commands import FOLDER, Database, Folder, commands
lazy from peerveil.provider.provider import Provider


@commands.command("backup")
def back_up(archive: Archive, folder: Folder = FOLDER, database: Database = None) -> None:
    """Write the folder and the database to one file. The server can keep running."""
    say(Provider(folder, database).back_up(archive), BACKUP_WRITTEN.format(archive))


@commands.command("restore")
def restore(archive: Archive, folder: Folder = FOLDER, database: Database = None) -> None:
    """Restore a backup into a new folder, on SQLite or PostgreSQL."""
    say(
        f"Restored {folder}: {Provider.restore(archive, folder, database)}",
        "It lacks the periods opened and the submissions made since the backup. If the original survives, "
        "serve that one only. Otherwise the trustees hand back the lists and releases signed since, and a "
        "closed period that this copy lacks anything of waits for `peerveil provider declare-lost`.",
    )
