"""What the three computing parties send each other while a batch of rosters becomes releases.

provider -> trustees   Batch, which only chooses among the rosters that each has worked out
each -> both others    Decisions; then a hash of all that is about to be computed
                       (each now writes the rosters that all three admit to its ledger)
provider -> trustees   those rosters' submissions, in Pages
all                    the lasting keys, and the circuit
each -> both others    Signatures, over the figures that it opened itself
provider -> trustees   an empty message, once it has stored the releases
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import median_low
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from peerveil.benchmarking.circuit import compute
from peerveil.benchmarking.closing import Outcome, Roster
from peerveil.benchmarking.draws import Draws, subject_of
from peerveil.benchmarking.lasting_keys import KeyKeeper, settle_keys
from peerveil.benchmarking.release import Release
from peerveil.benchmarking.submission import Shares, Submission, SubmissionValidator
from peerveil.errors import ProtocolError, VerificationError
from peerveil.identity.cosigned import Cosigned, Signature
from peerveil.identity.credentials import Credentials
from peerveil.identity.signed import Signed
from peerveil.labels import context
from peerveil.model import Model
from peerveil.mpc.channel import Channel
from peerveil.mpc.links import Links, failed_check
from peerveil.mpc.replicated import ReplicatedEngine
from peerveil.reasons import Cause

BATCH_ANSWERS = 4_000_000
"""Members times KPIs in one batch. More saves round trips and costs memory."""
PAGE_SIZE = 250
"""Submissions in one message: at the most KPIs of the greatest width, 6 MB."""


class Batch(Model):
    rosters: tuple[str, ...]


class Page(Model):
    submissions: tuple[Signed, ...]


class Decision(Model):
    objection: Literal[Cause.INTERVAL, Cause.ALREADY_ENTERED, Cause.NO_KEY, Cause.LOST] | None = None
    """`INTERVAL` defers the roster, and any other refuses it."""
    at: AwareDatetime = Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
    """When the party would admit the roster, or the time that the three agreed on when it did."""


class Decisions(Model):
    rosters: tuple[Decision, ...]


class Signatures(Model):
    releases: tuple[Annotated[bytes, Field(max_length=64)], ...]


@dataclass(frozen=True)
class Ruling:
    """The three decisions on one roster."""

    roster: Roster
    decisions: Sequence[Decision]

    @property
    def admitted(self) -> bool:
        return not any(decision.objection for decision in self.decisions)

    @property
    def at(self) -> datetime:
        """The middle one of the three, which a single party cannot move past the others'."""
        return median_low(decision.at for decision in self.decisions).astimezone(UTC)


@contextmanager
def as_failed_check() -> Iterator[None]:
    """Among the computing parties, a message that is malformed or wrongly signed is no accident."""
    try:
        yield
    except (ProtocolError, VerificationError) as error:
        raise failed_check(f"“{error}”") from None


def agree(links: Links, outcome: Outcome, rosters: Sequence[Roster], own: Sequence[Decision]) -> list[Ruling]:
    """Nobody can tell the two others different things, since they compare what they were told."""
    sent = links.exchange(Decisions(rosters=tuple(own)).to_json())
    view = hashlib.sha256(context("batch view", outcome.plan, *(each.digest for each in rosters), *sent))
    if len(set(links.exchange(view.digest()))) > 1:
        raise failed_check("they were not told the same list, reports, plan, batch and decisions")
    by_seat = [Decisions.from_json(each).rosters for each in sent]
    if any(len(decisions) != len(rosters) for decisions in by_seat):
        raise failed_check("a party decided on another number of rosters than the batch has")
    return [Ruling(roster, decisions) for roster, *decisions in zip(rosters, *by_seat, strict=True)]


def send_submissions(channels: Sequence[Channel], submissions: Sequence[Signed]) -> None:
    for start in range(0, len(submissions), PAGE_SIZE):
        page = Page(submissions=tuple(submissions[start : start + PAGE_SIZE])).to_json()
        for channel in channels:
            channel.send(page)


def receive_submissions(channel: Channel, roster: Roster) -> list[Signed]:
    pages = (Page.from_json(channel.receive()) for _ in range(0, len(roster.members), PAGE_SIZE))
    return [signed for page in pages for signed in page.submissions]


def shares_of(validator: SubmissionValidator, roster: Roster, submissions: Sequence[Signed]) -> list[Shares]:
    """This party checked these digests' signatures before it signed its report."""
    if [signed.digest for signed in submissions] != list(roster.members.values()):
        raise failed_check("a roster came with other submissions than the list names")
    return [
        validator.shares(Submission.from_json(signed.body), pseudonym)
        for pseudonym, signed in zip(roster.members, submissions, strict=True)
    ]


def compute_releases(
    links: Links,
    party: Credentials,
    keeper: KeyKeeper,
    validator: SubmissionValidator,
    admitted: Sequence[Ruling],
    shares: Sequence[Sequence[Shares]],
) -> list[Cosigned]:
    if not admitted:
        return []
    keys = validator.keys
    subjects = [subject_of(ruling.roster) for ruling in admitted]
    draws = Draws(settle_keys(links, party, keeper).for_draws, keys.period, subjects)
    opened = compute(ReplicatedEngine(links), validator.programme, shares, draws)
    own = [
        party.sign(
            Release(
                version=3,
                programme=keys.programme,
                period=keys.period,
                groups=ruling.roster.groups,
                members=len(ruling.roster.members),
                roster=ruling.roster.digest,
                released_at=ruling.at,
                figures=figures,
                panel=keys.panel.digest,
                left_out=ruling.roster.left_out,
                protected=validator.programme.policy.protects,
            )
        )
        for ruling, figures in zip(admitted, opened, strict=True)
    ]
    sent = links.exchange(Signatures(releases=tuple(signed.signature for signed in own)).to_json())
    by_seat = [Signatures.from_json(each).releases for each in sent]
    if any(len(signatures) != len(own) for signatures in by_seat):
        raise failed_check("a party signed another number of releases than were computed")
    releases = []
    for signed, *signatures in zip(own, *by_seat, strict=True):
        parts = zip(signatures, keys.panel.certificates, strict=True)
        release = Cosigned(
            body=signed.body,
            signatures=tuple(Signature(signature=each, certificate=seated) for each, seated in parts),
        )
        keys.panel.verify_from_all(party.trust, release, Release)
        releases.append(release)
    return releases
