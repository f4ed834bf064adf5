"""The provider's steps under the `trustee` protocol."""

from collections.abc import Sequence

from sqlalchemy import Connection

from peerveil.benchmarking.submission import Upload
from peerveil.identity.signed import Signed
from peerveil.provider.provider import Provider
from peerveil.provider.store.periods import validator_for
from peerveil.storage.database import Record


def check_upload(provider: Provider, connection: Connection, period: Record, signed: Signed) -> Upload:
    return validator_for(provider, connection, period).check(signed)[0]


def advance(provider: Provider, closed: Sequence[Record]) -> None:
    """Nothing: the trustee calls, first with its verdict and then for each batch."""


def awaited(connection: Connection, period: Record, held: list[str]) -> list[str]:
    if period.state == "open":
        return (
            []
            if period.opening
            else ["Members can submit once the trustee has given its key. Is it running?"]
        )
    if not period.checked:
        return ["Waiting for the trustee to check the submissions."]
    return held or ["Waiting for the computation with the trustee."]
