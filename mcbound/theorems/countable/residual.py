"""The stationary law of a countable chain, from the residual of any guess. The chain need not be reversible.

Let mu = pi/pi(z), let G be the Green function of the chain killed at z, and let m have finite support, with m(z) = 1.
For |h| <= f we have L G h = -h off z, and mu(h) = h(z) + L G h(z). Summing against m gives mu(h) - m(h) = (mL) G h,
where z adds nothing since G h(z) = 0. And |G h| <= G f <= U, so |mu(h) - m(h)| is at most the sum of |mL| U off z.

If m is the exact law of the chain that is sent to z whenever it leaves the list, mL vanishes on the list. GTH
elimination encloses that m, so then only the flow out of the list is left, however stiff the chain is.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.hypotheses import stationary
from mcbound.models.countable.projection import Projection
from mcbound.models.finite_chain import Exterior
from mcbound.numerics.arrays import EPS, Bools, Floats, Ints
from mcbound.numerics.interval import Interval, up
from mcbound.results import Bound, Fact
from mcbound.spec.model import Formula
from mcbound.theorems.countable import hitting_cost
from mcbound.theorems.countable.hitting_cost import HittingCost
from mcbound.theorems.green_function import rate_into

METHOD = "the residual of a truncation"
STATEMENT = (
    "Let U bound the expected integral of f until a state z is hit, as in the proof of stability. Let mu be "
    "pi/pi(z), and let m have finite support, with m(z) = 1. Then the sum of |mu - m| f is at most the sum of "
    "|(mL)(y)| U(y) over all y but z, which is the residual of m plus its flow out of that support. A mean is "
    "mu(h)/mu(1), and f dominates multiples of both |h| and 1."
)


@dataclass(frozen=True, eq=False)
class Witness:
    """A projection, and either a guess at mu on it or an order in which to eliminate the states that z leads to."""

    projection: Projection
    guess: Floats | None = None
    order: Ints | None = None


@dataclass(frozen=True, eq=False)
class EnclosedLaw:
    """Some m within `mass` has the sum of |mu - m| f at most `residual` + `flow`."""

    cost: HittingCost
    projection: Projection
    mass: Interval
    residual: float
    flow: float

    @property
    def facts(self) -> tuple[Fact, ...]:
        """The hypotheses of every figure that follows."""
        holds = self.residual + self.flow < math.inf
        reason = f"on {len(self.projection):,} listed states" if holds else "no bound on it was found"
        return *hitting_cost.stability(self.cost).facts, Fact("the residual is finite", holds or None, reason)

    def _total(self, values: Interval, weight: Interval) -> Interval:
        """mu(h), for an h with these listed values, and with weight |h| <= f."""
        error = ((Interval(self.residual) + self.flow) / weight).hi
        return (self.mass * values).sum() + Interval(-error, error)

    @property
    def normaliser(self) -> Interval:
        """mu(1), which is at least mu(z)."""
        return self._total(Interval(np.ones(len(self.projection))), Interval.of(self.cost.drift.least)).clip(
            1, math.inf
        )

    @cached_property
    def _closed_class(self) -> Bools | None:
        """The states that z leads to, if they are all listed. Then they hold all of pi."""
        rows = self.projection.rows(self.cost.target)
        if not len(rows) or rows[0] < 0:
            return None
        reached = self.projection.reached_from(int(rows[0]))[:-1]
        return None if self.projection.transitions.exits[reached].any() else reached

    def mean(self, name: str, formula: Formula) -> Bound:
        """Return the ends of an observable's stationary mean."""
        drift, box, quantity = self.cost.drift, self.cost.generator.box, f"mean of {name}"
        weight = next((weight for other, weight in drift.weights if other.expr is formula.expr), None)
        if weight is None:
            return Bound(quantity, METHOD, STATEMENT, (Fact("f dominates the observable", None, "it is not in f"),))
        values = self.projection.lattice.evaluator.values(formula).broadcast(len(self.projection))
        mean = self._total(values, Interval.of(weight)) / self.normaliser
        if (closed := self._closed_class) is not None:
            mean = mean.clip(values.lo[closed].min(), values.hi[closed].max())
        ranges = {name: Interval(*ends) for name, *ends in zip(box.names, box.lo, box.hi, strict=True)}
        if (extent := enclose(formula.expr, ranges, box.names)).defined:
            mean = mean.clip(extent.lo, extent.hi)
        lower, upper = (float(mean.lo), float(mean.hi)) if mean.defined else (-math.inf, math.inf)
        numbers = (*self.cost.numbers, ("sum of |mL| U, on the list", self.residual), ("off the list", self.flow))
        return Bound(quantity, METHOD, STATEMENT, self.facts, lower, upper, numbers)

    def exterior(self, law: Floats, exits: Floats) -> Exterior | None:
        """Return how far pi is from these weights on the listed states. `exits` bounds the rates out of them."""
        listed = Interval(law) / Interval(law).sum()
        missed = (Interval(self.residual) + self.flow) / Interval.of(self.cost.drift.least)
        distance = (abs(self.mass / self.normaliser - listed).sum() + missed / self.normaliser) / 2.0
        return Exterior(exits, float(distance.hi), self.facts, False) if distance.hi < 1 else None


def verify(cost: HittingCost, witness: Witness) -> EnclosedLaw:
    """Return what the witness proves of the stationary law."""
    projection = witness.projection
    nothing = EnclosedLaw(cost, projection, Interval(np.zeros(len(projection))), math.inf, math.inf)
    is_ours = projection.generator is cost.generator and hitting_cost.stability(cost).proved
    if not is_ours or (z := int(projection.rows(cost.target)[0])) < 0:
        return nothing
    found = _by_residual(cost, witness, z) if witness.order is None else _by_elimination(projection, witness.order, z)
    if found is None:
        return nothing
    flow = (found[0] * Interval(cost.exit_cost(projection))).sum().hi
    return EnclosedLaw(cost, projection, *found, float(flow) if flow >= 0 else math.inf)


def _by_residual(cost: HittingCost, witness: Witness, z: int) -> tuple[Interval, float] | None:
    projection, m = witness.projection, witness.guess
    if m is None or m.shape != (len(projection),) or m[z] != 1 or not np.all((m >= 0) & (m < math.inf)):
        return None
    edges, padded = projection.edges, Interval(np.append(m, 0.0))
    everywhere = np.ones(edges.size, dtype=bool)
    balance = rate_into(edges.transposed, everywhere, padded) - rate_into(edges, everywhere) * padded
    residual = (abs(balance[:-1]) * Interval(cost.at(projection)) * (np.arange(len(m)) != z)).sum().hi
    return Interval(m), float(residual) if residual >= 0 else math.inf


def _by_elimination(projection: Projection, order: Ints, z: int) -> tuple[Interval, float] | None:
    kept = projection.reached_from(z)
    lo, hi = np.zeros((2, len(projection)))
    lo[z] = hi[z] = 1.0
    if kept.sum() > 1:
        # Every state leads to z, within the list or by leaving it, so the redirected chain is irreducible.
        logs, error = stationary.verify(projection.redirected(z, kept), order)
        ratio = (Interval.around(logs, up(2 * error, EPS)) - float(logs[kept[:z].sum()])).exp()
        lo[kept[:-1]], hi[kept[:-1]] = ratio.lo, ratio.hi
    return (Interval(lo, hi), 0.0) if np.all(hi < math.inf) else None
