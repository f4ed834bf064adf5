"""A party's table of revocations. It only grows, in any order."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    String,
    Table,
    bindparam,
    func,
    insert,
    select,
)

from peerveil.identity.certificates import Holder
from peerveil.identity.revocation import Revocation, RevokedKeys
from peerveil.storage.columns import required
from peerveil.storage.database import in_chunks


def revocation_columns() -> list[Column[Any]]:
    return [
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        required("serial", String, index=True),
        required("voids_submissions", Boolean),
        required("pseudonym", String, index=True),
        required("generation", BigInteger),
        required("shuts_out", Boolean),
    ]


class RevocationTable:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._all = select(*(table.c[name] for name in Revocation.model_fields))
        self._of_holder = self._all.where(
            (table.c.pseudonym == bindparam("pseudonym")) | (table.c.serial == bindparam("serial"))
        )

    def where(
        self, connection: Connection, condition: ColumnElement[bool], limit: int | None = None
    ) -> list[Revocation]:
        rows = connection.execute(self._all.where(condition).limit(limit)).mappings()
        return [Revocation(**row) for row in rows]

    def of(self, connection: Connection, pseudonyms: Collection[str]) -> dict[str, list[Revocation]]:
        found: dict[str, list[Revocation]] = {pseudonym: [] for pseudonym in pseudonyms}
        for each in self._among(connection, "pseudonym", pseudonyms):
            found[each.pseudonym].append(each)
        return found

    def stopped(self, connection: Connection, holders: Collection[Holder]) -> RevokedKeys:
        """It answers for these holders only."""
        return RevokedKeys(
            self._among(connection, "pseudonym", {holder.pseudonym for holder in holders})
            + self._among(connection, "serial", {holder.serial for holder in holders})
        )

    def stops(self, connection: Connection, holder: Holder) -> bool:
        rows = connection.execute(self._of_holder, {"pseudonym": holder.pseudonym, "serial": holder.serial})
        return holder in RevokedKeys([Revocation(**row) for row in rows.mappings()])

    def voiding(self, connection: Connection) -> list[Revocation]:
        return self.where(connection, self._table.c.voids_submissions)

    def voided(self, connection: Connection) -> RevokedKeys:
        """The keys whose submissions no longer count."""
        return RevokedKeys(self.voiding(connection))

    def count(self, connection: Connection) -> int:
        return connection.scalars(select(func.count()).select_from(self._table)).one()

    def add(
        self, connection: Connection, revocations: Iterable[Revocation], **more: object
    ) -> list[Revocation]:
        """Returns those that were new."""
        new = {each.number: each for each in revocations}
        for known in self._among(connection, "number", new):
            del new[known.number]
        if new:
            connection.execute(insert(self._table), [dict(each) | more for each in new.values()])
        return list(new.values())

    def _among(self, connection: Connection, column: str, values: Collection[object]) -> list[Revocation]:
        chunks = in_chunks(list(values))
        return [each for some in chunks for each in self.where(connection, self._table.c[column].in_(some))]
