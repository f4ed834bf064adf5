"""Reading stored releases."""

from dataclasses import dataclass

from sqlalchemy import Connection, LargeBinary, bindparam, select, type_coerce

from peerveil.benchmarking.release import ALL_MEMBERS, CutName, GroupName, MissingCut
from peerveil.errors import NotFoundError, RefusedError
from peerveil.identity.cosigned import Cosigned
from peerveil.identity.signed import Signed
from peerveil.policy.rules import CUT_DISTANCE
from peerveil.programme.calendar import Period
from peerveil.programme.quantity import fold
from peerveil.provider.provider import Provider
from peerveil.provider.schema import groups, periods, roster_groups, rosters, submissions
from peerveil.provider.store.periods import find_period
from peerveil.provider.store.rosters import OF_GROUPS
from peerveil.provider.store.submissions import check_version, present_cuts
from peerveil.reasons import Cause, Reason
from peerveil.states import PeriodState, RosterState
from peerveil.storage.records import fetch_all, fetch_first, fetch_one, select_fields
from peerveil.transport.member_api import PANEL_VERSION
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


@dataclass(frozen=True, slots=True)
class _Own(_Entry):
    left_out: Reason | None
    signed_cuts: tuple[CutName, ...]


_PAGE = 100
_RELEASED = rosters.c.state == RosterState.RELEASED
_GROUP = select_fields(_Group, groups).where(groups.c.id == bindparam("group"))
_OF_GROUP = (
    select_fields(_Entry, rosters, periods)
    .select_from(roster_groups.join(rosters).join(periods, periods.c.name == rosters.c.period))
    .where(roster_groups.c.group_id == bindparam("group"), _RELEASED)
)
_OF_CUT = (
    select_fields(_Entry, rosters, periods)
    .join_from(rosters, periods)
    .where(rosters.c.cut_key == bindparam("key"), _RELEASED)
)
_OF_MEMBER = (
    select_fields(_Own, submissions, rosters, periods)
    .select_from(
        submissions.join(periods).outerjoin(rosters, (rosters.c.id == submissions.c.roster) & _RELEASED)
    )
    .where(submissions.c.member == bindparam("member"))
)
_STORED_JSON = select(type_coerce(rosters.c.release, LargeBinary), rosters.c.submissions).where(
    rosters.c.id == bindparam("roster")
)
_CUTS_JSON = select(rosters.c.cut_key, type_coerce(rosters.c.release, LargeBinary)).where(
    rosters.c.cut_key.in_(bindparam("keys", expanding=True)),
    rosters.c.period == bindparam("period"),
    _RELEASED,
)


def published_json(
    connection: Connection,
    provider: Provider,
    member: str,
    own_group: int,
    wanted: int | str | None,
    until: str | None,
    limit: int,
    version: int,
) -> bytes:
    """A `PublishedReleases` message, for a group's number or a cut's label.

    A release is large and stored as JSON, so it is passed on unparsed.
    """
    check_version(connection, version)
    own = fetch_all(connection, _Own, _OF_MEMBER, {"member": member})
    submitted = {row.period: row for row in own if row.left_out is None}

    def own_cuts(entry: _Entry) -> dict[str, CutName]:
        """Those that it signed, or else those of its criteria now."""
        sent = submitted.get(entry.period)
        cuts = sent.signed_cuts if sent else present_cuts(connection, provider, member, entry.programme)
        return {cut.key: cut for cut in (*cuts, ALL_MEMBERS)}

    def missing(entry: _Entry, cut: CutName) -> MissingCut:
        return MissingCut(label=cut.label, why=_why_missing(connection, provider, entry, cut))

    if isinstance(wanted, str):
        name, found = b"null", _of_cut(connection, wanted)
        entered = [period for period, row in submitted.items() if row.id and until in (None, period)]
        if entered and (until not in found if until else not found):
            latest = submitted[max(entered, key=Period.parse)]
            if cut := own_cuts(latest).get(fold(wanted)):
                why = missing(latest, cut).why
                raise NotFoundError(f"Your cut {cut.label!r} has no figures for {latest.period}: {why}.")
        if not found:
            raise NotFoundError(
                f"No cut {wanted!r} has a release. It may be misspelt, or have had too few submissions. "
                "List the groups to see the cuts that have one."
            )
        counted = {
            row.id for row in found.values() if row.period in submitted and fold(wanted) in own_cuts(row)
        }
    else:
        wanted = own_group if wanted is None else wanted
        name, found = _of_group(connection, wanted)
        counted = {row.id for row in submitted.values() if row.id}
        if wanted == own_group:  # the release that counted the member comes first
            found |= {row.period: row for row in submitted.values() if row.id}

    if until and until not in found:
        period = find_period(connection, until, PeriodState.RELEASED)
        what = "cut" if isinstance(wanted, str) else "group"
        raise NotFoundError(f"This {what} has no release for {period.name}. Ask for another period.")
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
    shown = [found[name] for name in readable[-limit:]]
    releases = b",".join(_published(connection, entry.id, entry.id in counted) for entry in shown)
    keys = own_cuts(shown[-1]) if shown else {}
    is_own = fold(wanted) in keys if isinstance(wanted, str) else wanted == own_group
    stored = (
        dict(connection.execute(_CUTS_JSON, {"period": shown[-1].period, "keys": list(keys)}).all())
        if shown
        else {}
    )
    cuts = b',"cuts":[%b]' % b",".join(stored[key] for key in keys if key in stored) if stored else b""
    if shown and provider.programme(connection, shown[-1].programme).has_cuts and version >= PANEL_VERSION:
        absent = [missing(shown[-1], cut).to_json() for key, cut in keys.items() if key not in stored]
        cuts += b',"missing_cuts":[%b]' % b",".join(absent) if absent else b""
    return b'{"group":%b,"own_group":%b,"releases":[%b]%b}' % (
        name,
        b"true" if is_own else b"false",
        releases,
        cuts,
    )


def _of_group(connection: Connection, group: int) -> tuple[bytes, dict[str, _Entry]]:
    """Its name, and by period its own release or else its nearest ancestor's."""
    named = fetch_first(connection, _Group, _GROUP, {"group": group})
    if named is None:
        raise NotFoundError(f"There is no group {group}. List the groups to find its number.")
    found: dict[str, _Entry] = {}
    ancestor, parent = group, named.parent
    while True:
        inherited = fetch_all(connection, _Entry, _OF_GROUP, {"group": ancestor})
        found = {row.period: row for row in inherited} | found
        if parent is None:
            return GroupName(id=group, label=named.label).to_json(), found
        ancestor, parent = parent, fetch_one(connection, _Group, _GROUP, {"group": parent}).parent


def _of_cut(connection: Connection, label: str) -> dict[str, _Entry]:
    return {row.period: row for row in fetch_all(connection, _Entry, _OF_CUT, {"key": fold(label)})}


def _why_missing(connection: Connection, provider: Provider, entry: _Entry, cut: CutName) -> str:
    """For a member of the cut. It is not told the cut's size, nor which roster is so like it."""
    programme = provider.programme(connection, entry.programme)
    if not programme.has_cuts:
        return "the programme has no cuts"
    query = select(rosters.c.state, rosters.c.note).filter_by(period=entry.period, cut_key=cut.key)
    if (row := connection.execute(query).first()) is None:
        return f"fewer than {programme.policy.members_for_cuts} of its members took part"
    if row.state != RosterState.FAILED:
        return "it is still being computed"
    if row.note and row.note.code == Cause.TOO_ALIKE:
        return f"fewer than {CUT_DISTANCE} members set it apart from another release, and would stand out"
    return "it could not be computed, and the operator can say why"


def released_cuts(connection: Connection) -> tuple[str, ...]:
    """Each in its latest spelling."""
    query = select(rosters.c.cut_key, rosters.c.cut).where(~OF_GROUPS, _RELEASED).order_by(rosters.c.id)
    labels: dict[str, str] = dict(connection.execute(query).all())
    return tuple(labels[key] for key in sorted(labels, key=lambda key: (key != ALL_MEMBERS.key, key)))


def _published(connection: Connection, roster: int | None, counted: bool) -> bytes:
    release, digests = connection.execute(_STORED_JSON, {"roster": roster}).one()
    listed = b',"submissions":%b' % digests if digests else b""
    return b'{"release":%b,"counted":%b%b}' % (release, b"true" if counted else b"false", listed)


def release_page(connection: Connection, period: str, after: int, cuts: bool) -> ReleasePage:
    find_period(connection, period)
    query = select(rosters.c.id, rosters.c.release).where(
        rosters.c.period == period, _RELEASED, ~OF_GROUPS if cuts else OF_GROUPS, rosters.c.id > after
    )
    page: dict[int, Signed | Cosigned] = dict(
        connection.execute(query.order_by(rosters.c.id).limit(_PAGE)).all()
    )
    return ReleasePage(releases=tuple(page.values()), after=max(page) if len(page) == _PAGE else None)
