"""The default k,l-means: a start by bisection, then annealed moves and swaps between neighbouring clusters.

Every step keeps the size limits, and looks only at each row's nearest centres, so a sweep takes time in
proportion to the rows, whatever the number of clusters.
"""

import collections
import functools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
lazy from scipy.sparse import coo_array, csgraph

from peerveil.groups import kernels
from peerveil.groups.kernels import TILE, Floats, Ints

NEIGHBOURS = 64
"""The centres around a cluster's own from which its rows' shortlists are drawn."""
SHORTLIST = 7
PROBES = 24
"""The tiles searched for a centre's neighbours. Clusters with close numbers are close, so few suffice."""
FAR = 3
"""A row with so many times the mean squared error gets its shortlist from a wider search."""
TIGHT, ROOM = 0.85, 1.7
"""Limits within the first factor of the mean size are widened to the second for a first search."""
HOTTEST, WARM, COLDEST = 2, 0.3, 0.04
COLD_SWEEPS = 100
TRIALS = 32
"""The short searches that share the effort when the number of clusters is free."""
SHARES = (1, 0.97, 0.94, 0.9, 0.85, 0.8, 0.74, 0.68, 0.6, 0.5)
"""Numbers of clusters to try, as shares of the most possible. Some room lets natural clumps stay whole."""
_NOISE = -np.log((np.arange(1024) + 0.5) / 1024)  # exponential quantiles: the Metropolis rule without a log


def by_part(parts: Ints) -> list[Ints]:
    """The indices that share each value, lowest value first."""
    order = np.argsort(parts, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(parts[order])) + 1)


def centres_of(rows: Floats, counts: Ints, labels: Ints) -> tuple[Floats, Ints]:
    sizes = np.bincount(labels, counts).astype(np.int64)
    sums = np.zeros((len(sizes), rows.shape[1]))
    kernels.add_up(rows, counts, labels, sums)
    return sums / np.maximum(sizes, 1)[:, None], sizes


def squared_errors(rows: Floats, counts: Ints, labels: Ints) -> Floats:
    """Each row's squared distance from its cluster's centre."""
    return _squared_distances(rows, centres_of(rows, counts, labels)[0], labels)


def _squared_distances(rows: Floats, centres: Floats, labels: Ints) -> Floats:
    offsets = centres[labels]
    offsets -= rows
    errors: Floats = np.einsum("ij,ij->i", offsets, offsets)
    return errors


class Search:
    """Clusters of `low` to `high` rows. In `polish`, a row may stand for `counts` identical ones."""

    def __init__(self, rows: Floats, counts: Ints, low: int, high: int, seed: int) -> None:
        self._rows, self._counts, self._low, self._high = rows, counts, low, high
        self._random = np.random.default_rng(seed)
        self.sweeps = 0

    def cluster(self, clusters: int, effort: float, *, may_add: bool = False) -> Ints:
        rows, mean_size = self._rows, len(self._rows) / clusters
        low, high = min(self._low, math.ceil(mean_size / ROOM)), max(self._high, math.ceil(mean_size * ROOM))
        tight = self._low > TIGHT * mean_size or mean_size > TIGHT * self._high
        if tight and not may_add and clusters > 1 and (low, high) != (self._low, self._high):
            # Without room, rows cannot change cluster one by one. So find the clumps under looser
            # limits, and draw them together, which makes the bisection cut between them.
            clumps = Search(rows, self._counts, low, high, self._seed()).cluster(clusters, effort / 4)
            rows = 0.01 * rows + centres_of(rows, self._counts, clumps)[0][clumps]
        labels = np.empty(len(rows), np.int64)
        kernels.bisect(rows, self._random.permutation(len(rows)), clusters, self._low, self._high, labels)
        return self._cool(labels, effort, min(max(0.25 * effort**0.4, COLDEST), HOTTEST), may_add)

    def cluster_freely(self, effort: float) -> Ints:
        """Tries fewer and fewer clusters while that helps, then reheats the best and keeps what improves."""
        most, fewest = len(self._rows) // self._low, math.ceil(len(self._rows) / self._high)
        if self._low == 1:
            return np.arange(most)
        if effort < TRIALS / 4:
            return self.cluster(max(round(SHARES[1] * most), fewest), effort, may_add=True)
        trials: list[Ints] = []
        for number in dict.fromkeys(max(round(share * most), fewest) for share in SHARES):
            trials.append(self.cluster(number, effort / TRIALS, may_add=True))
            if np.argmin([self._errors(trial).sum() for trial in trials]) < len(trials) - 3:
                break
        best = functools.reduce(self._cross, trials)
        for heat in np.geomspace(HOTTEST, WARM, TRIALS - len(trials)):
            best = self._cross(best, self._cool(best, effort / TRIALS, heat, may_add=True))
        return best

    def polish(self, labels: Ints) -> Ints:
        """Improves a start that is worth keeping, so with no heat."""
        for _ in range(3):
            labels = self._anneal(labels, np.zeros(10))[0]
        return labels

    def _seed(self) -> int:
        return int(self._random.integers(1, 2**63))

    def _errors(self, labels: Ints) -> Floats:
        return squared_errors(self._rows, self._counts, labels)

    def _cool(self, labels: Ints, effort: float, hottest: float, may_add: bool) -> Ints:
        rounds = max(2, round(4 * effort**0.4))
        schedule = np.geomspace(hottest, COLDEST, rounds * math.ceil(12 * effort**0.6)).reshape(rounds, -1)
        for heats in schedule[:-1]:
            labels = self._rearrange(*self._anneal(labels, heats), may_add)
        return self._anneal(labels, np.append(schedule[-1], np.zeros(COLD_SWEEPS)))[0]

    def _cross(self, first: Ints, second: Ints) -> Ints:
        """Wherever some clusters of one grouping hold the same rows as some of the other, the better ones."""
        second = second + len(first)
        overlaps = coo_array((self._counts, (first, second)), shape=(2 * len(first),) * 2)
        regions = csgraph.connected_components(overlaps, directed=False)[1][first]
        better = np.bincount(regions, self._errors(second) - self._errors(first)) < 0
        crossed = _renumber(np.where(better[regions], second, first))
        # Neighbours need close numbers, which they have in the first grouping.
        places = np.bincount(crossed, first) / np.bincount(crossed)
        return np.argsort(np.argsort(places, kind="stable"))[crossed]

    def _anneal(self, labels: Ints, heats: Floats) -> tuple[Ints, Ints]:
        """Each row's new cluster, and its second choice."""
        order = np.argsort(labels, kind="stable")  # keeps the centres in use within the processor's cache
        rows, counts, moved = self._rows[order], self._counts[order], labels[order]
        centres, sizes = centres_of(rows, counts, moved)
        shortlists = np.zeros((len(rows), min(SHORTLIST, len(centres))), np.int64)
        near = _nearest(centres, centres, NEIGHBOURS)
        _in_slices(
            len(rows), 4096, lambda at: kernels.shortlist(rows[at], moved[at], centres, near, shortlists[at])
        )
        # A row far from its centre may belong with a cluster that is no neighbour of its own.
        errors = _squared_distances(rows, centres, moved)
        far = np.flatnonzero(errors > FAR * errors.mean())
        shortlists[far] = _nearest(rows[far], centres, SHORTLIST)
        self.sweeps += kernels.anneal(
            rows,
            counts,
            moved,
            centres,
            sizes,
            shortlists,
            self._low,
            self._high,
            heats,
            _NOISE,
            self._seed(),
        )
        labels, seconds = np.empty_like(moved), np.empty_like(moved)
        labels[order] = moved
        seconds[order] = np.where(shortlists[:, 0] == moved, shortlists[:, :2][:, -1], shortlists[:, 0])
        return labels, seconds

    def _rearrange(self, labels: Ints, seconds: Ints, may_add: bool) -> Ints:
        """Splits and dissolves whole clusters, which no move of a row can do.

        With a fixed number of clusters, each split must gain more than one dissolution costs.
        """
        centres, sizes = centres_of(self._rows, self._counts, labels)
        divisible = np.flatnonzero(sizes >= 2 * self._low)
        order, halves = np.argsort(labels, kind="stable"), np.zeros_like(labels)
        starts = np.concatenate([[0], np.cumsum(sizes)])
        for cluster in divisible.tolist():
            kernels.bisect(
                self._rows, order[starts[cluster] : starts[cluster + 1]], 2, self._low, self._high, halves
            )
        errors = _squared_distances(self._rows, centres, labels)
        gains = np.bincount(labels, errors - self._errors(2 * labels + halves))
        costs = np.bincount(labels, _squared_distances(self._rows, centres, seconds) - errors)
        split, gone, hosting = np.zeros((3, len(sizes)), bool)

        def dissolve(cluster: int) -> bool:
            """Sends its rows to their second choices, if those are untouched and have room."""
            hosts, guests = np.unique(
                seconds[order[starts[cluster] : starts[cluster + 1]]], return_counts=True
            )
            if split[cluster] or hosting[cluster] or cluster in hosts or (split[hosts] | gone[hosts]).any():
                return False
            if (sizes[hosts] + guests > self._high).any():
                return False
            gone[cluster] = hosting[hosts] = True
            sizes[hosts] += guests
            return True

        if may_add:
            split[divisible] = True
            for cluster in np.flatnonzero(costs < 0).tolist():
                dissolve(cluster)
        else:
            cheapest = collections.deque(np.argsort(costs, kind="stable").tolist())
            for cluster in divisible[np.argsort(-gains[divisible], kind="stable")].tolist():
                split[cluster], paid = not (gone[cluster] or hosting[cluster]), False
                while split[cluster] and not paid and cheapest and costs[cheapest[0]] < gains[cluster]:
                    paid = dissolve(cheapest.popleft())
                split[cluster] = paid
        return _renumber(np.where(gone[labels], 2 * seconds, 2 * labels + halves * split[labels]))


def _renumber(labels: Ints) -> Ints:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _nearest(rows: Floats, centres: Floats, count: int) -> Ints:
    padded = np.pad(centres, ((0, -len(centres) % TILE), (0, 0)), mode="edge")
    tiles = padded.reshape(len(padded) // TILE, TILE, centres.shape[1]).transpose(0, 2, 1).copy()
    found = np.zeros((len(rows), min(count, len(centres))), np.int64)
    middles = tiles.mean(axis=2).T.copy()
    names, probes = np.arange(len(centres)), min(PROBES, len(tiles))
    _in_slices(
        len(rows),
        1024,
        lambda at: kernels.nearest_centres(rows[at], tiles, middles, names, probes, found[at]),
    )
    return found


def _in_slices(count: int, step: int, work: Callable[[slice], None]) -> None:
    """Shares independent rows among the cores, where there are enough to pay for the threads."""
    if count < 2 * step:
        work(slice(count))
        return
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        list(pool.map(work, (slice(start, start + step) for start in range(0, count, step))))
