"""Many reports of one spec as a page, with a row for each point."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from mcbound.report import table_cells
from mcbound.report.blocks import Block, Heading, Paragraph, items, table
from mcbound.report.explain import explanation
from mcbound.report.layout import LEGEND, SYMBOLS, gap_label, mixing_label, path_cells
from mcbound.report.swept_figures import absorption_paths, mismatches, swept
from mcbound.report.table_cells import truth
from mcbound.results import Enclosed, Mixing, Observable, Reach, Report


def point_label(report: Report, names: Sequence[str]) -> str:
    """Returns the values of the swept params at one point, as in "b = 0.3, n = 8"."""
    return ", ".join(f"{name} = {table_cells.param(report.params[name])}" for name in names)


def sweep_page(
    reports: Sequence[Report], names: Sequence[str], explain: bool = False, paths: Sequence[str] = ()
) -> list[Block]:
    """Returns the blocks of a sweep's page. `names` are the swept params, and `paths` the figures to show first."""

    def section(title: str, header: list[str], row: Callable[[Report], list[str]]) -> list[Block]:
        return tabulated(title, header, map(row, reports))

    def tabulated(title: str, header: list[str], rows: Iterable[list[str]]) -> list[Block]:
        points = ([table_cells.param(report.params[name]) for name in names] for report in reports)
        return table(title, [*names, *header], [a + b for a, b in zip(points, rows, strict=True)], keys=len(names))

    first = reports[0]
    has_gap = not all(r.chain.simulated and r.gap.truth is None and not r.gap.method for r in reports)
    is_simulated = all(r.chain.simulated and all(row.truth is None for row in r.mixing) for r in reports)
    blocks: list[Block] = [Heading(first.name)]
    for chosen in swept(reports, paths) if paths else ():
        cells = map(_chosen, chosen.values, reports)
        blocks += tabulated(chosen.name, ["proved", "simulated" if is_simulated else "truth"], cells) or [
            Paragraph(f"No point has {chosen.name}.", True)
        ]
    blocks += [Paragraph(warning, True) for warning in mismatches(reports, paths)]
    blocks += section(
        gap_label(min(reports, key=lambda report: bool(report.chain.reversible))) if has_gap else "Proposals",
        ["proved", "truth", "acceptance"],
        _gap,
    )
    for epsilon in dict.fromkeys(row.epsilon for report in reports for row in report.mixing):
        header = ["proved", "truth", "simulated", "by paths"]
        blocks += section(mixing_label(first, epsilon, exact=True), header, partial(_mixing, epsilon))
    blocks += section("Path constants", [SYMBOLS.get(name, name) for name in first.bounds], _constants)
    for name in dict.fromkeys(name for report in reports for name in report.observe):
        blocks += section(f"At stationarity: {name}", list(table_cells.OBSERVABLE), partial(_observed, name))
    for name in dict.fromkeys(name for report in reports for name in report.reach):
        header, unit = ["proved", "truth"], table_cells.time_unit(first)
        blocks += section(f"Expected {unit} to {name}", header, partial(_reached, name, "time"))
        if any(name in report.reach and report.reach[name].time.truth in (None, math.inf) for report in reports):
            blocks += section(f"Probability of reaching {name}", header, partial(_reached, name, "probability"))
    for path, name in absorption_paths(reports).items():
        cells = map(_chosen, swept(reports, [path])[0].values, reports)
        blocks += tabulated(name[0].upper() + name[1:], ["proved", "truth"], cells)
    blocks += [*items("Notes", _notes(reports, names)), LEGEND]
    for report in reports if explain else ():
        blocks += [Heading(point_label(report, names)), *explanation(report)]
    return blocks


def _gap(report: Report) -> list[str]:
    gap = report.gap
    return [
        table_cells.interval(gap.lower, gap.upper),
        table_cells.true_gap(gap),
        truth(report.acceptance, report, report.acceptance_error, 4),
    ]


def _mixing(epsilon: float, report: Report) -> list[str]:
    row = next((row for row in report.mixing if row.epsilon == epsilon), Mixing(epsilon))
    cells = [table_cells.proved(row), truth(row.truth, report, row.error), table_cells.simulated(row)]
    return [*cells, table_cells.by_paths(row.paths, report)]


def _constants(report: Report) -> list[str]:
    return [path_cells(bound)[0] for bound in report.bounds.values()]


def _observed(name: str, report: Report) -> list[str]:
    return table_cells.observable(report.observe.get(name, Observable()), report)


def _reached(name: str, what: str, report: Report) -> list[str]:
    return table_cells.enclosed(getattr(report.reach.get(name, Reach()), what), report)


def _chosen(value: Enclosed, report: Report) -> list[str]:
    return [table_cells.ends(value.lower, value.upper), truth(value.truth, report, value.error)]


def _notes(reports: Sequence[Report], names: Sequence[str]) -> list[str]:
    points: dict[str, list[str]] = {}
    for report in reports:
        for note in report.notes:
            points.setdefault(note, []).append(point_label(report, names))
    return [note if len(at) == len(reports) else f"At {'; '.join(at)}: {note}" for note, at in points.items()]
