"""A trustee's ledger: who has entered which release. It is what makes "once" hold against the two others."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, insert, select, update

from peerveil.benchmarking.closing import Roster
from peerveil.benchmarking.computation import Decision
from peerveil.errors import StateError
from peerveil.identity.cosigned import Cosigned
from peerveil.policy.rules import Policy
from peerveil.programme.calendar import Period
from peerveil.reasons import Cause
from peerveil.trustee.schema import admissions, entries


def judge(connection: Connection, policy: Policy, period: Period, roster: Roster, now: datetime) -> Decision:
    """A roster is admitted

    1. if this very computation is already there, and may run again; or else unless
    2. one of its members has entered a release about any day of this period, or
    3. one of them entered a release less than `min_interval` ago, which only defers it.
    """
    if admitted := _admitted_at(connection, roster):  # 1
        return Decision(at=admitted)
    if already_entered(connection, period, roster.members):  # 2
        return Decision(objection=Cause.ALREADY_ENTERED, at=now)
    latest = connection.scalar(
        select(func.max(admissions.c.at)).join(entries).where(entries.c.pseudonym.in_(list(roster.members)))
    )
    if latest and now < (until := latest + timedelta(days=policy.min_interval)):  # 3
        return Decision(objection=Cause.INTERVAL, at=until)
    return Decision(at=now)


def admit(connection: Connection, policy: Policy, period: Period, roster: Roster, at: datetime) -> None:
    if _admitted_at(connection, roster):
        return
    if judge(connection, policy, period, roster, at).objection:
        raise StateError("Another worker has admitted some of these members meanwhile. It is decided anew.")
    connection.execute(insert(admissions).values(roster=roster.digest, period=period.name, at=at))
    common = {"period": period.name, "period_start": period.start, "period_end": period.end}
    connection.execute(
        insert(entries).values(roster=roster.digest, **common),
        [{"pseudonym": pseudonym, "submission": digest} for pseudonym, digest in roster.members.items()],
    )


def note_agreed_time(connection: Connection, roster: Roster, at: datetime) -> None:
    """Once two parties propose it, it stays the middle one, so a rerun signs the same text."""
    connection.execute(update(admissions).filter_by(roster=roster.digest).values(agreed_at=at))


def already_entered(connection: Connection, period: Period, pseudonyms: Collection[str]) -> set[str]:
    overlapping = (entries.c.period_start < period.end) & (entries.c.period_end > period.start)
    return set(
        connection.scalars(
            select(entries.c.pseudonym).where(entries.c.pseudonym.in_(list(pseudonyms)), overlapping)
        )
    )


def record_release(connection: Connection, roster: str, release: Cosigned, now: datetime) -> None:
    unreleased = update(admissions).where(admissions.c.roster == roster, admissions.c.release.is_(None))
    connection.execute(unreleased.values(release=release, at=now))


def released_rosters(connection: Connection, period: str) -> list[str]:
    query = select(admissions.c.roster).where(
        admissions.c.period == period, admissions.c.release.is_not(None)
    )
    return list(connection.scalars(query))


def release_of(connection: Connection, roster: str) -> Cosigned:
    release: Cosigned = connection.scalars(select(admissions.c.release).filter_by(roster=roster)).one()
    return release


def _admitted_at(connection: Connection, roster: Roster) -> datetime | None:
    query = select(func.coalesce(admissions.c.agreed_at, admissions.c.at)).filter_by(roster=roster.digest)
    at: datetime | None = connection.scalar(query)
    return at
