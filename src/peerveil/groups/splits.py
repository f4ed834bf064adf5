"""Dividing members along one criterion at a time, which gives groups that a short label describes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from peerveil.groups.kernels import Floats, Ints
from peerveil.groups.search import by_part
from peerveil.groups.space import Points, Space

ORDERED_URGENCY = 0.4
"""A scale can be split later at no loss. A category cannot, once its members are scattered."""


class Split(NamedTuple):
    gain: float
    """The squared error that it removes."""
    parts: Ints
    """Each point's part. Part -1 is too small to stand alone."""
    final: bool = False
    """It gives values groups of their own, and no later step may mix them again."""


def divide(space: Space, points: Points, min_size: int) -> list[list[Ints]]:
    """Splits until no part can be. Returns the parts in families, within which members may still move."""
    families: list[list[Ints]] = [[]]
    waiting = [(np.arange(len(points.counts)), families[0])]
    while waiting:
        chosen, family = waiting.pop()
        split = _best_split(space, points[chosen], min_size)
        if split is None:
            family.append(chosen)
            continue
        for part in reversed(by_part(split.parts)):
            if split.final:
                families.append([])
            waiting.append((chosen[part], families[-1] if split.final else family))
    return [family for family in families if family]


def set_apart(values: Ints, counts: Ints, min_size: int) -> Ints:
    """A part for each value with enough members, and one for all the rest."""
    large = np.bincount(values, counts) >= min_size
    rest = large.sum() if counts[~large[values]].sum() >= min_size else -1
    return np.where(large, np.cumsum(large) - 1, rest)[values]


def adopt_strays(space: Space, points: Points, parts: Ints) -> Ints:
    """Gives each point of part -1 to the part with the nearest centre."""
    strays, settled = np.flatnonzero(parts < 0), np.flatnonzero(parts >= 0)
    if not len(strays):
        return parts
    homes, counts = parts[settled], points.counts[settled]
    sizes = np.bincount(homes, counts)
    distances = np.zeros((len(strays), len(sizes)))
    for column in points.positions.T:
        distances += (column[strays, None] - np.bincount(homes, counts * column[settled]) / sizes) ** 2
    for column, weight in zip(points.tokens.T, space.weights, strict=True):
        for row, token in zip(distances, column[strays], strict=True):
            row -= 2 * weight * np.bincount(homes, counts * (column[settled] == token)) / sizes
        distances += weight * purity(column[settled], counts, homes) / sizes
    adopted = parts.copy()
    adopted[strays] = distances.argmin(axis=1)
    return adopted


def purity(tokens: Ints, counts: Ints, parts: Ints) -> Floats:
    """For each part, its size less the squared error of a one-hot code of its tokens."""
    span = tokens.max() + 1
    pairs, pair_of = np.unique(parts * span + tokens, return_inverse=True)
    squares = np.bincount(pairs // span, np.bincount(pair_of, counts) ** 2)
    return np.asarray(squares / np.bincount(parts, counts), np.float64)


def _best_split(space: Space, points: Points, min_size: int) -> Split | None:
    counts = points.counts
    if len(counts) < 2 or counts.sum() < 2 * min_size:
        return None

    def gain_per_bit(split: Split) -> float:
        shares = np.bincount(split.parts + 1, counts) / counts.sum()
        shares = shares[shares > 0]
        return split.gain / float(-shares @ np.log2(shares))

    splits = [*_token_splits(space, points, min_size), *_position_splits(points, min_size)]
    if splits:
        best = max(splits, key=gain_per_bit)
        return best._replace(parts=adopt_strays(space, points, best.parts))
    return _uneven_split(space, points, min_size)


def _position_splits(points: Points, min_size: int) -> Iterator[Split]:
    for column in points.positions.T:
        levels, values = np.unique(column, return_inverse=True)
        sizes = np.bincount(values, points.counts)
        below, total = np.cumsum(sizes)[:-1], sizes.sum()
        excess = np.cumsum(sizes * (levels - sizes @ levels / total))[:-1]
        gains = excess**2 * total / (below * (total - below))
        if (allowed := (below >= min_size) & (total - below >= min_size)).any():
            at = np.argmax(np.where(allowed, gains, -1))
            yield Split(ORDERED_URGENCY * gains[at], (values > at).astype(np.int64))


def _token_splits(space: Space, points: Points, min_size: int) -> Iterator[Split]:
    for slot, (column, axis) in enumerate(zip(points.tokens.T, space.slot_axes, strict=True)):
        if column.min() == column.max():
            continue
        # A split between two prefixes also parts every longer prefix.
        weight = sum(axis.weights[slot - space.slot_axes.index(axis) :])
        values = np.unique(column, return_inverse=True)[1]
        sizes = np.bincount(values, points.counts)
        total, squares = sizes.sum(), sizes @ sizes
        parts = set_apart(values, points.counts, min_size)
        if parts.max() > 0:
            gain = purity(values, points.counts, parts - parts.min()).sum() - squares / total
            yield Split(float(weight * gain), parts, final=True)
            continue
        order = np.arange(len(sizes)) if axis.criterion.kind == "code" else np.argsort(-sizes, kind="stable")
        below, squares_below = np.cumsum(sizes[order])[:-1], np.cumsum(sizes[order] ** 2)[:-1]
        gains = squares_below / below + (squares - squares_below) / (total - below) - squares / total
        if (allowed := (below >= min_size) & (total - below >= min_size)).any():
            at = np.argmax(np.where(allowed, gains * below * (total - below), -1))
            yield Split(weight * gains[at], (np.argsort(order)[values] > at).astype(np.int64))


def _uneven_split(space: Space, points: Points, min_size: int) -> Split | None:
    """Where no criterion leaves enough on both sides: in the order of all, the most varied first."""
    counts, whole = points.counts, np.zeros(len(points.counts), np.int64)
    total = counts.sum()
    if total - counts.max() < min_size:
        return None
    errors = [counts @ (column - counts @ column / total) ** 2 for column in points.positions.T]
    for column, weight in zip(points.tokens.T, space.weights, strict=True):
        errors.append(weight * (total - purity(column, counts, whole)[0]))
    columns = np.vstack([points.positions.T, points.tokens.T])
    order = np.lexsort(columns[np.argsort(errors, kind="stable")])
    # Bit s of reachable[i]: some of the first i points have s members together.
    reachable = [1]
    for count in counts[order].tolist():
        reachable.append(reachable[-1] | reachable[-1] << count)
    sizes = [size for size in range(min_size, total - min_size + 1) if reachable[-1] >> size & 1]
    if not sizes:
        return None
    wanted = min(sizes, key=lambda size: abs(2 * size - total))
    for at in reversed(range(len(order))):  # takes a late point only where the earlier ones cannot do
        if not reachable[at] >> wanted & 1:
            whole[order[at]] = 1
            wanted -= int(counts[order[at]])
    return Split(0, 1 - whole)
