"""Which party runs without what it had for a period. That only makes the period wait; `losses` ends it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from peerveil.errors import StateError, VerificationError
from peerveil.identity.panel import Seat
from peerveil.provider.computation.period_keys import key_digest, keys_of, seated_panel, validator_for
from peerveil.provider.provider import Provider
from peerveil.provider.schema import missing_keys, sealed_shares
from peerveil.provider.store.periods import PeriodRecord, find_period
from peerveil.provider.store.seating import Seating
from peerveil.states import PeriodState
from peerveil.storage.database import in_chunks
from peerveil.storage.records import fetch_all, select_fields
from peerveil.transport.trustee_api import Custody

_STILL_RUNS = timedelta(minutes=1)
"""For so long after its last call, a copy of a trustee is taken to run."""


@dataclass(frozen=True, slots=True)
class Doubt:
    seat: int
    missed_at: datetime
    held_at: datetime | None
    two_copies: bool


_DOUBTS = select_fields(Doubt, missing_keys).where(missing_keys.c.period == bindparam("period"))


def doubts_of(connection: Connection, period: str) -> dict[int, Doubt]:
    return {doubt.seat: doubt for doubt in fetch_all(connection, Doubt, _DOUBTS, {"period": period})}


def note_custody(provider: Provider, name: str, seat: Seat, custody: Custody) -> None:
    """While both copies of a trustee call, the one with the key counts."""
    with provider.database.write() as connection:
        if custody.key != key_digest(connection, find_period(connection, name), seat):
            return
        doubt, now = doubts_of(connection, name).get(seat), provider.clock()
        this = (missing_keys.c.period == name) & (missing_keys.c.seat == seat)
        if not custody.held and doubt and doubt.held_at and abs(now - doubt.held_at) < _STILL_RUNS:
            connection.execute(update(missing_keys).where(this).values(missed_at=now, two_copies=True))
        elif not custody.held:
            note_missing(provider, connection, name, seat)
        elif doubt and abs(now - doubt.missed_at) < _STILL_RUNS:
            connection.execute(update(missing_keys).where(this).values(held_at=now))
        else:
            connection.execute(delete(missing_keys).where(this))


def note_missing(provider: Provider, connection: Connection, name: str, seat: Seat) -> None:
    connection.execute(delete(missing_keys).filter_by(period=name, seat=seat))
    connection.execute(
        insert(missing_keys).values(period=name, seat=seat, missed_at=provider.clock(), two_copies=False)
    )


def lacks_any(connection: Connection, submissions: Sequence[str]) -> bool:
    return any(
        connection.scalar(select(func.count()).where(sealed_shares.c.digest.in_(chunk))) != len(chunk)
        for chunk in in_chunks(submissions)
    )


def lacks_own_key(provider: Provider, connection: Connection, period: PeriodRecord) -> bool:
    return Seat.PROVIDER in _replaced(provider, connection, period) or _lacks_key(
        provider, connection, period
    )


def _lacks_key(provider: Provider, connection: Connection, period: PeriodRecord) -> bool:
    """Only after the close can the provider be bound to a key that it does not have."""
    if period.state != PeriodState.CLOSED or period.signed_keys is None:
        return False
    if period.locked_key is None:
        return True
    try:
        return not validator_for(provider, connection, period).has_key
    except VerificationError:  # it was encrypted to a lost provider.json
        return True


def lacking_seats(provider: Provider, connection: Connection, period: PeriodRecord) -> list[Seat]:
    if period.state == PeriodState.RELEASED:
        return []
    seats = {Seat(seat) for seat, doubt in doubts_of(connection, period.name).items() if not doubt.held_at}
    seats |= _replaced(provider, connection, period)
    if Seat.PROVIDER not in seats and _lacks_key(provider, connection, period):
        seats.add(Seat.PROVIDER)
    return sorted(seats)


def _replaced(provider: Provider, connection: Connection, period: PeriodRecord) -> set[Seat]:
    """The seats of a closed period that now have another key. An open one starts again by itself."""
    if period.state != PeriodState.CLOSED or period.signed_keys is None:
        return set()
    return Seating(provider, connection).replaced_in(keys_of(provider, period).panel)


def check_whole(provider: Provider, connection: Connection, name: str) -> None:
    """Or the trustees would report as withheld what only this copy of the provider lacks."""
    if Seat.PROVIDER in lacking_seats(provider, connection, find_period(connection, name)):
        raise provider_lacks(name)


def provider_lacks(name: str) -> StateError:
    return StateError(
        f"The provider lacks its key or some submissions of {name}, so that waits for the operator. "
        "`peerveil provider status` says how to go on."
    )


def custody_notes(provider: Provider, connection: Connection, period: PeriodRecord) -> list[str]:
    panel, name, notes = seated_panel(provider, connection), period.name, []
    for seat in lacking_seats(provider, connection, period):
        if seat in _replaced(provider, connection, period):
            notes.append(
                f"{name} was closed under an earlier key of {panel.describe(seat)}, and cannot be computed "
                f"with the new one. Run `peerveil provider declare-lost {name}`."
            )
            continue
        what = "its key or some submissions" if seat is Seat.PROVIDER else "its key"
        notes.append(
            f"Waiting for {panel.describe(seat)}, which lacks {what} for {name}, as a restored copy does. "
            "Nothing is lost if that organisation runs its original again. If the original is gone for good, "
            f"run `peerveil provider declare-lost {name}`."
        )
    for doubt in doubts_of(connection, name).values():
        if doubt.two_copies and abs(provider.clock() - doubt.missed_at) < _STILL_RUNS:
            notes.append(
                f"Two copies of {panel.describe(doubt.seat)} are running. One lacks the key for {name}, and "
                "does nothing for it. Have that organisation stop that one."
            )
    return notes
