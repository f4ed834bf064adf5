"""The trustee's ledger: who has entered which release. It is what makes "once" hold against the provider."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, insert, select, update

from peerveil.benchmarking.computation import Decision
from peerveil.identity.signed import Signed
from peerveil.policy.rules import Policy
from peerveil.programme.calendar import Period
from peerveil.storage.records import fetch_first, select_fields
from peerveil.transport.trustee_api import RecoveredRelease
from peerveil.trustee.schema import admissions, entries

ALREADY_ENTERED = "The member has already entered a release for this period, or for one that overlaps it."


@dataclass(frozen=True, slots=True)
class Admission:
    release: Signed | None


def find_admission(connection: Connection, roster: str) -> Admission | None:
    return fetch_first(
        connection, Admission, select_fields(Admission, admissions).where(admissions.c.roster == roster)
    )


def admit(
    connection: Connection,
    policy: Policy,
    period: Period,
    roster: str,
    members: Mapping[str, str],
    now: datetime,
) -> Decision:
    """Writes a roster down, given each pseudonym's submission, unless

    1. this very computation is already there, and may run again,
    2. the roster is below the minimum,
    3. one of its members has entered a release about any day of this period, or
    4. one of them entered a release less than `min_interval` ago, which only defers it.
    """
    if find_admission(connection, roster):  # 1
        return Decision(outcome="compute")
    if len(members) < policy.min_roster:  # 2
        reason = f"The roster has {len(members)} members, and the policy needs {policy.min_roster}."
        return Decision(outcome="refuse", reason=reason)
    if already_entered(connection, period, list(members)):  # 3
        return Decision(outcome="refuse", reason=ALREADY_ENTERED)
    latest = connection.scalar(
        select(func.max(admissions.c.at)).join(entries).where(entries.c.pseudonym.in_(members))
    )
    if latest and now < (until := latest + timedelta(days=policy.min_interval)):  # 4
        return Decision(outcome="defer", reason=policy.interval_rule, until=until)
    connection.execute(insert(admissions).values(roster=roster, period=period.name, at=now))
    common = {"period": period.name, "period_start": period.start, "period_end": period.end, "roster": roster}
    rows = [{"pseudonym": pseudonym, "submission": digest, **common} for pseudonym, digest in members.items()]
    connection.execute(insert(entries), rows)
    return Decision(outcome="compute")


def already_entered(connection: Connection, period: Period, pseudonyms: Sequence[str]) -> set[str]:
    overlapping = (entries.c.period_start < period.end) & (entries.c.period_end > period.start)
    return set(
        connection.scalars(
            select(entries.c.pseudonym).where(entries.c.pseudonym.in_(pseudonyms), overlapping)
        )
    )


def record_release(connection: Connection, roster: str, release: Signed, now: datetime) -> Signed:
    """The first release of a roster stands, so that two workers cannot publish two."""
    this = admissions.c.roster == roster
    connection.execute(
        update(admissions).where(this, admissions.c.release.is_(None)).values(release=release, at=now)
    )
    first: Signed = connection.scalars(select(admissions.c.release).where(this)).one()
    return first


def released_rosters(connection: Connection, period: str) -> list[str]:
    query = select(admissions.c.roster).where(
        admissions.c.period == period, admissions.c.release.is_not(None)
    )
    return list(connection.scalars(query))


def recovered(connection: Connection, roster: str) -> RecoveredRelease:
    release = connection.scalars(select(admissions.c.release).where(admissions.c.roster == roster)).one()
    submissions = connection.scalars(select(entries.c.submission).where(entries.c.roster == roster))
    return RecoveredRelease(release=release, submissions=tuple(submissions))
