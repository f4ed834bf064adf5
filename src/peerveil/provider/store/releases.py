"""Reading stored releases."""

from dataclasses import dataclass

from sqlalchemy import Connection, LargeBinary, bindparam, null, select, type_coerce

from peerveil.benchmarking.release import GroupName
from peerveil.errors import NotFoundError, RefusedError
from peerveil.identity.cosigned import Cosigned
from peerveil.identity.signed import Signed
from peerveil.programme.calendar import Period
from peerveil.provider.provider import Provider
from peerveil.provider.schema import groups, periods, roster_groups, rosters, submissions
from peerveil.provider.store.periods import find_period
from peerveil.provider.store.submissions import check_version
from peerveil.reasons import Reason
from peerveil.states import PeriodState, RosterState
from peerveil.storage.records import fetch_all, fetch_first, fetch_one, select_fields
from peerveil.transport.operator_api import ReleasePage


@dataclass(frozen=True, slots=True)
class _Group:
    label: str
    parent: int | None


@dataclass(frozen=True, slots=True)
class _Entry:
    """A period, and its roster if that has been released."""

    period: str
    id: int | None
    programme: str
    left_out: Reason | None


_PAGE = 100
_RELEASED = rosters.c.state == RosterState.RELEASED
_GROUP = select_fields(_Group, groups).where(groups.c.id == bindparam("group"))
_OF_GROUP = (
    select_fields(_Entry, rosters, periods, left_out=null())
    .select_from(roster_groups.join(rosters).join(periods, periods.c.name == rosters.c.period))
    .where(roster_groups.c.group_id == bindparam("group"), _RELEASED)
)
_OF_MEMBER = (
    select_fields(_Entry, submissions, rosters, periods)
    .select_from(
        submissions.join(periods).outerjoin(rosters, (rosters.c.id == submissions.c.roster) & _RELEASED)
    )
    .where(submissions.c.member == bindparam("member"))
)
_STORED_JSON = select(type_coerce(rosters.c.release, LargeBinary), rosters.c.submissions).where(
    rosters.c.id == bindparam("roster")
)


def published_json(
    connection: Connection,
    provider: Provider,
    member: str,
    own_group: int,
    group: int | None,
    until: str | None,
    limit: int,
    version: int,
) -> bytes:
    """A `PublishedReleases` message. A release is large and stored as JSON, so it is passed on unparsed."""
    check_version(connection, version)
    group = own_group if group is None else group
    named = fetch_first(connection, _Group, _GROUP, {"group": group})
    if named is None:
        raise NotFoundError(f"There is no group {group}. List the groups to find its number.")
    own = fetch_all(connection, _Entry, _OF_MEMBER, {"member": member})
    submitted = {row.period for row in own if row.left_out is None}
    counted = {row.id for row in own if row.id and row.left_out is None}

    # The release that counted the member comes first, then the group's own, then those of its ancestors.
    found = {row.period: row for row in own if row.id in counted and group == own_group}
    ancestor, parent = group, named.parent
    while True:
        inherited = fetch_all(connection, _Entry, _OF_GROUP, {"group": ancestor})
        found = {row.period: row for row in inherited} | found
        if parent is None:
            break
        ancestor, parent = parent, fetch_one(connection, _Group, _GROUP, {"group": parent}).parent

    if until and until not in found:
        period = find_period(connection, until, PeriodState.RELEASED)
        raise NotFoundError(f"This group has no release for {period.name}. Ask for another period.")
    last = Period.parse(until) if until else None
    names = [name for name in sorted(found, key=Period.parse) if last is None or Period.parse(name) <= last]
    readable = [
        name
        for name in names
        if name in submitted or provider.programme(connection, found[name].programme).readers == "members"
    ]
    if names and (not readable or (until and until not in readable)):
        raise RefusedError(
            f"The programme shows the figures of {names[-1]} only to members who submitted for it. "
            "Submit for the next period to read its figures."
        )
    releases = b",".join(
        _published(connection, roster, roster in counted)
        for roster in (found[name].id for name in readable[-limit:])
    )
    name, is_own = (
        GroupName(id=group, label=named.label).to_json(),
        b"true" if group == own_group else b"false",
    )
    return b'{"group":%b,"own_group":%b,"releases":[%b]}' % (name, is_own, releases)


def _published(connection: Connection, roster: int | None, counted: bool) -> bytes:
    release, digests = connection.execute(_STORED_JSON, {"roster": roster}).one()
    listed = b',"submissions":%b' % digests if digests else b""
    return b'{"release":%b,"counted":%b%b}' % (release, b"true" if counted else b"false", listed)


def release_page(connection: Connection, period: str, after: int) -> ReleasePage:
    find_period(connection, period)
    query = select(rosters.c.id, rosters.c.release).where(
        rosters.c.period == period, _RELEASED, rosters.c.id > after
    )
    page: dict[int, Signed | Cosigned] = dict(
        connection.execute(query.order_by(rosters.c.id).limit(_PAGE)).all()
    )
    return ReleasePage(releases=tuple(page.values()), after=max(page) if len(page) == _PAGE else None)
