"""Which periods may have run under a programme. Members ask where no trustee is there to check."""

from datetime import datetime
from itertools import pairwise

from sqlalchemy import select, update

from peerveil.authority.folder import Authority
from peerveil.authority.schema import approvals
from peerveil.errors import RefusedError
from peerveil.programme.calendar import Period
from peerveil.transport.authority_api import PeriodNames
from peerveil.transport.client import Client
from peerveil.trustee.schema import periods as trustee_periods


def unrecorded(authority: Authority) -> dict[str, datetime]:
    """The replaced programmes whose periods are still to be recorded, and when each was replaced."""
    query = select(approvals.c.digest, approvals.c.approved_at, approvals.c.periods)
    with authority.register.read() as connection:
        rows = connection.execute(query.order_by(approvals.c.approved_at)).all()
    return {old.digest: new.approved_at for old, new in pairwise(rows) if old.periods is None}


def record_periods(authority: Authority, provider: Client) -> None:
    """Once the provider has the new programme, it says what it opened under the old, and is held to that."""
    for digest, replaced_at in unrecorded(authority).items():
        opened = provider.get(f"/v1/trustee/programmes/{digest}/periods", PeriodNames).periods
        begun = [name for name in opened if Period.parse(name).start <= replaced_at.date()]
        this = (approvals.c.digest == digest) & (approvals.c.approved_at < replaced_at)
        with authority.register.write() as connection:
            connection.execute(
                update(approvals).where(this, approvals.c.periods.is_(None)).values(periods=begun)
            )


def check_period(authority: Authority, digest: str, name: str) -> None:
    period = Period.parse(name)
    query = select(approvals.c.digest, approvals.c.periods).order_by(approvals.c.approved_at)
    with authority.register.read() as connection:
        recorded: dict[str, list[str] | None] = dict(connection.execute(query).all())
    if digest not in list(recorded)[-1:] and name not in (recorded.get(digest) or ()):
        raise RefusedError(
            f"The provider names a programme for {name} that the authority has replaced, or never approved. "
            "Tell the authority."
        )
    with authority.ledger.read() as connection:
        with_trustee = connection.scalars(select(trustee_periods.c.name)).all()
    if any(Period.parse(other).overlaps(period) for other in with_trustee):
        raise RefusedError(
            f"The provider names a programme without a trustee for {name}, which was opened with one. "
            "Tell the authority."
        )
