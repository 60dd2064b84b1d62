"""The panels of a sweep. Whatever cannot be drawn is marked at the panel's edge, or named in a remark."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mcbound.numerics.arrays import Floats
from mcbound.report import table_cells
from mcbound.report.drawing import (
    ABOVE,
    PATHS,
    PROVED,
    Panel,
    colours,
    distance_curve,
    legend,
    line,
    series,
    simulated_ends,
    spans,
    text,
    truth_label,
)
from mcbound.report.sweep_page import point_label
from mcbound.report.swept_figures import Swept, mismatches, swept
from mcbound.results import Distance, Enclosed, Report

_MOST_NAMED, _MOST_CURVES, _MOST_PANELS = 8, 200, 18


class SweepPanels:
    """The panels for a sweep's reports. The first param runs along the axis, and each value of the rest has a line."""

    def __init__(self, reports: Sequence[Report], names: Sequence[str], paths: Sequence[str]) -> None:
        self._reports, self._names = reports, names
        self.remarks = mismatches(reports, paths)
        """What the panels leave out, or would hide."""
        along = [report.params[names[0]] for report in reports]
        self._ticks: list[str] = []
        if all(isinstance(value, int | float) and abs(value) < 1e300 for value in along):
            self._x = series(along)
        else:
            words = [table_cells.state(value) for value in along]
            places = {word: k for k, word in enumerate(dict.fromkeys(words))}
            self._ticks, self._x = list(places), series(places[word] for word in words)
        groups: dict[str, list[int]] = {}
        for k in np.argsort(self._x, kind="stable").tolist():
            groups.setdefault(repr([reports[k].params[name] for name in names[1:]]), []).append(k)
        self._groups = self._thinned(list(groups.values()), "lines of each panel")
        figures = swept(reports, paths)
        if not paths and len(figures) > _MOST_PANELS:
            left = table_cells.listing([figure.name for figure in figures[_MOST_PANELS:]], 4)
            self.remarks.append(f"There is no room for {left}; choose the panels with --figure.")
            figures = figures[:_MOST_PANELS]
        self.panels: list[Panel] = [partial(self._over_param, figure) for figure in figures]
        for figure in figures:
            self._remark_on(figure)
        if not paths and (drawn := [k for k, report in enumerate(reports) if distance_curve(report)]):
            self._remark("No distance curve", sorted(set(range(len(reports))) - set(drawn)))
            self.panels.append(partial(self._cutoff, self._thinned(drawn, "distance curves")))

    def _thinned(self, curves: list[Any], what: str) -> list[Any]:
        if len(curves) > _MOST_CURVES:
            self.remarks.append(f"Only {_MOST_CURVES} of the {len(curves):,} {what} are drawn, evenly spaced.")
        return [curves[k] for k in _evenly(len(curves), _MOST_CURVES)]

    def _remark(self, what: str, points: Sequence[int]) -> None:
        if points:
            labels = [point_label(self._reports[k], self._names) for k in points[:3]]
            more = f" and {len(points) - 3:,} more" * (len(points) > 3)
            self.remarks.append(f"{what} at {'; '.join(labels)}{more}.")

    def _remark_on(self, figure: Swept) -> None:
        self._remark(f"No value for {figure.name}", [k for k, v in enumerate(figure.values) if _best(v) is None])
        for end, what in (("truth", "truth"), ("lower", "proved lower end"), ("upper", "proved upper end")):
            drawn = np.isfinite(series(getattr(value, end) for value in figure.values))
            others = np.isfinite(series(map(_best, figure.values)))
            if drawn.any():
                self._remark(f"No finite {what} for {figure.name}", np.flatnonzero(others & ~drawn).tolist())

    def _labels(self, points: Sequence[int], names: Sequence[str]) -> list[str]:
        """With four digits, if those tell the points apart."""
        labels = [point_label(self._reports[k], names) for k in points]
        short = [re.sub(r"\d*\.\d{5,}", lambda found: f"{float(found[0]):.4g}", label) for label in labels]
        return [text(label) for label in (short if len(set(short)) == len(set(labels)) else labels)]

    def _over_param(self, figure: Swept, axes: Axes) -> None:
        several, named = len(self._groups) > 1, _evenly(len(self._groups), _MOST_NAMED)
        labels = self._labels([rows[0] for rows in self._groups], self._names[1:])
        truth, lower, upper = (series(getattr(v, end) for v in figure.values) for end in ("truth", "lower", "upper"))
        for k, (rows, colour) in enumerate(zip(self._groups, colours(len(self._groups)), strict=True)):
            first, x = self._reports[rows[0]], self._x[rows]
            dots = "o" * (len(rows) <= 40)
            # Each line is thinner than the last, so that one which coincides with it does not hide it.
            size = 1 + (1 - k / (len(self._groups) - 1)) * (len(self._groups) <= _MOST_NAMED) if several else 1
            line(axes, x, truth[rows], dots + "-", color=colour if several else "black", lw=1.3 * size, ms=4 * size)
            for end, marker in ((lower, "^"), (upper, "v")):
                style = marker * bool(dots) + "--"
                line(axes, x, end[rows], style, mfc="none", ms=7, lw=0.8, color=colour if several else PROVED)
            if k in named and (several or np.isfinite(truth).any()):
                name = labels[k] if several else truth_label(first)
                axes.plot([], [], dots + "-", color=colour if several else "black", label=name)
        for end, marker, name in ((lower, "^", "proved lower end"), (upper, "v", "proved upper end")):
            if np.isfinite(end).any():
                axes.plot([], [], marker + "--", mfc="none", lw=0.8, color="grey" if several else PROVED, label=name)
        self._mark_edges(figure, axes)
        axes.set(xlabel=text(self._names[0]), ylabel=text(figure.name))
        _scale(axes, np.concatenate([truth, lower, upper]))
        if self._ticks:
            names = [text(tick if len(tick) <= 16 else tick[:13] + "...") for tick in self._ticks]
            axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
        elif spans(self._x, 30):
            axes.set_xscale("log")
        _legend(axes, len(self._groups))

    def _mark_edges(self, figure: Swept, axes: Axes) -> None:
        best = [_best(value) for value in figure.values]
        marks = (
            ([value is not None and value >= 1e300 for value in best], 1, "*", "infinite, or past 1e300"),
            ([value is not None and value <= -1e300 for value in best], 0, "*", "minus infinity"),
            ([value is None for value in best], 0, "x", "no value"),
        )
        for rows, height, marker, name in marks:
            if (x := self._x[rows]).size:
                edge = {"transform": axes.get_xaxis_transform(), "clip_on": False, "scaley": False}
                axes.plot(x, np.full(x.size, height), marker, ms=7, color=PATHS, label=name, **edge)  # type: ignore[arg-type]

    def _cutoff(self, points: Sequence[int], axes: Axes) -> None:
        """Time is logarithmic, so that cutoff shows as curves that steepen."""
        named, times, has_bounds = _evenly(len(points), _MOST_NAMED), [], False
        labels = self._labels(points, self._names)
        for k, (point, colour) in enumerate(zip(points, colours(len(points)), strict=True)):
            report = self._reports[point]
            curve = distance_curve(report)
            steps = series(row.steps for row in curve)
            truth = series(_best_distance(row) for row in curve)
            bound = series(row.paths if row.bound is None else row.bound for row in curve)
            line(axes, steps, truth, "-", color=colour)
            if (np.isnan(truth) & np.isfinite(bound)).any():
                line(axes, steps, bound, "--", color=colour)
                has_bounds = True
            if k in named:
                axes.plot([], [], "-", color=colour, label=labels[k])
            times += steps.tolist()
        if has_bounds:
            axes.plot([], [], "--", color="grey", label="upper bound")
        if least := min(filter(None, times), default=0):
            axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(least)), linscale=0.5)
            axes.set_xlim(left=min(times))
        axes.set(ylim=(0, 1.02), xlabel=table_cells.time_unit(self._reports[0]), ylabel="total variation distance")
        _legend(axes, len(points))


def _best_distance(row: Distance) -> float | None:
    """The truth, or else the simulated high end, or else the low one."""
    return next((x for x in (row.truth, *simulated_ends(row)[::-1]) if x is not None), None)


def _legend(axes: Axes, curves: int) -> None:
    title = f"{_MOST_NAMED} of {curves} curves are named" if curves > _MOST_NAMED else None
    legend(axes, title=title, title_fontsize=8, **ABOVE)


def _evenly(count: int, most: int) -> list[int]:
    return sorted(set(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()))


def _best(value: Enclosed) -> float | None:
    return next((x for x in (value.truth, value.lower, value.upper) if x is not None), None)


def _scale(axes: Axes, values: Floats) -> None:
    """Logarithmic where the values span a wide range, but linear near a 0, and throughout if any is negative."""
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if not values.size:
        axes.set_yticks([])
    elif spans(values, 30):
        axes.set_yscale("log")
    elif values.min() == 0 and spans(sizes, 1e3):
        least = max(sizes.min(), 1e-250 * sizes.max(), 1e-290)
        decades = math.log10(sizes.max() / least)
        axes.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(least)), linscale=max(1, decades / 8))
        axes.yaxis.get_major_locator().set_params(numticks=7)  # type: ignore[call-arg]
    elif np.ptp(values) < 1e-6 * (top := sizes.max(initial=0)):  # or rounding noise would fill the panel
        axes.set_ylim(values.min() - 0.01 * top, values.max() + 0.01 * top)
