"""The authority's approvals and revocations, as a trustee knows them."""

from datetime import datetime
from typing import Protocol
from urllib.parse import quote

from sqlalchemy import Connection, Table, delete, func, insert, select

from peerveil.errors import RefusedError, StateError, VerificationError
from peerveil.identity.certificates import Role
from peerveil.identity.panel import Panel
from peerveil.identity.revocation import Revocations
from peerveil.identity.signed import Signed, Trust
from peerveil.programme.approval import Approval, approved_programme
from peerveil.programme.programme import Programme
from peerveil.storage.database import Database
from peerveil.transport.client import Client
from peerveil.transport.panel_api import Published, RevocationLists
from peerveil.trustee import schema
from peerveil.trustee.panels import Incumbent

_ANY_NUMBER = 2**53


class Publications(Protocol):
    def programme(self, digest: str) -> Programme: ...
    def latest_digest(self) -> str: ...
    def last_revocation(self) -> int: ...
    def voided_serials(self, up_to: int) -> frozenset[str]: ...

    def check_panel(self, panel: Panel, incumbent: Incumbent | None) -> None:
        """Raises if the authority is against one of its seats."""

    def exchange(self, provider: Client) -> None:
        """The authority's trustee sends what the provider lacks, and the invited one fetches."""


class StoredPublications:
    """Reads them from two tables: the authority's own, or the invited trustee's copies."""

    def __init__(self, database: Database, trust: Trust, approvals: Table, revocations: Table) -> None:
        self._database, self._trust = database, trust
        self._approvals, self._revocations = approvals, revocations

    def approval(self, digest: str) -> Signed:
        query = select(self._approvals.c.approval).where(self._approvals.c.digest == digest)
        with self._database.read() as connection:
            signed: Signed | None = connection.scalar(query)
        if signed is None:
            raise RefusedError("The authority has not signed this programme. Send it the file for approval.")
        return signed

    def programme(self, digest: str) -> Programme:
        return approved_programme(self._trust, self.approval(digest), digest)

    def approved(self) -> dict[str, datetime]:
        """When each was last approved, by its digest, latest last."""
        columns = self._approvals.c
        with self._database.read() as connection:
            rows = connection.execute(
                select(columns.digest, columns.approved_at).order_by(columns.approved_at)
            )
            return {digest: approved_at for digest, approved_at in rows}  # noqa: C416

    def latest_digest(self) -> str:
        if not (digests := list(self.approved())):
            raise StateError("The authority has approved no programme. Send it the file for approval.")
        return digests[-1]

    def last_revocation(self, up_to: int = _ANY_NUMBER) -> int:
        with self._database.read() as connection:
            return self._last_revocation(connection, up_to)

    def voided_serials(self, up_to: int) -> frozenset[str]:
        columns = self._revocations.c
        with self._database.read() as connection:
            voided = select(columns.serial).where(columns.voids_submissions, columns.number <= up_to)
            return frozenset(connection.scalars(voided))

    def check_panel(self, panel: Panel, incumbent: Incumbent | None) -> None:
        with self._database.read() as connection:
            for seat, certificate in enumerate(panel.certificates):
                if self._is_revoked(connection, certificate):
                    raise RefusedError(
                        f"The key of {panel.describe(seat)} has been replaced. It must use the new one."
                    )

    def fetch_revocations(self, provider: Client, up_to: int) -> None:
        while (known := self.last_revocation(up_to)) < up_to:
            for signed in provider.get("/v1/trustee/revocations", RevocationLists, {"after": known}).lists:
                self.accept_revocations(signed)
            if self.last_revocation(up_to) == known:
                return

    def accept_revocations(self, signed: Signed) -> None:
        listed = self._trust.verify(signed, Revocations, Role.TRUSTEE)
        with self._database.write() as connection:
            known = self._last_revocation(connection, max(entry.number for entry in listed.entries))
            if listed.after > known:
                raise VerificationError(
                    "The provider has left out some of the authority's revocations. Tell the authority."
                )
            if not (new := {entry.number: dict(entry) for entry in listed.entries if entry.number > known}):
                return
            if self._is_revoked(connection, signed.certificate, known):
                raise VerificationError("The revocations were signed with a revoked key. Tell the authority.")
            connection.execute(insert(self._revocations), list(new.values()))

    def _last_revocation(self, connection: Connection, up_to: int) -> int:
        number = self._revocations.c.number
        return connection.scalar(select(func.max(number)).where(number <= up_to)) or 0

    def _is_revoked(self, connection: Connection, certificate: bytes, up_to: int = _ANY_NUMBER) -> bool:
        columns, serial = self._revocations.c, self._trust.holder(certificate).serial
        query = select(columns.number).where(columns.serial == serial, columns.number <= up_to)
        return connection.scalar(query.limit(1)) is not None


def lacking(source: dict[str, datetime], copy: dict[str, datetime]) -> list[str]:
    """The digests of the approvals that `copy` has not, or has only from an earlier time."""
    return [digest for digest, at in source.items() if digest not in copy or copy[digest] < at]


class FetchedPublications(StoredPublications):
    """The invited trustee's. The provider can delay them, but cannot change, skip or take back any."""

    def __init__(self, ledger: Database, trust: Trust) -> None:
        super().__init__(ledger, trust, schema.approvals, schema.revocations)

    def voided_serials(self, up_to: int) -> frozenset[str]:
        if up_to > self.last_revocation():
            raise StateError("The provider has not passed on all revocations. The trustee will ask again.")
        return super().voided_serials(up_to)

    def exchange(self, provider: Client) -> None:
        published = provider.get("/v1/trustee/publications", Published)
        for digest in lacking(published.programmes, self.approved()):
            self.accept_approval(provider.get(f"/v1/trustee/programmes/{quote(digest, safe='')}", Signed))
        self.fetch_revocations(provider, published.revocations)

    def accept_approval(self, signed: Signed) -> None:
        approval = self._trust.verify(signed, Approval, Role.AUTHORITY)
        approved_programme(self._trust, signed, approval.digest)
        this = self._approvals.c.digest == approval.digest
        with self._database.write() as connection:
            known = connection.scalar(select(self._approvals.c.approved_at).where(this))
            if known is None or known < approval.approved_at:
                connection.execute(delete(self._approvals).where(this))
                row = {"digest": approval.digest, "approved_at": approval.approved_at, "approval": signed}
                connection.execute(insert(self._approvals), row)
