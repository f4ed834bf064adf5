"""A release as rows of `statistics.csv`."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from peerveil.benchmarking.release import Release
from peerveil.policy.figures import FIGURES
from peerveil.policy.results import Figures
from peerveil.policy.rules import Reason
from peerveil.reports.margins import stated_figures

_ALWAYS = [name for name, figure in FIGURES.items() if not figure.only_protected]
_PROTECTED = [name for name, figure in FIGURES.items() if figure.only_protected]
HEADER = (
    *("group", "kpi", "answers", *_ALWAYS, "withheld"),
    *(*_PROTECTED, "protection", *(f"{name}_margin" for name in FIGURES)),
)


def statistics_rows(group: str, release: Release) -> Iterator[list[str | int | Decimal | None]]:
    """One row per KPI, with `None` where a figure is not released or has no margin."""
    for kpi, stated in stated_figures(release).items():
        figures = release.figures[kpi]
        values = {name: each.value for name, each in stated.items()}
        yield [
            *(group, kpi, figures.answers, *map(values.get, _ALWAYS), _withheld(figures)),
            *map(values.get, _PROTECTED),
            _protection(release, figures),
            *(stated[name].margin if name in stated else None for name in FIGURES),
        ]


def _protection(release: Release, figures: Figures) -> str:
    if not figures.exact:
        return ""
    if not release.protected:
        return "exact"
    return "slightly blurred, extremes limited" if "median" in figures.exact else "slightly blurred"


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
