"""The tables of the stationary law, and of observables: at stationarity, over time, and over a long run."""

import math

from mcbound.report import table_cells
from mcbound.report.blocks import Block, Figure, Paragraph, table
from mcbound.report.rounding import label
from mcbound.report.table_cells import figure, state, truth
from mcbound.results import Observable, Report

_WHOLE, _HEAVIEST = 20, 10
"""The most states that are shown in full, and how many are shown of a chain with more."""
_COLUMNS = 4
"""Observables side by side."""


def means(report: Report) -> list[Block]:
    """Returns the table of each observable's stationary figures."""
    rows = [[name, *table_cells.observable(row, report)] for name, row in report.observe.items()]
    return table("At stationarity", ["", *table_cells.OBSERVABLE], rows)


def warm_up(report: Report) -> list[Block]:
    """Returns the tables of the means over time, and of the run lengths."""
    unit, blocks = table_cells.time_unit(report), []
    names = [name for name, row in report.observe.items() if row.transient]
    title = f"Means over time {table_cells.start(report, report.worst_start)}".strip()
    for group in (names[k : k + _COLUMNS] for k in range(0, len(names), _COLUMNS)):
        rows = [
            [Figure(label(time)), *(_transient(report.observe[name], index, report) for name in group)]
            for index, time in enumerate(report.observe[group[0]].steps)
        ]
        blocks += table(title, [unit, *group], rows)
    rows = [
        [name, figure(row.precision, digits=3), truth(_rounded(row.run_length), report, digits=3)]
        for name, row in report.observe.items()
        if row.run_length is not None
    ]
    return blocks + table("Run length for an average, after the warm-up", ["", "standard error", unit], rows)


def _rounded(length: float) -> float:
    """An int is written in full, and a long run needs no such detail."""
    return length if length < 1e6 else float(length)


def _transient(row: Observable, index: int, report: Report) -> str:
    return truth(row.transient[index], report, row.errors.get(f"transient.{index}"))


def stationary_law(report: Report) -> list[Block]:
    """Returns the table of every state of a small chain, or of the heaviest states and the mass that they hold."""
    shown = report.stationary
    is_whole = report.chain.states == len(shown) <= _WHOLE
    if not is_whole:
        shown = [row for row in shown if row.probability]
        shown = sorted(shown, key=lambda row: -float(f"{row.probability:.8e}"))[:_HEAVIEST]
    rows = [[state(row.state), truth(row.probability, report, row.error)] for row in shown]
    blocks = table("Stationary law" if is_whole else "Stationary law: heaviest states", ["state", "probability"], rows)
    if blocks and not is_whole:
        total = math.fsum(row.probability for row in shown)
        mass = "over 0.999" if total > 0.999 else truth(total, report, digits=3)
        more = f"The JSON report lists {len(report.stationary)}, and --vectors writes the whole law."
        blocks.append(Paragraph(f"These hold {mass} of the mass. {more}"))
    return blocks
