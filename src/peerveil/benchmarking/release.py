"""A release: the published figures for one roster and period. It never changes."""

import hashlib
from collections.abc import Iterable

from pydantic import AwareDatetime

from peerveil.identity.signed import Document
from peerveil.labels import context
from peerveil.model import Model, Text, optional
from peerveil.policy.results import Figures
from peerveil.programme.quantity import fold


class GroupName(Model):
    id: int
    label: str


class CutName(Model):
    """All members, or those with one value of a criterion."""

    criterion: Text = ""
    value: Text = ""

    @property
    def label(self) -> str:
        return f"{self.criterion}: {self.value}" if self.criterion else "All members"

    @property
    def key(self) -> str:
        """Spellings that differ only in case or spacing are one cut."""
        return fold(self.label)


ALL_MEMBERS = CutName()


class MissingCut(Model):
    """One of a member's cuts that has no release for a period."""

    label: str
    why: str
    """In the provider's words, which nobody has signed."""


class LeftOut(Model):
    """How many submissions to a release's groups or cut were listed at the close and are not in it."""

    reported: tuple[int, int, int]
    """By the first seat that reported them."""
    no_room: int


class Release(Document, kind="release"):
    programme: str
    """The digest of the programme that the period opened with."""
    period: str
    groups: tuple[GroupName, ...]
    """More than one where thin groups were merged for this period."""
    members: int
    """The size of the roster."""
    roster: str
    """See `roster_digest`."""
    released_at: AwareDatetime
    figures: dict[str, Figures]
    """By KPI name, in the programme's order."""
    panel: str | None = optional(None)
    """The digest of the panel that computed it. With `left_out`, it makes the release version 3."""
    left_out: LeftOut | None = optional(None)
    protected: bool = optional(False)
    """Whether the figures are blurred. The programme cannot say: its earlier periods may have been exact."""
    cut: CutName | None = optional(None)
    """A cut's release names no groups."""

    @property
    def name(self) -> str:
        return self.cut.label if self.cut else " + ".join(group.label for group in self.groups)


def roster_digest(programme: str, period: str, submissions: Iterable[str]) -> str:
    """Equal for two computations only if they have the same inputs, and so the same figures."""
    return hashlib.sha256(context("roster digest", programme, period, *sorted(submissions))).hexdigest()
