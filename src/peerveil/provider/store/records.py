"""Keeping the authority's records, from which a restored register takes back what it lacks."""

from sqlalchemy import Connection, insert, select, true

from peerveil.errors import StateError
from peerveil.identity.certificates import Role
from peerveil.identity.revocation import Revocations
from peerveil.provider.provider import Provider
from peerveil.provider.schema import records
from peerveil.provider.store.joined import note_joined
from peerveil.provider.store.members import stored_id
from peerveil.provider.store.revocations import add_revocations
from peerveil.transport.records_api import RECORDS_A_PAGE, Entries, Record, RecordPage, RevocationLists

_LAST = select(records.c.mark).order_by(records.c.position.desc()).limit(1)
_LAST_REVOKING = _LAST.where(records.c.revokes == true())


def last_mark(connection: Connection, only_revocations: bool = False) -> str:
    return connection.scalar(_LAST_REVOKING if only_revocations else _LAST) or ""


def page_after(connection: Connection, mark: str, only_revocations: bool = False) -> RecordPage:
    start = connection.scalar(select(records.c.position).filter_by(mark=mark))
    query = select(records).where(records.c.revokes == true() if only_revocations else true())
    query = query.where(records.c.position > (start or 0)).order_by(records.c.position)
    rows = connection.execute(query.limit(RECORDS_A_PAGE)).all()
    return RecordPage(
        records=tuple(Record(signed=row.signed, revokes=row.revokes) for row in rows),
        mark=rows[-1].mark if rows else mark if start else "",
        anew=bool(mark and not start),
    )


def append(provider: Provider, record: Record, after: str) -> None:
    """Only after the last, so that the authority has read all that comes before its own."""
    verify, signed = provider.trust.verify, record.signed
    revoked = verify(signed, Revocations, Role.AUTHORITY).entries if record.revokes else ()
    entries = () if record.revokes else verify(signed, Entries, Role.AUTHORITY).entries
    joined = {
        stored_id(provider, each.id): each.pseudonym for each in entries if each.id and each.certificates
    }
    with provider.database.write() as connection:
        if connection.scalar(select(records.c.position).filter_by(mark=record.mark_after(after))):
            return  # the reply was lost
        if after != last_mark(connection):
            raise StateError("The provider has records that the authority has not read. Try again.")
        _keep(connection, record)
        add_revocations(provider, connection, revoked)
        note_joined(provider, connection, joined)


def recover_revocations(provider: Provider, handed: RevocationLists) -> None:
    """From the invited trustee, for a provider that was restored from an older backup."""
    for signed in handed.lists:
        entries = provider.trust.verify(signed, Revocations, Role.AUTHORITY).entries
        with provider.database.write() as connection:
            if add_revocations(provider, connection, entries):
                _keep(connection, Record(signed=signed, revokes=True))


def _keep(connection: Connection, record: Record) -> None:
    connection.execute(insert(records).values(mark=record.mark_after(last_mark(connection)), **dict(record)))
