"""Lloyd's loop, for every method. It sees totals only, so no step can pick a row."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from peerveil.clustering.kernels import Floats
from peerveil.clustering.space import Space
from peerveil.clustering.spec import JobSpec

# Yields each message for the mediator, is sent each reply, and returns a T.
type Exchange[T] = Generator[bytes, bytes, T]

MAX_SURPLUS = 3
_SURPLUS_ITERATIONS = 6
_SPLITTING_ITERATIONS = 20


class Sharing(Protocol):
    """What a method shares in an iteration, and how that is combined."""

    @property
    def least_size(self) -> float:
        """The size below which a cluster cannot be told from an empty one."""

    def means(self, centres: Floats) -> Exchange[tuple[Floats, Floats]]:
        """The mean and the number of all parties' rows nearest to each centre."""

    def settled(self, squared_shift: float, sizes: Floats) -> bool: ...


@dataclass(frozen=True)
class Start:
    """Where and how far to search, when the job gives no starting centres."""

    middle: Floats
    spread: Floats
    iterations: int
    surplus: int  # how many times the wanted number of clusters the rows can bear


class Solution(NamedTuple):
    centres: Floats
    sizes: Floats
    iterations: int


def lloyd(spec: JobSpec, space: Space, sharing: Sharing, start: Start) -> Exchange[Solution]:
    """Without `spec.init`, begins with surplus random centres and merges them after a few iterations.

    That escapes most of the poor optima that k-means++ avoids by picking rows.
    """
    random = np.random.RandomState(spec.seed)  # its stream is the same in every version of NumPy
    merge_at = min(_SURPLUS_ITERATIONS, start.iterations * 2 // 3)
    if spec.init is None:
        surplus = min(max(start.surplus, 1), MAX_SURPLUS) if merge_at > 1 else 1
        draws = random.standard_normal((surplus * spec.n_clusters, spec.dimensions))
        centres = start.middle + draws * start.spread / 2
    else:
        centres = space.encode(np.array(spec.init))

    for iteration in range(1, start.iterations + 1):
        means, sizes = yield from sharing.means(centres)
        empty = sizes < sharing.least_size
        previous, centres = centres, np.where(empty[:, None], centres, means)
        settled = sharing.settled(float(np.square(centres - previous).sum()), sizes)
        if len(centres) > spec.n_clusters and iteration == merge_at:
            centres, sizes = _merge(centres, np.where(empty, 0, sizes), spec.n_clusters)
            empty, settled = sizes == 0, False
        donors = np.flatnonzero(sizes >= 2 * sharing.least_size)
        if empty.any() and len(donors) and iteration < min(start.iterations, _SPLITTING_ITERATIONS):
            # An empty cluster's centre moves right beside a large one's, and so takes half of its rows.
            movers = np.flatnonzero(empty)[: len(donors)]
            odds = sizes[donors] ** 2
            chosen = random.choice(donors, len(movers), replace=False, p=odds / odds.sum())
            nudges = random.standard_normal((len(movers), spec.dimensions)) * start.spread / 1000
            centres[movers] = centres[chosen] + nudges
        elif settled and len(previous) == spec.n_clusters:
            break
    return Solution(centres, np.maximum(sizes, 0), iteration)


def without_messages(exchange: Exchange[Solution]) -> Solution:
    """Runs a loop whose sums need no mediator."""
    try:
        next(exchange)
    except StopIteration as end:
        solution: Solution = end.value
        return solution
    raise RuntimeError("This loop needs a mediator.")


def _merge(centres: Floats, sizes: Floats, wanted: int) -> tuple[Floats, Floats]:
    """Ward's rule: joins the pair that adds least to the squared error, until `wanted` are left."""
    squared = np.array([np.square(centres - centre).sum(axis=1) for centre in centres])
    while len(centres) > wanted:
        cost = squared * np.outer(sizes, sizes) / np.maximum(np.add.outer(sizes, sizes), 1)
        np.fill_diagonal(cost, np.inf)
        kept, gone = divmod(int(cost.argmin()), len(centres))
        sizes[kept] += sizes[gone]
        if sizes[gone]:
            centres[kept] += (centres[gone] - centres[kept]) * sizes[gone] / sizes[kept]
        squared[kept] = squared[:, kept] = np.square(centres - centres[kept]).sum(axis=1)
        rest = np.arange(len(centres)) != gone
        centres, sizes, squared = centres[rest], sizes[rest], squared[np.ix_(rest, rest)]
    return centres, sizes
