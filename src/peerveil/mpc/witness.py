"""The two vectors of a proof, as they are folded.

At first each has an entry for every bit of two rows of words. In the weighted one, bit t of word j stands for
weights[j] x^t; in the other a bit stands for 1. They stay bits until two folds have left an entry for
each word, and until then tables stand in for most multiplications.
"""

from dataclasses import dataclass, field
from typing import cast

import numpy as np
from numba import njit

from peerveil.mpc.field import Elements, fold, multiply_by, outer, zeros
from peerveil.mpc.simd import add, load, products, reduced, repeat, store

_BIT_POWERS = np.array([1 << p for p in range(8)], np.uint64)
_BYTE_POWERS = np.array([1 << 8 * k for k in range(8)], np.uint64)
_POWERS = _BIT_POWERS, _BYTE_POWERS
_BLOCK = 128
"""Words whose entries are written out at a time. They fit the fastest cache."""


@dataclass(repr=False)
class Vector:
    rows: tuple[Elements, ...]
    weights: Elements | None
    mask: Elements
    """Two entries that join the vector once it has one for each word."""
    factors: list[Elements] = field(default_factory=list)
    """Of the folds so far, with the weights' powers of x."""
    entries: Elements | None = None

    def fold(self, challenge: Elements) -> None:
        if self.entries is not None:
            self.entries = fold(self.entries, challenge)
            return
        self.factors.append(
            challenge if self.weights is None else _times(challenge, _POWERS[len(self.factors)])
        )
        if len(self.factors) == 2:
            self._write_out(outer(self.factors[1], self.factors[0]))

    def last(self) -> np.uint64:
        """The one entry that `fold_count` folds leave."""
        if self.entries is None or self.entries[1:].any():
            raise ValueError("The vector is not folded yet.")
        return np.uint64(self.entries[0])

    def _write_out(self, bit_factors: Elements) -> None:
        words, tables = len(self.rows[0]), _byte_tables(bit_factors)
        self.entries = np.empty(2 * words + 8, np.uint64)
        for row, part in zip(self.rows, self.entries[:-8].reshape(2, words), strict=True):
            _look_up_words(row, tables, part)
            if self.weights is not None:
                multiply_by(part, self.weights)
        self.entries[-8:] = zeros(8)
        self.entries[-2:] = self.mask
        self.rows, self.weights = (), None


def fold_count(words: int) -> int:
    """How many folds leave one entry."""
    return 2 + -(-(2 * words + 7).bit_length() // 3)


def matrix(u: Vector, v: Vector) -> Elements:
    """`outer` of a weighted vector and an unweighted one."""
    if u.entries is not None and v.entries is not None:
        return outer(u.entries, v.entries)
    (a, c), (b, d), weights = u.rows, v.rows, cast(Elements, u.weights)
    if u.factors:
        tables = _byte_tables(u.factors[0]), _byte_tables(v.factors[0])
        sums = _byte_matrix(a, b, weights, *tables) ^ _byte_matrix(c, d, weights, *tables)
    else:
        sums = _bit_matrix(a, b, c, d, weights)
    return _times(sums, np.repeat(_POWERS[len(u.factors)], 8))


def _times(vector: Elements, factors: Elements) -> Elements:
    product = vector.copy()
    multiply_by(product, factors)
    return product


@njit(cache=True, nogil=True)
def _byte_tables(factors: Elements) -> Elements:
    """For each eight factors, and each of the 256 bytes, the sum of those that the byte's bits pick."""
    tables = np.zeros(32 * len(factors), np.uint64)
    for bit, factor in enumerate(factors):
        start, step = bit // 8 * 256, 1 << bit % 8
        for lower in range(start, start + step):
            tables[lower + step] = tables[lower] ^ factor
    return tables


@njit(cache=True, nogil=True)
def _bit_matrix(a: Elements, b: Elements, c: Elements, d: Elements, weights: Elements) -> Elements:
    """Sums the weights by pairs of bytes, and only then asks which bits each pair has."""
    by_pair = np.zeros((256, 256), np.uint64)
    a8, b8, c8, d8 = a.view(np.uint8), b.view(np.uint8), c.view(np.uint8), d.view(np.uint8)
    for word in range(len(weights)):
        weight = weights[word]
        for k in range(8):
            at = np.uint64(8 * word + k)
            by_pair[a8[at], b8[at]] ^= weight
            by_pair[c8[at], d8[at]] ^= weight
            top = weight >> np.uint64(56)  # times x^8
            top ^= top << np.uint64(1)
            weight = weight << np.uint64(8) ^ top ^ top << np.uint64(3)
    return _by_bit(_by_bit(by_pair).T.copy()).T.copy().reshape(64)


@njit(cache=True, nogil=True)
def _by_bit(rows: Elements) -> Elements:
    """For each of eight bits, the sum of the rows whose number has it. Uses the rows up."""
    sums = np.zeros((8, rows.shape[1]), np.uint64)
    for bit in range(7, -1, -1):
        for row in range(1 << bit):
            lower, upper, total = rows[row], rows[row + (1 << bit)], sums[bit]
            for column in range(len(total)):
                total[column] ^= upper[column]
                lower[column] ^= upper[column]
    return sums


@njit(cache=True, nogil=True)
def _byte_matrix(a: Elements, b: Elements, weights: Elements, of_a: Elements, of_b: Elements) -> Elements:
    """Sums u's eight entries by each byte of b, and only then multiplies by what that byte stands for."""
    room = np.zeros(8 * 8 * 256 + 8, np.uint64)
    by_byte, u = (
        room[-np.int64(room.ctypes.data) % 64 // 8 :],
        np.empty(8 * _BLOCK, np.uint64),
    )  # on cache lines
    for start in range(0, len(a), _BLOCK):
        part = slice(start, start + _BLOCK)
        a8, b8 = a[part].view(np.uint8), b[part].view(np.uint8)
        for at in range(len(a8)):
            u[at] = of_a[a8[at]]
        for word, weight in enumerate(weights[part]):
            entries = reduced(products(load(u, 8 * word), repeat(weight)))
            for place in range(8):
                at = 8 * (256 * place + b8[np.uint64(8 * word + place)])
                store(by_byte, at, add(load(by_byte, at), entries))
    columns = np.empty(64, np.uint64)
    for place in range(8):
        sums = products(repeat(0), repeat(0))
        for byte in range(256):
            sums = add(sums, products(load(by_byte, 8 * (256 * place + byte)), repeat(of_b[byte])))
        store(columns, 8 * place, reduced(sums))
    return columns.reshape(8, 8).T.copy().reshape(64)


@njit(cache=True, nogil=True)
def _look_up_words(words: Elements, tables: Elements, out: Elements) -> None:
    for at in range(len(words)):
        entry = np.uint64(0)
        for k in range(8):
            entry ^= tables[np.uint64(256 * k) + (words[at] >> np.uint64(8 * k) & np.uint64(255))]
        out[at] = entry
