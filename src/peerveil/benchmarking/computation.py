"""What the provider and the trustee send each other while a batch of rosters becomes releases.

provider -> trustee   Batch, then each roster's submissions in Pages
trustee -> provider   Decisions, once the admissions are in its ledger
both                  the circuit, on all rosters that need computing
trustee -> provider   a signed Release for each admitted roster
provider -> trustee   an empty message, once it has stored them
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import AwareDatetime, Field

from peerveil.benchmarking.release import GroupName
from peerveil.errors import ProtocolError
from peerveil.identity.signed import Signed
from peerveil.labels import context
from peerveil.model import Model
from peerveil.mpc.channel import Channel
from peerveil.policy.rules import MAX_ROSTER

BATCH_ANSWERS = 4_000_000
"""Members times KPIs in one batch. More saves round trips and costs memory."""
PAGE_SIZE = 250
"""Submissions in one message: at the most KPIs of the greatest width, 6 MB."""


class Page(Model):
    submissions: tuple[Signed, ...]


class Proposal(Model):
    groups: tuple[GroupName, ...]
    size: int = Field(ge=0, le=MAX_ROSTER)


class Batch(Model):
    programme: str
    rosters: tuple[Proposal, ...]


class Decision(Model):
    outcome: Literal["compute", "released", "defer", "refuse"]
    """A "released" roster was computed before, and its release is sent again."""
    reason: str = ""
    until: AwareDatetime | None = None


class Decisions(Model):
    rosters: tuple[Decision, ...]


def roster_digest(programme: str, period: str, submissions: Iterable[str]) -> str:
    """Equal for two computations only if they have the same inputs, and so the same figures."""
    return hashlib.sha256(context("roster digest", programme, period, *sorted(submissions))).hexdigest()


def send_submissions(channel: Channel, submissions: Sequence[Signed]) -> None:
    for start in range(0, len(submissions), PAGE_SIZE):
        channel.send(Page(submissions=tuple(submissions[start : start + PAGE_SIZE])).to_json())


def receive_submissions(channel: Channel, count: int) -> list[Signed]:
    pages = (Page.from_json(channel.receive()) for _ in range(0, count, PAGE_SIZE))
    submissions = [signed for page in pages for signed in page.submissions]
    if len(submissions) != count:
        raise ProtocolError("The provider sent another number of submissions than it announced.")
    return submissions
