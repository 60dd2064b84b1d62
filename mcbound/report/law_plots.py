"""The panels of the stationary law, of the means over time, and of first passage."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mcbound.numerics.arrays import Floats
from mcbound.report.drawing import PROVED, Panel, colours, legend, line, series, spans, text
from mcbound.report.table_cells import time_unit
from mcbound.results import Detail, Report

_STYLES = ("-", "--", ":", "-.")
_MOST_MARGINALS, _MOST_BARS, _MOST_MEANS, _MOST_POINTS = 8, 30, 9, 2000
_UNSEEN = 1e-4
"""The ends of a long axis are cut where the law is below this share of its peak."""


def law_panels(report: Report) -> list[Panel]:
    """Returns the panels that this report has figures for."""
    panels: list[Panel] = []
    if report.detail and np.isfinite(report.detail.log_pi).any():
        panels.append(partial(_labelled, report.detail) if report.detail.labels else partial(_marginals, report))
    names = [name for name, row in report.observe.items() if any(mean is not None for mean in row.transient)]
    more = f"only the first {_MOST_MEANS} of {len(names)} observables are drawn" * (len(names) > _MOST_MEANS)
    panels += [partial(_warm_up, report, name, more) for name in names[:_MOST_MEANS]]
    if any(chance is not None for reach in report.reach.values() for chance in reach.by):
        panels.append(partial(_passage, report))
    return panels


def _labelled(detail: Detail, axes: Axes) -> None:
    assert detail.labels is not None
    count = len(detail.labels)
    rows = np.arange(count) if count <= _MOST_BARS else np.argsort(-detail.log_pi, kind="stable")[:_MOST_BARS]
    names = [label if len(label) <= 16 else label[:13] + "..." for label in (detail.labels[row] for row in rows)]
    axes.barh(range(len(rows)), np.exp(detail.log_pi[rows]), color="grey")
    axes.set_yticks(range(len(rows)), list(map(text, names)), fontsize=min(10, 170 / len(rows)))
    axes.set(xlabel="stationary probability", ylim=(len(rows) - 0.4, -0.6))
    if len(rows) < count:
        axes.set_title(f"the heaviest {len(rows)} of {count:,} states")


def _marginals(report: Report, axes: Axes) -> None:
    """On the reals the cells differ in width, so it is the distribution function that is drawn."""
    detail, is_real = report.detail, report.chain.space == "continuous"
    assert detail is not None
    names, pi = detail.names[:_MOST_MARGINALS], np.exp(detail.log_pi)
    for k, (name, colour) in enumerate(zip(names, colours(len(names)), strict=True)):
        values, groups = np.unique(detail.points[:, k], return_inverse=True)
        masses = np.bincount(groups, pi).astype(float)
        x, y = _distribution(values, masses) if is_real else _seen(values, masses)
        style = _STYLES[k % len(_STYLES)] + "o" * (len(x) <= 40)
        axes.plot(x, y, style, color=colour if len(names) > 1 else "black", label=text(name))
    several = len(detail.names) > 1
    what = "distribution function" if is_real else "probability"
    axes.set(xlabel="value" if several else text(names[0]), ylabel=f"stationary {'marginal ' * several}{what}")
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=not is_real))
    remarks = [{"countable": "on a truncation", "continuous": "on a grid"}.get(report.chain.space)]
    remarks += [f"{len(names)} of {len(detail.names)} coordinates"] * (len(names) < len(detail.names))
    axes.set_title(", ".join(filter(None, remarks)))
    if several:
        legend(axes, ncols=1 + (len(names) > 4))


def _distribution(values: Floats, masses: Floats) -> tuple[Floats, Floats]:
    below = np.cumsum(masses) - masses / 2
    inner = np.flatnonzero((below > 0.002) & (below < 0.998))
    rows = slice(max(inner[0] - 1, 0), inner[-1] + 2) if len(inner) else slice(None)
    return values[rows], below[rows]


def _seen(values: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """Without the empty ends of a long axis, and with only the peak of each run where there are too many to draw."""
    if len(values) > 40:
        seen = np.flatnonzero(masses >= _UNSEEN * masses.max())
        values, masses = (array[max(seen[0] - 1, 0) : seen[-1] + 2] for array in (values, masses))
    starts = np.arange(0, len(values), -(-len(values) // _MOST_POINTS))
    return values[starts], np.maximum.reduceat(masses, starts)


def _warm_up(report: Report, name: str, remark: str, axes: Axes) -> None:
    row = report.observe[name]
    times, means = series(row.steps), series(row.transient)
    mark = "" if report.chain.is_listed else " (estimated)"
    if report.detail and name in report.detail.warm_up:
        axes.plot(*report.detail.warm_up[name].T, "-", color="black", label=f"over time{mark}")
        axes.plot(times, means, "o", color="black")
    else:
        order = np.argsort(times)
        line(axes, times[order], means[order], "o-", color="black", label=f"over time{mark}")
    if row.mean is not None and np.isfinite(row.mean):
        axes.axhline(row.mean, color=PROVED, ls="--", label="at stationarity")
    axes.set(xlabel=time_unit(report), ylabel=text(f"mean of {name}"))
    axes.set_title(remark, fontsize=8)
    low, high = axes.get_ylim()
    if high - low < 1e-6 * abs(high):  # or rounding noise would fill the panel
        axes.set_ylim(high - 0.01 * abs(high), high + 0.01 * abs(high))
    legend(axes)


def _passage(report: Report, axes: Axes) -> None:
    times, chances = [], []
    for k, ((name, reach), colour) in enumerate(zip(report.reach.items(), colours(len(report.reach)), strict=True)):
        order = np.argsort(series(reach.steps[: len(reach.by)]))
        times.append(series(reach.steps)[order])
        chances.append(series(reach.by)[order])
        line(axes, times[-1], chances[-1], "o" + _STYLES[k % len(_STYLES)], color=colour, label=text(name))
    axes.set(xlabel=time_unit(report), ylabel="probability of having arrived")
    if spans(np.concatenate(times), 100):
        axes.set_xscale("log")
    if spans(np.concatenate(chances), 1e3):
        axes.set_yscale("log")
    else:
        axes.set_ylim(bottom=0)
    legend(axes)
