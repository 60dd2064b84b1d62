"""The first passage to a set on an infinite space, from a finite list of states.

Stop the chain at the set, when it leaves the list, or where the list's graph shows that it can do neither. Let G be
that chain's Green function. By the strong Markov property, the expected time is G 1 plus the time still needed after
leaving, and the chance is G of the rate into the set plus the chance of arriving after leaving. The second terms are at
least 0, and at most G of the flow out of the list, weighted by any bound that holds outside it.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.enclosure.piecewise_sign import negative_point
from mcbound.formula.expr import ZERO, choose, every
from mcbound.models.countable.projection import Projection
from mcbound.models.finite_chain import Law, States
from mcbound.models.hitting_sets import HittingSets, members
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval, select
from mcbound.results import Bound, Fact
from mcbound.spec.model import Formula
from mcbound.theorems import green_function
from mcbound.theorems.countable import hitting_cost, transience
from mcbound.theorems.countable.hitting_cost import HittingCost, Solver, exit_flow
from mcbound.theorems.green_function import Stopped, rate_into

METHOD = "a list of states, and a bound outside it"
STATEMENT = (
    "Stop the chain at the set, when it leaves a finite list, or where it can do neither, and let G be its Green "
    "function. The expected time is at least G 1. It is at most that plus G of the flow out of the list, weighted by "
    "any bound on the time from outside; if that is finite, the set is sure to come. The chance is at least G of the "
    "rate into the set, and at most that plus G of the flow out, weighted by 1 or by any bound on the chance from "
    f"outside. If the chance is below 1, the expected time is infinite. {green_function.STATEMENT}"
)


@dataclass(frozen=True, eq=False)
class Witness:
    """A list that holds the start, and perhaps a bound on the time, or on the chance, from the other states."""

    projection: Projection
    cost: HittingCost | None = None
    escape: transience.Witness | None = None


def verify(
    name: str, target: Formula, start: Law, valid: Fact, witness: Witness, solver: Solver
) -> tuple[Bound, Bound]:
    """Return the ends of the expected time and of the chance. `start` is a law on the listed states."""
    projection, cost, escape = witness.projection, _usable_cost(target, witness), _usable_escape(target, witness)
    edges, hit = projection.edges, np.append(members(target, projection.lattice.states), False)
    rows = np.flatnonzero(start.log_mass > -np.inf)
    sets = HittingSets(edges, hit | projection.outside, np.isin(np.arange(edges.size), rows))
    stopped, exits = Stopped(edges, sets.on_the_way), rate_into(edges, projection.outside).hi
    may_leave, may_stick = bool(exits[stopped.live].any()), not sets.sure[rows].all()

    def from_start(source: Interval | Floats, at_target: float) -> Interval:
        source = Interval.of(source).broadcast(edges.size)
        values = select(
            hit, Interval(at_target), green_function.enclose(stopped, source, solver(stopped, source, rows))
        )
        weights = Interval.around(start.log_mass[rows], start.error).exp()
        mean = values[rows[0]] if len(rows) == 1 else (weights * values[rows]).sum()
        return mean.clip(0.0, math.inf) if mean.defined else Interval(0.0, math.inf)

    time, chance = Interval(math.inf), Interval(1.0)
    if may_stick or (may_leave and not cost):
        chance = from_start(rate_into(edges, hit), 1.0)
        if may_leave:
            chance += Interval(0.0, from_start(np.minimum(exits, _returning(projection, escape)), 0.0).hi)
    if not (may_stick or chance.hi < 1):
        time = from_start(Interval(1.0), 0.0)
        if may_leave and cost:
            later = from_start(np.append(cost.exit_cost(projection), 0.0), 0.0) / Interval.of(cost.drift.least)
        time += Interval(0.0, 0.0 if not may_leave else later.hi if cost else math.inf)
    if start.outside:
        # Nothing is known of the rest of the start.
        time = Interval(time.lo if time.lo == math.inf else (time * (1 - Interval(start.outside))).lo, math.inf)
        chance += Interval(-start.outside, start.outside)
    facts, theorem, numbers = _argument(projection, valid, cost if may_leave else None, escape if may_leave else None)
    ends = {f"expected time to {name}": time, f"chance of reaching {name}": chance.clip(0.0, 1.0)}
    first, second = (Bound(q, METHOD, theorem, facts, float(x.lo), float(x.hi), numbers) for q, x in ends.items())
    return first, second


def _usable_cost(target: Formula, witness: Witness) -> HittingCost | None:
    """The bound on the time from outside, if it is proved, for this chain and for a part of this set."""
    cost, projection = witness.cost, witness.projection
    if not (
        cost and cost.proved and cost.generator is projection.generator and cost.drift.exempt in (ZERO, target.expr)
    ):
        return None
    states = projection.lattice.states
    return cost if members(target, States(states.names, cost.target)).all() else None


def _usable_escape(target: Formula, witness: Witness) -> transience.Witness | None:
    """The bound on the chance from outside, if it is proved, and the set lies below its level."""
    escape, generator = witness.escape, witness.projection.generator
    if not (escape and transience.check(generator, escape)[0].holds):
        return None
    below = choose(every([generator.is_state, target.expr]), escape.level - escape.w.expr, 0)
    return (
        escape if negative_point(below, generator.box, [0] * len(generator.box.names), escape.most_boxes)[0] else None
    )


def _returning(projection: Projection, escape: transience.Witness | None) -> Floats | float:
    """The flow out of the list, weighted by H."""
    if escape is None:
        return math.inf
    change = escape.h * transience.relative_change(projection.generator, escape.w.expr, _terms(projection, escape))
    return np.append(exit_flow(projection, escape.h, change), 0.0)


def _terms(projection: Projection, escape: transience.Witness) -> int:
    return max(escape.terms, min(int(np.ptp(projection.points, axis=0).max()) + 1, 500))


def _argument(
    projection: Projection, valid: Fact, cost: HittingCost | None, escape: transience.Witness | None
) -> tuple[tuple[Fact, ...], str, tuple[tuple[str, float | str], ...]]:
    """The hypotheses, the statement and the numbers."""
    size = ("listed states", len(projection))
    if cost:
        return (*dict.fromkeys((valid, *cost.facts)),), f"{STATEMENT} {hitting_cost.STATEMENT}", (size, *cost.numbers)
    if escape:
        facts = valid, transience.check(projection.generator, escape)[0]
        return facts, f"{STATEMENT} {transience.STATEMENT}", (size, *escape.numbers)
    return (valid,), STATEMENT, (size,)
