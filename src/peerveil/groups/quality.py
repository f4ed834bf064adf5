"""How much of the differences between members a grouping explains."""

from collections.abc import Sequence

import numpy as np

from peerveil.groups.criterion import Criterion
from peerveil.groups.kernels import Ints
from peerveil.groups.space import Points, Space, Values, check_row
from peerveil.groups.splits import purity


def explained(criteria: Sequence[Criterion], members: Sequence[Values], groups: Sequence[int]) -> list[float]:
    """For each criterion, the share of its squared error that lies between groups: 1 if each is uniform."""
    labels = np.unique(groups, return_inverse=True)[1]
    shares = []
    for criterion in criteria:
        rows = [check_row([criterion], values) for values in members]
        space = Space([criterion], rows)
        points = space.points(rows, np.arange(len(rows)))
        total = _error(space, points, np.zeros_like(labels))
        shares.append(max(1 - _error(space, points, labels) / total, 0) if total > 1e-9 else 1)
    return shares


def _error(space: Space, points: Points, labels: Ints) -> float:
    sizes, error = np.bincount(labels), 0.0
    for column in points.positions.T:
        error += ((column - (np.bincount(labels, column) / sizes)[labels]) ** 2).sum()
    for column, weight in zip(points.tokens.T, space.weights, strict=True):
        error += weight * (len(labels) - purity(column, points.counts, labels).sum())
    return error
