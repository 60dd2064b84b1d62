"""A Lyapunov function V on a lattice as plain data, and enclosures of its drift.

The drift at x is -LV(x)/V(x), the sum over the moves from x to y of the terms q(x, y) (1 - V(y)/V(x)).
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from mcbound.enclosure.cones import Cells
from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.increments import first_forms_on
from mcbound.enclosure.linear_forms import linear
from mcbound.enclosure.monomials import CellEncloser
from mcbound.formula.algebra import cancel
from mcbound.formula.calculus import weighted_mean
from mcbound.formula.expr import Expr, add, call, meet, terms_of, var
from mcbound.formula.logarithms import first_forms, log_of
from mcbound.models.countable import region
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift
from mcbound.models.countable.weight_ratios import increments_along, rates_both_ways
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Density, Formula
from mcbound.theorems.countable.inverse_root_drift import move_terms, sum_over_moves, total_drift
from mcbound.theorems.countable.line_correction import LinearRange, LineCorrection


@dataclass(frozen=True)
class InverseRoot:
    """The function V = pi^(-1/2) phi, where phi is the product of the corrections."""

    corrections: tuple[LineCorrection, ...] = ()


LyapunovFunction: TypeAlias = Formula | InverseRoot


@lru_cache(maxsize=16)
def is_positive(walk: LatticeWalk, v: LyapunovFunction) -> bool:
    """Return whether V is proved to be defined and positive at every state."""
    if isinstance(v, Formula):
        return region.is_plain(v.expr, walk.box) and region.is_positive(Density(v), walk.box)
    return all(len(walk.box.names) == 2 and phi.is_well_formed for phi in v.corrections)


def describe(walk: LatticeWalk, v: LyapunovFunction) -> tuple[list[tuple[str, str]], list[tuple[str, Floats]]]:
    """Return V in full, as named formulas and the named tables that they index from 0."""
    if isinstance(v, Formula):
        return [("V", v.text)], []
    numbered = list(enumerate(v.corrections, 1))
    factors = [(f"phi_{k}", phi.describe(walk.box.names, f"c_{k}")) for k, phi in numbered]
    product = " * ".join(["pi^(-1/2)", *(name for name, _ in factors)])
    return [("V", product), *factors], [(f"c_{k}", np.array(phi.logs)) for k, phi in numbered]


@dataclass(frozen=True, eq=False)
class Drift:
    """Formulas for the drift of one V, and for each move's term in it."""

    names: tuple[str, ...]
    terms: dict[Shift, Expr]
    total: Expr
    corrections: tuple[LineCorrection, ...] = ()

    def at(self, states: Floats) -> Encloser:
        """Return a function that encloses `total`, or one of the `terms`, at the states, which are one a row."""
        coordinates = {name: Interval(column) for name, column in zip(self.names, states.T, strict=True)}
        return Encloser(coordinates | self._phi_changes(lambda weights: Interval(states @ weights)), self.names)

    def on(self, cells: Cells) -> Interval:
        """Enclose the drift on each cell."""
        return CellEncloser(cells, self.names, self._phi_changes(cells.span))(self.total)

    @np.errstate(all="ignore")
    def _phi_changes(self, range_of: LinearRange) -> dict[str, Interval]:
        """Enclose the variables `_phi_change`. An exact 0 is kept exact, since it may multiply an unbounded rate."""
        found = {}
        for shift in self.terms if self.corrections else ():
            log = sum((phi.log_increment(range_of, shift) for phi in self.corrections), Interval(0.0))
            found[_phi_change(shift).value] = iv.select((log.lo == 0) & (log.hi == 0), log, log.expm1())
        return found


@lru_cache(maxsize=16)
def drift_of(walk: LatticeWalk, v: LyapunovFunction) -> Drift:
    """Return the drift of a V that `is_positive`, on a reversible walk."""
    if isinstance(v, Formula):
        drift = _drift_of_exp(walk, log_of(v.expr, True))
        terms = terms_of(v.expr)
        if len(terms) > 2 and all(term.op == "exp" and linear(term.args[0], drift.names) for term in terms):
            return replace(drift, total=_drift_of_sum(walk, [term.args[0] for term in terms]))
        return drift
    plain, corrected = _inverse_root_drifts(walk)
    return replace(corrected, corrections=v.corrections) if v.corrections else plain


def _drift_of_exp(walk: LatticeWalk, f: Expr) -> Drift:
    """For V = e^f, a move's term is q(x, y) (1 - e^(f(y) - f(x)))."""
    steps = increments_along(walk, f, walk.moves)
    terms = {s: rate * (1 - call("exp", steps[s])) for s, (rate, _) in rates_both_ways(walk).items()}
    total, form = sum_over_moves(walk, terms), first_forms(f)
    if form.op == "logaddexp" and first_forms_on(f, walk.box):
        # L is linear, so the drift of A + B is the mean of the drifts of A and of B, with weights A and B.
        total = meet(total, weighted_mean(*form.args, *(_drift_of_exp(walk, part).total for part in form.args)))
    return Drift(tuple(walk.box.names), terms, total)


def _drift_of_sum(walk: LatticeWalk, exponents: list[Expr]) -> Expr:
    """The drift of a sum of exponentials is the mean of theirs, weighted by their shares of the sum.

    It is written as each one's drift plus the others' excesses, so that a share need not be known where its excess is
    positive.
    """
    drifts = [_drift_of_exp(walk, f).total for f in exponents]
    shares = [1 / add(*(call("exp", cancel(g - f)) for g in exponents)) for f in exponents]
    return meet(*(base + add(*(w * (d - base) for w, d in zip(shares, drifts, strict=True))) for base in drifts))


@lru_cache(maxsize=8)
def _inverse_root_drifts(walk: LatticeWalk) -> tuple[Drift, Drift]:
    """Return the drifts of pi^(-1/2) and of pi^(-1/2) phi.

    With q' the rate back, the latter's term q - sqrt(q q') phi(y)/phi(x) is less by sqrt(q q') (phi(y)/phi(x) - 1).
    """
    terms, geometric_means = move_terms(walk)
    plain = Drift(tuple(walk.box.names), terms, total_drift(walk, terms))
    less = {shift: mean * _phi_change(shift) for shift, mean in geometric_means.items()}
    return plain, Drift(plain.names, {s: terms[s] - less[s] for s in terms}, plain.total - sum_over_moves(walk, less))


def _phi_change(shift: Shift) -> Expr:
    """Return the variable that stands for phi(x + shift)/phi(x) - 1."""
    return var(f"phi change {shift}")
