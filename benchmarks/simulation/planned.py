"""Totals, pooled ratios and shares, which Peerveil does not offer yet, as they are planned."""

import numpy as np

from simulation import clues, releases
from simulation.cases import N
from simulation.reader import Problem

SUM_NOISE, SHARE_NOISE, FEW = 0.4, 1.5, 3


def noisy_sum(answers, factor, z):
    """No fence. The two largest are stretched, and withhold the sum if they dominate it."""
    ordered = np.take_along_axis(answers, np.abs(answers).argsort(axis=1), axis=1)
    second, first = np.abs(ordered[:, -2:]).T
    whole = np.abs(answers).sum(axis=1)
    value = answers.sum(axis=1) + (factor - 1) * ordered[:, -2:].sum(axis=1) + SUM_NOISE * factor * first * z
    return np.where((first > 0.5 * whole) | (first + second > 0.67 * whole), np.nan, value)


def total_with_own_draws(answers, limits, draws):
    total = noisy_sum(answers, draws.factors[2], draws.z("total"))
    return releases.protected(answers, limits, draws) | {"total": total}


def total_with_the_means_draws(answers, limits, draws):
    total = noisy_sum(answers, draws.factors[1], draws.z("mean"))
    return releases.protected(answers, limits, draws) | {"total": total}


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


def pooled_error(world):
    sizes, ratios = _companies(world, N)
    return _pooled(world, sizes, ratios, world.factors()) / np.average(ratios, axis=1, weights=sizes) - 1


def share(world, rosters=1, **repeats):
    """A newcomer's yes or no, where half say yes."""
    own = world.rng.integers(2, size=world.trials)

    def count(yes, n):
        noisy = np.round(yes + SHARE_NOISE * world.draws(**repeats).z("share"))
        return np.clip(noisy, FEW - 1, n - FEW + 1).mean(axis=0)

    others = world.rng.binomial(N, 0.5, (rosters, world.trials))
    before, after = np.mean([(count(yes, N), count(yes + own, N + 1)) for yes in others], axis=0)
    return Problem(own, [[after - before, after, before]])
