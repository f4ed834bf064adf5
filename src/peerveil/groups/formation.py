"""Forming groups from members' criteria: splits along the criteria first, then k,l-means from that start."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from peerveil.groups.kernels import Ints
from peerveil.groups.search import Search, by_part
from peerveil.groups.space import Points, Row, Space
from peerveil.groups.splits import adopt_strays, divide, set_apart

ROSTER_LIMIT = 1000
"""No group is larger, even if all its members have the same criteria."""
WIDEST = 200
"""The most one-hot columns that are written out at once."""


def form_groups(space: Space, rows: Sequence[Row], min_size: int) -> list[Ints]:
    """Each group's indices into `rows`, of which there are at least `min_size`."""
    side_of = np.zeros(len(rows), np.int64)
    if (at := space.boundary) is not None:
        side_of = _number(space.axes[at].identity(row[at]) for row in rows)
    # Identical members move as one point, and so do those who are too few for their side of the boundary.
    identities = {row: space.identity(row) for row in set(rows)}
    few = (np.bincount(side_of) < min_size)[side_of].tolist()
    point_of = _number(
        side if is_few else identities[row]
        for row, side, is_few in zip(rows, side_of.tolist(), few, strict=True)
    )
    points = space.points(rows, point_of)

    sides = np.empty(len(points.counts), np.int64)
    sides[point_of] = set_apart(side_of, np.ones_like(side_of), min_size)
    group_of, formed = np.full(len(sides), -1), 0
    for side in by_part(sides):
        for family in divide(space, points[side], min_size) if sides[side[0]] >= 0 else ():
            for part in _refine(space, points, [side[part] for part in family], min_size):
                group_of[part] = formed
                formed += 1
    return [
        piece
        for group in by_part(adopt_strays(space, points, group_of)[point_of])
        for piece in np.array_split(
            group[np.argsort(point_of[group], kind="stable")], math.ceil(len(group) / ROSTER_LIMIT)
        )
    ]


def _number(keys: Iterable[object]) -> Ints:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _refine(space: Space, points: Points, parts: Sequence[Ints], min_size: int) -> Iterator[Ints]:
    if len(parts) == 1:
        yield parts[0]
        return
    chosen = np.concatenate(parts)
    block = points[chosen]
    if len(parts) > 3 and block.width() > WIDEST:
        yield from _refine(space, points, parts[: len(parts) // 2], min_size)
        yield from _refine(space, points, parts[len(parts) // 2 :], min_size)
        return
    labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    fullest = min_size * 7 // 4  # leaves room, so that the next newcomer does not split the group
    search = Search(block.dense(space.weights), block.counts, min_size, fullest, seed=0)
    for part in by_part(search.polish(labels)):
        yield chosen[part]
