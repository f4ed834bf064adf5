"""The release policy's thresholds and tests. An operator may raise any threshold here and lower none."""

from enum import StrEnum
from fractions import Fraction
from math import isqrt
from typing import Literal

from pydantic import Field

from peerveil import reasons
from peerveil.model import Model, optional
from peerveil.policy.statistics import Better, best_ranks, quantile_weights

FigureKind = Literal["protected", "exact"]
Threshold = Literal["min_answers", "min_answers_spread", "min_answers_tails"]
MAX_ROSTER = 1000
"""Of groups. A cut's roster may hold all members."""
MIN_CUT, MAX_CUT = 20, 250_000
CUT_DISTANCE = 5
"""Two rosters of a period have the same members, or differ by at least so many."""
EXTREMES = 0, 1, -2, -1
"""Ranks, counted from either end."""
DOMINANCE_PAIRS = (0, 1), (-2, -1), (0, -1)
"""Dominance is tested without the two lowest answers, without the two highest, and without one of each."""
LARGEST_PERCENT, TWO_LARGEST_PERCENT = 50, 67
"""Of a sum's absolute values. Beyond either, the sum is withheld."""
FEW = 2
"""So many ticks, or fewer, are released as this number. So are those who did not tick."""
_DOMINANT_SQUARES = Fraction(3, 10)


class Reason(StrEnum):
    """Why a figure is blank."""

    NO_DIRECTION = "no_direction"
    NOT_IN_PROTOCOL = "not_in_protocol"
    TOO_FEW_ANSWERS = "too_few_answers"
    TOO_LITTLE_CHANGE = "too_little_change"
    TOO_LITTLE_VARIETY = "too_little_variety"
    DOMINANCE = "dominance"
    TIES = "ties"
    SUM_DOMINANCE = "dominance_in_the_sum"


class Policy(Model):
    figures: FigureKind = optional("protected")
    """Not written while it is the default, so that an approval from before the key stays as it was."""
    min_roster: int = Field(default=15, ge=15, le=MAX_ROSTER // 2)
    min_answers: int = Field(default=10, ge=10, le=MAX_ROSTER)
    """For the count itself, and so for any figure."""
    min_answers_spread: int = Field(default=20, ge=20, le=MAX_ROSTER)
    min_answers_tails: int = Field(default=50, ge=50, le=MAX_ROSTER)
    min_different: int = Field(default=5, ge=5, le=MAX_ROSTER)
    """Variety: this many answers must differ from the most common one."""
    min_changed: int = Field(default=5, ge=5, le=MAX_ROSTER)
    """Change: this many answers must be a newcomer's, or be shown to repeat no earlier one."""
    min_rest_percent: int = Field(default=10, ge=10, le=99)
    """Dominance: without two extreme answers, more than this share of the squared deviations must remain."""
    min_interval: int = Field(default=7, ge=0, le=3660)
    """Days between two releases that a member enters. The one setting that a programme may lower."""

    @property
    def protects(self) -> bool:
        return self.figures == "protected"

    @property
    def answers_for_shares(self) -> int:
        return max(self.min_answers, self.min_answers_spread)

    @property
    def members_for_cuts(self) -> int:
        return max(MIN_CUT, self.min_roster)

    @property
    def interval_rule(self) -> str:
        return str(reasons.Reason.of(reasons.Cause.INTERVAL, self.min_interval))


def tie_ranks(answers: int, better: Better) -> tuple[int, int, int]:
    """The worst answer, the last outside best in class, and the best that enters the quartile beside it.

    If the first two are equal, the mean and best in class prove it. If the third then differs, that quartile
    is a known value plus one or two answers, and is withheld.
    """
    best = best_ranks(answers, better)
    window = quantile_weights(answers, Fraction(3 if better == "higher" else 1, 4))
    return (0, best.start - 1, max(window)) if better == "higher" else (answers - 1, best.stop, min(window))


def may_be_summed(
    policy: Policy, answered: int, changed: int, has_options: bool, spare: int = 0
) -> Reason | None:
    """Under `members`, why a KPI must stay masked. The roster needs spare answers; its survivors do not."""
    if answered < (policy.answers_for_shares if has_options else policy.min_answers) + spare:
        return Reason.TOO_FEW_ANSWERS
    return Reason.TOO_LITTLE_CHANGE if changed < policy.min_changed else None


def judge_sums(
    mean: Fraction, variance: Fraction, answers: int, low: Fraction, high: Fraction, step: Fraction
) -> Reason | None:
    """Under `members` nobody holds the answers in order, so variety and dominance are one weaker test."""
    if variance == 0:
        return Reason.TOO_LITTLE_VARIETY

    def squares_dominate(origin: Fraction) -> bool:
        return (answers - 1) * variance + answers * (mean - origin) ** 2 >= _DOMINANT_SQUARES * (
            answers * (mean - origin)
        ) ** 2

    def fits_lone_answer(gap: Fraction) -> bool:
        common = mean - gap / answers
        return gap**2 == answers * variance and all(
            low <= answer <= high and (answer - low) % step == 0 for answer in (common, common + gap)
        )

    # If all answers but one are equal, the variance gives the gap between the two values, and so both.
    gap = isqrt(int(answers * variance / step**2)) * step
    # Distances from a point that no answer lies beyond: with all but one at that point, the share is 100%.
    origins = low, high, min(low, Fraction(0))
    dominated = any(map(fits_lone_answer, (gap, -gap))) or any(map(squares_dominate, origins))
    return Reason.DOMINANCE if dominated else None
