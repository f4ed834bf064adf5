"""What a figure measures. Each is a sum over the answers in order, lowest first, with whole weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import ClassVar, Literal, NamedTuple

Better = Literal["higher", "lower"]
Terms = list[tuple[range, int]]
"""Runs of ranks, each with its weight."""
_NOISE = Fraction(2, 5)
_OUTERMOST = 5
_FEWEST_GAPS, _MOST_GAPS = 5, 25


class Spread(NamedTuple):
    """The scale of a protected figure's noise: this share of the distance between two ranks' answers."""

    share: Fraction
    low: int
    high: int


class Statistic(ABC):
    needs_direction: ClassVar[bool] = False
    of_squares: ClassVar[bool] = False
    stretched: ClassVar[bool] = True
    """Whether the protected figure takes the outer answers stretched, or only fenced."""

    @abstractmethod
    def terms(self, answers: int, better: Better | None) -> Terms:
        """Their sum is the statistic's numerator."""

    @abstractmethod
    def spread(self, answers: int, better: Better | None) -> Spread: ...


class Mean(Statistic):
    def terms(self, answers: int, better: Better | None) -> Terms:
        return [(range(answers), 1)]

    def spread(self, answers: int, better: Better | None) -> Spread:
        return Spread(_NOISE / answers, 0, answers - 1)


class Variance(Mean):
    """Of the sample. It follows from the mean's numerator and the same sum of the squares."""

    of_squares = True

    def spread(self, answers: int, better: Better | None) -> Spread:
        """Here a share of the two ends' squared distances from the middle answer."""
        return Spread(Fraction(1, 4 * (answers - 1)), 0, answers - 1)


@dataclass(frozen=True)
class Quantile(Statistic):
    level: Fraction
    stretched = False

    def terms(self, answers: int, better: Better | None) -> Terms:
        return _quantile_terms(answers, self.level)

    def spread(self, answers: int, better: Better | None) -> Spread:
        """A newcomer moves a quantile by one gap between answers, in each of its rosters.

        So a larger roster, whose gaps are small, spans more of them, and adds little to what the group tells.
        """
        within = min(self.level, 1 - self.level, Fraction(1, 4))
        gaps = min(max(int(answers * within), _FEWEST_GAPS), _MOST_GAPS)
        low = int((answers - 1) * self.level) - gaps // 2
        return Spread(Fraction(1, 10), max(low, 0), min(low + gaps, answers - 1))


class BestQuarter(Statistic):
    needs_direction = True

    def terms(self, answers: int, better: Better | None) -> Terms:
        return [(best_ranks(answers, better), 1)] if better else []

    def spread(self, answers: int, better: Better | None) -> Spread:
        return _from_the_middle(answers, better == "higher", answers // 4)


@dataclass(frozen=True)
class Outermost(Statistic):
    highest: bool

    def terms(self, answers: int, better: Better | None) -> Terms:
        return [(range(answers - _OUTERMOST, answers) if self.highest else range(_OUTERMOST), 1)]

    def spread(self, answers: int, better: Better | None) -> Spread:
        return _from_the_middle(answers, self.highest, _OUTERMOST)


def _from_the_middle(answers: int, upwards: bool, count: int) -> Spread:
    return Spread(_NOISE / count, *((answers // 2, answers - 1) if upwards else (0, answers // 2)))


def quantile_weights(answers: int, level: Fraction) -> dict[int, Fraction]:
    """Weight by rank: the mean of PERCENTILE.INC here and one rank either side."""
    rank, part = divmod((answers - 1) * level, 1)
    weights = {rank - 1: 1 - part, rank: Fraction(1), rank + 1: Fraction(1), rank + 2: part}
    return {rank: weight / 3 for rank, weight in weights.items() if weight}


@cache
def _quantile_terms(answers: int, level: Fraction) -> Terms:
    weights = quantile_weights(answers, level).items()
    return [(range(rank, rank + 1), int(3 * level.denominator * weight)) for rank, weight in weights]


def best_ranks(answers: int, better: Better) -> range:
    """The ranks whose mean is best in class."""
    count = answers // 4
    return range(answers - count, answers) if better == "higher" else range(count)
