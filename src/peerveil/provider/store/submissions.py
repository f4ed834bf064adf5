"""Taking in members' submissions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, bindparam, case, delete, insert, select, update

from peerveil.benchmarking.cuts import cuts_of
from peerveil.benchmarking.period_keys import SignedKeys
from peerveil.benchmarking.release import CutName
from peerveil.benchmarking.submission import Receipt, Upload, Withdrawal
from peerveil.errors import RefusedError, StateError
from peerveil.identity.certificates import Holder, Role
from peerveil.identity.signed import Signed
from peerveil.provider.provider import Provider
from peerveil.provider.schema import groups, members, periods, sealed_shares, submissions
from peerveil.provider.store.counting import SEND_AGAIN, WITHDRAWN
from peerveil.provider.store.periods import PeriodRecord, check_state, find_period, given_keys
from peerveil.provider.store.restores import checked_by, is_in_doubt, note_sent
from peerveil.provider.store.revocations import REVOCATIONS
from peerveil.provider.store.rosters import awaits_only_cuts
from peerveil.provider.store.seating import Seating, awaited_by_members
from peerveil.reasons import Cause, Reason, in_words
from peerveil.states import PeriodState
from peerveil.storage.records import fetch_all, fetch_first, select_fields
from peerveil.transport.member_api import PANEL_VERSION, OwnSubmission, Periods, PeriodView


@dataclass(frozen=True, slots=True)
class _Stored:
    sequence: int
    digest: str
    received_at: datetime
    left_out: Reason | None
    roster: int | None = None


@dataclass(frozen=True, slots=True)
class _OwnPeriod:
    """A period, with the member's submission if there is one."""

    name: str
    state: PeriodState
    programme: str
    deadline: datetime
    signed_keys: SignedKeys | None
    sequence: int | None
    digest: str | None
    received_at: datetime | None
    own_copy: bytes | None
    left_out: Reason | None


Check = Callable[[Provider, Connection, PeriodRecord, Signed], Upload]
_OWN = (submissions.c.period == periods.c.name) & (submissions.c.member == bindparam("member"))
_WHILE_OPEN = case((periods.c.state == PeriodState.OPEN, periods.c.signed_keys))
_PERIODS = (
    select_fields(_OwnPeriod, periods, submissions, signed_keys=_WHILE_OPEN)
    .select_from(periods.outerjoin(submissions, _OWN))
    .order_by(periods.c.number)
)
_THIS = (submissions.c.period == bindparam("this_period")) & (
    submissions.c.member == bindparam("this_member")
)
_STORED = select_fields(_Stored, submissions).where(_THIS)
_INSERT, _INSERT_SHARES = insert(submissions), insert(sealed_shares)
_CRITERIA = select(members.c.criteria).where(members.c.id == bindparam("this_member"))
_LOCK_MEMBER = (
    select(
        members.c.criteria,
        members.c.group_id,
        select(groups.c.label).where(groups.c.id == members.c.group_id).scalar_subquery(),
    )
    .where(members.c.id == bindparam("this_member"))
    .with_for_update(of=members)
)


def check_withdrawal(
    provider: Provider, connection: Connection, period: PeriodRecord, signed: Signed
) -> Withdrawal:
    withdrawal = provider.trust.verify(signed, Withdrawal, Role.MEMBER)
    withdrawal.check_belongs_to(provider.programme(connection, period.programme), period.name)
    return withdrawal


def accept_submission(
    provider: Provider,
    check: Check,
    holder: Holder,
    member: str,
    name: str,
    signed: Signed,
) -> Signed:
    """The protocol's `check` happens here, so that a bad upload is told at once and replaces nothing."""
    if provider.trust.holder(signed.certificate).serial != holder.serial:
        raise RefusedError(
            "The submission was signed with another key than the request. Submit with your own."
        )
    this, digest = {"this_period": name, "this_member": member}, signed.digest
    with provider.database.read() as connection:  # the cryptography, before taking a writer's turn
        period, stored = find_period(connection, name), fetch_first(connection, _Stored, _STORED, this)
        if stored and stored.digest == digest:  # the reply was lost; this holds even after the close
            return _receipt(provider, name, stored)
        _check_accepting(provider, period)
        upload, doubted = check(provider, connection, period, signed), is_in_doubt(connection, name)

    withdraws = isinstance(upload, Withdrawal)
    new = _Stored(upload.sequence, digest, provider.clock(), left_out=WITHDRAWN if withdraws else None)
    row = {"sequence": new.sequence, "digest": digest, "received_at": new.received_at}
    row |= {"serial": holder.serial, "own_copy": upload.own_copy, "left_out": new.left_out}
    group = upload.signed_group
    row |= {"signed_group": group and group.id, "signed_label": group and group.label}
    row |= {"signed_cuts": upload.signed_cuts}
    with provider.database.write(own_rows_only=True) as connection:
        criteria, *present = connection.execute(_LOCK_MEMBER, this).one()
        if (
            stored := fetch_first(connection, _Stored, _STORED, this)
        ) and stored.digest == digest:  # a double click
            return _receipt(provider, name, stored)
        _check_accepting(provider, current := find_period(connection, name))
        if current.signed_keys != period.signed_keys or REVOCATIONS.stops(connection, holder):
            raise StateError("A key was replaced while the submission was under way. Submit again.")
        if group and [group.id, group.label] != present:
            raise StateError(
                "Your group has changed since it was shown to you. Look at it, and submit again."
            )
        cuts = cuts_of(provider.programme(connection, period.programme), criteria)
        if upload.signed_cuts != cuts and not withdraws:
            raise StateError(
                "Your cuts have changed since they were shown to you. Look at them, and submit again."
            )
        if stored and stored.roster:
            raise RefusedError(f"Your answers for {name} have been released, and cannot be replaced.")
        if stored is None:
            connection.execute(_INSERT, {"period": name, "member": member, **row})
        elif stored.left_out not in (None, WITHDRAWN) or upload.sequence > stored.sequence:
            connection.execute(delete(sealed_shares).where(sealed_shares.c.digest == stored.digest))
            connection.execute(update(submissions).where(_THIS), this | row)
        else:
            raise RefusedError(
                "A later submission has replaced this one. To change your answers, submit them anew."
            )
        connection.execute(_INSERT_SHARES, {"digest": digest, "submission": signed})
        if doubted:
            note_sent(connection, member, name)
    return _receipt(provider, name, new)


def _receipt(provider: Provider, period: str, stored: _Stored) -> Signed:
    receipt = Receipt(
        period=period, sequence=stored.sequence, submission=stored.digest, received_at=stored.received_at
    )
    return provider.credentials.sign(receipt)


def _check_accepting(provider: Provider, period: PeriodRecord) -> None:
    check_state(period, PeriodState.OPEN)
    if provider.clock() >= period.deadline:
        raise StateError(f"The deadline for {period.name} has passed. Ask the operator to extend it.")


def check_version(connection: Connection, version: int) -> None:
    """A client that reads no documents of a panel would take them for malformed, or wait for ever."""
    if version < PANEL_VERSION and (
        connection.scalar(select(periods.c.name).where(periods.c.signed_keys.is_not(None)).limit(1))
        or connection.scalar(
            select(submissions.c.member).where(submissions.c.left_out == SEND_AGAIN).limit(1)
        )
    ):
        raise StateError(
            "Three organisations now compute this benchmark, which your software is too old for. "
            "Upgrade Peerveil, or reload the page. Your key and your answers are kept."
        )


def present_cuts(
    connection: Connection, provider: Provider, member: str, programme: str
) -> tuple[CutName, ...]:
    criteria = connection.scalars(_CRITERIA, {"this_member": member}).one()
    return cuts_of(provider.programme(connection, programme), criteria)


def _why_left_out(provider: Provider, connection: Connection, row: _OwnPeriod) -> str | None:
    """Nobody is told to send again who cannot."""
    if row.left_out != SEND_AGAIN:
        return in_words(row.left_out)
    if row.state != PeriodState.OPEN:
        return str(Reason.of(Cause.NOT_SENT_AGAIN))
    if row.signed_keys is None:
        awaited = awaited_by_members(Seating(provider, connection), given_keys(connection, row.name))
        return str(Reason.of(Cause.AWAITS_KEYS, awaited))
    return str(Reason.of(Cause.PAST_DEADLINE) if provider.clock() >= row.deadline else SEND_AGAIN)


def _own(provider: Provider, connection: Connection, row: _OwnPeriod, version: int) -> OwnSubmission | None:
    is_current = version >= PANEL_VERSION
    if row.sequence is None or not (row.sequence or is_current):
        return None
    return OwnSubmission(
        sequence=row.sequence,
        received_at=row.received_at,
        own_copy=row.own_copy,
        left_out=_why_left_out(provider, connection, row),
        reason=row.left_out.code if row.left_out and is_current else None,
        digest=None if row.sequence else row.digest,
    )


def periods_for(
    connection: Connection,
    provider: Provider,
    member: str,
    version: int,
    readable: Mapping[str, bool] | None = None,
) -> Periods:
    """`readable` says of each period with a release for the member's group whether the member may read it."""
    check_version(connection, version)
    views, checked = [], checked_by(connection, member) if version >= PANEL_VERSION else {}
    unheard = bool(checked) and Seating(provider, connection).awaits_ledgers
    for row in fetch_all(connection, _OwnPeriod, _PERIODS, {"member": member}):
        awaits_cuts = row.state == PeriodState.CLOSED and awaits_only_cuts(connection, row.name)
        report = None
        if readable and row.name in readable:
            report = "readable" if readable[row.name] else "barred"
        elif readable is not None and (awaits_cuts or row.state == PeriodState.RELEASED):
            report = "none"
        views.append(
            PeriodView(
                name=row.name,
                state=row.state,
                programme=row.programme,
                deadline=row.deadline,
                keys=row.signed_keys,
                cuts=present_cuts(connection, provider, member, row.programme) if row.signed_keys else (),
                awaits_cuts=awaits_cuts,
                own=_own(provider, connection, row, version),
                report=report,
                checked=checked.get(row.name),
                maybe_released=unheard and row.signed_keys is not None,
            )
        )
    return Periods(periods=tuple(views))
