"""The expected time to hit a set, and the chance of ever doing so, on a finite chain that may be reducible.

The graph sorts the states. Where no path leads to the set, the chance is 0. Where no path that avoids the set leads to
such a state, the chance is 1, as the space is finite. Anywhere else the set may never come, so the expected time is
infinite. What is left comes from the Green function G of the chain, stopped where the answer is known: the time is G 1,
and the chance is G of the rate into the states whose chance is 1.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcbound.models.finite_chain import Law
from mcbound.models.hitting_sets import HittingSets
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.interval import Interval, meet, select
from mcbound.results import Bound, Fact
from mcbound.theorems import green_function
from mcbound.theorems.green_function import Guess, Stopped, Witness

BY_GRAPH = (
    "On a finite chain, a set is hit with probability 0 from a state with no path to it, and with probability 1 if no "
    "path that avoids the set leads to such a state. If such a path exists, the expected time to the set is infinite. "
    "From inside the set that time is 0."
)
STATEMENT = (
    "The expected time to hit a set that is sure to come is G 1, for the chain stopped at the set. The chance of ever "
    "hitting a set is G s, for the chain stopped where its graph shows that chance to be 0 or 1; here s is the rate "
    f"into the states where it is 1. {green_function.STATEMENT}"
)


@dataclass(frozen=True, eq=False)
class Enclosure:
    """A figure's proved ends at every state."""

    values: Interval
    solved: Bools
    """Where they come from the Green function. Elsewhere the graph decides, or nothing is claimed."""
    by_green: Bound
    by_graph: Bound

    def at(self, row: int) -> Bound:
        """The bound from one start."""
        return self._claim(self.values[row], bool(self.solved[row]))

    def from_law(self, start: Law) -> Bound:
        """The bound from a random start."""
        support = start.log_mass > -np.inf
        values = self.values[support]
        mean = Interval(values.lo.min(), values.hi.max())
        if values.lo.max() == math.inf:
            mean = Interval(math.inf)
        elif mean.lo < mean.hi:
            mean = meet(mean, (Interval.around(start.log_mass[support], start.error).exp() * values).sum())
        return self._claim(mean, bool(self.solved[support].any() and mean.lo < math.inf))

    def greatest(self, row: int) -> Bound:
        """A bound that holds both for this start and for the greatest figure of any start."""
        return replace(self.at(row), upper=float(self.values.hi.max()))

    def _claim(self, value: Interval, solved: bool) -> Bound:
        return replace(self.by_green if solved else self.by_graph, lower=float(value.lo), upper=float(value.hi))


def times(name: str, facts: tuple[Fact, ...], sets: HittingSets, stopped: Stopped, witness: Witness) -> Enclosure:
    """The expected time to the named set. `facts` are those of the whole chain, whose edges `sets` holds."""
    values = Interval(0.0, math.inf)
    if _stops_at(sets, stopped, sets.target):
        values = select(stopped.live, green_function.enclose(stopped, Interval(1.0), witness), values)
    values = select(sets.target, Interval(0.0), select(sets.sure, values, Interval(math.inf)))
    return _enclosure(f"expected time to {name}", facts, values, stopped.live & sets.sure, stopped, witness)


def chance_source(sets: HittingSets, stopped: Stopped) -> Interval:
    """The s for which G s is the chance of hitting the set."""
    return green_function.rate_into(sets.edges, sets.sure & ~stopped.live)


def chances(name: str, facts: tuple[Fact, ...], sets: HittingSets, stopped: Stopped, witness: Witness) -> Enclosure:
    """The chance of ever reaching the named set."""
    values, decided = Interval(0.0, 1.0), sets.sure | sets.never
    if _stops_at(sets, stopped, decided):
        found = green_function.enclose(stopped, chance_source(sets, stopped), witness)
        values = select(stopped.live, found.clip(0.0, 1.0), values)
    values = select(decided, Interval(1.0 * sets.sure), values)
    return _enclosure(f"chance of reaching {name}", facts, values, stopped.live & ~decided, stopped, witness)


def _stops_at(sets: HittingSets, stopped: Stopped, known: Bools) -> bool:
    """Whether this is the same chain, stopped no later than at the target, and only where the answer is known."""
    edges, live = sets.edges, stopped.live
    ends = edges.heads[live[edges.tails]]
    return stopped.edges is edges and not (live & sets.target).any() and bool((live | known)[ends].all())


def _enclosure(
    quantity: str, facts: tuple[Fact, ...], values: Interval, solved: Bools, stopped: Stopped, witness: Witness
) -> Enclosure:
    method = "GTH elimination"
    vectors: tuple[tuple[str, Floats], ...] = ()
    if isinstance(witness, Guess):
        method = "a subsolution and a supersolution"
        vectors = (*((f"term {k} of h", term) for k, term in enumerate(witness.terms, 1)), ("z", witness.z))
    numbers = (("states before the chain stops", len(stopped.rows)),)
    by_green = Bound(quantity, method, STATEMENT, (*facts, stopped.fact), numbers=numbers, vectors=vectors)
    return Enclosure(values, solved, by_green, Bound(quantity, "the chain's graph", BY_GRAPH, facts))
