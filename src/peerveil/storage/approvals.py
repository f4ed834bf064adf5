"""A party's table of approved programmes, in the order of the latest history that it has seen."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Connection, Integer, String, Table, insert, select, update

from peerveil.errors import StateError
from peerveil.identity.certificates import Role
from peerveil.identity.signed import Signed, Trust
from peerveil.programme.approval import Approval, History, approved_programme
from peerveil.storage.columns import Moment, SignedDocument, required


def approval_columns() -> list[Column[Any]]:
    return [
        Column("digest", String, primary_key=True),
        required("approved_at", Moment),
        required("approval", SignedDocument),
        required("place", Integer, default=0),  # in the history, from 1
        Column("history", SignedDocument),  # beside the latest only
    ]


class ApprovalTable:
    """Those in no history come first, by their dates. 0.1.0 knew no other order."""

    def __init__(self, table: Table, when_approved_again: Mapping[str, object] | None = None) -> None:
        self._table, self._reset = table, dict(when_approved_again or {})
        self._latest = (
            select(table.c.digest).order_by(table.c.place.desc(), table.c.approved_at.desc()).limit(1)
        )
        self._in_order = select(table.c.digest, table.c.approved_at).order_by(
            table.c.place, table.c.approved_at
        )
        self._history = select(table.c.history).where(table.c.history.is_not(None))

    def in_order(self, connection: Connection) -> dict[str, datetime]:
        """When each was last approved, by its digest, the latest last."""
        return dict(connection.execute(self._in_order).all())

    def latest(self, connection: Connection) -> str | None:
        digest: str | None = connection.scalar(self._latest)
        return digest

    def approval(self, connection: Connection, digest: str) -> Signed | None:
        signed: Signed | None = connection.scalar(select(self._table.c.approval).filter_by(digest=digest))
        return signed

    def history(self, connection: Connection) -> Signed | None:
        signed: Signed | None = connection.scalar(self._history)
        return signed

    def add(self, connection: Connection, trust: Trust, signed: Signed) -> list[str]:
        """Returns its digest, if it was news."""
        approval, its = trust.verify(signed, Approval, Role.AUTHORITY), self._table.c
        approved_programme(trust, signed, approval.digest)
        row = {"digest": approval.digest, "approved_at": approval.approved_at, "approval": signed}
        if self.approval(connection, approval.digest) is None:
            connection.execute(insert(self._table), row)
            return [approval.digest]
        older = its.digest == approval.digest, its.place == 0, its.approved_at < approval.approved_at
        changed = connection.execute(update(self._table).where(*older).values(row | self._reset)).rowcount
        return [approval.digest] if changed else []

    def follow(self, connection: Connection, trust: Trust, signed: Signed) -> list[str]:
        """Takes a history that is later than the one held. Returns the digests that it approves again."""
        history, held = trust.verify(signed, History, Role.AUTHORITY), self.history(connection)
        if held and History.from_json(held.body).rank >= history.rank:
            return []
        dates = self.in_order(connection)
        last = {act.programme: (place, act.at) for place, act in enumerate(history.acts, 1)}
        if not last.keys() <= dates.keys():
            raise StateError("A programme that the authority has approved is missing. It must be sent first.")
        again = [digest for digest, (_, at) in last.items() if at != dates[digest]]
        connection.execute(update(self._table).values(place=0, history=None))
        for digest, (place, at) in last.items():
            row = {
                "place": place,
                "approved_at": at,
                "history": signed if place == len(history.acts) else None,
            }
            this = update(self._table).filter_by(digest=digest)
            connection.execute(this.values(row | (self._reset if digest in again else {})))
        return again
