"""From a closed period's submissions to rosters, and from rosters to stored releases."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from peerveil.benchmarking.computation import PAGE_SIZE
from peerveil.benchmarking.protocols import TRUSTEE
from peerveil.benchmarking.release import GroupName
from peerveil.errors import RefusedError
from peerveil.identity.signed import Signed
from peerveil.policy.rules import MAX_ROSTER
from peerveil.provider.provider import Provider
from peerveil.provider.schema import (
    groups,
    members,
    periods,
    roster_groups,
    rosters,
    sealed_shares,
    submissions,
)
from peerveil.provider.store.counting import COUNTS, OF_REMOVED, REMOVED
from peerveil.provider.store.grouping import merge_thin
from peerveil.provider.store.leases import unleased
from peerveil.provider.store.periods import (
    PeriodRecord,
    close_period,
    find_period,
    finish_if_done,
)
from peerveil.provider.store.transitions import change_state
from peerveil.reasons import Cause, Reason
from peerveil.states import PeriodState, RosterState
from peerveil.storage.database import in_chunks
from peerveil.transport.operator_api import PlannedRoster
from peerveil.transport.trustee_api import RecoveredRelease, SubmissionPage, Verdict

UNPLACED = submissions.c.left_out.is_(None) & submissions.c.roster.is_(None)
WITH_SHARES = submissions.join(sealed_shares, sealed_shares.c.digest == submissions.c.digest)


@dataclass(frozen=True, slots=True)
class RosterRecord:
    id: int
    period: str
    groups: tuple[GroupName, ...]
    size: int
    state: RosterState
    note: Reason | None


def ready(provider: Provider) -> ColumnElement[bool]:
    return (
        (rosters.c.state == RosterState.WAITING)
        & unleased(provider, rosters)
        & (rosters.c.not_before.is_(None) | (rosters.c.not_before <= provider.clock()))
    )


def submission_page(connection: Connection, name: str, after: str) -> SubmissionPage:
    find_period(connection, name, PeriodState.CLOSED)
    query = select(submissions.c.member, sealed_shares.c.submission).select_from(WITH_SHARES)
    query = query.where(submissions.c.period == name, submissions.c.member > after, UNPLACED)
    page: dict[str, Signed] = dict(
        connection.execute(query.order_by(submissions.c.member).limit(PAGE_SIZE)).all()
    )
    return SubmissionPage(
        submissions=tuple(page.values()), after=list(page)[-1] if len(page) == PAGE_SIZE else None
    )


def submissions_in(connection: Connection, roster: int) -> list[Signed]:
    query = select(sealed_shares.c.submission).select_from(WITH_SHARES).where(submissions.c.roster == roster)
    return list(connection.scalars(query.order_by(submissions.c.digest)))


def accept_verdict(provider: Provider, name: str, verdict: Verdict) -> None:
    with provider.database.write() as connection:
        if find_period(connection, name).checked:  # another worker was faster
            return
        period = find_period(connection, name, PeriodState.CLOSED)
        for reason, digests in verdict.left_out.items():
            for chunk in in_chunks(digests):
                _leave_out(connection, name, submissions.c.digest.in_(chunk), Reason.of(Cause.ERROR, reason))
        form_rosters(provider, connection, period)
    provider.database.purge()


def form_rosters(provider: Provider, connection: Connection, period: PeriodRecord) -> None:
    name, least = period.name, provider.programme(connection, period.programme).policy.min_roster
    _leave_out(connection, name, OF_REMOVED, REMOVED)
    # Only after a restore can a group already have its release.
    served = set(connection.scalars(select(roster_groups.c.group_id).where(roster_groups.c.period == name)))

    by_group: dict[int, list[str]] = defaultdict(list)
    valid = (
        select(members.c.group_id, members.c.id)
        .join(submissions)
        .where(submissions.c.period == name, COUNTS, submissions.c.roster.is_(None))
    )
    for group, member in connection.execute(valid):
        by_group[group].append(member)
    counts = {group: len(submitters) for group, submitters in by_group.items() if group not in served}
    for planned in plan_rosters(provider, connection, counts, least):
        unserved = [group for group in planned.groups if group.id not in served]
        if planned.submitted >= least:
            # A thin group whose only neighbour is full may not fit, and then it is what stays out.
            largest_first = sorted((by_group[group.id] for group in unserved), key=len, reverse=True)
            rows = [{"submitter": member} for submitters in largest_first for member in submitters][
                :MAX_ROSTER
            ]
            roster = _add_roster(connection, name, unserved, len(rows))
            this = (submissions.c.period == name) & (submissions.c.member == bindparam("submitter"))
            connection.execute(update(submissions).where(this).values(roster=roster), rows)
    _leave_out(connection, name, UNPLACED, Reason.of(Cause.TOO_FEW, least))
    connection.execute(update(periods).where(periods.c.name == name).values(checked=True))
    finish_if_done(provider, connection, name)


def settle(
    provider: Provider,
    connection: Connection,
    roster: int,
    release: Signed | None = None,
    failure: Reason | None = None,
) -> None:
    """Ends a roster's wait, one way or the other, and erases its shares. A settled roster never changes."""
    if change_state(
        connection,
        rosters.c.state,
        rosters.c.id == roster,
        RosterState.WAITING,
        RosterState.RELEASED if release else RosterState.FAILED,
        release=release,
        note=failure,
        lease=None,
        settled_at=provider.clock(),
    ):
        its_own = submissions.c.roster == roster
        connection.execute(
            delete(sealed_shares).where(
                sealed_shares.c.digest.in_(select(submissions.c.digest).where(its_own))
            )
        )
        if failure:
            connection.execute(update(submissions).where(its_own).values(left_out=failure))


def recover_release(provider: Provider, name: str, recovered: RecoveredRelease) -> None:
    release = TRUSTEE.verify_release(provider.trust, recovered.release)
    if release.period != name:
        raise RefusedError(f"The release is not one of {name}.")
    with provider.database.write() as connection:
        period = find_period(connection, name)
        served = select(roster_groups.c.roster).where(
            roster_groups.c.period == name,
            roster_groups.c.group_id.in_([group.id for group in release.groups]),
        )
        if period.checked or connection.scalar(served):
            return
        if period.state == PeriodState.OPEN:
            close_period(provider, connection, name, "trustee")
        roster = _add_roster(connection, name, release.groups, release.members)
        connection.execute(
            update(submissions).where(submissions.c.digest.in_(recovered.submissions)).values(roster=roster)
        )
        settle(provider, connection, roster, recovered.release)
        provider.record(connection, "trustee", f"Handed back a release of {name} that the provider had lost.")


def plan_rosters(
    provider: Provider, connection: Connection, counts: dict[int, int], least: int
) -> list[PlannedRoster]:
    active = connection.execute(select(groups.c.id, groups.c.label).where(~groups.c.dissolved))
    names = {group: GroupName(id=group, label=label) for group, label in active}
    return [
        PlannedRoster(
            groups=tuple(names[group] for group in merged),
            submitted=min(sum(counts.get(group, 0) for group in merged), MAX_ROSTER),
        )
        for merged in merge_thin(provider, connection, counts, least)
    ]


def _add_roster(connection: Connection, period: str, names: Sequence[GroupName], size: int) -> int:
    row = {"period": period, "groups": names, "size": size, "state": RosterState.WAITING}
    roster: int = connection.scalars(insert(rosters).returning(rosters.c.id), row).one()
    connection.execute(
        insert(roster_groups), [{"group_id": name.id, "period": period, "roster": roster} for name in names]
    )
    return roster


def _leave_out(connection: Connection, period: str, which: ColumnElement[bool], reason: Reason) -> None:
    connection.execute(
        update(submissions).where(submissions.c.period == period, UNPLACED, which).values(left_out=reason)
    )
