"""The trustee's sealing key for a period: made when it opens, used at its close, then erased."""

from dataclasses import dataclass, field

from sqlalchemy import delete, insert, select, update

from peerveil.benchmarking.protocols import protocol_of
from peerveil.benchmarking.submission import PeriodKeys, SubmissionValidator
from peerveil.errors import RefusedError
from peerveil.identity.certificates import Role
from peerveil.identity.credentials import new_key
from peerveil.identity.seals import SealingKey
from peerveil.identity.signed import Signed
from peerveil.labels import context
from peerveil.storage.records import fetch_first, select_fields
from peerveil.transport.trustee_api import PeriodWork
from peerveil.trustee.schema import periods
from peerveil.trustee.trustee import Trustee


@dataclass(frozen=True, slots=True)
class _Period:
    opening: Signed
    locked_key: bytes | None = field(repr=False)
    last_revocation: int | None


_PERIODS = select_fields(_Period, periods)


def period_keys_for(trustee: Trustee, period: PeriodWork) -> Signed:
    """Gives a period a key, if it is in the calendar of the latest programme that the authority signed."""
    programme, credentials = trustee.publications.programme(period.programme), trustee.credentials
    programme.calendar.period(period.name)
    with trustee.ledger.write() as connection:
        this = periods.c.name == period.name
        if known := fetch_first(connection, _Period, _PERIODS.where(this)):
            keys = credentials.trust.verify(known.opening, PeriodKeys, Role.TRUSTEE)
            if known.locked_key and (keys.programme, keys.provider_key) == (
                period.programme,
                period.provider_key,
            ):
                return known.opening
            if known.last_revocation is not None:
                raise RefusedError(f"{period.name} has been closed before, and cannot be opened again.")
            connection.execute(delete(periods).where(this))  # one side was restored, and lost its key
        if period.programme != trustee.publications.latest_digest() or not protocol_of(programme).needs_keys:
            raise RefusedError(
                f"{period.name} was opened with a programme that the authority has since replaced. "
                "Approve that programme again, or have the operator close the period."
            )
        key = new_key()
        signed = credentials.sign(
            PeriodKeys(
                programme=period.programme,
                period=period.name,
                opened_at=trustee.clock(),
                provider_key=period.provider_key,
                trustee_key=SealingKey(key).public,
            )
        )
        encrypted = credentials.encrypt(key, context("period key", period.name))
        connection.execute(insert(periods).values(name=period.name, opening=signed, locked_key=encrypted))
    return signed


def validator_for(trustee: Trustee, period: str) -> SubmissionValidator | None:
    """`None` without a key. The first call fixes which revocations count, so every retry sees one roster."""
    this, credentials = periods.c.name == period, trustee.credentials
    with trustee.ledger.write() as connection:
        unchecked = update(periods).where(this, periods.c.last_revocation.is_(None))
        connection.execute(unchecked.values(last_revocation=trustee.publications.last_revocation()))
        known = fetch_first(connection, _Period, _PERIODS.where(this))
    if known is None or known.locked_key is None or known.last_revocation is None:
        return None
    keys = credentials.trust.verify(known.opening, PeriodKeys, Role.TRUSTEE)
    return SubmissionValidator(
        Role.TRUSTEE,
        credentials.trust,
        trustee.publications.programme(keys.programme),
        keys,
        SealingKey(credentials.decrypt(known.locked_key, context("period key", period))),
        trustee.publications.voided_serials(known.last_revocation),
    )


def erase_keys(trustee: Trustee, released: list[str]) -> None:
    holding = periods.c.name.in_(released) & periods.c.locked_key.is_not(None)
    with trustee.ledger.read() as connection:
        if connection.scalar(select(periods.c.name).where(holding)) is None:
            return
    with trustee.ledger.write() as connection:
        connection.execute(update(periods).where(holding).values(locked_key=None))
    trustee.ledger.purge()
