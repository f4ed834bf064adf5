"""The study as one self-contained HTML page, with its numbers as CSV."""

import base64
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from peerveil.clustering.spec import Method
from peerveil.files import write_private
from peerveil.reports.plots import plot
from peerveil.spreadsheets.writing import write_table
from peerveil.study.clustering.datasets import Dataset
from peerveil.study.clustering.experiments import SCALING_ITERATIONS, Cost, Result
from peerveil.study.clustering.exposure import RECOVERED_WITHIN

_MARKERS = dict(zip(Method, "*sssooox+D", strict=True))


def write_report(folder: Path, data: Dataset, results: Sequence[Result], costs: Sequence[Cost]) -> Path:
    write_table(folder / "results.csv", Result._fields, results)
    write_table(folder / "scaling.csv", Cost._fields, costs)
    _draw_trade_offs(folder / "trade-offs.png", results)
    _draw_scaling(folder / "scaling.png", costs)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    page = template.render(
        data=data,
        results=results,
        iterations=SCALING_ITERATIONS,
        within=RECOVERED_WITHIN,
        image=lambda name: base64.b64encode((folder / name).read_bytes()).decode(),
    )
    write_private(folder / "report.html", page.encode())
    return folder / "report.html"


def _draw_trade_offs(path: Path, results: Sequence[Result]) -> None:
    strongest = {(each.method, each.setting): each for each in results}
    for each in results:
        if each.rmse < strongest[each.method, each.setting].rmse:
            strongest[each.method, each.setting] = each
    with plot(path, "Each method against its strongest attack", columns=2, rows=2) as panels:
        distance, rand, time, traffic = panels
        distance.set(xlabel="conditional privacy loss", ylabel="intra-cluster distance (pooled = 1)")
        rand.set(xlabel="RMSE of the reconstruction", ylabel="adjusted Rand score")
        time.set(xlabel="conditional privacy loss", ylabel="seconds", yscale="log")
        traffic.set(xlabel="conditional privacy loss", ylabel="bytes", yscale="log")
        for method in Method:
            if own := [each for each in strongest.values() if each.method is method]:
                loss = [each.privacy_loss for each in own]
                _line(distance, method, loss, [each.distance for each in own])
                _line(rand, method, [each.rmse for each in own], [each.adjusted_rand for each in own])
                _line(time, method, loss, [each.seconds for each in own])
                if method is not Method.LOCAL:  # nothing has no place on a log scale
                    _line(traffic, method, loss, [each.bytes for each in own])
        _legend(distance)


def _draw_scaling(path: Path, costs: Sequence[Cost]) -> None:
    with plot(path, f"The cost of at most {SCALING_ITERATIONS} iterations", columns=2, rows=2) as panels:
        for varied, time, traffic in zip(("rows", "parties"), panels[:2], panels[2:], strict=True):
            sizes = sorted({getattr(each, varied) for each in costs if each.varied == varied})
            for method in Method:
                if own := [each for each in costs if (each.varied, each.method) == (varied, method)]:
                    _line(time, method, sizes, [each.party_seconds + each.mediator_seconds for each in own])
                    if method is not Method.LOCAL:
                        _line(traffic, method, sizes, [each.bytes for each in own])
            for panel, unit in (time, "seconds"), (traffic, "bytes"):
                panel.set(xlabel=varied, ylabel=unit, xscale="log", yscale="log")
                panel.set_xticks(sizes, [f"{size:,}" for size in sizes])
                panel.xaxis.set_minor_formatter(NullFormatter())
        _legend(panels[0])


def _line(panel: Axes, method: Method, x: Sequence[float], y: Sequence[float]) -> None:
    colour = f"C{list(Method).index(method)}"
    panel.plot(x, y, marker=_MARKERS[method], color=colour, gid=method, fillstyle="none", markeredgewidth=1.6)


def _legend(panel: Axes) -> None:
    names = [line.get_gid() or "" for line in panel.lines]
    panel.figure.legend(panel.lines, names, loc="outside lower center", ncols=5, frameon=False)
