"""What a figure measures. Each is a sum over the answers in order, lowest first, with whole weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import ClassVar, Literal

Better = Literal["higher", "lower"]


class Statistic(ABC):
    needs_direction: ClassVar[bool] = False
    of_squares: ClassVar[bool] = False

    @abstractmethod
    def terms(self, answers: int, better: Better | None) -> list[tuple[range, int]]:
        """Runs of ranks, each with its weight. Their sum is the statistic's numerator."""


class Mean(Statistic):
    def terms(self, answers: int, better: Better | None) -> list[tuple[range, int]]:
        return [(range(answers), 1)]


class Variance(Mean):
    """Of the sample. It follows from the mean's numerator and the same sum of the squares."""

    of_squares = True


@dataclass(frozen=True)
class Quantile(Statistic):
    level: Fraction

    def terms(self, answers: int, better: Better | None) -> list[tuple[range, int]]:
        return _quantile_terms(answers, self.level)


class BestQuarter(Statistic):
    needs_direction = True

    def terms(self, answers: int, better: Better | None) -> list[tuple[range, int]]:
        return [(best_ranks(answers, better), 1)] if better else []


def quantile_weights(answers: int, level: Fraction) -> dict[int, Fraction]:
    """Weight by rank: the mean of PERCENTILE.INC here and one rank either side."""
    rank, part = divmod((answers - 1) * level, 1)
    weights = {rank - 1: 1 - part, rank: Fraction(1), rank + 1: Fraction(1), rank + 2: part}
    return {rank: weight / 3 for rank, weight in weights.items() if weight}


@cache
def _quantile_terms(answers: int, level: Fraction) -> list[tuple[range, int]]:
    weights = quantile_weights(answers, level).items()
    return [(range(rank, rank + 1), int(3 * level.denominator * weight)) for rank, weight in weights]


def best_ranks(answers: int, better: Better) -> range:
    """The ranks whose mean is best in class."""
    count = answers // 4
    return range(answers - count, answers) if better == "higher" else range(count)
