"""The compiled inner loops of k,l-means. They are plain loops because those compile fastest."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

TILE = 128
"""Centres compared in one vectorised step."""
PARTNERS = 12
"""The most members of a cluster that are tried for one swap."""
SETTLED = 5000
"""A cold search ends when fewer than one row in so many changes its cluster."""
SAMPLE = 256
"""The most rows that a bisection's direction is estimated from."""


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    # Sums may be reordered, which lets loops vectorise; infinities keep their meaning.
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(Function, jit(function))


@kernel
def _next(state: Any) -> Any:
    """Xorshift64, for the search only."""
    state ^= state << np.uint64(13)
    state ^= state >> np.uint64(7)
    return state ^ (state << np.uint64(17))


@kernel
def _below(state: Any, limit: int) -> int:
    return int(((state >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@kernel
def _select(keys: Floats, order: Ints, start: int, stop: int, nth: int) -> None:
    """Hoare's quickselect on `keys`, with `order` following. Equal keys cost no more than others."""
    stop -= 1
    while start < stop:
        pivot, left, right = keys[nth], start, stop
        while left <= right:
            while keys[left] < pivot:
                left += 1
            while keys[right] > pivot:
                right -= 1
            if left <= right:
                keys[left], keys[right] = keys[right], keys[left]
                order[left], order[right] = order[right], order[left]
                left += 1
                right -= 1
        if right < nth:
            start = left
        if nth < left:
            stop = right


@kernel
def bisect(rows: Floats, order: Ints, clusters: int, low: int, high: int, labels: Ints) -> None:
    """Halves the rows again and again by 2-means, leaving each half a size that its clusters can hold."""
    width = rows.shape[1]
    keys, direction, means = np.empty(len(order)), np.empty(width), np.empty((2, width))
    waiting = [(0, len(order), 0, clusters)]
    while waiting:
        start, stop, first, count = waiting.pop()
        if count == 1:
            for at in range(start, stop):
                labels[order[at]] = first
            continue
        size, stride = stop - start, 1 + (stop - start) // SAMPLE
        for column in range(width):
            means[0, column] = means[1, column] = rows[order[start], column]
        for side in range(2):  # two rows far apart
            farthest, greatest = start, 0.0
            for at in range(start, stop, stride):
                distance = 0.0
                for column in range(width):
                    distance += (rows[order[at], column] - means[1 - side, column]) ** 2
                if distance > greatest:
                    farthest, greatest = at, distance
            for column in range(width):
                means[side, column] = rows[order[farthest], column]
        middle = 0.0
        for step in range(6):
            middle = 0.0
            for column in range(width):
                direction[column] = means[1, column] - means[0, column]
                middle += direction[column] * (means[1, column] + means[0, column]) / 2
                means[0, column] = means[1, column] = 0
            above = seen = 0
            for at in range(start, stop, stride if step < 5 else 1):
                key = 0.0
                for column in range(width):
                    key += rows[order[at], column] * direction[column]
                keys[at], side = key, int(key > middle)
                above += side
                seen += 1
                for column in range(width):
                    means[side, column] += rows[order[at], column]
            for column in range(width):
                means[0, column] /= max(seen - above, 1)
                means[1, column] /= max(above, 1)
        # The natural cut, as far as the limits allow; at least an eighth of the clusters, to bound the depth.
        lower = size - above
        left = min(max(int(count * lower / size + 0.5), 1 + count // 8), count - 1 - count // 8)
        right = count - left
        lower = max(min(lower, left * high, size - right * low), left * low, size - right * high)
        _select(keys, order, start, stop, start + lower)
        waiting.append((start + lower, stop, first + left, right))
        waiting.append((start, start + lower, first, left))


@kernel
def _keep_nearest(distances: Floats, names: Ints, best: Floats, found: Ints) -> None:
    """Merges candidates into the sorted lists `best` and `found`."""
    last = len(best) - 1
    for candidate in range(len(names)):
        distance = distances[candidate]
        if distance < best[last]:
            at = last
            while at and best[at - 1] > distance:
                best[at], found[at] = best[at - 1], found[at - 1]
                at -= 1
            best[at], found[at] = distance, names[candidate]


@kernel
def _distances(row: Floats, columns: Floats, distances: Floats) -> None:
    for at in range(columns.shape[1]):
        distances[at] = 0
    for column in range(len(row)):
        for at in range(columns.shape[1]):
            distances[at] += (columns[column, at] - row[column]) ** 2


@kernel
def nearest_centres(
    rows: Floats, tiles: Floats, middles: Floats, names: Ints, probes: int, found: Ints
) -> None:
    """Each row's nearest centres, from the `probes` tiles of centres with the nearest middles."""
    distances, best = np.empty(TILE), np.empty(found.shape[1])
    gaps, least_gaps, near = np.empty(len(tiles)), np.empty(probes), np.zeros(probes, np.int64)
    for row in range(len(rows)):
        least_gaps[:] = np.inf
        _distances(rows[row], middles, gaps)
        _keep_nearest(gaps, names[: len(tiles)], least_gaps, near)
        best[:] = np.inf
        for tile in near:
            _distances(rows[row], tiles[tile], distances)
            _keep_nearest(distances, names[tile * TILE : (tile + 1) * TILE], best, found[row])


@kernel
def shortlist(rows: Floats, labels: Ints, centres: Floats, neighbours: Ints, found: Ints) -> None:
    """Each row's nearest centres among the neighbours of its own. Fastest when rows are sorted by label."""
    count = neighbours.shape[1]
    columns, distances, best = np.empty((rows.shape[1], count)), np.empty(count), np.empty(found.shape[1])
    own = -1
    for row in range(len(rows)):
        if labels[row] != own:
            own = labels[row]
            for at in range(count):
                for column in range(rows.shape[1]):
                    columns[column, at] = centres[neighbours[own, at], column]
        best[:] = np.inf
        _distances(rows[row], columns, distances)
        _keep_nearest(distances, neighbours[own], best, found[row])


@kernel
def anneal(
    rows: Floats,
    counts: Ints,
    labels: Ints,
    centres: Floats,
    sizes: Ints,
    shortlists: Ints,
    low: int,
    high: int,
    heats: Floats,
    noise: Floats,
    seed: int,
) -> int:
    """One sweep over the rows for each heat. Returns the number of sweeps made.

    A row, which stands for `counts` identical ones, moves to the best cluster of its shortlist. Where
    a size limit forbids that, it swaps with a member. A change is made if it adds less squared error
    than heat x noise x the row's own error, so dense and sparse regions cool alike. With no heat this
    is Hartigan's method under size limits.
    """
    width = rows.shape[1]
    # Each cluster's rows form a ring.
    following, preceding = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    entry = np.empty(len(sizes), np.int64)
    entry[:] = -1
    for row in range(len(rows)):
        _link(row, labels[row], entry, following, preceding)
    state, sweeps = np.uint64(seed), 0
    for heat in heats:
        sweeps, changes = sweeps + 1, 0
        for row in range(len(rows)):
            own, count = labels[row], counts[row]
            saved = 0.0
            for column in range(width):
                saved += (rows[row, column] - centres[own, column]) ** 2
            saved *= sizes[own] / max(sizes[own] - count, 1)
            target, least, open_target, open_least = -1, np.inf, -1, np.inf
            for at in range(shortlists.shape[1]):
                other = shortlists[row, at]
                cost = 0.0
                for column in range(width):
                    cost += (rows[row, column] - centres[other, column]) ** 2
                cost *= sizes[other] / (sizes[other] + count)
                if other != own:
                    if cost < least:
                        target, least = other, cost
                    if cost < open_least and sizes[other] + count <= high:
                        open_target, open_least = other, cost
            if target < 0:
                continue
            state = _next(state)
            slack = heat * noise[_below(state, len(noise))] * min(least, saved) / count - 1e-12 * saved
            may_leave, partner = sizes[own] - count >= low, -1
            if may_leave and open_least - saved < slack:
                target = open_target
            elif may_leave and open_target == target:
                continue
            else:
                state = _next(state)
                other = shortlists[row, _below(state, shortlists.shape[1])]
                if other != own and state & np.uint64(1):
                    target = other
                shrink, candidate = count / sizes[own] + count / sizes[target], entry[target]
                for _ in range(min(sizes[target], PARTNERS)):
                    cost = 0.0
                    for column in range(width):
                        step = rows[candidate, column] - rows[row, column]
                        cost += step * (2 * (centres[target, column] - centres[own, column]) - shrink * step)
                    if cost < slack and counts[candidate] == count:
                        partner, slack = candidate, cost
                    candidate = following[candidate]
                entry[target] = candidate  # the next search starts with other members
                if partner < 0:
                    continue
            changes += 1
            if partner < 0:
                sizes[own] -= count
                sizes[target] += count
            for column in range(width):
                value = rows[row, column]
                from_own = (centres[own, column] if partner < 0 else rows[partner, column]) - value
                to_target = value - (centres[target, column] if partner < 0 else rows[partner, column])
                centres[own, column] += from_own * count / sizes[own]
                centres[target, column] += to_target * count / sizes[target]
            for mover, goal in ((row, target), (partner, own)):
                if mover >= 0:
                    after, before = following[mover], preceding[mover]
                    following[before], preceding[after] = after, before
                    entry[labels[mover]] = after if after != mover else -1
                    _link(mover, goal, entry, following, preceding)
                    labels[mover] = goal
        if heat == 0 and changes * SETTLED < len(rows):
            break
    return sweeps


@kernel
def _link(row: int, cluster: int, entry: Ints, following: Ints, preceding: Ints) -> None:
    if entry[cluster] < 0:
        entry[cluster] = preceding[row] = row
    after = entry[cluster]
    before = preceding[after]
    following[before], preceding[after] = row, row
    following[row], preceding[row] = after, before


@kernel
def add_up(rows: Floats, counts: Ints, labels: Ints, sums: Floats) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            sums[labels[row], column] += counts[row] * rows[row, column]
