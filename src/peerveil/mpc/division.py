"""Division of one secret number by another."""

import numpy as np

from peerveil.mpc.arithmetic import SharedSum, add_up, to_lanes
from peerveil.mpc.shares import Engine, SharedBits, concatenate, stack

_DIGIT_BITS = 4
"""Trying all multiples at once costs more gates than a bit at a time, and a quarter of the steps."""


def quotient(engine: Engine, dividend: SharedBits, divisor: SharedBits, width: int) -> SharedBits:
    """Rounded down, by long division. It has at least `width` bits, which are all set if it needs more."""
    digits, lanes = np.arange(1, 2**_DIGIT_BITS), 8 * divisor.shape[-1]
    places = range(0, width, _DIGIT_BITS)
    multiples = add_up(
        engine, [SharedSum.of(divisor, np.full(lanes, digit)) for digit in digits], len(divisor) + _DIGIT_BITS
    )
    # A digit's bits are the XOR of their changes from zero up to it.
    changes = to_lanes(np.repeat((digits ^ digits - 1)[:, None], 8, axis=1), _DIGIT_BITS)
    rest, found = dividend, []
    for place in reversed(places):
        bits = max(len(rest), len(multiples[0]) + place) + 1
        tries = [SharedSum.of(rest) - (SharedSum.of(multiple) << place) for multiple in multiples]
        left = stack(add_up(engine, tries, bits), axis=1)
        fits, left = ~left[-1:], left[: len(rest)]
        found.append(concatenate([fits.where(change).parity(axis=1) for change in changes]))
        if place:
            before = concatenate((rest[:, None], left[:, :-1]), axis=1)
            rest = rest ^ engine.and_(fits, left ^ before).parity(axis=1)
    return concatenate(found[::-1])
