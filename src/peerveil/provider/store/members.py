"""Reading the member list, and what each company does with its own entry in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from hashlib import sha256
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, String, Subquery, bindparam, cast, func, select, update

from peerveil.benchmarking.release import GroupName
from peerveil.errors import InputError, NotFoundError, RefusedError
from peerveil.groups.space import check_row
from peerveil.identity.certificates import Holder, Role
from peerveil.identity.invitation import Introduction
from peerveil.identity.signed import Signed
from peerveil.programme.programme import Programme
from peerveil.provider.provider import Provider
from peerveil.provider.schema import groups, members, periods, revoked_companies, submissions
from peerveil.provider.store.counting import COUNTS
from peerveil.provider.store.grouping import checked_values
from peerveil.provider.store.restores import FOUND_MISSING, UNCHECKED
from peerveil.reasons import Reason, in_words
from peerveil.spreadsheets.member_list import as_read, as_stored
from peerveil.spreadsheets.same_company import Known, KnownCompanies
from peerveil.storage.records import fetch_all, fetch_first, fetch_one, select_fields
from peerveil.storage.search import matches
from peerveil.transport.list_api import Change
from peerveil.transport.member_api import Criteria, Profile
from peerveil.transport.operator_api import CriteriaRequest, MemberFilter, Members, MemberView

_LISTED = members.c.group_id.is_not(None)


@dataclass(frozen=True, slots=True)
class MemberRecord:
    """See `schema.members`."""

    id: str
    name: str
    contact: str
    criteria: dict[str, str]
    requested_criteria: dict[str, str] | None = None
    superseded: dict[str, list[str]] | None = None
    group_id: int | None = None
    pseudonym: str | None = None

    @property
    def is_removed(self) -> bool:
        return self.group_id is None

    @property
    def request(self) -> CriteriaRequest | None:
        if not self.requested_criteria:
            return None
        changes = tuple(
            Change(name, self.criteria.get(name, ""), text) for name, text in self.requested_criteria.items()
        )
        return CriteriaRequest(company=self.name, changes=changes, code=short_code([self.id, changes]))

    @property
    def criteria_if_approved(self) -> dict[str, str] | None:
        if not self.requested_criteria:
            return None
        return {name: text for name, text in (self.criteria | self.requested_criteria).items() if text}


@dataclass(frozen=True, slots=True)
class _Labelled(MemberRecord):
    label: str = ""

    @property
    def group(self) -> GroupName | None:
        return None if self.group_id is None else GroupName(id=self.group_id, label=self.label)


@dataclass(frozen=True, slots=True)
class _Progress(_Labelled):
    submitted: bool = False
    left_out: Reason | None = None
    missing: bool = False


_MEMBERS = select_fields(MemberRecord, members)
_GROUP_SIZE = select(func.count()).where(members.c.group_id == bindparam("group"))
_PROFILE = (
    select_fields(_Labelled, members, groups)
    .join_from(members, groups)
    .where(members.c.id == bindparam("member"))
)


def short_code(shown: object) -> str:
    """Stands for what the operator was shown, and comes back with the decision on it."""
    return sha256(to_json(shown)).hexdigest()[:20]


def all_members(connection: Connection) -> list[MemberRecord]:
    """With those that were removed."""
    return fetch_all(connection, MemberRecord, _MEMBERS.order_by(members.c.id))


def find_member(connection: Connection, member: str) -> MemberRecord:
    """It may have been removed."""
    if (found := fetch_first(connection, MemberRecord, _MEMBERS.where(members.c.id == member))) is None:
        raise NotFoundError(f"No member has the id {member!r}. `peerveil provider members` lists the ids.")
    return found


def stored_id(provider: Provider, member: str) -> str:
    """The authority, or a later list, may spell an id differently."""
    with provider.database.read() as connection:
        if connection.scalar(select(members.c.id).where(members.c.id == member)):
            return member
        count = connection.scalars(select(func.count()).select_from(members)).one()
    return _known(provider, count).stored_id(member)


@lru_cache(maxsize=1)
def _known(provider: Provider, _count: int) -> KnownCompanies:
    """Kept, since every member of a long list may join under another spelling. Ids are only ever added."""
    with provider.database.read() as connection:
        return KnownCompanies(
            map(Known._make, connection.execute(select(members.c.id, members.c.name, _LISTED)))
        )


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


def profile(connection: Connection, member: str) -> Profile:
    row = fetch_one(connection, _Labelled, _PROFILE, {"member": member})
    return Profile(
        company=row.name,
        criteria=row.criteria,
        requested_criteria=row.criteria_if_approved,
        group=row.group,
        group_size=connection.scalars(_GROUP_SIZE, {"group": row.group_id}).one(),
    )


def check_criteria(programme: Programme, given: Mapping[str, str]) -> None:
    check_row(programme.list_columns, checked_values(programme, given))


def checked_request(programme: Programme, changes: Mapping[str, str]) -> None:
    if (own := programme.group_column) and own.name in changes:
        raise InputError(f"{own.name} names the peer group, which the operator chooses. Leave it as it is.")
    check_criteria(programme, changes)


def request_criteria(provider: Provider, member: str, changes: Criteria) -> Profile:
    """It replaces an earlier request."""
    with provider.database.write(own_rows_only=True) as connection:
        programme, before = provider.current_programme(connection), find_member(connection, member)
        requested = _news(connection, programme, before.criteria, changes)
        checked_request(programme, requested)
        if (requested or None) != before.requested_criteria:
            this = update(members).where(members.c.id == member)
            connection.execute(this.values(requested_criteria=requested or None))
            request = find_member(connection, member).request
            action = (
                f"Asked to change {request.in_words}."
                if request
                else "Withdrew its request for new criteria."
            )
            provider.record(connection, before.name, action)
        return profile(connection, member)


def _news(
    connection: Connection, programme: Programme, now: Mapping[str, str], changes: Mapping[str, str]
) -> dict[str, str]:
    """Those that change something, written as a member list would have them."""
    checked_values(programme, changes)
    news = {}
    for column in programme.list_columns:
        if (text := changes.get(column.name)) is None:
            continue
        if (value := as_read(column, text)) == as_read(column, now.get(column.name, "")):
            continue
        if column.kind == "amount" and isinstance(value, str):
            raise InputError(f"{column.name} is an amount, and {text!r} is not. Write it as plain digits.")
        if isinstance(value, Decimal) and value < 0 and not _is_ever_negative(connection, column.name):
            raise InputError(
                f"{column.name} is below zero for no member, so {text} cannot be requested. "
                "Correct it, or if it is right, ask the operator to enter it."
            )
        news[column.name] = as_stored(value)
    return news


def _is_ever_negative(connection: Connection, criterion: str) -> bool:
    with_a_minus = select(members.c.criteria).where(_LISTED, cast(members.c.criteria, String).contains('"-'))
    return any(each.get(criterion, "").startswith("-") for each in connection.scalars(with_a_minus).all())


def list_members(
    connection: Connection, which: MemberFilter, search: str = "", offset: int = 0, limit: int | None = None
) -> Members:
    period = connection.scalar(select(periods.c.name).order_by(periods.c.number.desc()).limit(1))
    ids = _ids(which, search, period)
    is_id = bool(search and connection.scalar(select(members.c.id).where(members.c.id == search)))

    def order(member: ColumnElement[str]) -> list[ColumnElement[Any]]:
        return [member != search, member] if is_id else [member]

    # The ids come first, so that no row before the page is joined or decoded.
    page = select(ids.c.id).order_by(*order(ids.c.id)).offset(offset).limit(limit)
    own = (submissions.c.member == members.c.id) & (submissions.c.period == period)
    query = select_fields(_Progress, members, groups, submissions, submitted=COUNTS, missing=FOUND_MISSING)
    query = query.select_from(members.outerjoin(submissions, own).outerjoin(groups))
    rows = fetch_all(
        connection, _Progress, query.where(members.c.id.in_(page)).order_by(*order(members.c.id))
    )
    is_last = (limit is None or len(rows) < limit) and (rows or not offset)
    total = offset + len(rows) if is_last else connection.scalars(select(func.count()).select_from(ids)).one()
    return Members(period=period, total=total, members=tuple(map(_view, rows)))


def _ids(which: MemberFilter, search: str, period: str | None) -> Subquery:
    found = select(members.c.id).where(
        ~_LISTED if which == "removed" else _LISTED, matches(members.c.search_text, search)
    )
    sent = select(submissions.c.member).where(submissions.c.period == period)
    match which:
        case "not-submitted":  # for a listed member this is `COUNTS`, and an index answers it
            revoked = select(revoked_companies.c.member)
            return found.except_(sent.where(submissions.c.left_out.is_(None)), revoked).subquery()
        case "left-out":
            found = found.where(members.c.id.in_(sent.where(submissions.c.left_out.is_not(None))))
        case "not-joined":
            found = found.where(members.c.pseudonym.is_(None))
        case "not-checked":
            found = found.where(UNCHECKED)
        case "change-requested":
            found = found.where(members.c.requested_criteria.is_not(None))
    return found.subquery()


def _view(row: _Progress) -> MemberView:
    return MemberView(
        id=row.id,
        name=row.name,
        contact=row.contact,
        criteria=row.criteria,
        requested_criteria=row.criteria_if_approved,
        request=row.request,
        group=row.group,
        joined=row.pseudonym is not None,
        submitted=row.submitted,
        left_out=in_words(row.left_out),
        missing=row.missing,
    )
