"""Having the provider keep signed records of the register, and reading back those that the register lacks."""

from sqlalchemy import Connection, Executable, bindparam, false, select, update

from peerveil.authority.contact import note, standing
from peerveil.authority.entries import merge, read_entries
from peerveil.authority.folder import Authority
from peerveil.authority.revoking import REVOCATIONS
from peerveil.authority.schema import companies, new_token, revocations
from peerveil.identity.certificates import Role
from peerveil.identity.revocation import Revocation, Revocations
from peerveil.transport.client import Client
from peerveil.transport.member_api import Done
from peerveil.transport.records_api import Entries, Entry, Record, RecordPage

_PATH = "/v1/trustee/records"
_IN_A_RECORD = 500
_UNSENT_REVOCATION = revocations.c.is_sent == false()
_UNSENT_ENTRIES = select(companies.c.pseudonym, companies.c.unsent).where(companies.c.unsent > "")
_ENTRY_SENT = (
    update(companies)
    .where(companies.c.pseudonym == bindparam("of"), companies.c.unsent == bindparam("change"))
    .values(unsent="")
)
_ANY_UNSENT = select(
    _UNSENT_ENTRIES.exists() | select(revocations.c.number).where(_UNSENT_REVOCATION).exists()
)
_REVOCATION_SENT = update(revocations).where(revocations.c.number == bindparam("of")).values(is_sent=True)


def take_back(authority: Authority, provider: Client, last: str) -> None:
    """`last` is the mark of the provider's last record."""
    if _mark(authority) == last:
        return
    with authority.register.lock("records"):
        while True:
            page = provider.get(_PATH, RecordPage, {"after": _mark(authority)})
            _take(authority, page)
            if page.is_last:
                return


def send(authority: Authority, provider: Client) -> None:
    """Revocations go first, so that a reader has all that an entry follows."""
    while _has_unsent(authority):
        with authority.register.lock("records"):
            with authority.register.snapshot() as connection:
                mark, unsent = standing(connection).mark, _next_record(authority, connection)
            if unsent:
                record, settle, rows = unsent
                provider.send("POST", f"{_PATH}?after={mark}", record, Done)
                # If this is lost, the record is read back and sent once more.
                with authority.register.write(durable=False) as connection:
                    note(connection, mark=record.mark_after(mark))
                    connection.execute(settle, rows)


def _has_unsent(authority: Authority) -> bool:
    with authority.register.read() as connection:
        return bool(connection.scalar(_ANY_UNSENT))


def _next_record(
    authority: Authority, connection: Connection
) -> tuple[Record, Executable, list[dict[str, object]]] | None:
    """With what notes it as sent."""
    if revoked := REVOCATIONS.where(connection, _UNSENT_REVOCATION, _IN_A_RECORD):
        signed = authority.signer.sign(Revocations(entries=tuple(revoked)))
        return (
            Record(signed=signed, revokes=True),
            _REVOCATION_SENT,
            [{"of": each.number} for each in revoked],
        )
    if changes := dict(connection.execute(_UNSENT_ENTRIES.limit(_IN_A_RECORD)).all()):
        signed = authority.signer.sign(Entries(entries=tuple(read_entries(connection, changes).values())))
        rows: list[dict[str, object]] = [{"of": each, "change": change} for each, change in changes.items()]
        return Record(signed=signed, revokes=False), _ENTRY_SENT, rows
    return None


def _take(authority: Authority, page: RecordPage) -> None:
    revoked, entries, verify = list[Revocation](), list[Entry](), authority.trust.verify
    for record in page.records:
        if record.revokes:
            revoked += verify(record.signed, Revocations, Role.AUTHORITY).entries
        else:
            entries += verify(record.signed, Entries, Role.AUTHORITY).entries
    with authority.register.write() as connection:
        if page.anew:  # the provider was restored
            connection.execute(update(revocations).values(is_sent=False))
            connection.execute(update(companies).values(unsent=new_token()))
        merge(authority, connection, revoked, entries)
        note(connection, mark=page.mark)


def _mark(authority: Authority) -> str:
    with authority.register.read() as connection:
        return standing(connection).mark
