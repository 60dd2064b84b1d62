"""One report as a page: the answer first, then the evidence."""

import math

from mcbound.report import law_tables, passage_tables, table_cells
from mcbound.report.blocks import BLANK, Block, Figure, Heading, Paragraph, Symbol, items, table
from mcbound.report.explain import explanation
from mcbound.report.rounding import DOWN, UP, label, show
from mcbound.report.table_cells import figure, state, truth
from mcbound.results import STABILITY, PathBound, Report, TruncationRow

LEGEND = Paragraph("Marks: <=, >=, = and [a, b] are proved; ~ is estimated; the rest is computed.", apart=True)
SYMBOLS = {name: Symbol(name) for name in ("eta", "K", "kappa")}
_COLUMNS = ("proved", "truth", "simulated", "by paths")
_ROUGH = 2e-3
"""The relative error of an estimate that carries none of its own."""
_LONGEST_EDGE = 20
"""Longer bottleneck edges go below their table."""


def page(report: Report, explain: bool = False) -> list[Block]:
    """Returns the blocks of a report's page, with its proofs if `explain` is set."""
    paths = [*_path_bounds(report), *_truncations(report)]
    return [
        Heading(report.name),
        Paragraph(_description(report)),
        *_stability(report),
        *_answer(report),
        *passage_tables.first_passages(report),
        *passage_tables.absorption(report),
        *law_tables.means(report),
        *([] if _is_network(report) else paths),
        *_distances(report),
        *law_tables.warm_up(report),
        *law_tables.stationary_law(report),
        *(paths if _is_network(report) else []),
        *items("Structure" if report.chain.space == "finite" else "Structure (estimated)", _structure(report)),
        *items("Notes", report.notes),
        LEGEND,
        *(explanation(report) if explain else []),
    ]


def mixing_label(report: Report, epsilon: float, exact: bool = False) -> str:
    """Returns the name of the row for this epsilon's mixing time."""
    return f"{'Steps' if report.chain.time == 'discrete' else 'Time'} to TV < {label(epsilon, exact)}"


def path_cells(bound: PathBound | None) -> tuple[str, str]:
    """Returns the cells for a constant and the gap that it gives. A proved infinite constant is a divergence."""
    if bound is None:
        return BLANK, BLANK
    if bound.status != "proved":
        return table_cells.estimate(bound.constant), table_cells.estimate(bound.gap)
    return Figure("= inf") if bound.constant == math.inf else figure(bound.constant, UP), figure(bound.gap, DOWN)


def gap_label(report: Report) -> str:
    """Returns the gap's name. Unless the chain is reversible, it is the gap of the chain's symmetric part."""
    kernel = "P" if report.chain.time == "discrete" else "L"
    return "Spectral gap" if report.chain.reversible else f"Spectral gap of ({kernel} + {kernel}*)/2"


def _description(report: Report) -> str:
    chain = report.chain
    size = {"countable": "infinite", "continuous": "on the reals"}
    words = [
        size.get(chain.space) or _count(chain.states),
        "continuous time" if chain.time == "continuous" else None,
        {True: "reversible", False: "not reversible", None: None}[chain.reversible],
        f"period {chain.period}" if chain.period not in (None, 1) else None,
        "ergodic" if chain.ergodic else None,
        None if chain.holding is None else f"holding {show(chain.holding)}",
    ]
    params = ", ".join(f"{name} = {table_cells.param(value)}" for name, value in report.params.items())
    return f"{chain.kind}{f' ({params})' if params else ''}: {', '.join(filter(None, words))}"


def _count(states: int | float | None) -> str:
    if states is None:
        return "too many states to list"
    return f"{show(states) if states < 1e15 else show(float(states), digits=3)} state{'s' * (states != 1)}"


def _stability(report: Report) -> list[Block]:
    proofs = [bound for bound in report.proofs if bound.quantity == STABILITY]
    if any(bound.proved for bound in proofs):
        return [Paragraph("Proved: the chain has exactly one stationary law.")]
    return [Paragraph("Stability is not proved: the chain may have no stationary law.")] * bool(proofs)


def _is_network(report: Report) -> bool:
    """On an infinite chain that is not reversible, the gap says little of how fast the chain converges."""
    return report.chain.space == "countable" and report.chain.reversible is False


def _gap_is_aside(report: Report) -> bool:
    return _is_network(report) and not report.gap.lower and bool(report.mixing)


def _answer(report: Report) -> list[Block]:
    gap, aside = report.gap, _gap_is_aside(report)
    paper = [bound for name in SYMBOLS if (bound := report.bounds.get(name))]
    best = max((bound for bound in paper if bound.gap), key=lambda bound: bound.gap, default=None)
    cells = [table_cells.interval(gap.lower, gap.upper), table_cells.true_gap(gap), BLANK, path_cells(best)[1]]
    # A reducible chain may have no gap to speak of.
    chain = report.chain
    aside |= cells == [BLANK] * 4 and bool(
        chain.ergodic is False or chain.simulated or report.reach or report.absorption
    )
    gaps = [[gap_label(report), *cells]] * (not aside)
    decay, relaxation, beta = _rates(report)
    if gap.upper == 0 or gap.truth == 0:  # They would only say again that there is no rate.
        decay = relaxation = beta = BLANK
    proved_beta = table_cells.rate(report.beta.bound, report.beta.margin_lower, UP)
    contraction = [table_cells.rate(report.contraction if proved_beta is BLANK else None, None, UP), BLANK]
    if chain.simulated and proved_beta is BLANK and report.spectrum.slem is not None:
        contraction[1], decay, relaxation = table_cells.estimate(report.spectrum.slem), BLANK, BLANK
    decays = [["Decay rate", BLANK, decay, BLANK, BLANK]] * (decay is not BLANK and not report.chain.reversible)
    times = [
        [
            mixing_label(report, row.epsilon, bool(row.lower)),
            table_cells.proved(row),
            truth(row.truth, report, row.error),
            table_cells.simulated(row),
            table_cells.by_paths(row.paths, report),
        ]
        for row in report.mixing
    ]
    times = [row for row in times if not chain.simulated or any(cell is not BLANK for cell in row[1:])]
    rows = times + decays + gaps if _is_network(report) or chain.simulated else gaps + decays + times
    extras = [
        ("Rate beta", proved_beta, BLANK if aside and proved_beta is BLANK else beta),
        ("Contraction", contraction[0], contraction[1]),
        ("Relaxation time", BLANK, relaxation),
    ]
    rows += [[*row, BLANK, BLANK] for row in extras if row[1:] != (BLANK, BLANK)]
    if (rate := truth(report.acceptance, report, report.acceptance_error)) is not BLANK:
        rows.append(["Acceptance rate", BLANK, *((BLANK, rate) if chain.simulated else (rate, BLANK)), BLANK])
    start = table_cells.start(report, report.worst_start) if report.mixing or report.distance else ""
    blocks = table(f"Convergence {start}".strip(), ["", *_COLUMNS], rows)
    if not blocks and report.stationary:
        return []
    captions = [] if aside else _gap_captions(report)
    if any(row.simulated and row.simulated.high is not None and row.bound is None for row in report.mixing):
        captions.append("Simulation is evidence, not proof. For a burn-in, take the high end of its range.")
    if relaxation is not BLANK:
        discrete = report.chain.time == "discrete"
        second = "1 - |second eigenvalue|" if discrete else "|real part of the second eigenvalue|"
        captions.append(f"The relaxation time is 1 over the decay rate, {second}.")
    return [*blocks, *map(Paragraph, captions)]


def _rates(report: Report) -> tuple[str, str, str]:
    """The true decay rate, relaxation time and beta."""
    gap, beta, time = report.gap, report.beta, report.spectrum.relaxation_time
    decay = None if time is None else 1 / time if time else math.inf
    if report.chain.space == "finite":
        return figure(decay), figure(time), table_cells.rate(beta.truth, beta.margin)
    is_the_gap = bool(gap.truth and decay and math.isclose(decay, gap.truth) and report.chain.reversible)
    share = gap.error / gap.truth if is_the_gap and gap.truth and gap.error is not None else _ROUGH
    decay_cell, time_cell = (table_cells.estimate(x, x and share * x) for x in (decay, time))
    return decay_cell, time_cell, table_cells.estimated_rate(beta.truth, beta.margin, share)


def _gap_captions(report: Report) -> list[str]:
    """What proves the gap, and what a reader could take it for."""
    gap, discrete = report.gap, report.chain.time == "discrete"
    if not gap.lower and gap.upper == math.inf:
        lines = ["Nothing is proved about the gap."]
    else:
        subject = "the gap" if gap.lower or not gap.upper else "the gap's upper end only"
        lines = [f"Proof of {subject}: {gap.method}."] * bool(gap.method)
    if not report.chain.reversible and (gap.truth is not None or gap.method):
        kernel = "P" if discrete else "L"
        lines.append(f"{kernel}* is the chain run backwards. This gap may differ widely from the decay rate.")
    return lines


def _path_bounds(report: Report) -> list[Block]:
    bounds = {SYMBOLS.get(name, name): bound for name, bound in report.bounds.items() if bound}
    if bounds and all(bound.constant == math.inf for bound in bounds.values()):
        how = "proved" if all(bound.status == "proved" for bound in bounds.values()) else "estimated"
        names = " and ".join(filter(None, [", ".join(list(bounds)[:-1]), list(bounds)[-1]]))
        verb = "is" if len(bounds) == 1 else "are"
        return [Paragraph(f"The paths give no bound: {names} {verb} {how} to be infinite.", apart=True)]
    edges = {name: table_cells.edge(*b.bottleneck) for name, b in bounds.items() if b.bottleneck}
    in_table = all(len(edge) <= _LONGEST_EDGE for edge in edges.values())
    rows = []
    for name, bound in bounds.items():
        ratio = report.gap.truth / bound.gap if report.gap.truth and bound.gap else None
        edge = edges.get(name, BLANK) if in_table else BLANK
        rows.append([name, *path_cells(bound), figure(ratio, digits=3), bound.status, edge])
    header = ["", "constant", "gap", "truth/bound", "status", "bottleneck"]
    blocks = table(f"Path bounds ({report.paths})" if report.paths else "Path bounds", header, rows)
    for edge in () if in_table else dict.fromkeys(edges.values()):
        owners = ", ".join(name for name in edges if edges[name] == edge)
        blocks.append(Paragraph(f"Bottleneck of {owners}: {edge}"))
    return blocks


def _range(row: TruncationRow) -> str:
    spans = [f"{name}: {state(list(ends))}" for name, ends in (row.range or {}).items()]
    return table_cells.listing(spans, 3) or BLANK


def _truncations(report: Report) -> list[Block]:
    rows = [
        [*(figure(value) for value in (row.size, row.states, row.gap, row.eta, row.K, row.kappa)), _range(row)]
        for row in report.truncations
    ]
    title = "Refinements" if report.chain.space == "continuous" else "Truncations"
    header = ["size", "states", "gap", *SYMBOLS.values(), "range"]
    return table(f"{title} (evidence, not proof)", header, rows, keys=2)


def _distances(report: Report) -> list[Block]:
    by_paths = any(row.paths is not None and row.paths < 1 for row in report.distance)
    rows = [
        [
            Figure(label(row.steps, bool(row.lower))),
            table_cells.proved(row),
            truth(row.truth, report, row.error),
            table_cells.simulated(row),
            table_cells.by_paths(row.paths, report) if by_paths else BLANK,
        ]
        for row in report.distance
    ]
    rows = [row for row in rows if not report.chain.simulated or any(cell is not BLANK for cell in row[1:])]
    header = [table_cells.time_unit(report), *_COLUMNS]
    return table("Total variation distance to stationarity", header, rows)


def _eigenvalue(value: complex, report: Report) -> str:
    discrete = report.chain.time == "discrete"
    if discrete and abs(value - 1) <= table_cells.NOISE:
        return "nearly 1"  # and a float cannot say how nearly
    if value.imag:
        return f"{show(value.real, digits=4)}{'+' * (value.imag > 0)}{show(value.imag, digits=4)}i"
    if discrete:
        return table_cells.rate(value.real if abs(value.real) > table_cells.NOISE else 0, None)
    return figure(value.real)


def _structure(report: Report) -> list[str]:
    lines = []
    spectrum, cut = report.spectrum, report.bottleneck
    if spectrum.leading:
        values = ", ".join(_eigenvalue(complex(value), report) for value in spectrum.leading[:5])
        lines.append(f"Leading eigenvalues: {values}.")
    if spectrum.slem is not None and report.chain.reversible is False:
        modulus = table_cells.rate(spectrum.slem, None)
        lines.append(f"Largest eigenvalue modulus besides the 1: {modulus}.")
    gap = report.gap
    cells = [cell for cell in (table_cells.true_gap(gap), table_cells.ends(None, gap.upper)) if cell is not BLANK]
    if _gap_is_aside(report) and cells:
        lines.append(f"{gap_label(report)}, where * runs the chain backwards: {', proved '.join(cells)}.")
    if cut:
        heaviest = [state(member) for member in cut.states]
        members = table_cells.listing(heaviest, max(30 // (len(heaviest[0]) + 2), 1), cut.size)
        mass, conductance, low, high = (show(x, digits=3) for x in (cut.mass, cut.conductance, *cut.cheeger))
        lines.append(
            f"Bottleneck {{{members}}}: {cut.size} state{'s' * (cut.size != 1)}, mass {mass}, "
            f"conductance {conductance}; by Cheeger the gap is about {low} to {high}."
        )
    return lines
