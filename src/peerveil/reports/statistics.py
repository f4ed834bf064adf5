"""A release as rows of `statistics.csv`."""

from collections import defaultdict
from decimal import Decimal

from peerveil.benchmarking.release import Release
from peerveil.policy.figures import FIGURES
from peerveil.policy.results import Figures
from peerveil.policy.rules import Reason

HEADER = ("group", "kpi", "answers", *FIGURES, "withheld")


def statistics_rows(group: str, release: Release) -> list[list[str | int | Decimal | None]]:
    """One row per KPI, at full precision, with `None` where a figure is not released."""
    return [
        [group, name, figures.answers, *map(figures.value, FIGURES), _withheld(figures)]
        for name, figures in release.figures.items()
    ]


def _withheld(figures: Figures) -> str:
    """Such as "mean, stddev: dominance; p10, p90: too few answers"."""
    by_reason = defaultdict(list)
    for figure in FIGURES:
        reason = figures.withheld.get(figure)
        # Without a better direction there is no best in class to withhold.
        if reason not in (None, Reason.NO_DIRECTION):
            by_reason[reason].append(figure)
    whole = not figures.exact and len(by_reason) == 1
    return "; ".join(
        f"{'all' if whole else ', '.join(names)}: {reason.replace('_', ' ')}"
        for reason, names in by_reason.items()
    )
