"""The invited trustee's folder: its key and its ledger."""

from functools import cached_property, partial
from pathlib import Path

from peerveil.clock import Clock, system_clock
from peerveil.errors import StateError
from peerveil.identity.certificates import Role
from peerveil.identity.credentials import Credentials
from peerveil.identity.invitation import Introduction, Invitation
from peerveil.storage import backup
from peerveil.storage.layout import PUT_BACK, Layout
from peerveil.storage.location import Location, create_databases
from peerveil.storage.names import read_name, tidy_name, write_name
from peerveil.transport.enrolment import enrol
from peerveil.trustee.publications import FetchedPublications
from peerveil.trustee.trustee import MIGRATIONS, NEVER_BACKED_UP, Trustee

CREDENTIALS = "trustee.json"
LAYOUT = Layout(
    "trustee",
    keys=(CREDENTIALS,),
    migrations={"ledger": MIGRATIONS},
    counted={"ledger_panels": "panels", "ledger_admissions": "rosters in the ledger"},
    first_command="join",
)


class InvitedTrustee:
    def __init__(self, folder: Path, database: str | None = None, clock: Clock = system_clock) -> None:
        self.folder, self._clock = folder, clock
        self.credentials = _load(folder)
        self._location = Location(LAYOUT, folder, database)
        self.ledger = self._location.open("ledger")

    @classmethod
    def join(
        cls,
        link: str,
        folder: Path,
        database: str | None = None,
        name: str | None = None,
        clock: Clock = system_clock,
    ) -> InvitedTrustee:
        """It can be run again with the same link. A folder that has lost its key keeps its ledger."""
        invitation = Invitation.from_link(link)
        name = tidy_name(name)
        if (folder / CREDENTIALS).exists() and _load(folder).invitation != invitation.name:
            raise StateError(
                f"{folder} already holds a trustee's key, from another invitation, and nothing there is "
                "overwritten. Use it, or name a new folder with --folder."
            )
        if LAYOUT.location_file(folder).exists():
            Location(LAYOUT, folder, database).open("ledger").close()
        else:
            create_databases(LAYOUT, folder, database)  # first, so that a refusal uses up no invitation
        enrol(link, Role.INVITED_TRUSTEE, folder / CREDENTIALS)
        write_name(LAYOUT, folder, name)
        return cls(folder, database, clock)

    @cached_property
    def trustee(self) -> Trustee:
        publications = FetchedPublications(self.ledger, self.credentials.trust)
        introduction = self.credentials.introduction
        invited_as = (
            Introduction.from_json(introduction.body).company if introduction else "The invited trustee"
        )
        given_name = partial(read_name, LAYOUT, self.folder)
        return Trustee(self.credentials, self.ledger, publications, self._clock, given_name, invited_as)

    def back_up(self, archive: Path) -> str:
        return backup.back_up(archive, self._location, [self.ledger], NEVER_BACKED_UP)

    @staticmethod
    def restore(archive: Path, folder: Path, database: str | None = None) -> str:
        return backup.restore(archive, LAYOUT, folder, database)

    def close(self) -> None:
        self.ledger.close()


def _load(folder: Path) -> Credentials:
    step = LAYOUT.if_missing(folder)
    if LAYOUT.found_in(folder):
        step += " If there is no backup, or it has never joined, run `peerveil trustee join` with a new link."
    credentials = Credentials.load(folder / CREDENTIALS, step, PUT_BACK)
    if credentials.holder.role is not Role.INVITED_TRUSTEE:
        raise StateError(
            f"{folder} is the authority's folder, whose trustee `peerveil authority trustee` runs. "
            "Name the invited trustee's own with --folder."
        )
    return credentials
