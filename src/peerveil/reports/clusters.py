"""A clustering job's results as files. All but the labels follow from what the method shared."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple, cast

import matplotlib
import numpy as np
from matplotlib.figure import Figure
lazy import pyarrow
lazy import pyarrow.parquet

from peerveil.clustering.kernels import Floats, Labels
from peerveil.clustering.party import Outcome
from peerveil.clustering.spec import JobSpec, Method
from peerveil.files import check_replaceable, spare_inputs, write_private
from peerveil.reports.plots import plot
from peerveil.spreadsheets.parties import Source
from peerveil.spreadsheets.writing import starts_with, write_table

_MOST_LABELS = 30  # on one axis
_CENTROIDS, _LABELS = ("cluster", "rows", "note"), ("party", "record", "cluster")


class Cluster(NamedTuple):
    name: str
    rows: int
    note: str
    centre: Floats


def clusters_of(spec: JobSpec, outcome: Outcome, sizes: Floats, prefix: str = "") -> list[Cluster]:
    note = "mostly noise" if spec.method is Method.PRIVATE else "empty"
    dust = np.abs(outcome.centres) < 1e-12 * np.abs(outcome.space.origin)  # a zero, after rounding errors
    return [
        Cluster(f"{prefix}{number}", round(size), note if unreliable else "", centre)
        for number, (size, unreliable, centre) in enumerate(
            zip(sizes, outcome.unreliable, np.where(dust, 0, outcome.centres), strict=True), 1
        )
    ]


def prepare_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """Fails now if the results have no place: a job spends its budget, and cannot be run again."""
    folder.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=folder).close()
    names = "centroids.csv", "labels.csv", "labels-*.parquet"
    spare_inputs(inputs, (path for name in names for path in folder.glob(name)))
    for name, header in (("centroids.csv", _CENTROIDS), ("labels.csv", _LABELS)):
        check_replaceable(folder / name, partial(starts_with, header))


def write_centroids(folder: Path, spec: JobSpec, clusters: Sequence[Cluster]) -> None:
    lines = ([each.name, each.rows, each.note, *each.centre.tolist()] for each in clusters)
    write_table(folder / "centroids.csv", [*_CENTROIDS, *spec.columns], lines, write_private)
    _draw(folder / "clusters.png", spec, clusters)


def write_labels(folder: Path, sources: Sequence[Source], labels: Sequence[Labels]) -> None:
    lines = []
    for number, (source, own) in enumerate(zip(sources, labels, strict=True), 1):
        if source.records is None:
            write_private(folder / f"labels-{number}.parquet", _parquet(own + 1))
        else:
            pairs = zip(source.records.tolist(), (own + 1).tolist(), strict=True)
            lines += [(source.party, record, label) for record, label in pairs]
    if len({record for _, record, _ in lines}) == len(lines):  # one table: keep its order
        lines.sort(key=lambda line: line[1])
    if lines:
        write_table(folder / "labels.csv", _LABELS, lines)


def _parquet(labels: Labels) -> bytes:
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table({"cluster": labels}), sink)
    return bytes(sink.getvalue())


def _draw(path: Path, spec: JobSpec, clusters: Sequence[Cluster]) -> None:
    """Centres only: a plot of rows would give away what the method protects."""
    centres = np.ma.masked_invalid([each.centre for each in clusters])
    offsets = centres - centres.mean(axis=0)
    shades = offsets / np.abs(offsets).max(axis=0)
    about = "about " if spec.method is Method.PRIVATE else ""
    names = [f"{each.name[-24:]}: {each.note or f'{about}{each.rows:,} rows'}" for each in clusters]
    title = f"Cluster centres by the method {spec.method}"
    with matplotlib.rc_context({"text.parse_math": False}), plot(path, title) as (panel,):
        cast(Figure, panel.figure).set_size_inches(np.clip(centres.shape[::-1], 5, 20) * (0.6, 0.3) + (4, 2))
        panel.grid(False)
        image = panel.imshow(shades, cmap="coolwarm", vmin=-1.3, vmax=1.3, aspect="auto")
        scale = panel.figure.colorbar(image, ticks=[-1, 0, 1], shrink=0.6)
        scale.set_ticklabels(["low", "average\ncentre", "high"])
        if len(names) <= _MOST_LABELS:
            panel.set_yticks(range(len(names)), names)
        if len(spec.columns) <= _MOST_LABELS:
            headings = [column[:24] for column in spec.columns]
            panel.set_xticks(range(len(headings)), headings, rotation=35, ha="right")
        if max(centres.shape) <= 20:
            for row, column in np.argwhere(~np.ma.getmaskarray(centres)):
                value = centres[row, column]
                text = f"{value:,.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.3g}"
                panel.text(column, row, text, ha="center", va="center", fontsize="x-small")
