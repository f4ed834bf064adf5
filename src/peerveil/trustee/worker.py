"""The trustee's worker. It only ever calls the provider, and keeps nothing outside the ledger."""

import logging
import threading
from collections import defaultdict

from peerveil.benchmarking.computation import BATCH_ANSWERS
from peerveil.errors import PeerveilError, ProtocolError, RefusedError, VerificationError
from peerveil.identity.panel import Seat
from peerveil.programme.calendar import Period
from peerveil.states import PeriodState
from peerveil.transport.member_api import Done
from peerveil.transport.trustee_api import PeriodWork, SubmissionPage, Verdict, Work
from peerveil.transport.websocket_client import open_channel
from peerveil.trustee import ledger
from peerveil.trustee.batch import NO_KEY, compute_batch
from peerveil.trustee.period_keys import erase_keys, period_keys_for, validator_for
from peerveil.trustee.seat import keep_seat
from peerveil.trustee.trustee import Trustee

_log = logging.getLogger("peerveil.trustee")


class Worker:
    def __init__(self, trustee: Trustee, batch_answers: int = BATCH_ANSWERS) -> None:
        self._trustee, self._batch_answers = trustee, batch_answers
        self._provider = trustee.provider
        trustee.ledger.check()

    def run(self, stop: threading.Event, interval: float) -> None:
        complaint = ""
        while not stop.is_set():
            try:
                if self.step():
                    continue
                complaint = ""
            except PeerveilError as error:
                if str(error) != complaint:
                    _log.warning("%s", complaint := str(error))
            stop.wait(interval)

    def drain(self) -> None:
        """Does all that can be done now."""
        while self.step():
            pass

    def step(self) -> bool:
        """Does the next piece of work, if there is one. A period in trouble holds up no other."""
        if not keep_seat(self._trustee) or self._trustee.seat is Seat.INVITED_TRUSTEE:
            return False
        work = self._provider.get("/v1/trustee/work", Work)
        erase_keys(
            self._trustee, [period.name for period in work.periods if period.state == PeriodState.RELEASED]
        )
        trouble = None
        for period in work.periods:
            try:
                if period.state != PeriodState.RELEASED and self._advance(period):
                    return True
            except PeerveilError as error:
                trouble = trouble or error
        if trouble:
            raise trouble
        return False

    def _advance(self, period: PeriodWork) -> bool:
        path = f"/v1/trustee/periods/{Period.parse(period.name).name}"
        if not period.checked and (
            self._hand_back_releases(period.name, path) or period.state == PeriodState.CLOSED
        ):
            self._provider.send("PUT", f"{path}/verdict", self._check(period.name, path), Done)
        elif (
            period.state == PeriodState.OPEN
            and (keys := period_keys_for(self._trustee, period)).digest != period.opening
        ):
            self._provider.send("PUT", f"{path}/opening", keys, Done)
            _log.info("Gave %s its key.", period.name)
        elif period.rosters_ready:
            with open_channel(self._provider, f"{path}/computation?answers={self._batch_answers}") as channel:
                return compute_batch(self._trustee, period.name, channel) > 0
        else:
            return False
        return True

    def _hand_back_releases(self, period: str, path: str) -> bool:
        """A provider that has no rosters for a period with releases was restored from an older backup."""
        with self._trustee.ledger.read() as connection:
            rosters = ledger.released_rosters(connection, period)
            for roster in rosters:
                self._provider.send("POST", f"{path}/releases", ledger.recovered(connection, roster), Done)
        return bool(rosters)

    def _check(self, period: str, path: str) -> Verdict:
        validator = validator_for(self._trustee, period)
        left_out: dict[str, list[str]] = defaultdict(list)
        after: str | None = ""
        while after is not None:
            page = self._provider.get(f"{path}/submissions", SubmissionPage, {"after": after})
            after, valid = page.after, {}
            for signed in page.submissions:
                try:
                    if validator is None:
                        raise RefusedError(NO_KEY)
                    validator.check(signed)
                    valid[validator.trust.holder(signed.certificate).pseudonym] = signed.digest
                except (RefusedError, VerificationError, ProtocolError) as error:
                    left_out[str(error)[:500]].append(signed.digest)
            with self._trustee.ledger.read() as connection:
                for pseudonym in ledger.already_entered(connection, Period.parse(period), list(valid)):
                    left_out[ledger.ALREADY_ENTERED].append(valid[pseudonym])
        _log.info("Checked %s, and left out %d submissions.", period, sum(map(len, left_out.values())))
        return Verdict(left_out={reason: tuple(digests) for reason, digests in left_out.items()})
