"""The provider's side of a computation. Rosters are leased, so several processes can share a period."""

import logging
from contextlib import closing

from sqlalchemy import update

from peerveil.benchmarking.circuit import compute
from peerveil.benchmarking.computation import (
    Batch,
    Decision,
    Decisions,
    Proposal,
    roster_digest,
    send_submissions,
)
from peerveil.benchmarking.protocols import TRUSTEE
from peerveil.benchmarking.submission import Submission
from peerveil.errors import ProtocolError
from peerveil.identity.signed import Signed
from peerveil.mpc.channel import Channel
from peerveil.provider.provider import Provider
from peerveil.provider.schema import rosters
from peerveil.provider.store.leases import Lease
from peerveil.provider.store.periods import (
    PeriodRecord,
    find_period,
    finish_if_done,
    validator_for,
)
from peerveil.provider.store.rosters import RosterRecord, ready, settle, submissions_in
from peerveil.reasons import Cause, Reason
from peerveil.states import RosterState
from peerveil.storage.records import fetch_all, select_fields

_MAX_MEMBERS = 50_000
_log = logging.getLogger("peerveil.provider")


class BatchRunner:
    def __init__(self, provider: Provider, period: str, answers: int) -> None:
        self._provider, self._period, self._answers = provider, period, answers
        self._lease = Lease(provider, rosters)

    def run(self, channel: Channel) -> None:
        with closing(self._lease):
            self._compute(channel)

    def _compute(self, channel: Channel) -> None:
        provider = self._provider
        period, leased = self._take_rosters()
        proposals = tuple(Proposal(groups=roster.groups, size=roster.size) for roster in leased)
        channel.send(Batch(programme=period.programme, rosters=proposals).to_json())
        if not leased:
            channel.receive()
            return

        with provider.database.read() as connection:
            validator = validator_for(provider, connection, period)
        shares, digests = [], []
        for roster in leased:
            with provider.database.read() as connection:
                submitted = submissions_in(connection, roster.id)
            send_submissions(channel, submitted)
            digests.append(
                roster_digest(period.programme, period.name, (signed.digest for signed in submitted))
            )
            shares.append(
                [
                    validator.share(
                        Submission.from_json(signed.body), provider.trust.holder(signed.certificate).pseudonym
                    )
                    for signed in submitted
                ]
            )
        decisions = Decisions.from_json(channel.receive()).rosters
        if len(decisions) != len(leased):
            raise ProtocolError("The trustee decided on another number of rosters than were proposed.")

        admitted = [index for index, decision in enumerate(decisions) if decision.outcome == "compute"]
        results = (
            compute(0, channel, validator.programme, [shares[index] for index in admitted])
            if admitted
            else []
        )
        opened = dict(zip(admitted, results, strict=True))
        releases = {}
        for index, decision in enumerate(decisions):
            if decision.outcome in ("compute", "released"):
                releases[index] = Signed.from_json(channel.receive())
                release = TRUSTEE.verify_release(provider.trust, releases[index])
                if release.roster != digests[index] or release.figures != opened.get(index, release.figures):
                    raise ProtocolError("The trustee signed other figures than the two parties opened.")
        self._store(leased, decisions, releases)
        channel.send(b"")

    def _take_rosters(self) -> tuple[PeriodRecord, list[RosterRecord]]:
        provider = self._provider
        with provider.database.write() as connection:
            period = find_period(connection, self._period)
            room = min(
                self._answers // len(provider.programme(connection, period.programme).kpis), _MAX_MEMBERS
            )
            query = select_fields(RosterRecord, rosters).where(
                rosters.c.period == period.name, ready(provider)
            )
            leased: list[RosterRecord] = []
            # Rosters of like size fill the same sorting network.
            for roster in fetch_all(connection, RosterRecord, query.order_by(rosters.c.size, rosters.c.id)):
                room -= roster.size
                if leased and room < 0:
                    break
                leased.append(roster)
            self._lease.take(connection, rosters.c.id.in_([roster.id for roster in leased]))
        return period, leased

    def _store(
        self, leased: list[RosterRecord], decisions: tuple[Decision, ...], releases: dict[int, Signed]
    ) -> None:
        with self._provider.database.write() as connection:
            for index, (roster, decision) in enumerate(zip(leased, decisions, strict=True)):
                if index in releases:
                    settle(self._provider, connection, roster.id, releases[index])
                elif decision.outcome == "defer":
                    deferred = update(rosters).where(
                        rosters.c.id == roster.id, rosters.c.state == RosterState.WAITING
                    )
                    connection.execute(
                        deferred.values(
                            lease=None,
                            not_before=decision.until,
                            note=Reason.of(Cause.ERROR, decision.reason),
                        )
                    )
                else:
                    settle(
                        self._provider,
                        connection,
                        roster.id,
                        failure=Reason.of(Cause.ERROR, f"The trustee refused the roster. {decision.reason}"),
                    )
            finish_if_done(self._provider, connection, self._period)
        self._provider.database.purge()
        _log.info("Stored %d releases of %s.", len(releases), self._period)
