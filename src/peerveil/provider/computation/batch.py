"""The provider's side of a computation. Rosters are leased, so several processes can share a period."""

import logging
from collections.abc import Sequence
from contextlib import closing
from datetime import timedelta
from functools import lru_cache

from sqlalchemy import Connection, func, select, update

from peerveil.benchmarking.closing import Outcome, verify_closing, work_out_rosters
from peerveil.benchmarking.computation import (
    Batch,
    Decision,
    Ruling,
    agree,
    as_failed_check,
    compute_releases,
    send_submissions,
    shares_of,
)
from peerveil.benchmarking.release import Release
from peerveil.benchmarking.submission import SubmissionValidator
from peerveil.errors import CheatingError, NotFoundError, StateError
from peerveil.identity.cosigned import Cosigned
from peerveil.identity.panel import Seat
from peerveil.mpc.links import Links
from peerveil.provider.computation.closing import progress_of, stored_closing
from peerveil.provider.computation.halts import halt, halts_of
from peerveil.provider.computation.period_keys import keys_of, validator_for
from peerveil.provider.provider import Provider
from peerveil.provider.schema import lasting_keys, rosters, submissions
from peerveil.provider.store.leases import Lease
from peerveil.provider.store.periods import find_period, finish_if_done
from peerveil.provider.store.rosters import WITH_SHARES, RosterRecord, ready, settle, submissions_in
from peerveil.reasons import Cause, Reason
from peerveil.states import RosterState
from peerveil.storage.lasting_keys import StoredKeys
from peerveil.storage.records import fetch_all, select_fields

_MAX_MEMBERS = 50_000
_LEAST_DEFERRAL = timedelta(minutes=1)
_log = logging.getLogger("peerveil.provider")


class BatchRunner:
    def __init__(self, provider: Provider, period: str, answers: int) -> None:
        self._provider, self._period, self._answers = provider, period, answers
        self._lease = Lease(provider, rosters)

    def run(self, links: Links) -> None:
        with closing(self._lease):
            try:
                with as_failed_check():
                    self._compute(links)
            except CheatingError as error:
                halt(self._provider, self._period, Seat.PROVIDER, str(error))
                raise

    def _compute(self, links: Links) -> None:
        provider, trustees = self._provider, (links.next, links.previous)
        with provider.database.read() as connection:
            validator = validator_for(provider, connection, find_period(connection, self._period))
            outcome = _outcome(provider, self._period, progress_of(connection, self._period).plan)
        leased = self._take_rosters(self._answers // len(validator.programme.kpis))
        for trustee in trustees:
            trustee.send(Batch(rosters=tuple(leased)).to_json())
        with provider.database.read() as connection:
            own = [self._judge(connection, validator, roster) for roster in leased.values()]
        rulings = agree(links, outcome, [outcome.rosters[digest] for digest in leased], own)
        admitted = [ruling for ruling in rulings if ruling.admitted]
        self._admit(validator, rulings, leased)

        shares = []
        for ruling in admitted:
            with provider.database.read() as connection:
                submitted = submissions_in(connection, leased[ruling.roster.digest].id)
            if not submitted:
                raise StateError("Another process has settled a roster meanwhile. The rest are taken again.")
            send_submissions(trustees, submitted)
            shares.append(shares_of(validator, ruling.roster, submitted))
        keeper = StoredKeys(provider.database, lasting_keys, provider.credentials)
        releases = compute_releases(links, provider.credentials, keeper, validator, admitted, shares)
        self._store([leased[ruling.roster.digest] for ruling in admitted], releases)
        for trustee in trustees:
            trustee.send(b"")

    def _take_rosters(self, room: int) -> dict[str, RosterRecord]:
        provider, room = self._provider, min(room, _MAX_MEMBERS)
        with provider.database.write() as connection:
            if halts_of(connection, self._period):
                raise StateError(f"{self._period} is halted. `peerveil provider status` says why.")
            query = select_fields(RosterRecord, rosters).where(
                rosters.c.period == self._period, ready(provider)
            )
            leased: list[RosterRecord] = []
            # Rosters of like size fill the same sorting network, and a batch that broke holds up no other.
            order = rosters.c.attempts, rosters.c.size, rosters.c.id
            for roster in fetch_all(connection, RosterRecord, query.order_by(*order)):
                room -= roster.size
                if leased and room < 0:
                    break
                leased.append(roster)
            self._lease.take(connection, rosters.c.id.in_([roster.id for roster in leased]))
        return {str(roster.digest): roster for roster in leased}

    def _judge(
        self, connection: Connection, validator: SubmissionValidator, roster: RosterRecord
    ) -> Decision:
        """The provider's tables are its ledger. They hold one submission for a member and period, and no
        two periods that overlap. So it admits a roster unless

        1. it was restored, and lacks the key or a submission, or
        2. one of the members entered a release less than `min_interval` ago, which only defers it.
        """
        now, ours = self._provider.clock(), submissions.c.roster == roster.id
        held = connection.scalar(select(func.count()).select_from(WITH_SHARES).where(ours))
        if held != roster.size or not validator.has_key:  # 1
            return Decision(objection=Cause.LOST, at=now)
        if roster.admitted_at:
            return Decision(at=roster.admitted_at)
        latest = connection.scalar(
            select(func.max(func.coalesce(rosters.c.settled_at, rosters.c.admitted_at)))
            .join_from(rosters, submissions)
            .where(submissions.c.member.in_(select(submissions.c.member).where(ours).correlate(None)))
            .where(rosters.c.state != RosterState.FAILED)
        )
        if latest and now < (until := latest + timedelta(days=validator.programme.policy.min_interval)):  # 2
            return Decision(objection=Cause.INTERVAL, at=until)
        return Decision(at=now)

    def _admit(
        self, validator: SubmissionValidator, rulings: Sequence[Ruling], leased: dict[str, RosterRecord]
    ) -> None:
        provider, days = self._provider, validator.programme.policy.min_interval
        with provider.database.write() as connection:
            for ruling in rulings:
                roster, now = leased[ruling.roster.digest].id, provider.clock()
                this = update(rosters).filter_by(id=roster, state=RosterState.WAITING)
                refusals = [
                    Reason.of(decision.objection, by=party.name)
                    for party, decision in zip(validator.keys.panel.seats, ruling.decisions, strict=True)
                    if decision.objection and decision.objection is not Cause.INTERVAL
                ]
                if ruling.admitted:
                    connection.execute(this.values(admitted_at=ruling.at, note=None))
                elif refusals:
                    settle(provider, connection, roster, failure=refusals[0])
                else:
                    until = max(decision.at for decision in ruling.decisions if decision.objection)
                    until = max(now + _LEAST_DEFERRAL, min(until, now + timedelta(days=days)))
                    note = Reason.of(Cause.INTERVAL, days)
                    connection.execute(this.values(lease=None, attempts=0, not_before=until, note=note))

    def _store(self, admitted: Sequence[RosterRecord], releases: Sequence[Cosigned]) -> None:
        with self._provider.database.write() as connection:
            for roster, release in zip(admitted, releases, strict=True):
                settle(self._provider, connection, roster.id, release)
            finish_if_done(self._provider, connection, self._period)
        self._provider.database.purge()
        _log.info("Stored %d releases of %s.", len(releases), self._period)


def recover_release(provider: Provider, name: str, cosigned: Cosigned) -> None:
    """From a trustee's ledger. It bears the provider's own signature, so nothing made up gets in."""
    with provider.database.write() as connection:
        panel = keys_of(provider, find_period(connection, name)).panel
        release = panel.verify_from_all(provider.trust, cosigned, Release)
        roster = connection.scalar(select(rosters.c.id).filter_by(period=name, digest=release.roster))
        if roster is None:
            raise NotFoundError(f"{name} has no such roster. Hand back its list and plan first.")
        settle(provider, connection, roster, cosigned)
        finish_if_done(provider, connection, name)
    provider.database.purge()


@lru_cache(maxsize=1)
def _outcome(provider: Provider, period: str, _plan: str | None) -> Outcome:
    """Kept from one batch to the next."""
    with provider.database.read() as connection:
        documents = stored_closing(connection, period)
        if documents is None or documents.plan is None:
            raise StateError(f"{period} has no rosters yet. Both trustees must report first.")
        verified = verify_closing(provider.trust, documents, period)
        return work_out_rosters(
            verified, provider.programme(connection, verified.keys.programme).policy.min_roster
        )
