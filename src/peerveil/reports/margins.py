"""A release's figures as they are stated, each with its margin. `browser/report/margin.js` works that out."""

from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from peerveil import javascript
from peerveil.benchmarking.release import Release
from peerveil.programme.programme import Programme

_AS_IN_A_SPREADSHEET = Context(prec=80, rounding=ROUND_HALF_UP)


class Stated(NamedTuple):
    value: Decimal
    """Without the digits that are only noise."""
    margin: Decimal | None = None
    places: int | None = None
    """The decimals that are more than noise; -3 stands for thousands."""

    def shown(self, decimals: int) -> Stated:
        """An exact figure is rounded to `decimals`, and a protected one stays as it is stated."""
        places = decimals if self.places is None else self.places
        return Stated(_rounded(self.value, places), self.margin, places)


def stated_figures(release: Release, programme: Programme) -> dict[str, dict[str, Stated]]:
    """By KPI and figure. Those of an exact release keep all their digits."""
    stated = {
        kpi: {name: Stated(value) for name in figures.exact if (value := figures.value(name)) is not None}
        for kpi, figures in release.figures.items()
    }
    if not release.protected:
        return stated
    asked = [
        (
            release.figures[kpi.name].answers,
            {name: float(each.value) for name, each in stated[kpi.name].items()},
            {"decimals": kpi.decimals, "better": kpi.better},
        )
        for kpi in programme.kpis
    ]
    replies = javascript.call("report/margin.js", "precisionOfEach", asked)
    for kpi, precisions in zip(programme.kpis, replies, strict=True):
        signed = dict(stated[kpi.name])
        for name, precision in precisions.items():
            value, places = signed[precision.get("heldTo", name)].value, precision["places"]
            margin = Decimal(str(precision["margin"])) or None
            stated[kpi.name][name] = Stated(_rounded(value, places), margin, places)
    return stated


def _rounded(value: Decimal, places: int) -> Decimal:
    """Adding zero writes tens and thousands out, and drops the sign of a zero."""
    return _AS_IN_A_SPREADSHEET.add(_AS_IN_A_SPREADSHEET.quantize(value, Decimal(1).scaleb(-places)), 0)
