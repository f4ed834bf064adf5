"""What every part of a running trustee needs: its key, its ledger, its clock and the authority's word."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from peerveil.clock import Clock
from peerveil.identity.credentials import Credentials
from peerveil.programme.programme import Programme
from peerveil.storage.database import Database
from peerveil.transport.trustee_api import Work

MIGRATIONS = Path(__file__).with_name("migrations")


class Publications(Protocol):
    """The programmes that the authority has approved, and the certificates that it has revoked."""

    def programme(self, digest: str) -> Programme: ...

    def latest_digest(self) -> str: ...

    def last_revocation(self) -> int: ...

    def voided_serials(self, up_to: int) -> frozenset[str]: ...

    def publish(self) -> Work:
        """Sends the provider whatever it lacks, and returns its account of the work to do."""


@dataclass(frozen=True)
class Trustee:
    credentials: Credentials
    ledger: Database
    publications: Publications
    clock: Clock
