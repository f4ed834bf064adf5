"""A release as rows of `statistics.csv`."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Context, Decimal

from peerveil.benchmarking.release import Release
from peerveil.policy.figures import FIGURES, SUMS
from peerveil.policy.results import Figures
from peerveil.policy.rules import Reason
from peerveil.programme.programme import Programme
from peerveil.reports.margins import stated_figures
from peerveil.reports.shares import has_shares

_DIGITS = Context(prec=15)  # all that a spreadsheet keeps
_ALWAYS = [name for name, figure in FIGURES.items() if not figure.only_protected]
_PROTECTED = [name for name, figure in FIGURES.items() if figure.only_protected]
HEADER = (
    *("group", "kpi", "answers", *_ALWAYS, "withheld"),
    *(*_PROTECTED, "protection", *(f"{name}_margin" for name in FIGURES)),
    *(*SUMS, *(f"{name}_margin" for name in SUMS)),
)


def statistics_rows(release: Release, programme: Programme) -> Iterator[list[str | int | Decimal | None]]:
    """One row per KPI that is a number, with `None` where a figure is not released or has no margin."""
    for kpi, stated in stated_figures(release, programme).items():
        figures = release.figures[kpi]
        if has_shares(figures):
            continue
        values = {name: _DIGITS.plus(each.value) for name, each in stated.items()}
        margins = {name: each.margin for name, each in stated.items()}
        yield [
            *(release.name, kpi, figures.answers, *map(values.get, _ALWAYS), _withheld(figures)),
            *map(values.get, _PROTECTED),
            _protection(release, figures),
            *map(margins.get, FIGURES),
            *(*map(values.get, SUMS), *map(margins.get, SUMS)),
        ]


def reason_in_words(reason: Reason) -> str:
    return reason.replace("_", " ")


def _protection(release: Release, figures: Figures) -> str:
    if not figures.exact:
        return ""
    if not release.protected:
        return "exact"
    return "slightly blurred, extremes limited" if "median" in figures.exact else "slightly blurred"


def _withheld(figures: Figures) -> str:
    """Such as "mean, stddev: dominance; p10, p90: too few answers"."""
    by_reason = defaultdict(list)
    for figure in (*FIGURES, *SUMS):
        reason = figures.withheld.get(figure)
        # Without a better direction there is no best in class to withhold.
        if reason not in (None, Reason.NO_DIRECTION):
            by_reason[reason].append(figure)
    whole = not figures.exact and len(by_reason) == 1
    return "; ".join(
        f"{'all' if whole else ', '.join(names)}: {reason_in_words(reason)}"
        for reason, names in by_reason.items()
    )
