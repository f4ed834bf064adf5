"""No linear combination of a release's exact figures rests on fewer than three answers.

A raised threshold only takes figures away, so the default policy is the worst case.
"""

from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from support.reference import LEVELS

from peerveil.policy.figures import FROM_RANKS
from peerveil.policy.rules import MAX_ROSTER, Policy
from peerveil.policy.statistics import quantile_weights


def weights_by_rank(n, better, policy):
    """A row for each rank, with its weight in each linear figure as a whole number.

    Of equal rows three are kept, since one of them then outlasts the removal of any two.
    """
    figures = [
        {rank: weight for ranks, weight in figure.statistic.terms(n, better) for rank in ranks}
        for figure in FROM_RANKS.figures
        if n >= figure.answers_needed(policy) and not figure.statistic.of_squares
    ]
    rows = Counter(zip(*([figure.get(rank, 0) for rank in range(n)] for figure in figures), strict=True))
    return tuple(row for row, count in rows.items() for _ in range(min(count, 3)))


@cache
def isolates(rows):
    """Some combination of figures rests on two ranks alone exactly if the other rows span less than all."""
    pairs = np.array(list(combinations(range(len(rows)), 2)))
    left_in = (pairs[:, :, None] != np.arange(len(rows))).all(axis=1)
    return np.linalg.matrix_rank(left_in[:, :, None] * rows).min() < np.linalg.matrix_rank(rows)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_no_combination_of_figures_isolates_one_or_two_answers(better):
    assert [n for n in range(10, MAX_ROSTER + 1) if isolates(weights_by_rank(n, better, Policy()))] == []


def test_the_search_finds_what_a_lower_threshold_would_give_away():
    # With seven answers, the sum less both quartiles leaves the lowest and the highest.
    assert isolates(weights_by_rank(7, "higher", Policy.model_construct(min_answers=7)))


@pytest.mark.parametrize("level", LEVELS.values())
def test_a_quantile_is_the_mean_of_three_neighbouring_percentiles(level):
    for n in range(10 if level.denominator < 10 else 50, 200):
        x = np.arange(n) ** 3
        weights = quantile_weights(n, level)
        around = [float(level + Fraction(step, n - 1)) for step in (-1, 0, 1)]
        assert sum(weights.values()) == 1 and len(weights) >= 3 and weights.keys() <= set(range(n))
        assert sum(w * x[rank] for rank, w in weights.items()) == pytest.approx(np.quantile(x, around).mean())
