"""The trustee's side of a computation: check, admit, compute, sign."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from peerveil.benchmarking.circuit import compute
from peerveil.benchmarking.computation import Batch, Decision, Decisions, receive_submissions, roster_digest
from peerveil.benchmarking.release import Release
from peerveil.benchmarking.submission import SubmissionValidator
from peerveil.errors import ProtocolError, RefusedError, VerificationError
from peerveil.identity.signed import Signed
from peerveil.mpc.channel import Channel
from peerveil.programme.calendar import Period
from peerveil.trustee import ledger
from peerveil.trustee.period_keys import validator_for
from peerveil.trustee.trustee import Trustee

NO_KEY = "The trustee holds no key for this period: it has been released before, or was never opened."
_log = logging.getLogger("peerveil.trustee")


@dataclass
class _Roster:
    digest: str
    decision: Decision
    shares: list[bytes] = field(default_factory=list, repr=False)
    release: Signed | None = None


def compute_batch(trustee: Trustee, period: str, channel: Channel) -> int:
    """Returns how many rosters the provider proposed."""
    proposals = Batch.from_json(channel.receive())
    validator = validator_for(trustee, period)
    rosters = [
        _decide(trustee, validator, proposals.programme, period, receive_submissions(channel, proposal.size))
        for proposal in proposals.rosters
    ]
    channel.send(Decisions(rosters=tuple(roster.decision for roster in rosters)).to_json())

    admitted = [
        pair for pair in zip(proposals.rosters, rosters, strict=True) if pair[1].decision.outcome == "compute"
    ]
    if admitted and validator:
        results = compute(1, channel, validator.programme, [roster.shares for _, roster in admitted])
        now = trustee.clock()
        with trustee.ledger.write() as connection:
            for (proposal, roster), figures in zip(admitted, results, strict=True):
                release = Release(
                    programme=validator.programme.digest,
                    period=period,
                    groups=proposal.groups,
                    members=proposal.size,
                    roster=roster.digest,
                    released_at=now,
                    figures=figures,
                )
                roster.release = ledger.record_release(
                    connection, roster.digest, trustee.credentials.sign(release), now
                )
        _log.info("Released %d rosters of %s.", len(admitted), period)
    for roster in rosters:
        if roster.release:
            channel.send(roster.release.to_json())
        else:
            _log.warning("A roster of %s was not admitted. %s", period, roster.decision.reason)
    if rosters:
        channel.receive()  # the provider has stored them
    return len(rosters)


def _decide(
    trustee: Trustee,
    validator: SubmissionValidator | None,
    programme: str,
    period: str,
    submissions: Sequence[Signed],
) -> _Roster:
    digests = [signed.digest for signed in submissions]
    digest = roster_digest(programme, period, digests)
    with trustee.ledger.read() as connection:
        known = ledger.find_admission(connection, digest)
    if known and known.release:
        return _Roster(digest, Decision(outcome="released"), release=known.release)
    try:
        if validator is None:
            raise RefusedError(NO_KEY)
        if programme != validator.programme.digest:
            raise RefusedError("The roster names another programme than the period opened with.")
        shares = [validator.check(signed)[1] for signed in submissions]
        pseudonyms = [validator.trust.holder(signed.certificate).pseudonym for signed in submissions]
        if len(set(pseudonyms)) < len(pseudonyms):
            raise RefusedError("The roster holds one member twice.")
    except (RefusedError, VerificationError, ProtocolError) as error:
        return _Roster(digest, Decision(outcome="refuse", reason=str(error)))
    members = dict(zip(pseudonyms, digests, strict=True))
    with trustee.ledger.write() as connection:  # on disk before anything is opened
        decision = ledger.admit(
            connection, validator.programme.policy, Period.parse(period), digest, members, trustee.clock()
        )
    return _Roster(digest, decision, shares)
