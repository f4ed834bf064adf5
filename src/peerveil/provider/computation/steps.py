"""The provider's steps under the `trustee` protocol, and what it tells the trustees to do."""

from collections.abc import Sequence

from sqlalchemy import Connection, String, cast, func, select

from peerveil.benchmarking.protocols import protocol_of
from peerveil.benchmarking.submission import Upload
from peerveil.identity.panel import Panel, Seat
from peerveil.identity.signed import Signed
from peerveil.provider.computation.closing import progress_of
from peerveil.provider.computation.halts import halts_of
from peerveil.provider.computation.period_keys import given_keys, keys_of, seated_panel, validator_for
from peerveil.provider.provider import Provider
from peerveil.provider.schema import rosters
from peerveil.provider.store.panels import current_panel
from peerveil.provider.store.periods import PeriodRecord, all_periods, find_period
from peerveil.provider.store.rosters import awaits_only_cuts, end_forming, ready
from peerveil.reasons import Cause, Reason
from peerveil.states import PeriodState, RosterState
from peerveil.transport.trustee_api import PeriodWork, WaitingRosters, Work

_TRUSTEES = Seat.AUTHORITY_TRUSTEE, Seat.INVITED_TRUSTEE
_RESUME = "peerveil provider resume", "peerveil authority resume", "peerveil trustee resume"


def check_upload(provider: Provider, connection: Connection, period: PeriodRecord, signed: Signed) -> Upload:
    validator = validator_for(provider, connection, period)
    submission = validator.check(signed)
    validator.unseal(submission, provider.trust.holder(signed.certificate).pseudonym)
    return submission


def advance(provider: Provider, closed: Sequence[PeriodRecord]) -> None:
    """Ends a period that never had its keys. For every other, the trustees call."""
    for period in closed:
        if period.signed_keys is None:
            with provider.database.write() as connection:
                if find_period(connection, period.name).signed_keys is None:
                    end_forming(provider, connection, period.name, Reason.of(Cause.NOT_LISTED))


def awaited(provider: Provider, connection: Connection, period: PeriodRecord, held: list[str]) -> list[str]:
    panel, name = current_panel(provider, connection), period.name
    if panel is None:
        return ["Members can submit once the panel of three is complete."]
    if period.signed_keys is None:
        absent = _named(panel, set(_TRUSTEES) - given_keys(connection, name).keys())
        waiting = f"Members can submit once there is a key from {absent}. A running trustee gives it."
        return [waiting] if period.state == PeriodState.OPEN else []
    if period.state == PeriodState.OPEN:
        return []
    if halted := halts_of(connection, name):
        steps = (f"{panel.describe(seat)} runs `{_RESUME[seat]} {name}`" for seat in halted)
        return [
            *(f"Halted. {reason}" for reason in dict.fromkeys(halted.values())),
            f"Once the cause is found, it goes on when {' and '.join(steps)}. "
            f"`peerveil provider abandon {name}` ends it instead, so that a trustee can be replaced.",
        ]
    if not period.checked:
        absent = _named(panel, set(_TRUSTEES) - set(progress_of(connection, name).reported))
        return [f"Waiting for {absent} to check the submissions."]
    waiting_rosters = select(func.max(rosters.c.attempts)).filter_by(period=name, state=RosterState.WAITING)
    attempts = connection.scalar(waiting_rosters) or 0
    begun = f" It has begun {attempts} times." if attempts > 1 else ""
    notes = held or [f"Waiting for the computation with {_named(panel, set(_TRUSTEES))}.{begun}"]
    if awaits_only_cuts(connection, name):
        return ["The groups' releases can be read. Only cuts are still to come.", *notes]
    return notes


def _named(panel: Panel, seats: set[Seat]) -> str:
    return " and ".join(map(panel.describe, sorted(seats)))


def work_for(provider: Provider, seat: Seat) -> Work:
    with provider.database.snapshot() as connection:
        known = [
            period
            for period in all_periods(connection)
            if protocol_of(provider.programme(connection, period.programme)).has_trustee
        ]
        return Work(
            periods=tuple(
                _period_work(provider, connection, period, seat)
                for period in known
                if period.state != PeriodState.RELEASED
            ),
            released=tuple(period.name for period in known if period.state == PeriodState.RELEASED),
        )


def _period_work(provider: Provider, connection: Connection, period: PeriodRecord, seat: Seat) -> PeriodWork:
    name, count = period.name, select(func.count()).where(rosters.c.period == period.name)
    key, progress = given_keys(connection, name).get(seat), progress_of(connection, name)
    halted = halts_of(connection, name)
    each_roster = func.coalesce(
        rosters.c.digest, cast(rosters.c.id, String)
    ).distinct()  # 0.1.0 has no digests
    released = select(func.count(each_roster)).where(
        rosters.c.period == name, rosters.c.state == RosterState.RELEASED
    )
    panel = keys_of(provider, period).panel if period.signed_keys else seated_panel(provider, connection)
    return PeriodWork(
        name=name,
        state=period.state,
        programme=period.programme,
        panel=panel.digest,
        key=key and key.digest,
        has_keys=period.signed_keys is not None,
        listing=progress.listing,
        reported=seat in progress.reported,
        plan=progress.plan,
        released=connection.scalar(released),
        rosters_ready=not halted and bool(connection.scalar(count.where(ready(provider)))),
        halted=seat in halted,
    )


def waiting_rosters(connection: Connection, period: str) -> WaitingRosters:
    query = select(rosters.c.digest).filter_by(period=period, state=RosterState.WAITING)
    return WaitingRosters(rosters=tuple(connection.scalars(query.where(rosters.c.digest.is_not(None)))))
