"""k-means over several parties' rows, in scikit-learn's manner."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from peerveil.clustering.in_memory import run_job
from peerveil.clustering.kernels import Labels
from peerveil.clustering.rows import as_rows, column_names
from peerveil.clustering.spec import JobSpec, Method
from peerveil.errors import InputError
from peerveil.spreadsheets.parquet import read_parquet

Bounds = tuple[ArrayLike, ArrayLike] | Mapping[str, tuple[float, float]]


class MultiPartyKMeans(BaseEstimator):  # type: ignore[misc]
    """Runs a job's parties and mediator in this process.

    Parameters
    ----------
    n_clusters : the number of clusters.
    method : what the mediator receives; one of `peerveil.clustering.spec.Method`.
    init : public starting centres, one row each. By default they are random, and never rows.
    max_iter, tol : as in scikit-learn. `private` runs as many iterations as its budget bears.
    scale : whether to divide each column by its standard deviation or, under `private`, its bounds.
    bounds : for `private`, `(lower, upper)` as numbers or one per column, or `{column: (lower, upper)}`.
    epsilon, delta : the budget of one `fit` under `private`.
    colluders : how many parties may side with the mediator under `private` and `paillier`; half by default.
    noise : the noise of the `-noise` methods, in standard deviations of each column.
    n_components : the width of the `-projection` methods' space; half the columns by default.
    random_state : an integer that picks the starting centres. Masks, noise and projections ignore it.

    Attributes
    ----------
    cluster_centers_, cluster_sizes_ : under `local`, these and the next have one entry for each party.
    unreliable_ : for each cluster, whether it is empty or mostly noise.
    labels_ : one array for each party.
    n_iter_, bytes_sent_, n_features_in_, and `feature_names_in_` for data frames.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: str = "private",
        init: ArrayLike | None = None,
        max_iter: int = 300,
        tol: float = 1e-4,
        scale: bool = False,
        bounds: Bounds | None = None,
        epsilon: float = 1.0,
        delta: float = 1e-6,
        colluders: int | None = None,
        noise: float = 0.5,
        n_components: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.scale = scale
        self.bounds = bounds
        self.epsilon = epsilon
        self.delta = delta
        self.colluders = colluders
        self.noise = noise
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, parties: Sequence[Any], y: None = None) -> Self:
        """Takes for each party an array or a data frame, in memory or on Dask, or a path to Parquet."""
        if not isinstance(parties, list | tuple) or not parties:
            raise InputError("fit takes a list with one array or data frame for each party.")
        sources = {f"party {number}": _opened(source) for number, source in enumerate(parties, 1)}
        names = _shared_names(list(sources.values()))
        rows = [as_rows(source, party, names) for party, source in sources.items()]
        columns = names or [str(column) for column in range(rows[0].width)]
        spec = JobSpec.build(
            parties=list(sources),
            columns=columns,
            n_clusters=self.n_clusters,
            method=self.method,
            scale=self.scale,
            init=None
            if self.init is None
            else np.concatenate(as_rows(self.init, "init", names).blocks).tolist(),
            max_iter=self.max_iter,
            tol=self.tol,
            seed=self.random_state,
            bounds=self._bounds(columns),
            budget={"epsilon": self.epsilon, "delta": self.delta},
            colluders=self.colluders,
            noise=self.noise,
            n_components=self.n_components,
        )
        run = run_job(spec, rows)

        which = slice(None) if spec.method is Method.LOCAL else 0
        self.cluster_centers_ = np.array([outcome.centres for outcome in run.outcomes])[which]
        self.cluster_sizes_ = np.array([run.sizes(party) for party in range(len(rows))])[which]
        self.unreliable_ = np.array([outcome.unreliable for outcome in run.outcomes])[which]
        self.labels_ = [outcome.labels for outcome in run.outcomes]
        self.n_iter_ = max(outcome.iterations for outcome in run.outcomes)
        self.bytes_sent_ = run.bytes_sent
        self.n_features_in_ = len(columns)
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        self._outcomes, self._names = run.outcomes, names
        return self

    def predict(self, rows: Any, party: int = 0) -> Labels:
        """The cluster of each of these rows. `party` matters under `local` only."""
        check_is_fitted(self)
        given = as_rows(_opened(rows), "the input", self._names)
        if given.width != self.n_features_in_:
            raise InputError(f"The input has {given.width} columns, not the {self.n_features_in_} fitted.")
        return self._outcomes[party].label(given)

    def _bounds(self, columns: list[str]) -> list[Any] | None:
        if self.bounds is None or self.method != Method.PRIVATE:
            return None
        if isinstance(self.bounds, Mapping):
            named = {str(column): pair for column, pair in self.bounds.items()}
            if missing := [column for column in columns if column not in named]:
                raise InputError(f"There are no bounds for {', '.join(map(repr, missing))}. Add them.")
            return [named[column] for column in columns]
        try:
            lower, upper = (np.broadcast_to(side, len(columns)).tolist() for side in self.bounds)
        except TypeError, ValueError:
            raise InputError(
                f"bounds must be (lower, upper), each one number or {len(columns)} of them, "
                "or a dictionary of (lower, upper) by column."
            ) from None
        return list(zip(lower, upper, strict=True))


def _opened(source: Any) -> Any:
    return read_parquet(Path(source)).frame if isinstance(source, str | PathLike) else source


def _shared_names(sources: list[Any]) -> list[str] | None:
    """Every name that a party has, so that a party who lacks one is told."""
    named = [names for source in sources if (names := column_names(source)) is not None]
    if named and len(named) < len(sources):
        raise InputError("Some parties name their columns and some do not. Give all frames, or all arrays.")
    return list(dict.fromkeys(name for names in named for name in names)) or None
