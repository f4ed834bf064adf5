"""All that a member's report is made from. Its JSON is the input of the renderer in `browser/report/`."""

from pydantic import Field

from peerveil.benchmarking.release import Release
from peerveil.model import Model
from peerveil.programme.kpi import Number
from peerveil.programme.programme import Programme

REPORTED_PERIODS = 12


class Entry(Model):
    """One period."""

    programme: Programme
    release: Release
    answers: dict[str, Number]
    """The member's own, by KPI name; may be empty."""
    counted: bool
    """Whether the member's submission is in this release's roster."""


class Report(Model):
    company: str
    group: str
    """The label of the group asked for. A new group shows its parent's release, which has another label."""
    own_group: bool
    entries: tuple[Entry, ...] = Field(min_length=1)
    """Oldest first. The last is the period reported; the others give the previous period and the trends."""
