"""Oblivious sorting of many columns at once. No comparison is opened."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from peerveil.mpc.comparison import highest_difference
from peerveil.mpc.shares import Engine, SharedBits


def sort(engine: Engine, numbers: SharedBits) -> None:
    """In place, lowest first. The axes are bit, row and column."""
    for lower, upper in merge_exchange(numbers.shape[1]):
        left, right = numbers.take(lower, axis=1), numbers.take(upper, axis=1)
        differs = left ^ right
        _, swap = highest_difference(engine, left, differs)  # equal numbers may be swapped or not
        change = engine.and_(swap[None], differs)
        numbers[:, lower], numbers[:, upper] = left ^ change, right ^ change


def merge_exchange(rows: int) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The layers of Batcher's network (Knuth, TAOCP 5.2.2, Algorithm M)."""
    row = np.arange(rows)
    powers = [1 << bit for bit in reversed(range((rows - 1).bit_length()))]
    for p in powers:
        for distance, side in [(p, 0), *((q - p, p) for q in powers if q > p)]:
            lower = np.flatnonzero((row & p == side) & (row + distance < rows))
            if len(lower):
                yield lower, lower + distance
