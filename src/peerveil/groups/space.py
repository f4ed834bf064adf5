"""Criteria as coordinates, so that the squared distance between two members says how unlike they are.

A band or an amount becomes a *position* from -1 to 1, by its rank among the members, which no skew
or outlier distorts. Everything else becomes *tokens*, each standing for one axis of a one-hot code
that is never written out: two members whose tokens differ in a slot are 2 x its weight apart.
"""

import math
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

import numpy as np

from peerveil.errors import InputError
from peerveil.groups.bands import parse_band
from peerveil.groups.criterion import Criterion, CriterionValue, plain_code
from peerveil.groups.kernels import Floats, Ints
from peerveil.groups.search import centres_of

Values = Mapping[str, CriterionValue]
"""A member's criteria by name. One that is absent is blank."""
Value = str | float | None
Row = tuple[Value, ...]
"""A member's checked criteria, in the programme's order."""

CODE_LEVELS = (0.3, 0.25, 0.2, 0.12, 0.08, 0.05)
"""The shares of a code's weight for its first character, its first two, and so on; last, the whole."""
BLANK_SHARE = 0.5
"""A blank band or amount lies mid-scale, and this share of a category's distance from every number."""


@lru_cache(maxsize=1 << 16)
def fold(text: str) -> str:
    """Spellings that differ only in case or spacing are one value."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def check_row(criteria: Sequence[Criterion], values: Values) -> Row:
    return tuple([_check(criterion, values.get(criterion.name)) for criterion in criteria])


def _check(criterion: Criterion, value: CriterionValue) -> Value:
    if value is None:
        return None
    if criterion.kind == "amount":
        if isinstance(value, Decimal) and value.is_finite() and math.isfinite(number := float(value)):
            return number
        raise InputError(f"{criterion.name} is an amount, and {value!r} is not. Give a number or a blank.")
    text = " ".join(str(value).split())
    if text and criterion.order and fold(text) not in map(fold, criterion.order):
        raise InputError(
            f"{criterion.name} has no band {text!r}. Use one of {', '.join(criterion.order)}, "
            "or add it to the criterion's order."
        )
    return text or None


@lru_cache(maxsize=1 << 16)
def code_prefixes(code: str) -> tuple[str, ...]:
    plain = plain_code(code)
    return (*(plain[:length] for length in range(1, len(CODE_LEVELS))), plain)


class Axis:
    """One criterion, fitted to the members' values."""

    def __init__(self, criterion: Criterion, values: Sequence[Value]) -> None:
        self.criterion = criterion
        self.ordered = criterion.kind in ("band", "amount")
        shares = CODE_LEVELS if criterion.kind == "code" else (BLANK_SHARE if self.ordered else 1,)
        self.weights = [criterion.weight * share for share in shares]
        self._order = {fold(band): float(rank) for rank, band in enumerate(criterion.order)}
        keys = self.keys(values) if self.ordered else np.empty(0)
        self.known = np.sort(keys[~np.isnan(keys)])
        self.holders: Counter[tuple[int, str]] = Counter()
        """How many members have each token, by level."""
        for value, count in Counter(() if self.ordered else values).items():
            self.holders.update(dict.fromkeys(enumerate(self.tokens(value)), count))
        self.members = len(values)

    def key(self, value: Value) -> float:
        """What orders a band or an amount: NaN for a blank, and for a band such as "Not provided"."""
        if not isinstance(value, str):
            return math.nan if value is None else value
        if self._order:
            return self._order[fold(value)]
        band = parse_band(value)
        return band.key if band else math.nan

    def keys(self, values: Sequence[Value]) -> Floats:
        keys = {value: self.key(value) for value in set(values)}
        return np.array([keys[value] for value in values], np.float64)

    def positions(self, values: Sequence[Value]) -> Floats:
        keys = self.keys(values)
        ranks = self.known.searchsorted(keys, "left") + self.known.searchsorted(keys, "right")
        positions = ranks / max(len(self.known), 1) - 1
        return np.where(np.isnan(keys), 0, positions * math.sqrt(self.criterion.weight))

    def tokens(self, value: Value) -> tuple[str, ...]:
        if self.ordered:
            return ("" if math.isnan(self.key(value)) else "given",)
        if self.criterion.kind == "code":
            return code_prefixes(str(value or ""))
        return (fold(str(value or "")).rstrip(". "),)

    def identity(self, value: Value) -> str | float:
        """Equal for two values that mean the same."""
        if self.ordered:
            return "" if math.isnan(key := self.key(value)) else key
        return self.tokens(value)[-1]


@dataclass(frozen=True)
class Points:
    """Members, or sets of identical members, in a space."""

    positions: Floats
    """One column for each band or amount."""
    tokens: Ints
    """One column for each slot, numbered in the tokens' alphabetical order."""
    counts: Ints

    def __getitem__(self, chosen: Ints) -> Points:
        return Points(self.positions[chosen], self.tokens[chosen], self.counts[chosen])

    def width(self) -> int:
        """The number of columns in `dense`."""
        return int(self.positions.shape[1]) + sum(len(_shared(column)) for column in self.tokens.T)

    def dense(self, weights: Floats) -> Floats:
        """The one-hot code written out."""
        codes = [
            math.sqrt(weight) * (column[:, None] == _shared(column))
            for column, weight in zip(self.tokens.T, weights, strict=True)
        ]
        return np.ascontiguousarray(np.hstack([self.positions, *codes]))


def _shared(tokens: Ints) -> Ints:
    """The tokens that can draw points together: those that several have, but not all."""
    values, counts = np.unique(tokens, return_counts=True)
    return values[(counts > 1) & (counts < len(tokens))]


class Space:
    def __init__(self, criteria: Sequence[Criterion], rows: Sequence[Row]) -> None:
        self.axes = [Axis(criterion, [row[at] for row in rows]) for at, criterion in enumerate(criteria)]
        self.slot_axes = [axis for axis in self.axes for _ in axis.weights]
        self.weights = np.array([weight for axis in self.axes for weight in axis.weights], np.float64)
        self.boundary = next((at for at, axis in enumerate(self.axes) if axis.criterion.boundary), None)

    def identity(self, row: Row) -> Row:
        return tuple([axis.identity(value) for axis, value in zip(self.axes, row, strict=True)])

    def positions(self, rows: Sequence[Row]) -> Floats:
        columns = [
            axis.positions([row[at] for row in rows]) for at, axis in enumerate(self.axes) if axis.ordered
        ]
        return np.array(columns, np.float64).reshape(len(columns), len(rows)).T

    def points(self, rows: Sequence[Row], point_of: Ints) -> Points:
        """A point has the mean position of its rows, and the tokens of the first."""
        _, firsts, counts = np.unique(point_of, return_index=True, return_counts=True)
        positions = centres_of(np.ascontiguousarray(self.positions(rows)), np.ones_like(point_of), point_of)[
            0
        ]
        rows, columns = [rows[first] for first in firsts.tolist()], []
        for at, axis in enumerate(self.axes):
            values = [row[at] for row in rows]
            numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
            chosen = np.array([numbers[value] for value in values])
            for level in zip(*map(axis.tokens, numbers), strict=True):
                ranks = {token: rank for rank, token in enumerate(sorted(set(level)))}
                columns.append(np.array([ranks[token] for token in level])[chosen])
        tokens = np.array(columns, np.int64).reshape(len(columns), len(rows)).T
        return Points(positions.round(12), tokens, counts)
