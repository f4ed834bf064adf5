"""Totals, pooled ratios and shares: their policy in floats, and what a reader tries with them."""

import numpy as np

from peerveil.policy.protection import COUNT_SPREAD, SUM_SPREAD
from peerveil.policy.rules import FEW, LARGEST_PERCENT, TWO_LARGEST_PERCENT
from simulation import clues, releases
from simulation.cases import N
from simulation.reader import Problem


def noisy_sum(answers, factor, z):
    """No fence. The two largest are stretched, and withhold the sum if they dominate it."""
    ordered = np.take_along_axis(answers, np.abs(answers).argsort(axis=1), axis=1)
    second, first = np.abs(ordered[:, -2:]).T
    percent = np.abs(answers).sum(axis=1) / 100
    value = answers.sum(axis=1) + (factor - 1) * ordered[:, -2:].sum(axis=1)
    dominated = (first > LARGEST_PERCENT * percent) | (first + second > TWO_LARGEST_PERCENT * percent)
    return np.where(dominated, np.nan, value + float(SUM_SPREAD) * factor * first * z)


def noisy_count(ticks, n, z):
    return np.clip(np.floor(ticks + float(COUNT_SPREAD) * z + 0.5), FEW, n - FEW)


def with_total(answers, limits, draws):
    figures = releases.protected(answers, limits, draws)
    total = np.where(
        np.isnan(figures["mean"]), np.nan, noisy_sum(answers, draws.factors[2], draws.z("total"))
    )
    mean = np.where(np.isnan(total), figures["mean"], np.clip(total / answers.shape[1], *limits))
    return figures | {"total": total, "mean": mean}


def _companies(world, n):
    """Sizes, and ratios that vary by half."""
    return world.answers(n), np.round(world.rng.lognormal(8, 0.5, (world.trials, n)))


def _pooled(world, sizes, ratios, factors):
    draws = world.draws(factors)
    above = noisy_sum(sizes * ratios, factors[2], draws.z("above"))
    return (above / noisy_sum(sizes, factors[3], draws.z("below")))[0]


def pooled_newcomer(world):
    """The reader knows every company's size, and has the ratio's own figures too."""
    (sizes, ratios), factors = _companies(world, N + 1), world.factors()
    before, after = (_pooled(world, sizes[:, at:], ratios[:, at:], factors) for at in (1, 0))
    share = sizes[:, 0] / sizes.sum(axis=1)
    extras = before + (after - before) / share, share, after / before, after
    return Problem(ratios[:, 0], [clues.newcomer(*world.joining(ratios))], extras)


def pooled_largest(world):
    """The ratio of the company that the reader knows to be the largest."""
    sizes, ratios = _companies(world, N)
    pooled, seen = _pooled(world, sizes, ratios, world.factors()), world.release(ratios)
    share = sizes.max(axis=1) / sizes.sum(axis=1)
    extras = seen["mean"] + (pooled - seen["mean"]) / share, share, pooled / seen["mean"], pooled
    return Problem(ratios[np.arange(world.trials), sizes.argmax(axis=1)], [clues.largest(seen)], extras)


def _one_use(world, terms, factor, common):
    """Half of the noise's variance is the expression's, and half this use's."""
    return noisy_sum(terms, factor, (common + world.draws().z("own")) / np.sqrt(2))[0]


def uses_averaged(world, uses=10):
    """Totals of the numerators bare ten denominators, all of one expression. A newcomer's size is sought."""
    sizes, factor = world.answers(N + 1), world.factors()[3]
    before, after = (
        np.mean([_one_use(world, sizes[:, at:], factor, common) for _ in range(uses)], axis=0)
        for at, common in ((1, world.draws().z("before")), (0, world.draws().z("after")))
    )
    return Problem(sizes[:, 0], [[after - before, after, before, after / before]])


def uses_subtracted(world):
    """The same for two, of which the target left one blank and the reader the other."""
    sizes, factor, common = world.answers(N), world.factors()[3], world.draws().z("sum")
    first, second = (_one_use(world, np.delete(sizes, blank, axis=1), factor, common) for blank in (0, 1))
    return Problem(sizes[:, 0], [[second - first + sizes[:, 1], first, second, sizes[:, 1]]])


def size_behind_ratios(world, kpis=10):
    """A newcomer's size, which no KPI shows, from pooled ratios that all divide by it."""
    sizes, factors = world.answers(N + 1), world.factors()
    common = [world.draws().z("below") for _ in range(2)]
    weights, moves = [], []
    for _ in range(kpis):
        ratios, factor = _companies(world, N + 1)[1], world.factors()[2]
        before, after = (
            noisy_sum((sizes * ratios)[:, at:], factor, world.draws().z("above"))[0]
            / _one_use(world, sizes[:, at:], factors[3], z)
            for at, z in zip((1, 0), common, strict=True)
        )
        weights.append(ratios[:, 0] / before - 1)  # the reader even knows the newcomer's ratios
        moves.append(after / before - 1)
    weights, moves = np.array(weights), np.array(moves)
    centred = weights - weights.mean(axis=0)
    part = (centred * moves).sum(axis=0) / (centred**2).sum(axis=0)
    others = sizes[:, 1:].sum(axis=1)  # and the others' sizes
    return Problem(sizes[:, 0], [[part * others, part, moves.mean(axis=0), moves.std(axis=0), others]])


def pooled_error(world):
    sizes, ratios = _companies(world, N)
    return _pooled(world, sizes, ratios, world.factors()) / np.average(ratios, axis=1, weights=sizes) - 1


def share(world, rosters=1, **repeats):
    """A newcomer's yes or no, where half say yes."""
    own = world.rng.integers(2, size=world.trials)

    def count(yes, n):
        return noisy_count(yes, n, world.draws(**repeats).z("share")).mean(axis=0)

    others = world.rng.binomial(N, 0.5, (rosters, world.trials))
    before, after = np.mean([(count(yes, N), count(yes + own, N + 1)) for yes in others], axis=0)
    return Problem(own, [[after - before, after, before]])
