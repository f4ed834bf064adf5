"""A release: the published figures for one roster and period. It never changes."""

from pydantic import AwareDatetime

from peerveil.identity.signed import Document
from peerveil.model import Model
from peerveil.policy.results import Figures


class GroupName(Model):
    id: int
    label: str


class Release(Document, kind="release"):
    programme: str
    """The digest of the programme that the period opened with."""
    period: str
    groups: tuple[GroupName, ...]
    """More than one where thin groups were merged for this period."""
    members: int
    """The size of the roster."""
    roster: str
    """The hash of the programme, the period and the roster's submissions."""
    released_at: AwareDatetime
    figures: dict[str, Figures]
    """By KPI name, in the programme's order."""

    @property
    def name(self) -> str:
        return " + ".join(group.label for group in self.groups)
