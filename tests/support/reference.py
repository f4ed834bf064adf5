"""The release policy in plain fractions. It takes the thresholds from the product, and no logic."""

from collections import Counter
from fractions import Fraction
from math import ceil
from statistics import mean, variance

from peerveil.policy.results import Figures

LEVELS = {
    "p10": Fraction(1, 10),
    "q1": Fraction(1, 4),
    "median": Fraction(1, 2),
    "q3": Fraction(3, 4),
    "p90": Fraction(9, 10),
}


def figures(kpi, answers, changed, policy):
    """`answers` are the valid ones, already rounded, and `changed` is how many of them changed."""
    x = sorted(map(Fraction, answers))
    n = len(x)
    needed = {"stddev": policy.min_answers_spread, "best_in_class": policy.min_answers_spread}
    needed |= {"p10": policy.min_answers_tails, "p90": policy.min_answers_tails}
    verdicts = _verdicts(kpi, x, changed, policy)
    exact, withheld = {}, {}
    for figure in ("mean", "stddev", *LEVELS, "best_in_class"):
        if figure == "best_in_class" and kpi.better is None:
            withheld[figure] = "no_direction"
        elif n < max(policy.min_answers, needed.get(figure, 0)):
            withheld[figure] = "too_few_answers"
        elif not verdicts["change"]:
            withheld[figure] = "too_little_change"
        elif not verdicts["variety"]:
            withheld[figure] = "too_little_variety"
        elif figure == {"higher": "q3", "lower": "q1"}.get(kpi.better) and not verdicts.get("blend", True):
            withheld[figure] = "ties"
        elif figure in LEVELS:
            i, f = divmod((n - 1) * LEVELS[figure], 1)
            exact[figure] = ((1 - f) * x[i - 1] + x[i] + x[i + 1] + f * x[i + 2]) / 3
        elif not verdicts["balance"]:
            withheld[figure] = "dominance"
        elif figure == "best_in_class":
            exact[figure] = mean(x[-(n // 4) :] if kpi.better == "higher" else x[: n // 4])
        else:
            exact[figure] = mean(x) if figure == "mean" else variance(x)
    return Figures(answers=n if n >= policy.min_answers else None, exact=exact, withheld=withheld)


def opened_integers(kpi, release):
    """The integers that the parties may open of one column, worked out from its release alone."""
    n, scale = release.answers or 0, 10**kpi.decimals
    codes = {figure: (value - Fraction(kpi.range[0])) * scale for figure, value in release.exact.items()}
    numerators = dict.fromkeys(release.withheld, 0)
    for figure, code in codes.items():
        if figure == "stddev":
            numerators[figure] = (n - 1) * release.exact[figure] * scale**2 + n * codes["mean"] ** 2
        elif figure in LEVELS:
            numerators[figure] = 3 * LEVELS[figure].denominator * code
        else:
            numerators[figure] = (n if figure == "mean" else n // 4) * code
    return numerators


def _verdicts(kpi, x, changed, policy):
    """The tests in order, up to the first that fails."""
    if len(x) < policy.min_answers:
        return {}
    if changed < policy.min_changed:
        return {"change": False}
    if len(x) - max(Counter(x).values()) < policy.min_different:
        return {"change": True, "variety": False}
    rest = min(map(_squared_deviations, (x[2:], x[:-2], x[1:-1])))
    balance = 100 * rest > policy.min_rest_percent * _squared_deviations(x)
    verdicts = {"change": True, "variety": True, "balance": balance}
    if balance and kpi.better and len(x) >= policy.min_answers_spread:
        worst_first = x if kpi.better == "higher" else x[::-1]
        outside_best = set(worst_first[: -(len(x) // 4)])
        last_in_quartile = worst_first[ceil((len(x) - 1) * Fraction(3, 4)) + 1]
        verdicts["blend"] = len(outside_best) > 1 or last_in_quartile in outside_best
    return verdicts


def _squared_deviations(x):
    return variance(x) * (len(x) - 1)
