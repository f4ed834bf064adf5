"""The stages of protected figures: fence, stretch, noise, round. docs/release-policy.md defines them.

Only the two outer answers at each end differ from the sorted ones, so they are kept apart, as `ends`.
Stretched answers, and all sums of them, count in `PARTS` of the KPI's step.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from math import lcm
from typing import NamedTuple

import numpy as np

from peerveil.benchmarking.ranked import Case
from peerveil.benchmarking.stages import Stages
from peerveil.mpc.arithmetic import (
    SharedSum,
    add_up,
    divide,
    product,
    sum_of_signed_squares,
    sum_of_squares,
    to_lanes,
)
from peerveil.mpc.comparison import keep_leading, minimum
from peerveil.mpc.shares import Engine, Lanes, SharedBits, pack, stack
from peerveil.mpc.sorting import sort
from peerveil.policy.figures import FIGURES, Figure
from peerveil.policy.protection import (
    FACTOR_BITS,
    FACTOR_RANGE,
    FENCE_POSTS,
    LOWEST_FACTOR,
    NOISE_GAIN,
    OUTER,
    PART_BITS,
    PARTS,
    VARIANCE_BITS,
)
from peerveil.policy.results import total_weight
from peerveil.policy.statistics import Quantile, Terms

_of, _signed = SharedSum.of, SharedSum.of_signed
_FACTOR_POINT = FACTOR_BITS + 3
"""Bits behind the point of a factor."""


class _Noiseless(NamedTuple):
    figure: Figure
    numerator: SharedBits
    """In two's complement."""
    spread: SharedBits


def protected_numbers(
    stages: Stages, spans: Lanes, factors: SharedBits, noise: Mapping[str, SharedBits]
) -> dict[str, SharedBits]:
    """Each figure as a code in its `Figure.parts`. `spans` are the highest codes."""
    width = stages.ranked.width
    middle, distances = fence(stages)
    far = stretch(stages.engine, distances, factors)
    fenced, stretched = _around(stages, middle, distances, 0), _around(stages, middle, far, PART_BITS)

    linear = add_numerators(stages, fenced, stretched)
    rounded = add_noise_and_round(stages, linear, noise, width + PART_BITS + 1)
    numbers = order_quantiles(stages, clamp(stages, rounded, spans))

    total = next(each.numerator for each in linear if each.figure.name == "mean")
    variance = add_squares(stages, total, stretched, far[:, [0, -1]])
    (rounded_variance,) = add_noise_and_round(stages, [variance], noise, 2 * width + PART_BITS).values()
    return numbers | {variance.figure.name: keep_leading(stages.engine, rounded_variance, VARIANCE_BITS)}


def fence(stages: Stages) -> tuple[SharedBits, SharedBits]:
    """The middle answer, and the outer answers' distances from it, each at most the fence's."""
    ranked = stages.ranked
    middle = ranked.at(lambda case: [case.answers // 2])
    low = ranked.at(lambda case: range(OUTER + FENCE_POSTS))
    high = ranked.at(lambda case: range(case.answers - OUTER - FENCE_POSTS, case.answers))
    thrice = _of(middle, times=np.full_like(ranked.answers, FENCE_POSTS))
    sums = [_of(middle) - _of(low[:, i]) for i in range(OUTER)]
    sums += [_of(high[:, i]) - _of(middle) for i in range(-OUTER, 0)]
    sums += [thrice - _of(low[:, OUTER:]), _of(high[:, :-OUTER]) - thrice]
    *distances, floor, cap = add_up(stages.engine, sums, ranked.width + 2)
    limits = stack([floor] * OUTER + [cap] * OUTER, axis=1)
    return middle, minimum(stages.engine, stack(distances, axis=1), limits)[: ranked.width]


def stretch(engine: Engine, distances: SharedBits, draws: SharedBits) -> SharedBits:
    """The distances times their end's factor, in parts, rounded down."""
    ends, step = range(draws.shape[1]), int(FACTOR_RANGE * 2 ** (_FACTOR_POINT - FACTOR_BITS))
    lowest = int(LOWEST_FACTOR * 2**_FACTOR_POINT) + step // 2
    times = np.full(8 * draws.shape[-1], step)
    factors = add_up(engine, [_of(draws[:, end], times) + lowest for end in ends], _FACTOR_POINT + 1)
    products = [product(engine, distances[:, i], factors[i // OUTER]) for i in range(len(ends) * OUTER)]
    return stack(add_up(engine, products, len(distances) + _FACTOR_POINT + 1), axis=1)[
        _FACTOR_POINT - PART_BITS :
    ]


def add_numerators(stages: Stages, fenced: SharedBits, stretched: SharedBits) -> list[_Noiseless]:
    ranked = stages.ranked

    def total(figure: Figure, terms: Callable[[Case], Terms]) -> SharedSum:
        def inner(case: Case) -> Terms:
            return [(_inner(case, ranks), weight) for ranks, weight in terms(case)]

        def outer(case: Case) -> list[int]:
            return [sum(weight for ranks, weight in terms(case) if rank in ranks) for rank in _outer(case)]

        ends, shift = (stretched, PART_BITS) if figure.statistic.stretched else (fenced, 0)
        return (ranked.total(inner) << shift) + _signed(ends, ranked.table(outer))

    def edge(figure: Figure, high: bool, case: Case) -> Terms:
        if not stages.is_due(figure, case):
            return []
        spread = figure.statistic.spread(case.answers, case.better)
        rank = spread.high if high else spread.low
        return [(range(rank, rank + 1), 1)]

    figures = [figure for figure in stages.figures if not figure.statistic.of_squares]
    sums = [total(figure, partial(stages.terms, figure)) for figure in figures]
    sums += [
        total(each, partial(edge, each, True)) - total(each, partial(edge, each, False)) for each in figures
    ]
    totals = add_up(stages.engine, sums, len(stretched) + stages.weight_bits)
    return [
        _Noiseless(
            figure, numerator, spread[: len(stretched) - 1 if figure.statistic.stretched else ranked.width]
        )
        for figure, numerator, spread in zip(
            figures, totals[: len(figures)], totals[len(figures) :], strict=True
        )
    ]


def add_squares(stages: Stages, total: SharedBits, stretched: SharedBits, farthest: SharedBits) -> _Noiseless:
    """n times the sum of the squared deviations, and U^2 + D^2."""
    engine, ranked = stages.engine, stages.ranked
    inner = sum_of_squares(engine, ranked.within(lambda case: _inner(case, range(case.answers))))
    sums = [
        (inner << 2 * PART_BITS) + sum_of_signed_squares(engine, stretched),
        sum_of_squares(engine, farthest),
    ]
    count_bits = int(ranked.answers.max()).bit_length()
    squares, spread = add_up(engine, sums, 2 * len(farthest) + count_bits)
    # The total is not negative: half the answers lie at the middle one or above it.
    deviations = _of(squares, times=ranked.answers) - sum_of_squares(engine, total[:-1])
    (numerator,) = add_up(engine, [deviations], len(squares) + count_bits)
    return _Noiseless(FIGURES["stddev"], numerator, spread[: 2 * len(farthest)])


def add_noise_and_round(
    stages: Stages, figures: Sequence[_Noiseless], noise: Mapping[str, SharedBits], width: int
) -> dict[str, SharedBits]:
    """numerator / weight + gain x share x spread x (four draws - 2), to the nearest and not below zero."""
    engine, point = stages.engine, len(noise["mean"])
    scales = [stages.ranked.table(partial(_scales, stages, each.figure)) for each in figures]
    spreads = [(each.spread, gain) for each, (_, gain, _) in zip(figures, scales, strict=True)]
    widths = [len(spread) + int(gain.max()).bit_length() for spread, gain in spreads]
    sums = [_of(spread, gain) for spread, gain in spreads] + [
        _of(noise[each.figure.name]) for each in figures
    ]
    totals = add_up(engine, sums, max(*widths, point + 2))
    gained = [total[:bits] for total, bits in zip(totals, widths, strict=False)]
    draws = [total[: point + 2] for total in totals[len(figures) :]]

    # Lanes where a figure is not due get the greatest divisor, since a small one has a long inverse.
    divisors = [np.where(common > 0, common, max(common.max(), 1)) for _, _, common in scales]
    divisor_bits = max(int(each.max()) for each in divisors).bit_length()
    sums = []
    for (_, numerator, _), scale, drawn, (times, _, common) in zip(
        figures, gained, draws, scales, strict=True
    ):
        half = numerator.public(to_lanes(common // 2, divisor_bits))
        whole = _signed(numerator, times) + _of(half) - (_of(scale) << 1)
        sums.append(product(engine, scale, drawn) + (whole << point))
    noisy = stack(add_up(engine, sums, point + divisor_bits + width + 1), axis=1)[point:]
    noisy = engine.and_(~noisy[-1:], noisy[:-1])
    needed = [
        width - (PARTS // each.figure.parts - 1).bit_length() + int(divisor.max()).bit_length()
        for each, divisor in zip(figures, divisors, strict=True)
    ]
    quotients = divide(engine, [noisy[:bits, i] for i, bits in enumerate(needed)], divisors, width)
    return {each.figure.name: quotient for each, quotient in zip(figures, quotients, strict=True)}


def clamp(stages: Stages, numbers: Mapping[str, SharedBits], spans: Lanes) -> dict[str, SharedBits]:
    together = stack(list(numbers.values()), axis=1)
    highest = np.zeros(together.shape, np.uint8)
    for index, name in enumerate(numbers):
        highest[FIGURES[name].parts.bit_length() - 1 :, index][: len(spans)] = spans
    clamped = minimum(stages.engine, together, highest)
    return {
        name: clamped[: len(spans) + FIGURES[name].parts.bit_length() - 1, index]
        for index, name in enumerate(numbers)
    }


def order_quantiles(stages: Stages, numbers: Mapping[str, SharedBits]) -> dict[str, SharedBits]:
    """One that is not due stays out of the way: below the median it is zero, and above it all ones."""
    levels = {
        figure: figure.statistic.level for figure in stages.figures if isinstance(figure.statistic, Quantile)
    }
    figures = sorted(levels, key=levels.__getitem__)
    due = pack(stages.ranked.table(lambda case: [stages.is_due(figure, case) for figure in figures]))
    above = np.array([[255 * (levels[figure] > Fraction(1, 2))] for figure in figures], np.uint8)
    ordered = sort(
        stages.engine, stack([numbers[figure.name] for figure in figures], axis=1).where(due) ^ (above & ~due)
    )
    return {**numbers, **{figure.name: ordered[:, index] for index, figure in enumerate(figures)}}


def _around(stages: Stages, middle: SharedBits, distances: SharedBits, shift: int) -> SharedBits:
    """The outer answers at these distances, in two's complement."""
    centre = _of(middle) << shift
    sums = [centre - _of(distances[:, i]) for i in range(OUTER)]
    sums += [centre + _of(distances[:, i]) for i in range(OUTER, 2 * OUTER)]
    return stack(add_up(stages.engine, sums, len(distances) + 1), axis=1)


def _scales(stages: Stages, figure: Figure, case: Case) -> list[int]:
    """1 / weight and gain x share, as two numerators and their common denominator, which is even."""
    if not stages.is_due(figure, case):
        return [0, 0, 0]
    n, gain = case.answers, NOISE_GAIN * figure.statistic.spread(case.answers, case.better).share
    if figure.statistic.of_squares:  # from parts squared to parts of the squared step
        weight, gain = n * (n - 1) * PARTS, gain / PARTS
    else:
        weight = total_weight(figure, n, case.better)
    common = lcm(weight, gain.denominator, 2)
    return [common // weight, int(gain * common), common]


def _outer(case: Case) -> list[int]:
    return [*range(OUTER), *range(case.answers - OUTER, case.answers)]


def _inner(case: Case, ranks: range) -> range:
    return range(max(ranks.start, OUTER), min(ranks.stop, case.answers - OUTER))
