"""A computing party's lasting keys: one row of its database, encrypted to itself, and so in every backup."""

import logging
from contextlib import AbstractContextManager
from dataclasses import dataclass

from sqlalchemy import Table, delete, insert, select

from peerveil.benchmarking.lasting_keys import LastingKeys
from peerveil.errors import VerificationError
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

    def lock(self) -> AbstractContextManager[object]:
        return self.database.lock("lasting-keys")

    def load(self) -> LastingKeys | None:
        with self.database.read() as connection:
            locked = connection.scalar(select(self.table.c.locked))
        try:
            return LastingKeys.from_json(self.party.decrypt(locked, _PURPOSE)) if locked else None
        except VerificationError:  # the party has lost its key, and the others hand these back
            return None

    def store(self, keys: LastingKeys) -> None:
        if self.load():
            _log.warning("The two other parties did not keep the same lasting keys, so they change.")
        locked = self.party.encrypt(keys.to_json(), _PURPOSE)
        with self.database.write() as connection:
            connection.execute(delete(self.table))
            connection.execute(insert(self.table).values(fingerprint=keys.fingerprint.hex(), locked=locked))
