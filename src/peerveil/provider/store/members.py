"""The member list, and each company's own entry in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, or_, select, true, update

from peerveil.benchmarking.release import GroupName
from peerveil.errors import LimitError, NotFoundError, RefusedError, StateError
from peerveil.groups.directory import Directory
from peerveil.identity.certificates import Holder, Role
from peerveil.identity.invitation import Introduction
from peerveil.identity.signed import Signed
from peerveil.provider.provider import Provider
from peerveil.provider.schema import groups, members, periods, platform, submissions
from peerveil.provider.store.counting import COUNTS
from peerveil.provider.store.grouping import change_groups, checked_values, criterion_values, listed_name
from peerveil.reasons import Reason, in_words
from peerveil.spreadsheets.same_company import Known, KnownCompanies, kept_contact
from peerveil.storage.database import in_chunks
from peerveil.storage.records import fetch_all, fetch_first, fetch_one, select_fields
from peerveil.transport.member_api import Criteria, Profile
from peerveil.transport.operator_api import (
    MAX_MEMBERS,
    ImportResult,
    ListedMember,
    MemberFilter,
    Members,
    MemberView,
)

_LISTED = members.c.group_id.is_not(None)


@dataclass(frozen=True, slots=True)
class MemberRecord:
    id: str
    name: str
    contact: str
    criteria: dict[str, str]
    group_id: int | None
    pseudonym: str | None


@dataclass(frozen=True, slots=True)
class _Listed:
    """A member with its group."""

    id: str
    name: str
    contact: str
    criteria: dict[str, str]
    requested_criteria: dict[str, str] | None
    group_id: int
    label: str
    pseudonym: str | None


@dataclass(frozen=True, slots=True)
class _Progress(_Listed):
    submitted: bool
    left_out: Reason | None


_MEMBERS = select_fields(MemberRecord, members)
_PROFILE = (
    select_fields(_Listed, members, groups)
    .join_from(members, groups)
    .where(members.c.id == bindparam("member"))
)


def import_members(
    provider: Provider, listed: Sequence[ListedMember], actor: str = "operator"
) -> ImportResult:
    """Adds new companies and updates known ones. A company missing from the list stays."""
    with provider.database.write() as connection:
        programme = provider.current_programme(connection)
        given = dict(zip(_known(connection).match(listed), listed, strict=True))
        values = {member: checked_values(programme, company.criteria) for member, company in given.items()}
        known = {
            row.id: row
            for ids in in_chunks(list(given))
            for row in fetch_all(connection, MemberRecord, _MEMBERS.where(members.c.id.in_(ids)))
        }
        new, edited, newcomers, moved = [], [], {}, []
        for member, company in given.items():
            old = known.get(member)
            contact = kept_contact(old.contact if old else "", company.contact)
            row = {"name": company.name, "contact": contact, "criteria": company.criteria}
            if old is None:
                new.append({"id": member, **row})
            elif (company.name, contact, company.criteria) != (old.name, old.contact, old.criteria):
                edited.append({"member": member, **row})
            if old is None or old.group_id is None:
                newcomers[member] = values[member]
            elif company.criteria != old.criteria:
                moved.append(member)

        if new:
            if connection.scalars(select(func.count()).select_from(members)).one() + len(new) > MAX_MEMBERS:
                raise LimitError(
                    f"A platform holds at most {MAX_MEMBERS:,} members. Split the list between two."
                )
            connection.execute(insert(members), new)
        if newcomers:
            change_groups(provider, connection, lambda directory: directory.add(newcomers))
        for member in moved:
            change_groups(
                provider, connection, partial(Directory.update, member=member, values=values[member])
            )
        if edited:
            connection.execute(update(members).where(members.c.id == bindparam("member")), edited)
        provider.record(
            connection, actor, f"Imported a member list: {len(newcomers)} added, {len(edited)} updated."
        )
        group_count = connection.scalars(
            select(func.count()).select_from(groups).where(~groups.c.dissolved)
        ).one()
    return ImportResult(added=len(newcomers), updated=len(edited), groups=group_count)


def stored_id(provider: Provider, member: str) -> str:
    """The authority, or a later list, may spell an id differently."""
    with provider.database.read() as connection:
        if connection.scalar(select(members.c.id).where(members.c.id == member)):
            return member
        version = connection.scalars(select(platform.c.directory_version)).one()
    return _known_at(provider, version).stored_id(member)


@lru_cache(maxsize=1)
def _known_at(provider: Provider, _directory_version: int) -> KnownCompanies:
    """Kept, since every member of a long list may join under another spelling."""
    with provider.database.read() as connection:
        return _known(connection)


def _known(connection: Connection) -> KnownCompanies:
    rows = connection.execute(select(members.c.id, members.c.name, _LISTED))
    return KnownCompanies(map(Known._make, rows))


def remove_member(provider: Provider, member: str, actor: str = "operator") -> None:
    with provider.database.write() as connection:
        name = listed_name(connection, member)
        change_groups(provider, connection, lambda directory: directory.remove(member))
        connection.execute(
            update(members).where(members.c.id == member).values(group_id=None, requested_criteria=None)
        )
        provider.record(connection, actor, f"Removed {name}.")


def register(provider: Provider, holder: Holder, signed: Signed) -> Profile:
    introduction = provider.trust.verify(signed, Introduction, Role.AUTHORITY)
    if introduction.pseudonym != holder.pseudonym:
        raise RefusedError("The introduction is for another certificate. Join with your own invitation.")
    company = stored_id(provider, introduction.company)
    this = members.c.id == company
    with provider.database.write(own_rows_only=True) as connection:
        member = fetch_first(connection, MemberRecord, _MEMBERS.where(this, _LISTED))
        if member is None:
            raise NotFoundError(
                f"The operator's member list has no company {introduction.company!r}. "
                "Ask the operator to add it, then try again: your key is kept."
            )
        if member.pseudonym is None:
            connection.execute(update(members).where(this).values(pseudonym=holder.pseudonym))
            provider.record(connection, member.name, "Joined.")
        elif member.pseudonym != holder.pseudonym:
            raise RefusedError("This company has joined under another pseudonym. Tell the authority.")
        return profile(connection, company)


def find_member(connection: Connection, member: str) -> MemberRecord:
    return fetch_one(connection, MemberRecord, _MEMBERS.where(members.c.id == member))


def profile(connection: Connection, member: str) -> Profile:
    row = fetch_one(connection, _Listed, _PROFILE, {"member": member})
    return Profile(
        company=row.name,
        criteria=row.criteria,
        requested_criteria=row.requested_criteria,
        group=GroupName(id=row.group_id, label=row.label),
        group_size=connection.scalars(select(func.count()).where(members.c.group_id == row.group_id)).one(),
    )


def request_criteria(provider: Provider, member: str, changes: Criteria) -> Profile:
    with provider.database.write(own_rows_only=True) as connection:
        checked_values(provider.current_programme(connection), changes)
        current = profile(connection, member)
        wanted = {name: text for name, text in (current.criteria | changes).items() if text}
        requested = None if wanted == current.criteria else wanted
        connection.execute(update(members).where(members.c.id == member).values(requested_criteria=requested))
        if requested != current.requested_criteria:
            provider.record(connection, current.company, "Changed its request for new criteria.")
        return profile(connection, member)


def decide_criteria(provider: Provider, member: str, approve: bool, actor: str = "operator") -> None:
    this = members.c.id == member
    with provider.database.write() as connection:
        name = listed_name(connection, member)
        requested = connection.scalar(select(members.c.requested_criteria).where(this))
        if requested is None:
            raise StateError(f"{name} has no change of criteria waiting. Nothing needs deciding.")
        if approve:
            values = criterion_values(provider.current_programme(connection), requested)
            change_groups(provider, connection, lambda directory: directory.update(member, values))
            connection.execute(update(members).where(this).values(criteria=requested))
        connection.execute(update(members).where(this).values(requested_criteria=None))
        provider.record(
            connection, actor, f"{'Approved' if approve else 'Declined'} new criteria for {name}."
        )


def list_members(
    connection: Connection, which: MemberFilter, search: str = "", offset: int = 0, limit: int | None = None
) -> Members:
    period = connection.scalar(select(periods.c.name).order_by(periods.c.opened_at.desc()).limit(1))
    left_out = select(submissions.c.member).where(
        submissions.c.period == period, submissions.c.left_out.is_not(None)
    )
    conditions: dict[MemberFilter, ColumnElement[bool]] = {
        "all": true(),
        "not-joined": members.c.pseudonym.is_(None),
        "not-submitted": ~COUNTS,
        "left-out": members.c.id.in_(left_out.correlate(None)),
        "change-requested": members.c.requested_criteria.is_not(None),
    }
    wanted = _LISTED & conditions[which]
    if search:
        wanted &= or_(members.c.id == search, members.c.name.icontains(search, autoescape=True))
    joined = members.outerjoin(
        submissions, (submissions.c.member == members.c.id) & (submissions.c.period == period)
    )
    counted = joined if which == "not-submitted" else members
    query = select_fields(_Progress, members, groups, submissions, submitted=COUNTS).select_from(
        joined.join(groups)
    )
    return Members(
        period=period,
        total=connection.scalars(select(func.count()).select_from(counted).where(wanted)).one(),
        members=tuple(
            MemberView(
                id=row.id,
                name=row.name,
                contact=row.contact,
                criteria=row.criteria,
                requested_criteria=row.requested_criteria,
                group=GroupName(id=row.group_id, label=row.label),
                joined=row.pseudonym is not None,
                submitted=row.submitted,
                left_out=in_words(row.left_out),
            )
            for row in fetch_all(
                connection, _Progress, query.where(wanted).order_by(members.c.id).offset(offset).limit(limit)
            )
        ),
    )
