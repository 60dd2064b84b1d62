"""What the panels of a figure share."""

import math
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from mcbound.numerics.arrays import Floats
from mcbound.report.blocks import printable
from mcbound.results import Distance, Report

Panel: TypeAlias = Callable[[Axes], None]

PROVED, PATHS = "#0072B2", "#D55E00"
ABOVE = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2, "columnspacing": 1}


def text(words: str) -> str:
    """Returns users' text as a label, which is neither read as mathematics nor hidden from a legend."""
    return (" " * words.startswith("_") + printable(words)).replace("$", r"\$")


def distance_curve(report: Report) -> list[Distance]:
    """Returns the distances that can be drawn, in order of time."""
    rows = (report.detail and report.detail.curve) or report.distance
    known = [row for row in rows if (row.truth, row.bound, row.paths, *simulated_ends(row)) != (None,) * 5]
    return sorted((row for row in known if row.steps < 1e300), key=lambda row: row.steps)


def simulated_ends(row: Distance) -> tuple[float | None, float | None]:
    """Returns the low and the high end of the simulated distance."""
    return (row.simulated.low, row.simulated.high) if row.simulated else (None, None)


def series(values: Iterable[float | None]) -> Floats:
    """Returns the values, with a hole wherever there is nothing finite to draw."""
    return np.array([float(value) if value is not None and abs(value) < 1e300 else math.nan for value in values])


def line(axes: Axes, x: Any, y: Floats, style: str, **options: Any) -> None:
    """Draws a curve if it has a point. One between two holes gets a dot, since no line would show it."""
    known = np.pad(np.isfinite(y), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    if alone.any() and not style.strip("-:."):
        options |= {"marker": "o", "markevery": alone.tolist()}
    if known.any():
        axes.plot(x, y, style, **options)


def spans(values: Floats, ratio: float) -> bool:
    """Returns whether a logarithmic axis would show these better, and hide none."""
    values = values[np.isfinite(values)]
    return bool(values.size and values.min() > 0 and values.max() / ratio > values.min())


def legend(axes: Axes, **options: Any) -> None:
    """Adds a legend if anything has a label."""
    if axes.get_legend_handles_labels()[0]:
        axes.legend(**options)


def colours(count: int) -> Any:
    """Returns so many colours, which run from dark to light."""
    return colormaps["viridis"](np.linspace(0, 0.85, count))


def truth_label(report: Report) -> str:
    """Returns the name of a computed curve."""
    if report.chain.simulated and all(row.truth is None for row in report.mixing):
        return "simulated"
    return "truth" if report.chain.is_listed else "truth (estimated)"
