"""The stages of exact figures. Each figure is opened as the one integer that it adds to what is known."""

from functools import partial

from peerveil.benchmarking import secret_rules
from peerveil.benchmarking.stages import Stages
from peerveil.mpc.arithmetic import add_up, sum_of_squares
from peerveil.mpc.shares import SharedBits
from peerveil.policy.figures import FIGURES
from peerveil.policy.rules import Reason


def exact_numbers(stages: Stages) -> dict[str, SharedBits]:
    numerators = _add_numerators(stages)
    _apply_rules(stages, numerators["mean"], numerators["stddev"])
    return numerators


def _add_numerators(stages: Stages) -> dict[str, SharedBits]:
    engine, ranked, most = stages.engine, stages.ranked, int(stages.ranked.answers.max())
    linear = [figure for figure in stages.figures if not figure.statistic.of_squares]
    sums = [ranked.total(partial(stages.terms, figure)) for figure in linear]
    totals = add_up(engine, sums, ranked.width + stages.weight_bits)
    squares = sum_of_squares(engine, ranked.within(lambda case: range(case.answers)))
    totals += add_up(engine, [squares], 2 * ranked.width + most.bit_length())
    return dict(zip([*(figure.name for figure in linear), "stddev"], totals, strict=True))


def _apply_rules(stages: Stages, total: SharedBits, squares: SharedBits) -> None:
    engine, ranked, percent = stages.engine, stages.ranked, stages.policy.min_rest_percent
    stages.withhold(Reason.DOMINANCE, secret_rules.is_dominated(engine, ranked, total, squares, percent))
    with_best = stages.released[stages.figures.index(FIGURES["best_in_class"])]
    stages.withhold(Reason.TIES, engine.and_(with_best, secret_rules.exposes_ties(engine, ranked)))
