"""`peerveil authority status`."""

from peerveil.cli.authority.commands import FOLDER, Database, Folder, commands, open_authority
from peerveil.cli.output import say


@commands.command()
def status(folder: Folder = FOLDER, database: Database = None) -> None:
    """Show the platform's addresses, and the fingerprints that others compare."""
    from peerveil.identity.certificates import fingerprint
    from peerveil.member_pages.page import FILE_NAME, page_sha256

    credentials = open_authority(folder, database).trustee
    say(
        f"Authority: {credentials.authority}",
        f"Provider:  {credentials.provider}",
        f"Root:      {fingerprint(credentials.root)}",
        f"Page:      SHA-256 {page_sha256()}",
        f"Members get that page at {credentials.authority}/{FILE_NAME}.",
    )
