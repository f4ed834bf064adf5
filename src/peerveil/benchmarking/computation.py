"""What the three computing parties send each other while a batch of rosters becomes releases.

provider -> trustees   Batch, which only chooses among the rosters that each has worked out
each -> both others    its Presence; its Decisions; then a hash of all that is about to be computed
                       (each now writes the rosters that all three admit to its ledger)
all                    the lasting keys
provider -> trustees   those rosters' submissions, in Pages
trustees -> provider   an empty message after every so many pages of one roster
all                    the circuit
each -> both others    Signatures, over the figures that it opened itself
provider -> trustees   an empty message, once it has stored the releases
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, islice, pairwise
from statistics import median_low
from typing import Literal

from pydantic import AwareDatetime, Field

from peerveil.benchmarking.circuit import compute
from peerveil.benchmarking.closing import Outcome, Roster
from peerveil.benchmarking.draws import Draws, subject_of
from peerveil.benchmarking.held_shares import HeldShares
from peerveil.benchmarking.lasting_keys import KeyKeeper, settle_keys
from peerveil.benchmarking.period_keys import PeriodKeys
from peerveil.benchmarking.release import Release
from peerveil.benchmarking.submission import Submission, SubmissionValidator
from peerveil.errors import ProtocolError, VerificationError
from peerveil.identity.cosigned import Cosigned, Signature
from peerveil.identity.credentials import Credentials
from peerveil.identity.signed import SignatureBytes, Signed
from peerveil.labels import context
from peerveil.model import Model
from peerveil.mpc.channel import Channel
from peerveil.mpc.links import Links, failed_check
from peerveil.mpc.replicated import ReplicatedEngine
from peerveil.policy.results import Figures
from peerveil.reasons import Cause

BATCH_ANSWERS = 4_000_000
"""Members times KPIs in one batch. More saves round trips and costs memory."""
PAGE_SIZE = 250
"""Submissions in one message: at the most KPIs of the greatest width, 6 MB."""
PAGES_AHEAD = 16
"""How far the provider may run ahead of a trustee, whose link buffers only so much."""
Pages = Callable[[Roster], Iterable[Sequence[Signed]]]


class Batch(Model):
    rosters: tuple[str, ...]


class Page(Model):
    submissions: tuple[Signed, ...]


class Decision(Model):
    objection: Literal[Cause.INTERVAL, Cause.ALREADY_ENTERED, Cause.GROUP_MISSING] | None = None
    """`INTERVAL` defers the roster, and any other refuses it."""
    at: AwareDatetime = Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
    """When the party would admit the roster, or the time that the three agreed on when it did."""


class Decisions(Model):
    rosters: tuple[Decision, ...]


class Signatures(Model):
    releases: tuple[SignatureBytes, ...]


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


def send_pages(
    trustees: Sequence[Channel], stored: Callable[[Sequence[str]], Sequence[Signed]], roster: Roster
) -> Iterator[Sequence[Signed]]:
    digests = list(roster.members.values())
    for number, start in enumerate(range(0, len(digests), PAGE_SIZE), 1):
        page = Page(submissions=tuple(stored(digests[start : start + PAGE_SIZE])))
        message = page.to_json()
        for trustee in trustees:
            trustee.send(message)
        yield page.submissions
        if number % PAGES_AHEAD == 0:
            for trustee in trustees:
                trustee.receive()


def receive_pages(provider: Channel, roster: Roster) -> Iterator[Sequence[Signed]]:
    for number, _ in enumerate(range(0, len(roster.members), PAGE_SIZE), 1):
        yield Page.from_json(provider.receive()).submissions
        if number % PAGES_AHEAD == 0:
            provider.send(b"")


def compute_releases(
    links: Links,
    party: Credentials,
    keeper: KeyKeeper,
    bind: Callable[[Sequence[str], str], None],
    validator: SubmissionValidator,
    admitted: Sequence[Ruling],
    pages: Pages,
) -> list[list[Cosigned]]:
    """For each roster, a release for each of its subjects.

    `bind` notes the lasting keys' fingerprint with the rosters, and raises if one has run with another.
    """
    if not admitted:
        return []
    rosters = [ruling.roster for ruling in admitted]
    subjects = [subject_of(roster) for roster in rosters]
    keys = settle_keys(links, party, keeper)
    bind([roster.digest for roster in rosters], keys.fingerprint.hex())
    draws = Draws(keys.for_draws, validator.keys.period, subjects)
    opened = _open(links, validator, rosters, pages, draws)
    own = [
        [party.sign(release) for release in _releases(validator, ruling, figures)]
        for ruling, figures in zip(admitted, opened, strict=True)
    ]
    cosigned = iter(_cosign(links, party, validator.keys, [signed for its in own for signed in its]))
    return [list(islice(cosigned, len(its))) for its in own]


def _open(
    links: Links, validator: SubmissionValidator, rosters: Sequence[Roster], pages: Pages, draws: Draws
) -> list[dict[str, Figures]]:
    programme = validator.programme
    ends = list(accumulate((len(roster.members) for roster in rosters), initial=0))
    opened = [dict[str, Figures]() for _ in rosters]
    with closing(HeldShares(programme.kpis, ends[-1])) as held:
        for roster in rosters:
            _take_in(held, validator, roster, pages(roster))
        engine = ReplicatedEngine(links)
        for kpis, shares in held.runs():
            by_roster = [shares[start:end] for start, end in pairwise(ends)]
            found = compute(engine, programme.model_copy(update={"kpis": kpis}), by_roster, draws)
            opened = [so_far | figures for so_far, figures in zip(opened, found, strict=True)]
    return opened


def _take_in(
    held: HeldShares, validator: SubmissionValidator, roster: Roster, pages: Iterable[Sequence[Signed]]
) -> None:
    """This party checked these digests' signatures before it signed its report."""
    listed = iter(roster.members.items())
    for page in pages:
        due = dict(islice(listed, PAGE_SIZE))
        if [signed.digest for signed in page] != list(due.values()):
            raise failed_check("a roster came with other submissions than the list names")
        held.add(
            [
                validator.shares(Submission.from_json(signed.body), pseudonym)
                for pseudonym, signed in zip(due, page, strict=True)
            ]
        )


def _releases(validator: SubmissionValidator, ruling: Ruling, figures: dict[str, Figures]) -> list[Release]:
    keys, roster = validator.keys, ruling.roster
    return [
        Release(
            version=3,
            programme=keys.programme,
            period=keys.period,
            groups=() if cut else roster.groups,
            members=len(roster.members),
            roster=roster.digest,
            released_at=ruling.at,
            figures=figures,
            panel=keys.panel.digest,
            left_out=roster.cuts[cut] if cut else roster.left_out,
            protected=validator.programme.policy.protects,
            cut=cut,
        )
        for cut in roster.subjects
    ]


def _cosign(links: Links, party: Credentials, keys: PeriodKeys, own: Sequence[Signed]) -> list[Cosigned]:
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
        keys.panel.check_signatures(party.trust, release, Release)
        releases.append(release)
    return releases
