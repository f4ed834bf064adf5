"""What must hold of any declaration. The figures' values are held against the reference elsewhere."""

from itertools import combinations, product

import pytest

from peerveil.errors import ProtocolError
from peerveil.policy.figures import FROM_RANKS, FROM_SUMS, PROTECTED
from peerveil.policy.results import Figures, withheld_figures
from peerveil.policy.rules import Policy, Reason

TESTS = Reason.TOO_LITTLE_CHANGE, Reason.TOO_LITTLE_VARIETY, Reason.DOMINANCE, Reason.TIES


@pytest.mark.parametrize("computed", [FROM_RANKS, FROM_SUMS, PROTECTED])
def test_no_variance_is_released_without_the_mean_that_it_is_worked_out_from(computed):
    failures = [frozenset(failed) for count in range(3) for failed in combinations(TESTS, count)]
    for case in product([Policy(), Policy(min_answers=30)], ["higher", "lower", None], range(60), failures):
        withheld = withheld_figures(computed, *case)
        assert "stddev" in withheld or "mean" not in withheld


def test_sums_give_only_figures_that_weigh_all_answers_alike():
    for figure in FROM_SUMS.figures:
        assert figure.statistic.terms(40, "higher") == [(range(40), 1)]


@pytest.mark.parametrize("failed", [Reason.TOO_LITTLE_CHANGE, Reason.TOO_LITTLE_VARIETY])
def test_change_and_variety_withhold_every_figure(failed):
    withheld = withheld_figures(FROM_RANKS, Policy(), "higher", 1000, frozenset([failed]))
    assert withheld == {figure.name: failed for figure in FROM_RANKS.figures}


def test_a_release_with_an_undeclared_figure_is_refused():
    with pytest.raises(ProtocolError, match="no such figure"):
        Figures.from_json('{"answers": 20, "exact": {"maximum": "7"}, "withheld": {}}')
