"""A period's life: open, then closed, then released."""

from datetime import datetime, timedelta
from functools import lru_cache

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from peerveil.benchmarking.submission import Inspector, Opening
from peerveil.clock import show_moment
from peerveil.errors import InputError, NotFoundError, RefusedError, StateError
from peerveil.identity.certificates import Role
from peerveil.identity.credentials import new_key
from peerveil.identity.seals import SealingKey
from peerveil.identity.signed import Signed, Trust
from peerveil.labels import context
from peerveil.programme.calendar import Period
from peerveil.provider.hub import Hub
from peerveil.provider.tables import periods, rosters, sealed_shares, submissions
from peerveil.storage.database import Record
from peerveil.transport.member_api import PeriodState
from peerveil.transport.operator_api import OpenPeriod

_BY_NAME = select(periods).where(periods.c.name == bindparam("name"))
_NEXT_STEP: dict[PeriodState, str] = {
    "open": "It takes submissions until the operator closes it.",
    "closed": "Closing cannot be undone; its releases follow.",
    "released": "Its releases never change; the next period takes new answers.",
}


def find_period(connection: Connection, name: str, state: PeriodState | None = None) -> Record:
    period = connection.execute(_BY_NAME, {"name": Period.parse(name).name}).first()
    if period is None:
        raise NotFoundError(
            f"{name} has not been opened. The operator opens it with `peerveil provider open`."
        )
    if state:
        check_state(period, state)
    return period


def check_state(period: Record, state: PeriodState) -> None:
    if period.state != state:
        raise StateError(f"{period.name} is {period.state}, not {state}. {_NEXT_STEP[period.state]}")


def open_period(hub: Hub, connection: Connection, request: OpenPeriod, actor: str) -> str:
    programme, now = hub.current_programme(connection), hub.clock()
    if request.programme not in (None, programme.digest):
        raise RefusedError(
            "The authority has not signed programme.toml as it now stands. Send it the file for approval, "
            "or undo your changes."
        )
    calendar = programme.calendar
    period = calendar.period(request.period or calendar.last_ended(now.date()).name)
    if obstacle := _obstacle(connection, period):
        raise StateError(obstacle)
    deadline, key = request.deadline or calendar.deadline(now.date()), new_key()
    _check_deadline(deadline, now)
    connection.execute(
        insert(periods).values(
            name=period.name,
            programme=programme.digest,
            state="open",
            opened_at=now,
            deadline=deadline,
            sealing_key=SealingKey(key).public,
            locked_key=hub.credentials.lock(key, context("period key", period.name)),
            checked=False,
        )
    )
    hub.signal(connection)
    hub.record(connection, actor, f"Opened {period.name} until {show_moment(deadline)}.")
    return period.name


def accept_opening(hub: Hub, name: str, signed: Signed) -> None:
    opening = hub.trust.verify(signed, Opening, Role.TRUSTEE)
    with hub.database.write() as connection:
        period = find_period(connection, name)
        if (opening.period, opening.programme, opening.provider_key) != (
            name,
            period.programme,
            period.sealing_key,
        ):
            raise RefusedError(f"The opening does not match {name} as the provider opened it.")
        if period.state != "open" or period.opening == signed:
            return
        connection.execute(update(periods).where(periods.c.name == name).values(opening=signed))
        if period.opening:
            reason = "The trustee has lost the key that it was sealed to. Submit again."
            connection.execute(
                update(submissions).where(submissions.c.period == name).values(left_out=reason)
            )
            hub.record(connection, "trustee", f"Gave {name} a new key. Members must submit again.")
        hub.signal(connection)


def extend(hub: Hub, name: str, deadline: datetime, actor: str = "operator") -> None:
    with hub.database.write() as connection:
        period = find_period(connection, name, "open")
        _check_deadline(deadline, hub.clock())
        if deadline < period.deadline:
            raise InputError(
                f"Members were told {show_moment(period.deadline)}. Give a later deadline, or close {name}."
            )
        connection.execute(update(periods).where(periods.c.name == name).values(deadline=deadline))
        hub.signal(connection)
        hub.record(connection, actor, f"Extended {name} until {show_moment(deadline)}.")


def close_period(hub: Hub, connection: Connection, name: str, actor: str) -> None:
    find_period(connection, name, "open")
    connection.execute(update(periods).where(periods.c.name == name).values(state="closed"))
    hub.signal(connection, ())  # starts the upkeep, which forms a `members` period's rosters
    hub.record(connection, actor, f"Closed {name}.")


def finish_if_done(hub: Hub, connection: Connection, name: str) -> None:
    """Once no roster waits, the period is released, and its key and any shares left are erased."""
    if connection.scalar(
        select(rosters.c.id).where(rosters.c.period == name, rosters.c.state == "waiting").limit(1)
    ):
        return
    unfinished = (periods.c.name == name) & periods.c.checked & (periods.c.state == "closed")
    if connection.execute(
        update(periods).where(unfinished).values(state="released", locked_key=None)
    ).rowcount:
        of_period = select(submissions.c.digest).where(submissions.c.period == name)
        connection.execute(delete(sealed_shares).where(sealed_shares.c.digest.in_(of_period)))
        hub.signal(connection)
        hub.record(connection, "provider", f"Released {name}, and erased its shares and its key.")


def due_to_open(hub: Hub, connection: Connection) -> bool:
    programme = hub.latest_programme(connection)
    if programme is None or not programme.calendar.automatic:
        return False
    period = programme.calendar.last_ended(hub.clock().date())
    return programme.calendar.has(period) and not _obstacle(connection, period)


def inspector_for(hub: Hub, connection: Connection, period: Record) -> Inspector:
    if period.opening is None:
        raise StateError(f"{period.name} is waiting for the trustee's key. Try again in a few minutes.")
    opening = _verified(hub.trust, period.opening)
    key = SealingKey(hub.credentials.unlock(period.locked_key, context("period key", period.name)))
    return Inspector(Role.PROVIDER, hub.trust, hub.programme(connection, period.programme), opening, key)


@lru_cache(maxsize=1)
def _verified(trust: Trust, opening: Signed) -> Opening:
    return trust.verify(opening, Opening, Role.TRUSTEE)


def _obstacle(connection: Connection, period: Period) -> str | None:
    for name, state in connection.execute(
        select(periods.c.name, periods.c.state).order_by(periods.c.opened_at)
    ):
        other = Period.parse(name)
        if other == period:
            return f"{name} is already {state}. {_NEXT_STEP[state]}"
        if other.overlaps(period):
            return f"{period.name} overlaps {name}, which is {state}. Open a later period."
        if state == "open":
            return f"{name} is still open. Close it before you open {period.name}."
    return None


def _check_deadline(deadline: datetime, now: datetime) -> None:
    if not now < deadline < now + timedelta(days=3660):
        raise InputError(
            f"The deadline {deadline:%Y-%m-%d %H:%M} is not in the next ten years. Give one that is."
        )
