"""Who gets which of the provider's mails, and when.

What goes out unasked follows from the periods' state, however that came about.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

from sqlalchemy import ColumnElement, Connection, Executable, bindparam, delete, exists, insert, select

from peerveil.benchmarking.protocols import protocol_of
from peerveil.clock import show_moment
from peerveil.errors import StateError
from peerveil.mail import outbox
from peerveil.mail.texts import MailText, as_edited
from peerveil.provider import mail_texts as texts
from peerveil.provider.provider import Provider
from peerveil.provider.schema import announcements, members, periods, rosters, submissions
from peerveil.provider.store.counting import COUNTS, REVOKED, SEND_AGAIN
from peerveil.provider.store.periods import PeriodRecord, all_periods, find_period
from peerveil.provider.store.restores import UNCHECKED, is_in_doubt, last_restore
from peerveil.states import PeriodState, RosterState
from peerveil.storage.database import in_chunks
from peerveil.transport.operator_api import Reminded

_NOTICE, _BETWEEN_REMINDERS = timedelta(days=3), timedelta(days=1)
_CALLS_FOR_ANSWERS = texts.OPEN.kind, texts.REMINDER.kind, texts.SEND_AGAIN.kind, texts.CHECK.kind
_CONTACTS = select(members.c.id, members.c.name, members.c.contact).where(
    members.c.group_id.is_not(None), ~REVOKED
)


@dataclass(frozen=True)
class _Announcement:
    period: PeriodRecord
    text: MailText
    occasion: str = ""


def announce_due(provider: Provider) -> None:
    with provider.database.read() as connection:
        if not any(_due(provider, connection)):
            return
    with provider.database.write() as connection:
        for due in list(_due(provider, connection)):
            this = {"period": due.period.name, "kind": due.text.kind}
            connection.execute(delete(announcements).filter_by(**this))
            connection.execute(insert(announcements).values(occasion=due.occasion, **this))
            if as_edited(provider, connection, due.text).enabled:
                _post(provider, connection, due.period, due.text, "provider")


def remind(provider: Provider, name: str, actor: str) -> Reminded:
    with provider.database.write() as connection:
        period = find_period(connection, name, PeriodState.OPEN)
        if not _takes_answers(provider, connection, period):
            raise StateError(
                f"{name} takes no answers now, so nobody was reminded. "
                + ("Extend its deadline." if provider.clock() >= period.deadline else "Wait for its keys.")
            )
        return _post(provider, connection, period, texts.REMINDER, actor)


def tell_decision(provider: Provider, connection: Connection, decisions: Mapping[str, str]) -> None:
    """A sentence for each member, by its id."""
    if not as_edited(provider, connection, texts.DECISION).enabled:
        return
    shared = {"programme": provider.current_programme(connection).name, "link": provider.url}
    for ids in in_chunks(list(decisions)):
        recipients = [
            outbox.Recipient(name, contact, {"decision": decisions[member], **shared}, member)
            for member, name, contact in _contacts(connection, members.c.id.in_(ids))
        ]
        outbox.post(provider, connection, texts.DECISION, recipients)


def is_outdated(provider: Provider, connection: Connection, mail: outbox.Mail) -> bool:
    """A mail may wait for days. By then its member may have answered or left, or its period have closed."""
    if not mail.company:
        return False
    if mail.kind in _CALLS_FOR_ANSWERS:
        period = find_period(connection, mail.about)
        if period.state != PeriodState.OPEN or provider.clock() >= period.deadline:
            return True
    return not connection.scalar(_concerned(mail.kind, mail.about), {"company": mail.company})


@lru_cache(maxsize=16)
def _concerned(kind: str, period: str) -> Executable:
    query = _CONTACTS.where(members.c.id == bindparam("company"))
    if kind in _CALLS_FOR_ANSWERS:
        return query.where(UNCHECKED if kind == texts.CHECK.kind else ~_submitted(period, COUNTS))
    return query


def _due(provider: Provider, connection: Connection) -> Iterator[_Announcement]:
    unreported = periods.c.name.not_in(select(announcements.c.period).filter_by(kind=texts.REPORT.kind))
    for period in all_periods(connection, unreported, periods.c.state != PeriodState.CLOSED):
        made = select(announcements.c.kind, announcements.c.occasion).filter_by(period=period.name)
        occasions = dict(connection.execute(made).all())
        for each in _announcements(provider, connection, period):
            if occasions.get(each.text.kind) != each.occasion:
                yield each


def _announcements(
    provider: Provider, connection: Connection, period: PeriodRecord
) -> Iterator[_Announcement]:
    if period.state == PeriodState.RELEASED:
        yield _Announcement(period, texts.REPORT)
    elif _takes_answers(provider, connection, period):
        yield _Announcement(period, texts.OPEN)
        yield _Announcement(period, texts.SEND_AGAIN, period.sealing_key.hex())
        if is_in_doubt(connection, period.name) and (restore := last_restore(connection)):
            yield _Announcement(period, texts.CHECK, restore.occasion)
        if period.opened_at + _BETWEEN_REMINDERS < period.deadline - _NOTICE <= provider.clock():
            yield _Announcement(period, texts.REMINDER, period.deadline.isoformat())


def _takes_answers(provider: Provider, connection: Connection, period: PeriodRecord) -> bool:
    needs_keys = protocol_of(provider.programme(connection, period.programme)).has_trustee
    return provider.clock() < period.deadline and (period.signed_keys is not None or not needs_keys)


def _post(
    provider: Provider, connection: Connection, period: PeriodRecord, text: MailText, actor: str
) -> Reminded:
    fields = {
        "programme": provider.programme(connection, period.programme).name,
        "period": period.name,
        "deadline": show_moment(period.deadline),
        "link": provider.url,
    }
    mails, since = [(text, _audience(period.name, text))], provider.clock() - _BETWEEN_REMINDERS
    if is_reminder := text is texts.REMINDER:  # what counts of these may be what they have replaced
        mails.append((texts.CHECK, UNCHECKED & _submitted(period.name, COUNTS)))
    total = Counter[str]()
    for each, audience in mails:
        found = _contacts(connection, audience)
        spared = outbox.posted_to(provider, connection, each, period.name, since) if is_reminder else set()
        recipients = [
            outbox.Recipient(name, contact, fields, member)
            for member, name, contact in found
            if member not in spared
        ]
        if mailed := outbox.post(provider, connection, each, recipients, period.name):
            action = f"Queued “{each.title}” for {period.name}. Members: {mailed:,}."
            provider.record(connection, actor, action)
        total.update(
            mailed=mailed, lately=len(found) - len(recipients), without_address=len(recipients) - mailed
        )
    return Reminded(**total)


def _audience(period: str, text: MailText) -> ColumnElement[bool]:
    if text is texts.REPORT:
        released = select(rosters.c.id).filter_by(period=period, state=RosterState.RELEASED)
        return _submitted(period, COUNTS, submissions.c.roster.in_(released))
    if text is texts.CHECK:
        return UNCHECKED
    if text is texts.SEND_AGAIN:
        return _submitted(period, submissions.c.left_out == SEND_AGAIN)
    return ~_submitted(period, COUNTS)


def _submitted(period: str, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(submissions.c.period == period, submissions.c.member == members.c.id, *conditions)


def _contacts(connection: Connection, which: ColumnElement[bool]) -> Sequence[tuple[str, str, str]]:
    return connection.execute(_CONTACTS.where(which).order_by(members.c.id)).all()
