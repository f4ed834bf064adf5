"""A computing party's lasting keys: one row of its database, encrypted to itself, and so in every backup."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Column, Connection, Table, delete, insert, select, update

from peerveil.benchmarking.lasting_keys import LastingKeys
from peerveil.errors import VerificationError
from peerveil.identity.credentials import Credentials
from peerveil.labels import context
from peerveil.mpc.links import failed_check
from peerveil.storage.database import Database, in_chunks

_PURPOSE = context("kept lasting keys")
_log = logging.getLogger("peerveil.storage")


@dataclass(frozen=True)
class StoredKeys:
    database: Database
    table: Table
    party: Credentials
    _held: threading.local = field(default_factory=threading.local, init=False)

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self.database.lock("lasting-keys") as self._held.transaction:
            try:
                yield
            finally:
                del self._held.transaction

    def load(self) -> LastingKeys | None:
        with self._transaction() as connection:
            locked = connection.scalar(select(self.table.c.locked))
        try:
            return LastingKeys.from_json(self.party.decrypt(locked, _PURPOSE)) if locked else None
        except VerificationError:  # the party has lost its key, and the others hand these back
            return None

    def store(self, keys: LastingKeys) -> None:
        if self.load():
            _log.warning("The two other parties did not keep the same lasting keys, so they change.")
        locked = self.party.encrypt(keys.to_json(), _PURPOSE)
        with self._transaction() as connection:
            connection.execute(delete(self.table))
            connection.execute(insert(self.table).values(fingerprint=keys.fingerprint.hex(), locked=locked))

    def _transaction(self) -> AbstractContextManager[Connection]:
        return getattr(self._held, "transaction", self.database.write)()


def bind_rosters(database: Database, digest: Column[str], rosters: Sequence[str], fingerprint: str) -> None:
    """With other draws, a roster that runs again would give a second sample of its noise."""
    bound = digest.table.c.lasting_keys
    with database.write() as connection:
        for chunk in in_chunks(rosters):
            if connection.scalar(select(bound).where(digest.in_(chunk), bound != fingerprint).limit(1)):
                raise failed_check("a roster was to run again with other lasting keys")
            connection.execute(update(digest.table).where(digest.in_(chunk)).values(lasting_keys=fingerprint))
