"""A bound on G f(x), the expected integral of f from x until a target is hit, at every state of an infinite space.

Let LV <= g - f off the target, where g >= 0 vanishes outside a finite core. Dynkin's formula gives G f <= V + G g.
Now list a finite set that holds the core. Let w be the expected integral of g until the chain hits the target or leaves
the list, and p the chance that it hits the target first. Nothing accrues outside the core, so the supremum M of G g is
attained in the core, and there G g <= w + (1 - p) M. So M is at most the greatest w/p on the core. To be sure that M
is finite, stop the integral at a time T, and let T grow.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mcbound.formula.expr import ZERO, Expr, add, choose
from mcbound.hypotheses.countable.recurrent import LAW
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.projection import Projection
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.theorems import green_function
from mcbound.theorems.countable import drift_inequality
from mcbound.theorems.green_function import Stopped, rate_into

CLAIM = "the target can be reached from each state at which the drift inequality fails"
STATEMENT = (
    "Let L be the generator, or P - I. Let V >= 0 tend to infinity, and let LV <= -f outside a finite box, where f is "
    "at least a positive constant. Put g = max(LV + f, 0), and list a finite set that holds each state with g > 0. Let "
    "w be the expected integral of g until the chain hits a target or leaves the list, and p the chance that it hits "
    "the target first. If c is the greatest w/p where g > 0, then from any x the expected integral of f until the "
    "target is hit is at most U(x) = V(x) + c."
)

Solver: TypeAlias = Callable[[Stopped, Interval, Ints], green_function.Witness]
"""Proposes a witness for the Green function of a source, to be accurate at some rows. It is not trusted."""


@dataclass(frozen=True, eq=False)
class Witness:
    """A drift inequality, a projection that holds its core, and the listed states of the target."""

    drift: drift_inequality.Witness
    projection: Projection
    target: Bools
    """Over the projection's edges. The target also holds the states that the drift inequality exempts."""


@dataclass(frozen=True, eq=False)
class HittingCost:
    """The bound U = V + c, which is proved if its facts hold."""

    generator: FormulaGenerator
    drift: drift_inequality.Witness
    target: Ints
    """The listed states of the target, one a row."""
    c: float
    facts: tuple[Fact, ...]

    @property
    def proved(self) -> bool:
        """Whether all its facts hold."""
        return all(fact.holds for fact in self.facts)

    @property
    def numbers(self) -> tuple[tuple[str, float | str], ...]:
        """V, f, the box and c."""
        return *self.drift.numbers(self.generator), ("c", self.c)

    def at(self, projection: Projection) -> Floats:
        """Return U at the listed states, rounded up."""
        return _upper(projection.values(self.drift.v.expr) + self.c)

    def exit_cost(self, projection: Projection) -> Floats:
        """Return, for each listed x, the sum of q(x,y) U(y) over the states y that are not listed, rounded up."""
        v, edges = self.drift.v.expr, projection.edges
        change = self.generator.apply(v, int(np.ptp(projection.points, axis=0).max()) + 1)
        cost = exit_flow(projection, v, None if change is None else add(*change))
        return _upper(Interval(cost) + rate_into(edges, projection.outside)[:-1] * self.c) * (cost > 0)


def _upper(value: Interval) -> Floats:
    return np.where(value.defined, value.hi, math.inf)


def exit_flow(projection: Projection, v: Expr, change: Expr | None) -> Floats:
    """Return, for each listed x, the sum of q(x,y) v(y) over the y that are not listed, given v >= 0 and Lv <= change.

    It is Lv(x) + q(x) v(x) less the sum over the listed y, so the others need never be listed, however many they are.
    """
    edges, found = projection.edges, np.zeros(len(projection))
    rim = edges.tails[edges.heads == len(projection)]
    if change is None:
        found[rim] = math.inf
        return found
    values = projection.values(v).clip(0.0, math.inf)
    padded = Interval(np.append(values.lo, 0.0), np.append(values.hi, 0.0))
    listed = rate_into(edges, ~projection.outside, padded)[rim]
    leaving = rate_into(edges, np.ones(edges.size, dtype=bool))[rim]
    found[rim] = _upper(projection.values(change, rim) + leaving * values[rim] - listed).clip(min=1e-300)
    return found


def verify(generator: FormulaGenerator, valid: Fact, witness: Witness, solver: Solver) -> HittingCost:
    """Return the bound that the witness proves."""
    drift, projection = witness.drift, witness.projection
    facts, c = [valid, drift_inequality.check(generator, drift).fact], math.inf
    target = witness.target & ~projection.outside
    if all(fact.holds for fact in facts) and projection.generator is generator:
        c = _greatest_ratio(projection, drift, target, solver)
    reason = f"within {len(projection):,} listed states" if c < math.inf else "that was not shown on the listed states"
    facts.append(Fact(CLAIM, True if c < math.inf else None, reason))
    return HittingCost(generator, drift, projection.points[target[:-1]], c, tuple(facts))


def _greatest_ratio(projection: Projection, drift: drift_inequality.Witness, target: Bools, solver: Solver) -> float:
    points, excess = drift_inequality.core(projection.generator, drift)
    rows, g = projection.rows(points), np.zeros(len(target))
    if np.any(rows < 0) or not np.all(excess < math.inf):
        return math.inf
    g[rows] = excess
    if drift.exempt is not ZERO:
        target = target | np.append(projection.values(choose(drift.exempt, 1, 0)).lo == 1, False)
    if not len(rows := rows[~target[rows]]):
        return 0.0
    stopped = Stopped(projection.edges, ~target & ~projection.outside)
    sources = Interval(g), rate_into(projection.edges, target)
    w, p = (green_function.enclose(stopped, source, solver(stopped, source, rows))[rows] for source in sources)
    return float(_upper(w / p).max())


def stability(cost: HittingCost) -> Bound:
    """Return the claim that there is exactly one stationary law, given that the target is one state, z."""
    theorem = (
        f"{STATEMENT} Take one state z as the target. The chain does not explode, reaches z from every state, and "
        "returns to it in a finite mean time. So it has exactly one stationary law."
    )
    is_single = len(cost.target) == 1 and cost.drift.exempt is ZERO
    single = () if is_single else (Fact("the target is one state", None, "it is not"),)
    numbers = (*cost.numbers, ("z", str(cost.target[:1].ravel().tolist())))
    return Bound("stability", "a Lyapunov function", theorem, cost.facts + single, numbers=numbers)


def law(stable: Bound) -> Fact:
    """Return a claim of stability as the hypothesis that other theorems take."""
    holds = stable.quantity == "stability" and stable.proved
    return Fact(LAW, holds or None, "a Lyapunov function shows it" if holds else "no Lyapunov function shows it")
