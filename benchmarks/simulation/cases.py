"""What a reader is after, and which releases it has. Each case takes a `World` and gives a `Problem`."""

from collections import defaultdict

import numpy as np

from peerveil.policy import protection
from simulation import clues
from simulation.clues import Seen
from simulation.reader import Problem
from simulation.releases import Draws

N = 25
_CRITERIA = 4, 3, 5, 8
"""How many values each listed criterion has. The first is the sector, which holds whole groups."""
_GROUPS = 16


class World:
    """Many trials of one policy on one population."""

    def __init__(self, policy, population, trials, seed=0):
        self.policy, self.population, self.trials = policy, population, trials
        # Apart, so that every policy meets the same answers.
        self.rng, self._secrets = np.random.default_rng(seed).spawn(2)

    def answers(self, n):
        return self.population.answers(self.rng, self.trials, n)

    def factors(self):
        drawn = self._secrets.random((4, self.trials))
        return float(protection.LOWEST_FACTOR) + float(protection.FACTOR_RANGE) * drawn

    def draws(self, factors=None, periods=1, lasting=True):
        """For a roster that has had none. Without `lasting`, it counts as another roster in each period."""

        def layer(count):
            return self._secrets.random((2, count, self.trials), np.float32).sum(axis=0, dtype=float)

        noise = defaultdict(lambda: layer(1 if lasting else periods) + layer(periods))
        return Draws(self.factors() if factors is None else factors, noise)

    def release(self, answers, factors=None, **repeats):
        figures = self.policy(answers, self.population.limits, self.draws(factors, **repeats))
        return Seen(answers.shape[1], figures)

    def joining(self, answers, **repeats):
        """A roster's releases without its first member, and with it."""
        factors = self.factors()
        return self.release(answers[:, 1:], factors, **repeats), self.release(answers, factors, **repeats)


def newcomer(world, n=N, **repeats):
    answers = world.answers(n + 1)
    return Problem(answers[:, 0], [clues.newcomer(*world.joining(answers, **repeats))])


def alternating(world):
    return newcomer(world, periods=24)


def colluders(world):
    """Two members come, go and leave blanks so that none of twelve periods has another's draws."""
    answers = world.answers(N + 1)
    answers[:, -2:] = np.median(answers)
    return Problem(answers[:, 0], [clues.newcomer(*world.joining(answers, periods=6, lasting=False))])


def correlated(world):
    kpis = _ten_kpis(world, N + 1)
    return Problem(kpis[0][:, 0], [clues.newcomer(*world.joining(answers)) for answers in kpis])


def six_rosters(world):
    """All as small as the group, and with nobody else in common."""
    own = world.answers(1)
    rosters = (np.hstack([own, world.answers(N)]) for _ in range(6))
    return Problem(own[:, 0], [clues.newcomer(*world.joining(answers)) for answers in rosters])


def all_cuts(world):
    """Every release of an association of 400 in two periods. Only the newcomer's six rosters change."""
    answers, views, before, after = world.answers(_GROUPS * N + 1), [], [], []
    for own, *others in _partitions(world, answers.shape[1]):
        pair = world.joining(answers[:, own])
        rest = sum(world.release(answers[:, roster], periods=2).sum for roster in others)
        views.append(clues.newcomer(*pair))
        before.append(pair[0].sum + rest)
        after.append(pair[1].sum + rest)
    # Each way of dividing the association adds up to the same total, which shows some of each one's noise.
    misfits = [each - np.mean(totals, axis=0) for totals in (before, after) for each in totals]
    return Problem(answers[:, 0], views, (np.mean(after, axis=0) - np.mean(before, axis=0), *misfits))


def cut_minus_group(world):
    """A cut holds one group and one company more."""
    answers = world.answers(N + 1)
    return Problem(answers[:, 0], [clues.newcomer(world.release(answers[:, 1:]), world.release(answers))])


def cut_minus_two_groups(world):
    answers = world.answers(2 * N + 1)
    first, second, cut = map(world.release, (answers[:, 1 : N + 1], answers[:, N + 1 :], answers))
    step = cut.sum - first.sum - second.sum
    squares = [each.squares + each.sum**2 / each.n for each in (cut, first, second)]
    found = [step, squares[0] - squares[1] - squares[2], cut["stddev"], step / np.sqrt(cut["stddev"])]
    found += [cut[name] - (first[name] + second[name]) / 2 for name in first.figures]
    found += [np.maximum(first[name], second[name]) - cut[name] for name in first.figures]
    return Problem(answers[:, 0], [found])


def largest(world, n=N, **repeats):
    answers = world.answers(n)
    return Problem(answers.max(axis=1), [clues.largest(world.release(answers, **repeats))])


def largest_over_periods(world):
    return largest(world, periods=12)


def largest_drawn_anew(world, times):
    """A cheating provider has the same answers released under new names, beside accomplices' blanks."""
    answers = world.answers(N)
    each = [world.release(answers).figures for _ in range(times)]
    seen = Seen(N, {name: np.concatenate([figures[name] for figures in each]) for name in each[0]})
    return Problem(answers.max(axis=1), [clues.largest(seen)])


def largest_in_six_rosters(world):
    """All as small as the group, and with nobody else in common."""
    answers = world.answers(N)
    own = answers.max(axis=1, keepdims=True)
    rosters = [answers, *(np.hstack([own, world.answers(N - 1)]) for _ in range(5))]
    return Problem(own[:, 0], [clues.largest(world.release(each)) for each in rosters])


def largest_of_ten_kpis(world):
    kpis = _ten_kpis(world, N)
    return Problem(kpis[0].max(axis=1), [clues.largest(world.release(answers)) for answers in kpis])


def largest_with_cuts(world, among=N):
    """The reader knows which company is the largest of the first `among`, and so its six rosters."""
    answers = world.answers(_GROUPS * N)
    rows, place = np.arange(world.trials), answers[:, :among].argmax(axis=1)
    answers[rows, 0], answers[rows, place] = answers[rows, place], answers[rows, 0]
    rosters = [own for own, *_ in _partitions(world, answers.shape[1])]
    views = [clues.largest(world.release(answers[:, roster])) for roster in rosters]
    return Problem(answers[:, 0], views, tuple(view[0] for view in reversed(views)))


def largest_of_all(world):
    return largest_with_cuts(world, among=_GROUPS * N)


def liars(world, times):
    """Two answer `times` the typical largest answer, to push the true one out of the outer two."""
    answers, count = world.answers(N), 2
    answers[:, :count] = lie = np.round(times * np.median(answers.max(axis=1)))
    seen = world.release(answers)
    found = clues.largest(seen)
    honest = N - count
    total = seen.sum - count * lie
    squares = seen.squares + seen.sum**2 / N - count * lie**2 - total**2 / honest
    top = N // 4 * seen["best_in_class"] - count * lie if "best_in_class" in seen else total
    estimate = total / honest + 0.75 * np.sqrt(np.maximum(squares, 0))
    return Problem(answers[:, count:].max(axis=1), [found], (estimate, total, top, estimate - top / 8))


def patient_liars(world):
    """They stay for twelve periods, in which nobody else moves, and try three lies four times each."""
    answers, draws, found = world.answers(N), world.draws(periods=12), []
    secret, typical = answers[:, 2:].max(axis=1), np.median(answers.max(axis=1))
    for turn, times in enumerate((0.25, 1.25, 1000)):
        answers[:, :2] = np.round(times * typical)
        figures = world.policy(answers, world.population.limits, draws)
        if len(figures["mean"]) > 1:
            figures = {name: each[turn::3] for name, each in figures.items()}
        found.append(clues.largest(Seen(N, figures)))
    low, high, beyond = found
    moves = [other[at] - low[at] for other in (high, beyond) for at in range(12)]
    return Problem(secret, [low + high + beyond + moves])


def _ten_kpis(world, n):
    """Each is the company's size times a factor that varies by a tenth."""
    sizes = world.answers(n)
    return [np.round(sizes * world.rng.lognormal(0, 0.1, sizes.shape)) for _ in range(10)]


def _partitions(world, size):
    """The groups, each criterion's cuts, and all members. Member 0's roster comes first in each."""
    groups = np.maximum(np.arange(size) - size % N, 0) // N
    labels = [groups, groups // (_GROUPS // _CRITERIA[0])]
    labels += [world.rng.permutation(size) % count for count in _CRITERIA[1:]] + [np.zeros(size, int)]
    return [
        sorted((np.flatnonzero(each == value) for value in np.unique(each)), key=lambda roster: roster[0])
        for each in labels
    ]
