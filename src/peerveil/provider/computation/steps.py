"""The provider's steps under the `trustee` protocol."""

from collections.abc import Sequence

from sqlalchemy import Connection

from peerveil.benchmarking.submission import Upload
from peerveil.identity.signed import Signed
from peerveil.provider.provider import Provider
from peerveil.provider.store.periods import PeriodRecord, validator_for
from peerveil.states import PeriodState


def check_upload(provider: Provider, connection: Connection, period: PeriodRecord, signed: Signed) -> Upload:
    return validator_for(provider, connection, period).check(signed)[0]


def advance(provider: Provider, closed: Sequence[PeriodRecord]) -> None:
    """Nothing: the trustee calls, first with its verdict and then for each batch."""


def awaited(connection: Connection, period: PeriodRecord, held: list[str]) -> list[str]:
    if period.state == PeriodState.OPEN:
        return (
            []
            if period.opening
            else ["Members can submit once the trustee has given its key. Is it running?"]
        )
    if not period.checked:
        return ["Waiting for the trustee to check the submissions."]
    return held or ["Waiting for the computation with the trustee."]
