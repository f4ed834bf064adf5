"""One look for every plot, drawn without a display."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Petroff's ten colours stay apart for colour-blind readers.
STYLE = "petroff10"
PANEL_INCHES = (6.4, 4.2)


@contextmanager
def plot(path: Path, title: str, columns: int = 1, rows: int = 1) -> Iterator[list[Axes]]:
    """Yields the panels in reading order, then gives those with labelled lines a legend and saves."""
    with matplotlib.style.context(STYLE):
        width, height = PANEL_INCHES
        figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
        figure.suptitle(title)
        panels = list(figure.subplots(rows, columns, squeeze=False).flat)
        for panel in panels:
            panel.spines[["top", "right"]].set_visible(False)
            panel.set_axisbelow(True)
            panel.grid(alpha=0.25)
        yield panels
        for panel in panels:
            if panel.get_legend() is None and panel.get_legend_handles_labels()[0]:
                panel.legend(frameon=False, fontsize="small")
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=130)
