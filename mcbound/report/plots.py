"""Figures for papers. Line styles and markers carry the meaning, so they survive greyscale."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcbound.report import table_cells
from mcbound.report.blocks import printable
from mcbound.report.congestion_plot import congestion_panel
from mcbound.report.drawing import (
    PATHS,
    PROVED,
    Panel,
    distance_curve,
    legend,
    line,
    series,
    simulated_ends,
    spans,
    truth_label,
)
from mcbound.report.fonts import add_fallbacks, missing_glyphs, quiet_matching
from mcbound.report.law_plots import law_panels
from mcbound.report.sweep_plots import SweepPanels
from mcbound.results import Report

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
_SYMBOLS = {"eta": r"$\eta$", "K": "$K$", "kappa": r"$\kappa$"}


def report_figure(reports: Sequence[Report]) -> Figure:
    """Returns a figure with the panels of each report."""
    return _figure([(report.name, _panels(report)) for report in reports])


def sweep_figure(
    reports: Sequence[Report], names: Sequence[str], paths: Sequence[str] = (), failed: Sequence[str] = ()
) -> tuple[Figure, list[str]]:
    """Returns a figure of the figures at these paths, or of the main ones, and the remarks on what it leaves out.

    `names` are the swept params, and `failed` the points that gave no report.
    """
    sweep = SweepPanels(reports, names, paths)
    more = f" and {len(failed) - 3:,} more" * (len(failed) > 3)
    remarks = [f"No report at {'; '.join(failed[:3])}{more}."] * bool(failed) + sweep.remarks
    return _figure([(reports[0].name, sweep.panels or [_empty])], 3.8, " ".join(remarks)), remarks


@quiet_matching()
def save(figure: Figure, path: Path) -> str:
    """Writes the figure, and returns the characters in it that no font could draw."""
    format = path.suffix[1:].lower()
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(format)
    with rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):  # missing glyphs
        figure.savefig(path, format=format, dpi=200, metadata=undated)
    return missing_glyphs(figure)


def _figure(parts: Sequence[tuple[str, Sequence[Panel]]], height: float = 3.1, caption: str = "") -> Figure:
    """Each part has a title, and as many rows as its panels need."""
    most = max(len(panels) for _, panels in parts)
    columns = 2 if most == 4 else min(most, 3)
    rows = [math.ceil(len(panels) / columns) for _, panels in parts]
    lines = textwrap.wrap(printable(caption), 58 * columns)
    with rc_context(_STYLE):
        figure = Figure(figsize=(3.5 * columns, height * sum(rows) + 0.15 * len(lines)), layout="constrained")
        grid = figure.add_gridspec(len(parts), 1, height_ratios=rows)
        for k, (title, panels) in enumerate(parts):
            part = figure.add_subfigure(grid[k])
            part.suptitle(printable(title), parse_math=False)
            for place, panel in enumerate(panels, 1):
                panel(part.add_subplot(rows[k], min(len(panels), columns), place))
        if lines:
            part.supxlabel("\n".join(lines), fontsize=8, parse_math=False)
        add_fallbacks(figure)
    return figure


def _panels(report: Report) -> list[Panel]:
    panels: list[Panel] = [partial(_distance, report)] if distance_curve(report) else []
    if any(row.gap for row in report.truncations):
        panels.append(partial(_truncations, report))
    elif report.gap.lower or report.gap.truth or any(b and b.gap for b in report.bounds.values()):
        panels.append(partial(_bounds, report))
    if report.detail and report.detail.congestion is not None and np.isfinite(report.detail.congestion).any():
        panels.append(partial(congestion_panel, report.detail, report.chain.space != "finite"))
    return panels + law_panels(report) or [_empty]


def _empty(axes: Axes) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, "no figure to draw", ha="center")


def _distance(report: Report, axes: Axes) -> None:
    curve = distance_curve(report)
    steps = series(row.steps for row in curve)
    dot = "o" if len(curve) < 15 else ""
    paths, bound, truth = (series(getattr(row, name) for row in curve) for name in ("paths", "bound", "truth"))
    line(axes, steps, paths, ":" + dot, color=PATHS, label=f"by paths ({report.paths_status})")
    line(axes, steps, truth, "-" + dot, color="black", label=truth_label(report))
    line(axes, steps, bound, "--" + dot, color=PROVED, label="proved bound")
    lower = series(row.lower or None for row in curve)
    line(axes, steps, lower, "-." + dot, color=PROVED, lw=0.8, zorder=1, label="proved lower bound")
    low, high = (series(ends) for ends in zip(*map(simulated_ends, curve), strict=True))
    line(axes, steps, high, "-" + dot, color=PATHS, label="simulated, high")
    line(axes, steps, low, ":" + dot, color=PATHS, label="simulated, low")
    if np.isfinite(high).any():
        axes.fill_between(steps, np.nan_to_num(low, nan=1e-9), high, color=PATHS, alpha=0.15, lw=0)
    values = np.concatenate([paths, bound, truth, low, high])
    axes.set_ylim(max(values[values > 0].min(initial=0.1) / 2, 1e-8), 1.5)
    axes.set(yscale="log", xlabel=table_cells.time_unit(report), ylabel="total variation distance")
    if spans(steps[steps > 0], 1e3):
        axes.set_xscale("log", nonpositive="mask")
    legend(axes)


def _truncations(report: Report, axes: Axes) -> None:
    states = series(row.states for row in report.truncations)
    gaps = series(row.gap for row in report.truncations)
    real = report.chain.space == "continuous"
    axes.plot(states, gaps, "o-", color="black", label="refinements" if real else "truncations")
    lower, upper = report.gap.lower, report.gap.upper
    if upper < math.inf:
        axes.axhspan(lower, upper, facecolor=(PROVED, 0.25), edgecolor=PROVED, ls="--", label="proved interval")
    elif lower:
        axes.axhline(lower, color=PROVED, ls="--", label="proved lower bound")
    axes.set(xscale="log", xlabel="cells" if real else "states", ylabel="spectral gap")
    axes.set_xticks(states, [str(row.states) for row in report.truncations])
    axes.set_xticks([], minor=True)
    axes.margins(y=0.3 if real else 0.05)
    top = float(np.nanmax(gaps))
    if upper > 0 and spans(np.append(gaps, series([lower or None])), 30):
        axes.set_yscale("log")
    elif np.ptp(axes.get_ylim()) < 1e-3 * top:  # or rounding noise would fill the panel
        axes.set_ylim(0.99 * top, 1.01 * top)
    legend(axes)


def _bounds(report: Report, axes: Axes) -> None:
    gaps = {_SYMBOLS.get(name, name): (b.gap, b.status) for name, b in report.bounds.items() if b and b.gap}
    if report.gap.lower:
        gaps["best"] = report.gap.lower, "proved"
    for status, face in (("proved", PROVED), ("estimated", "white")):
        heights = series(gap if how == status else None for gap, how in gaps.values())
        line(axes, series(range(len(gaps))), heights, "^", color=PROVED, mfc=face, ms=7, label=status)
    if report.gap.truth:
        axes.axhline(report.gap.truth, color="black", label=truth_label(report))
    axes.set_xticks(range(len(gaps)), list(gaps))
    axes.set(xlim=(-0.5, max(len(gaps), 1) - 0.5), xlabel="lower bound", ylabel="spectral gap")
    if spans(series([report.gap.truth, *(gap for gap, _ in gaps.values())]), 30):
        axes.set_yscale("log")
    else:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    legend(axes)
