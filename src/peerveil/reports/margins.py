"""A release's figures as they are stated, each with its margin. `browser/report/margin.js` works that out."""

from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from peerveil import javascript
from peerveil.benchmarking.release import Release

_AS_IN_A_SPREADSHEET = Context(prec=80, rounding=ROUND_HALF_UP)


class Stated(NamedTuple):
    value: Decimal
    """Without the digits that are only noise."""
    margin: Decimal | None = None
    places: int | None = None
    """The decimals that are more than noise; -3 stands for thousands."""

    def shown(self, decimals: int) -> Stated:
        """With at most so many decimals, and without a margin that the rounding then hides."""
        places = decimals if self.places is None else min(decimals, self.places)
        margin = self.margin and _rounded(self.margin, places)
        return Stated(_rounded(self.value, places), margin or None, places)


def stated_figures(release: Release) -> dict[str, dict[str, Stated]]:
    """By KPI and figure. Those of an exact release keep all their digits."""
    stated = {
        kpi: {name: Stated(value) for name in figures.exact if (value := figures.value(name)) is not None}
        for kpi, figures in release.figures.items()
    }
    if not release.protected:
        return stated
    asked = [
        (release.figures[kpi].answers, {name: float(each.value) for name, each in figures.items()})
        for kpi, figures in stated.items()
    ]
    replies = javascript.call("report/margin.js", "precisionOfEach", asked)
    for figures, precisions in zip(stated.values(), replies, strict=True):
        for name, precision in precisions.items():
            value, places = figures[name].value, precision["places"]
            if places < -int(value.as_tuple().exponent):
                value = _rounded(value, places)
            figures[name] = Stated(value, Decimal(str(precision["margin"])), places)
    return stated


def _rounded(value: Decimal, places: int) -> Decimal:
    """Adding zero writes tens and thousands out, and drops the sign of a zero."""
    return _AS_IN_A_SPREADSHEET.add(_AS_IN_A_SPREADSHEET.quantize(value, Decimal(1).scaleb(-places)), 0)
