"""What the provider does under each protocol of `benchmarking.protocols`."""

import typing
from collections.abc import Sequence

from sqlalchemy import Connection

from peerveil.benchmarking.protocols import MEMBERS, TRUSTEE, Protocol, protocol_of
from peerveil.benchmarking.submission import Upload
from peerveil.identity.signed import Signed
from peerveil.provider.aggregation import steps as aggregation
from peerveil.provider.computation import steps as computation
from peerveil.provider.provider import Provider
from peerveil.provider.store.periods import PeriodRecord


class Steps(typing.Protocol):
    """A module with these functions."""

    def check_upload(
        self, provider: Provider, connection: Connection, period: PeriodRecord, signed: Signed
    ) -> Upload:
        """On a member's submission, before anything is stored."""

    def advance(self, provider: Provider, closed: Sequence[PeriodRecord]) -> None:
        """In the background, what can be done now to release this protocol's closed periods."""

    def awaited(
        self, provider: Provider, connection: Connection, period: PeriodRecord, held: list[str]
    ) -> list[str]:
        """For the operator, what a period waits for at its opening or after its close.

        `held` says which rosters are deferred.
        """


STEPS: dict[Protocol, Steps] = {TRUSTEE: computation, MEMBERS: aggregation}


def steps_for(provider: Provider, connection: Connection, period: PeriodRecord) -> Steps:
    return STEPS[protocol_of(provider.programme(connection, period.programme))]


def check_upload(provider: Provider, connection: Connection, period: PeriodRecord, signed: Signed) -> Upload:
    return steps_for(provider, connection, period).check_upload(provider, connection, period, signed)
