"""The release policy on many rosters at once, in floats. A test holds it equal to the product.

Answers count in steps of the KPI, one roster to a row. Figures have the axes period and row, and are NaN
where they are withheld. Higher is better, "stddev" is the variance, and every answer counts as changed.
"""

from typing import NamedTuple

import numpy as np

from peerveil.policy import protection
from peerveil.policy.figures import FIGURES, FROM_RANKS, FROM_SUMS, PROTECTED, repeated_by_best_in_class
from peerveil.policy.protection import FENCE_POSTS, OUTER, PARTS, VARIANCE_BITS
from peerveil.policy.rules import Policy, tie_ranks
from peerveil.policy.statistics import Quantile

POLICY = Policy()


class Draws(NamedTuple):
    factors: np.ndarray
    """The low end's, the high end's, and two for sums. The last axis is the row."""
    noise: dict[str, np.ndarray]
    """By figure, the sum of its four uniform draws. The axes are period and row."""

    def z(self, figure):
        return float(protection.NOISE_GAIN) * (self.noise[figure] - 2)


def exact(answers, limits, draws):
    x = np.sort(answers)
    n, varied = x.shape[1], is_varied(x)
    rest = np.min([_squares(part) for part in (x[:, 2:], x[:, :-2], x[:, 1:-1])], axis=0)
    balanced = 100 * rest > POLICY.min_rest_percent * _squares(x)
    worst, outside, inside = x[:, tie_ranks(n, "higher")].T
    tied = balanced & (worst == outside) & (inside != worst) & (n >= POLICY.min_answers_spread)
    passes = {"too_little_change": True, "too_little_variety": varied, "dominance": balanced, "ties": ~tied}

    def released(figure):
        value = _statistic(figure, x)[None]
        for rule in figure.rules:
            if rule.only_if_better != "lower":
                value = np.where(passes[rule.reason], value, np.nan)
        return value

    return {figure.name: released(figure) for figure in _due(FROM_RANKS, n)}


def protected(answers, limits, draws):
    x = np.sort(answers)
    n, middle = x.shape[1], x[:, [x.shape[1] // 2]]
    posts = x[:, OUTER : OUTER + FENCE_POSTS], x[:, -OUTER - FENCE_POSTS : -OUTER]
    fenced = np.clip(x, *(middle + (each - middle).sum(axis=1, keepdims=True) for each in posts))
    stretched = fenced.copy()
    for end, factor in zip((slice(OUTER), slice(-OUTER, None)), draws.factors[:2], strict=True):
        stretched[:, end] = middle + np.trunc(PARTS * factor[:, None] * (fenced[:, end] - middle)) / PARTS

    def released(figure):
        y = stretched if figure.statistic.stretched else fenced
        share, low, high = figure.statistic.spread(n, "higher")
        if figure.statistic.of_squares:
            spread = _squares_about(y[:, [low, high]], middle)
        else:
            spread = y[:, high] - y[:, low]
        z = draws.z(
            (figure.name == "best_in_class" and repeated_by_best_in_class(n, "higher")) or figure.name
        )
        return _round(figure, _statistic(figure, y) + float(share) * spread * z, limits)

    figures = {figure.name: released(figure) for figure in _due(PROTECTED, n)}
    quantiles = [name for name in figures if isinstance(FIGURES[name].statistic, Quantile)]
    figures |= zip(quantiles, np.sort([figures[name] for name in quantiles], axis=0), strict=True)
    varied = is_varied(x)
    return {name: np.where(varied, value, np.nan) for name, value in figures.items()}


def exact_members(answers, limits, draws):
    n, mean, variance = answers.shape[1], answers.mean(axis=1), answers.var(axis=1, ddof=1)
    x = np.sort(answers)
    # The product also withholds the rare sums that only look like a lone answer's.
    passes = (x[:, 0] != x[:, -2]) & (x[:, 1] != x[:, -1])
    for origin in (*limits, min(limits[0], 0)):
        passes &= _squares_about(x, origin) < 0.3 * (n * (mean - origin)) ** 2
    values = {"mean": mean, "stddev": variance}
    return {each.name: np.where(passes, values[each.name], np.nan)[None] for each in _due(FROM_SUMS, n)}


def protected_members(answers, limits, draws):
    n, figures = answers.shape[1], exact_members(answers, limits, draws)
    noise = float(protection.SUM_NOISE) * answers.std(axis=1, ddof=1) * draws.z("mean") / n
    figures["mean"] = figures["mean"] + noise
    if "stddev" in figures:
        figures["stddev"] = figures["stddev"] * np.exp(protection.SQUARES_NOISE * draws.z("stddev") / (n - 1))
    return {name: _round(FIGURES[name], value, limits) for name, value in figures.items()}


def is_varied(ordered):
    """In order, so many equal answers stand side by side."""
    gap = ordered.shape[1] - POLICY.min_different
    return ~(ordered[:, gap:] == ordered[:, :-gap]).any(axis=1)


def _due(figure_set, n):
    return [figure for figure in figure_set.figures if n >= figure.answers_needed(POLICY)]


def _statistic(figure, ordered):
    if figure.statistic.of_squares:
        return ordered.var(axis=1, ddof=1)
    weights = np.zeros(ordered.shape[1])
    for ranks, weight in figure.statistic.terms(len(weights), "higher"):
        weights[ranks] = weight
    return ordered @ weights / weights.sum()


def _round(figure, value, limits):
    count = np.floor(figure.parts * value + 0.5)
    if not figure.statistic.of_squares:
        return np.clip(count / figure.parts, *limits)
    last_kept = 2.0 ** np.maximum(0, np.frexp(count)[1] - VARIANCE_BITS)
    return np.maximum(0, count) // last_kept * last_kept / figure.parts


def _squares(x):
    return x.var(axis=1) * x.shape[1]


def _squares_about(x, origin):
    return ((x - origin) ** 2).sum(axis=1)
