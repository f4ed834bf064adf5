"""The constants of protected figures. `Statistic.spread` gives each figure's scale of noise."""

from fractions import Fraction

OUTER = 2
"""Answers at each end that are fenced and stretched."""
FENCE_POSTS = 3
"""The fence lies as far from the middle answer as the next so many answers do together."""
FACTOR_BITS = 8
LOWEST_FACTOR, FACTOR_RANGE = Fraction(5, 8), Fraction(3, 4)
"""A stretch is the middle of one of 2^FACTOR_BITS equal parts of this range."""
NOISE_GAIN = Fraction(7, 4)
"""Near the root of three, which gives a sum of four uniform draws the variance one."""
PART_BITS = 4
PARTS = 2**PART_BITS
VARIANCE_BITS = 16
"""The leading bits that a variance keeps."""
SUM_NOISE = Fraction(8, 5)
"""Under `members`, the scale of the noise on the sum, in standard deviations."""
SQUARES_NOISE = 12
"""The same on the variance's logarithm, times n - 1. With no fence or stretch, it alone hides the largest."""
SUM_SPREAD = Fraction(2, 5)
"""The scale of the noise on a total or a side of a pooled ratio, as a share of its stretched largest term."""
COUNT_SPREAD = Fraction(3, 2)
"""The same on the count of an option's ticks."""


def draw_bits(width: int) -> int:
    """For a KPI of this width. Coarser noise would leave a lattice in the figures that shows its scale."""
    return max(width + PART_BITS + 2, VARIANCE_BITS + 8)
