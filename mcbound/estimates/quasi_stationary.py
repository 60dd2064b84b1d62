"""How fast a stopped chain's chance of going on finally falls, and its law given that it goes on.

The rate is the lowest eigenvalue of -L on the live states: the least over their communicating classes. For any v > 0,
the ratios -L v / v bracket it (Collatz and Wielandt). Noda's iteration improves v by inverse iteration, shifted by the
lower end. Each round takes v and the shift into the rates, which leaves a stopped chain again. So nothing cancels where
the rate is tiny, and nothing overflows where a strong drift makes v steep.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal
from scipy.sparse.csgraph import connected_components

from mcbound.estimates.green_values import GreenValues
from mcbound.job import Job
from mcbound.models.stopped_chain import StoppedChain
from mcbound.models.stopped_equations import Solve, StoppedEquations
from mcbound.models.transitions import Arcs
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.numerics.budget import allowance
from mcbound.numerics.logspace import log_sum_by

_ACCURACY, _ENOUGH = 1e-10, 1e-7
_ROUNDS, _SOLVES = 500, 8
_CLEAR = 1e-7
"""A rate of this share of the fastest one may be subtracted from the diagonal in floats."""


@dataclass(frozen=True, eq=False)
class Decline:
    """A stopped chain's rate of decay, with arrays over its live states."""

    rate: float
    classes: Ints
    is_slowest: Bools
    """Whether a state's class has that rate."""
    log_v: Floats
    """About the log of each class's eigenfunction. Its quasi-stationary mass is where that is low."""


@np.errstate(all="ignore")
def decline(stopped: StoppedChain, job: Job) -> Decline | None:
    """The rate of decay of a chain that surely stops, or None with a note."""
    job.stage("the rate of decay")
    size, killed = len(stopped.rows), stopped.killed
    classes = connected_components(killed.matrix(killed.log_rates)[:size, :size], connection="strong")[1]
    labels = np.append(classes, -1)
    inner = labels[killed.tails] == labels[killed.heads]
    tails, heads, rows = killed.tails[inner], killed.heads[inner], np.arange(size)
    if not classes.any() and np.all(np.abs(heads - tails) == 1):
        logs = killed.log_rates[inner]
        if line := _on_a_line(killed.leaving[:size], logs[heads > tails], logs[heads < tails]):
            return line
    log_killing = log_sum_by(killed.tails[~inner], killed.log_rates[~inner], size + 1)[:size]
    log_v, shift, trial, spent, equations = np.zeros(size), 0.0, 0.0, 0.0, None
    fastest, lower, upper = float(killed.leaving[:size].max()), 0.0, math.inf
    highest = np.full(classes.max() + 1, math.inf)
    for _ in range(_ROUNDS):
        exits = log_killing > -np.inf
        moves = tails, heads, killed.log_rates[inner] + log_v[heads] - log_v[tails]
        edges = Arcs.join(size + 1, [moves, (rows[exits], np.full(exits.sum(), size), log_killing[exits])], 0.0)
        equations = StoppedEquations(StoppedChain(edges.merged(), labels >= 0), job, equations)
        if (found := _inverse_iteration(equations, trial, classes)) is not None:
            (log_w, ratios), shift = found, shift + trial
            highest = np.minimum(highest, shift + _greatest_by(classes, ratios))
            lower, upper = shift + float(ratios.min()), float(highest.min())
            # A little of the rate is left in, so that every state still has a way out.
            taken = 0.999 * float(ratios.min())
            log_v, log_killing, shift = log_v + log_w, np.log(ratios - taken), shift + taken
            trial = min(2 * trial or math.inf, (upper - shift) / 2)
            # Where that gains little, as under a strong drift, a bolder shift is tried.
            trial *= equations.is_narrow and lower > _CLEAR * fastest and upper - lower > 20 * taken
        elif trial:
            trial = trial / 4 if trial > lower - shift else 0.0
        else:
            break
        spent += equations.spent + 3e-7 * len(tails)
        if upper - lower <= (_ACCURACY if spent < 0.5 else _ENOUGH) * lower or spent > allowance(job) / 2:
            break
    if not upper - lower <= 10 * _ENOUGH * lower:
        known = f"it was narrowed only to about {lower:.4g} to {upper:.4g}; a larger --effort may settle it"
        job.note(f"A rate of decay is left out: {known if lower else 'it is past the floats, or out of reach'}.")
        return None
    return Decline((lower + upper) / 2, classes, (highest <= upper * (1 + 100 * _ENOUGH))[classes], log_v)


def _on_a_line(leaving: Floats, log_up: Floats, log_down: Floats) -> Decline | None:
    """A birth-death chain's matrix is similar to a symmetric one. None if the rate is too small for its rounding."""
    if not 1e-100 < (unit := float(leaving.max())) < 1e100:
        return None
    rate = float(eigvalsh_tridiagonal(leaving, -np.exp((log_up + log_down) / 2), select="i", select_range=(0, 0))[0])
    log_v, size = np.append(0.0, np.cumsum(log_down - log_up) / 2), len(leaving)
    return Decline(rate, np.zeros(size, dtype=int), np.ones(size, dtype=bool), log_v) if rate > _CLEAR * unit else None


def _inverse_iteration(equations: StoppedEquations, shift: float, classes: Ints) -> tuple[Floats, Floats] | None:
    """A better v, as logs, and its ratios less the shift. None if the shift is too large, or the floats too small."""
    solve: Solve = partial(_solve_accurately, GreenValues(equations))
    if shift:
        if (factors := equations.factorised(shift)) is None:
            return None
        solve = equations.solver_from(factors)
    v, found = np.ones(len(classes)), None
    for _ in range(_SOLVES if equations.is_narrow else 1):
        w, v = _roughly(equations, v) or (solve(np.append(v, 0.0))[:-1], v)
        if not (np.all((w > 0) & (w < math.inf)) and np.all((ratios := v / w) > 1e-305)):
            break
        v = w / _greatest_by(classes, w)[classes]
        found = np.log(w) - np.log(_greatest_by(classes, w))[classes], ratios
        if v.min() < 1e-100 or _greatest_by(classes, ratios).min() <= ratios.min() * (1 + _ACCURACY):
            break
    return found


def _roughly(equations: StoppedEquations, source: Floats) -> tuple[Floats, Floats] | None:
    """Where solves are dear, an unrefined one and its own source. Any v > 0 will do, if its ratios are accurate."""
    if equations.is_narrow or (solver := next(equations.solvers(), None)) is None:
        return None
    w, leaving = solver[0](np.append(source, 0.0))[:-1], equations.stopped.edges.leaving[:-1]
    own = leaving * (equations.matrix @ w)
    return (w, own) if np.all((own > source / 2) & (w > 0) & (w * leaving < 1e9 * own)) else None


def _solve_accurately(values: GreenValues, source: Floats) -> Floats:
    found = values.solve(np.log(source))
    return 0 * source if found is None else found


def _greatest_by(classes: Ints, values: Floats) -> Floats:
    greatest = np.zeros(classes.max() + 1)
    np.maximum.at(greatest, classes, values)
    return greatest


@np.errstate(all="ignore")
def quasi_stationary(values: GreenValues, found: Decline, start: Floats, job: Job) -> Floats | None:
    """The long-run law from this start, given that the chain has not stopped. A periodic chain circles round it."""
    equations, stopped = values.equations, values.stopped
    law = _seed(stopped, found, start)
    step: Callable[[Floats], Floats | None] = values.occupation
    if found.rate > _CLEAR * stopped.edges.leaving[stopped.rows].max():
        factors = equations.factorised(found.rate * (1 - 30 * _ENOUGH))
        step = step if factors is None else equations.solver_from(factors, transposed=True)
    limit = equations.spent + allowance(job) / 2
    for _ in range(_ROUNDS):
        if (later := step(law)) is None or not np.isfinite(total := later.sum()) or equations.spent > limit:
            break
        law, before = np.abs(later / total), law
        if np.abs(law - before).sum() < 1e-8:
            return np.asarray(law)
    job.note("A quasi-stationary law is left out: its iteration did not settle.")
    return None


def _seed(stopped: StoppedChain, found: Decline, start: Floats) -> Floats:
    """A law with the same limit as the start. If one slowest class comes after all the others, it alone matters."""
    edges, rows = stopped.edges, stopped.rows
    labels, slowest = np.full(edges.size, -1), np.zeros(edges.size, dtype=bool)
    labels[rows], slowest[rows] = found.classes, found.is_slowest
    onward = (labels[edges.tails] != labels[edges.heads]) & stopped.leading_to(slowest)[edges.heads]
    last = np.setdiff1d(labels[slowest], labels[edges.tails[onward]])
    if len(last) > 1:
        return np.asarray(start * stopped.live)
    members = found.classes == last[0]
    return np.where(np.arange(edges.size) == rows[members][found.log_v[members].argmin()], 1.0, 0.0)
