"""The shares of a release's choices as they are stated. `browser/report/shares.js` works them out."""

from decimal import Decimal
from typing import NamedTuple

from peerveil import javascript
from peerveil.benchmarking.release import Release
from peerveil.policy.figures import SHARES
from peerveil.policy.results import Figures


class Share(NamedTuple):
    percent: Decimal | None
    note: str
    """"few" or "nearly all", in place of a percentage."""
    part: float
    """From 0 to 1, for drawing."""

    def __str__(self) -> str:
        return self.note or f"{self.percent}%"


def stated_shares(release: Release, places: int = 0) -> dict[str, dict[str, Share]]:
    """By KPI and option, for each yes or no and each choice. It is empty where the shares are withheld."""
    ticks = {kpi: figures.shares or {} for kpi, figures in release.figures.items() if has_shares(figures)}
    asked = [(list(counts.values()), release.figures[kpi].answers) for kpi, counts in ticks.items()]
    replies = javascript.call("report/shares.js", "sharesOfEach", asked, places) if asked else []
    return {
        kpi: {
            option: Share(None if each["note"] else Decimal(each["percent"]), each["note"], each["part"])
            for option, each in zip(counts, shares, strict=True)
        }
        for (kpi, counts), shares in zip(ticks.items(), replies, strict=True)
    }


def has_shares(figures: Figures) -> bool:
    """Whether they are of a yes or no, or of a choice."""
    return figures.shares is not None or SHARES in figures.withheld
