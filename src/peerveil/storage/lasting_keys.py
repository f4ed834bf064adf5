"""A computing party's lasting keys: one row of its database, encrypted to itself, and so in every backup."""

import logging
from dataclasses import dataclass

from sqlalchemy import Connection, Table, delete, insert, select

from peerveil.benchmarking.lasting_keys import LastingKeys
from peerveil.errors import StateError, VerificationError
from peerveil.identity.credentials import Credentials
from peerveil.labels import context
from peerveil.storage.database import Database

_PURPOSE = context("kept lasting keys")
_log = logging.getLogger("peerveil.storage")


@dataclass(frozen=True)
class StoredKeys:
    database: Database
    table: Table
    party: Credentials

    def load(self) -> LastingKeys | None:
        with self.database.read() as connection:
            return self._load(connection)

    def replace(self, old: LastingKeys | None, new: LastingKeys) -> None:
        with self.database.write() as connection:
            if self._load(connection) not in (old, new):
                raise StateError("Another worker has settled other lasting keys. The batch is taken again.")
            connection.execute(delete(self.table))
            locked = self.party.encrypt(new.to_json(), _PURPOSE)
            connection.execute(insert(self.table).values(fingerprint=new.fingerprint.hex(), locked=locked))
        if old:
            _log.warning("The two other parties did not keep the same lasting keys, so they have changed.")

    def _load(self, connection: Connection) -> LastingKeys | None:
        locked = connection.scalar(select(self.table.c.locked))
        try:
            return LastingKeys.from_json(self.party.decrypt(locked, _PURPOSE)) if locked else None
        except VerificationError:  # the party has lost its key, and the others hand these back
            return None
