"""What a member and the provider send each other in a run."""

from enum import IntEnum
from typing import Annotated

from pydantic import Field

from peerveil.benchmarking.release import GroupName
from peerveil.benchmarking.submission import PublicKey, Upload
from peerveil.identity.signed import Document, Signed
from peerveil.model import Model, optional

Attempt = Annotated[int, Field(ge=1, le=100)]
ADVERTISEMENT_VERSION = 2
"""Says that the agent signs aborts and locks its fourth reply. An older one cannot finish a run."""


class Round(IntEnum):
    ADVERTISE = 1
    SHARE = 2
    MASK = 3
    UNMASK = 4


class Advertisement(Document, kind="advertisement"):
    programme: str
    period: str
    attempt: Attempt
    cipher_key: PublicKey
    mask_key: PublicKey
    answered: bytes
    """A bit for each KPI, the first in the lowest bit of the first byte."""
    changed: bytes
    group: GroupName | None = optional(None)
    """As it was shown to the member. 0.1.0 signed none."""
    aborted: tuple[PublicKey, ...] = optional(())
    """The member's mask keys of earlier attempts. It has not helped to unmask those, and now cannot."""


class Offer(Upload, kind="offer"):
    """The first round, while the period is open. Peers see the advertisement alone."""

    advertisement: Signed

    @property
    def signed_group(self) -> GroupName | None:
        return Advertisement.from_json(self.advertisement.body).group


class Task(Model):
    period: str
    attempt: Attempt
    round: Round
    roster: tuple[Signed, ...] = ()
    """To share: everyone's advertisement. A member's place is its position here."""
    groups: tuple[GroupName, ...] = ()
    """To share: the name that the release will bear."""
    senders: tuple[int, ...] = ()
    """To mask: the places of those who shared, with their envelopes for this member."""
    envelopes: bytes = b""
    survivors: tuple[int, ...] = ()
    """To unmask: the senders whose masked values arrived, and those whose did not."""
    dropped: tuple[int, ...] = ()


class Reply(Model):
    attempt: Attempt
    round: Round
    body: bytes
