"""Each edge's term in eta, drawn over the state space where that has one or two dimensions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from mcbound.numerics.arrays import Floats
from mcbound.results import Detail

_LABEL = r"edge congestion (term in $\eta$)"
_COLOUR = "#D55E00"
_MOST_POINTS = 2000
_MOST_EDGES = 40_000


def congestion_panel(detail: Detail, truncated: bool, axes: Axes) -> None:
    """Draws each edge's term in eta on these axes."""
    assert detail.edges is not None and detail.congestion is not None
    if truncated:
        axes.set_title("on a truncation")
    finite = np.isfinite(detail.congestion)
    load = detail.congestion[finite]
    if detail.labels or len(detail.names) > 2:
        _along(axes, np.arange(1.0, len(load) + 1), np.sort(load)[::-1], "edges, most congested first")
        return
    tails, heads = (detail.points[ends[finite]] for ends in detail.edges)
    if len(detail.names) == 1:
        _along(axes, np.maximum(tails, heads)[:, 0], load, f"{detail.names[0]} (the edge's upper end)")
    else:
        _across(axes, tails, heads, load)
        axes.set(xlabel=detail.names[0], ylabel=detail.names[1])


def _along(axes: Axes, x: Floats, load: Floats, label: str) -> None:
    """The largest load at each position, or in each run of positions where there are too many to draw."""
    order = np.argsort(x, kind="stable")
    positions, starts = np.unique(x[order], return_index=True)
    stride = -(-len(positions) // _MOST_POINTS)
    peaks = np.maximum.reduceat(load[order], starts[::stride])
    axes.plot(positions[::stride], peaks, "o-" if len(peaks) < 40 else "-", color=_COLOUR)
    axes.set(xlabel=label, ylabel=_LABEL)
    if peaks.max() > 1e3 * np.median(peaks) > 0:
        axes.set_yscale("log")
    else:
        axes.set_ylim(0, 1.08 * peaks.max() or 1)


def _across(axes: Axes, tails: Floats, heads: Floats, load: Floats) -> None:
    order = np.argsort(load)  # the heaviest edges are drawn last, and are never thinned out
    if len(order) > _MOST_EDGES:
        rest = np.random.default_rng(0).choice(len(order), _MOST_EDGES, replace=False)
        order = order[np.union1d(rest, np.arange(len(order) - _MOST_POINTS, len(order)))]
    wide = load.max() > 1e3 * np.median(load) > 0
    lines = LineCollection(
        list(np.stack([tails[order], heads[order]], axis=1)),
        array=load[order],
        cmap="magma_r",
        norm="log" if wide else "linear",
        linewidths=float(np.clip(250 / np.sqrt(len(order)), 1, 3)),
        rasterized=len(order) > _MOST_POINTS,
    )
    axes.add_collection(lines)
    axes.autoscale()
    axes.figure.colorbar(lines, ax=axes, label=_LABEL)
