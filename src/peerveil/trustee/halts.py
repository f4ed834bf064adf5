"""A failed check halts a period at this trustee until a person resumes it. A cheater gets no second try."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import delete, insert, select

from peerveil.benchmarking.computation import as_failed_check
from peerveil.errors import CheatingError, StateError
from peerveil.reasons import Cause, Reason
from peerveil.trustee.schema import halts
from peerveil.trustee.trustee import Trustee


def halted_periods(trustee: Trustee) -> dict[str, Reason]:
    with trustee.ledger.read() as connection:
        return dict(connection.execute(select(halts.c.period, halts.c.reason)).all())


@contextmanager
def halting(trustee: Trustee, period: str) -> Iterator[None]:
    if period in halted_periods(trustee):
        raise StateError(f"{period} is halted at this trustee, until it is resumed.")
    with halting_on_failed_check(trustee, period), as_failed_check():
        yield


@contextmanager
def halting_on_failed_check(trustee: Trustee, period: str) -> Iterator[None]:
    """Where a refusal can also be an accident, as that of a request can."""
    try:
        yield
    except CheatingError as error:
        with trustee.ledger.write() as connection:
            if connection.scalar(select(halts.c.period).filter_by(period=period)) is None:
                connection.execute(insert(halts).values(period=period, reason=Reason.of(Cause.ERROR, error)))
        raise


def resume(trustee: Trustee, period: str) -> None:
    with trustee.ledger.write() as connection:
        if not connection.execute(delete(halts).filter_by(period=period)).rowcount:
            raise StateError(f"{period} is not halted at this trustee. The operator's status says what is.")
