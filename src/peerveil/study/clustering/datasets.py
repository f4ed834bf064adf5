"""The rows that the study runs on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from peerveil.clustering.kernels import Floats
from peerveil.clustering.rows import Rows
from peerveil.clustering.space import profile
from peerveil.errors import InputError


@dataclass(frozen=True, repr=False)
class Dataset:
    """Filled and standardised beforehand, so that every method and metric works in the same units."""

    name: str
    rows: Floats
    party_sizes: Sequence[int]
    clusters: int

    @property
    def parties(self) -> list[Floats]:
        return np.split(self.rows, np.cumsum(self.party_sizes)[:-1])

    def dealt(self, parties: int, rows: int | None = None) -> Dataset:
        """Some or all of the rows, dealt out at random."""
        drawn = np.random.default_rng(0).permutation(self.rows)[:rows]
        return Dataset(
            self.name, drawn, [len(part) for part in np.array_split(drawn, parties)], self.clusters
        )


def from_parties(name: str, parties: Sequence[Rows], columns: Sequence[str], clusters: int) -> Dataset:
    sizes = [profile(rows, name, tuple(columns))[0] for rows in parties]
    values = np.ma.masked_invalid(
        np.concatenate([block for rows in parties for block in rows.each(np.asarray)])
    )
    varies = np.ma.filled(np.ma.ptp(values, axis=0) > 0, False)
    if varies.sum() < 2 or len(values) < 2 * clusters:
        raise InputError(
            f"The study needs two columns that vary and {2 * clusters} rows. Give it more, or fewer clusters."
        )
    filled = (values - values.mean(axis=0))[:, varies].filled(0)
    return Dataset(name, _standardised(filled), sizes, clusters)


def generate(rows: int, columns: int, clusters: int, parties: int, name: str = "generated") -> Dataset:
    """Normal clusters of unequal size and shape, which overlap a little. The same on every call."""
    random = np.random.default_rng(0)
    sizes = random.multinomial(rows, random.dirichlet(np.full(clusters, 8)))
    groups = [
        random.normal(0, 1.2, columns)
        + random.normal(size=(size, columns)) @ random.normal(0, columns**-0.5, (columns, columns))
        for size in sizes
    ]
    return Dataset(name, _standardised(np.concatenate(groups)), [rows], clusters).dealt(parties)


def _standardised(rows: Floats) -> Floats:
    return np.ascontiguousarray((rows - rows.mean(axis=0)) / rows.std(axis=0))
