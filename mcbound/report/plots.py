"""Figures for papers. Line styles and markers carry the meaning, so they survive greyscale."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcbound.numerics.arrays import Floats
from mcbound.report import table_cells
from mcbound.report.blocks import printable
from mcbound.report.congestion_plot import congestion_panel
from mcbound.report.fonts import add_fallbacks, missing_glyphs, quiet_matching
from mcbound.report.sweep_page import point_label
from mcbound.results import Distance, Report

Panel: TypeAlias = Callable[[Axes], None]

_STYLE: Any = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "svg.hashsalt": "mcbound",
}
_PROVED, _PATHS = "#0072B2", "#D55E00"
_SYMBOLS = {"eta": r"$\eta$", "K": "$K$", "kappa": r"$\kappa$"}
_MOST_CURVES = 8
_ABOVE = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2, "columnspacing": 1}


def report_figure(reports: Sequence[Report]) -> Figure:
    """Returns a figure with a row of panels for each report."""
    return _figure([(report.name, _panels(report)) for report in reports])


def sweep_figure(reports: Sequence[Report], names: Sequence[str]) -> Figure:
    """Returns a figure of the gap against the first of the swept params, and of the distance curves."""
    panels: list[Panel] = [partial(_gap_over_param, reports, names)]
    if drawn := [report for report in reports if _curve(report)]:
        panels.append(partial(_cutoff, drawn, names))
    return _figure([(reports[0].name, panels)], height=3.8)


@quiet_matching()
def save(figure: Figure, path: Path) -> str:
    """Writes the figure, and returns the characters in it that no font could draw."""
    format = path.suffix[1:].lower()
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(format)
    with rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):  # missing glyphs
        figure.savefig(path, format=format, dpi=200, metadata=undated)
    return missing_glyphs(figure)


def _figure(rows: Sequence[tuple[str, Sequence[Panel]]], height: float = 3.1) -> Figure:
    with rc_context(_STYLE):
        size = 3.5 * max(len(panels) for _, panels in rows), height * len(rows)
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.add_gridspec(len(rows), 1)
        for k, (title, panels) in enumerate(rows):
            row = figure.add_subfigure(grid[k])
            row.suptitle(printable(title), parse_math=False)
            for column, panel in enumerate(panels, 1):
                panel(row.add_subplot(1, len(panels), column))
        add_fallbacks(figure)
    return figure


def _panels(report: Report) -> list[Panel]:
    panels: list[Panel] = [partial(_distance, report)] if _curve(report) else []
    if any(row.gap for row in report.truncations):
        panels.append(partial(_truncations, report))
    elif report.gap.lower or report.gap.truth or any(b and b.gap for b in report.bounds.values()):
        panels.append(partial(_bounds, report))
    if report.detail and report.detail.congestion is not None and np.isfinite(report.detail.congestion).any():
        panels.append(partial(congestion_panel, report.detail, report.chain.space != "finite"))
    return panels or [_empty]


def _empty(axes: Axes) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, "no positive gap or distance to draw", ha="center")


def _curve(report: Report) -> list[Distance]:
    rows = (report.detail and report.detail.curve) or report.distance
    known = [row for row in rows if row.steps < 1e300 and (row.truth, row.bound, row.paths) != (None,) * 3]
    return sorted(known, key=lambda row: row.steps)


def _series(values: Iterable[float | None]) -> Floats:
    """With a hole wherever there is nothing finite to draw."""
    return np.array([math.nan if value is None or value == math.inf else float(value) for value in values])


def _line(axes: Axes, x: Floats, y: Floats, style: str, **options: Any) -> None:
    if np.isfinite(y).any():
        axes.plot(x, y, style, **options)


def _spans(values: Floats, ratio: float) -> bool:
    """Whether a logarithmic axis would show these better."""
    values = values[np.isfinite(values)]
    return bool(values.size and values.min() > 0 and values.max() / ratio > values.min())


def _legend(axes: Axes, **options: Any) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(**options)


def _truth_label(report: Report) -> str:
    return "truth" if report.chain.space == "finite" else "truth (estimated)"


def _time_label(report: Report) -> str:
    return "steps" if report.chain.time == "discrete" else "time"


def _distance(report: Report, axes: Axes) -> None:
    curve = _curve(report)
    steps = _series(row.steps for row in curve)
    dot = "o" if len(curve) < 15 else ""
    paths, bound, truth = (_series(getattr(row, name) for row in curve) for name in ("paths", "bound", "truth"))
    _line(axes, steps, paths, ":" + dot, color=_PATHS, label=f"by paths ({report.paths_status})")
    _line(axes, steps, truth, "-" + dot, color="black", label=_truth_label(report))
    _line(axes, steps, bound, "--" + dot, color=_PROVED, label="proved bound")
    values = np.concatenate([paths, bound, truth])
    axes.set_ylim(max(values[values > 0].min(initial=0.1) / 2, 1e-8), 1.5)
    axes.set(yscale="log", xlabel=_time_label(report), ylabel="total variation distance")
    if _spans(steps[steps > 0], 1e3):
        axes.set_xscale("log", nonpositive="mask")
    _legend(axes)


def _truncations(report: Report, axes: Axes) -> None:
    states = _series(row.states for row in report.truncations)
    gaps = _series(row.gap for row in report.truncations)
    real = report.chain.space == "continuous"
    axes.plot(states, gaps, "o-", color="black", label="refinements" if real else "truncations")
    lower, upper = report.gap.lower, report.gap.upper
    if upper < math.inf:
        axes.axhspan(lower, upper, facecolor=(_PROVED, 0.25), edgecolor=_PROVED, ls="--", label="proved interval")
    elif lower:
        axes.axhline(lower, color=_PROVED, ls="--", label="proved lower bound")
    axes.set(xscale="log", xlabel="cells" if real else "states", ylabel="spectral gap")
    axes.set_xticks(states, [str(row.states) for row in report.truncations])
    axes.set_xticks([], minor=True)
    axes.margins(y=0.3 if real else 0.05)
    top = float(np.nanmax(gaps))
    if upper > 0 and _spans(np.append(gaps, _series([lower or None])), 30):
        axes.set_yscale("log")
    elif np.ptp(axes.get_ylim()) < 1e-3 * top:  # or rounding noise would fill the panel
        axes.set_ylim(0.99 * top, 1.01 * top)
    _legend(axes)


def _bounds(report: Report, axes: Axes) -> None:
    gaps = {_SYMBOLS.get(name, name): (b.gap, b.status) for name, b in report.bounds.items() if b and b.gap}
    if report.gap.lower:
        gaps["best"] = report.gap.lower, "proved"
    for status, face in (("proved", _PROVED), ("estimated", "white")):
        heights = _series(gap if how == status else None for gap, how in gaps.values())
        _line(axes, _series(range(len(gaps))), heights, "^", color=_PROVED, mfc=face, ms=7, label=status)
    if report.gap.truth:
        axes.axhline(report.gap.truth, color="black", label=_truth_label(report))
    axes.set_xticks(range(len(gaps)), list(gaps))
    axes.set(xlim=(-0.5, max(len(gaps), 1) - 0.5), xlabel="lower bound", ylabel="spectral gap")
    if _spans(_series([report.gap.truth, *(gap for gap, _ in gaps.values())]), 30):
        axes.set_yscale("log")
    else:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    _legend(axes)


def _colours(count: int) -> Any:
    return colormaps["viridis"](np.linspace(0, 0.85, count))


def _gap_over_param(reports: Sequence[Report], names: Sequence[str], axes: Axes) -> None:
    """The first param runs along the axis, and each value of the others has a line."""
    name, *others = names
    groups: dict[str, list[Report]] = {}
    for report in reports:
        groups.setdefault(printable(point_label(report, others)), []).append(report)
    numeric = all(isinstance(report.params[name], int | float) for report in reports)
    for (label, group), colour in zip(groups.items(), _colours(len(groups)), strict=True):
        if numeric:
            group.sort(key=lambda report: report.params[name])
        x: Any = [float(r.params[name]) if numeric else printable(table_cells.state(r.params[name])) for r in group]
        truth = _series(report.gap.truth for report in group)
        lower = _series(report.gap.lower or None for report in group)
        _line(axes, x, truth, "o-", color=colour if others else "black", label=label or _truth_label(group[0]))
        _line(axes, x, lower, "^--", mfc="none", ms=7, color=colour if others else _PROVED)
    if any(report.gap.lower for report in reports):
        axes.plot([], [], "^--", mfc="none", ms=7, color="grey" if others else _PROVED, label="proved lower bound")
    axes.set(xlabel=printable(name), ylabel="spectral gap")
    if _spans(_series(report.gap.truth or report.gap.lower for report in reports), 30):
        axes.set_yscale("log")
    if numeric and _spans(_series(report.params[name] for report in reports), 30):
        axes.set_xscale("log")
    if len(groups) <= _MOST_CURVES:
        _legend(axes, **_ABOVE)


def _cutoff(reports: Sequence[Report], names: Sequence[str], axes: Axes) -> None:
    """Time is logarithmic, so that cutoff shows as curves that steepen."""
    picks = np.unique(np.linspace(0, len(reports) - 1, _MOST_CURVES).round().astype(int))
    for index, colour in zip(picks, _colours(len(picks)), strict=True):
        curve, label = _curve(reports[index]), printable(point_label(reports[index], names))
        steps, truth = _series(row.steps or None for row in curve), _series(row.truth for row in curve)
        if np.isfinite(truth).any():
            _line(axes, steps, truth, "-", color=colour, label=label)
        else:
            _line(axes, steps, _series(row.bound for row in curve), "--", color=colour, label=f"{label} (bound)")
    axes.set(xscale="log", ylim=(0, 1.02), xlabel=_time_label(reports[0]), ylabel="total variation distance")
    _legend(axes, **_ABOVE)
