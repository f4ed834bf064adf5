"""All that a member's report is made from. The renderer is in `browser/report/`."""

from enum import StrEnum, auto
from typing import Any

from pydantic import Field

from peerveil import javascript
from peerveil.benchmarking.protocols import protocol_of
from peerveil.benchmarking.release import MissingCut, Release
from peerveil.model import Model
from peerveil.programme.programme import Programme
from peerveil.programme.quantity import Number

REPORTED_PERIODS = 12


class Inclusion(StrEnum):
    """What the member's own receipts show about a release."""

    VERIFIED = auto()
    SUPERSEDED = auto()
    """It counted a submission that the member had replaced."""
    MISSING = auto()
    UNCHECKED = auto()
    """The latest receipt is not here, the release is another group's, or no panel signed it."""


class Entry(Model):
    """One period."""

    programme: Programme
    release: Release
    answers: dict[str, Number]
    """The member's own, by KPI name; may be empty."""
    counted: bool
    """Whether the member's submission is in this release's roster."""
    inclusion: Inclusion = Inclusion.UNCHECKED
    left_out: str | None = None
    """Why it is not, according to the provider."""
    withdrawn: bool = False
    """Whether the member's last submission was all blanks."""

    @property
    def inclusion_in_words(self) -> str:
        facts = self.inclusion, self.release.period, self.left_out, self.withdrawn
        return str(javascript.call("report/wording.js", "inclusionInWords", *facts))


class Report(Model):
    company: str
    group: str
    """The label of the group or cut asked for. A new group shows the release of its parent."""
    own_group: bool
    """Whether the member belongs to it."""
    entries: tuple[Entry, ...] = Field(min_length=1)
    """Oldest first. The last is the period reported; the others give the previous period and the trends."""
    cuts: tuple[Release, ...] = ()
    """The verified releases of the reported period's cuts that the member belongs to, all members last."""
    missing_cuts: tuple[MissingCut, ...] = ()
    """The member's other cuts."""
    latest_period: str | None = None
    """The latest that is released, unless a period was asked for. It may have nothing to show."""

    @property
    def absences_in_words(self) -> list[str]:
        facts = self.model_dump(mode="json", include={"group", "missing_cuts", "latest_period"})
        release = self.entries[-1].release.model_dump(mode="json", include={"period", "protected"})
        return list(javascript.call("report/absences.js", "absencesInWords", facts, release))

    def for_renderer(self) -> dict[str, Any]:
        """The JSON, with the declaration of each entry's protocol and figures."""
        content = self.model_dump(mode="json")
        for entry, dumped in zip(self.entries, content["entries"], strict=True):
            dumped["protocol"] = protocol_of(entry.programme).for_browser()
        return content
