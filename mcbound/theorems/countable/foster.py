"""Foster's criterion: a drift condition whose V tends to infinity gives a stationary law, and no explosion.

Outside the box LV <= -theta V, and the box is finite, so LV <= c V everywhere for some c. As V tends to infinity,
that rules out explosion. V is also bounded away from 0, so LV is below a negative constant outside the box, and by
Dynkin's formula the mean time to reach the box is finite.
"""

from fractions import Fraction
from typing import TypeAlias

from mcbound.formula.logarithms import log_of
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.recurrent import LAW
from mcbound.hypotheses.countable.tails import decays_like_power, weights_are_summable
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.models.countable.weight_ratios import increments_along
from mcbound.results import Fact
from mcbound.theorems.countable.drift_condition import DriftCondition, check_drift
from mcbound.theorems.countable.lyapunov_function import InverseRoot, LyapunovFunction

STATEMENT = (
    "If an irreducible chain has a V > 0 that tends to infinity, with -LV/V >= theta > 0 outside a finite set, then "
    "it is positive recurrent and does not explode (Foster 1953; Meyn and Tweedie 1993)"
)

Witness: TypeAlias = DriftCondition


def verify(chain: CountableChain, facts: Facts, witness: Witness) -> Fact:
    """Return the fact that there is a stationary law and no explosion, which holds if the witness proves it."""
    walk, sound = chain.walk, facts.valid.holds and facts.irreducible.holds and facts.reversible.holds
    if walk is None or not sound or not check_drift(walk, witness).fact.holds:
        return Fact(LAW, None, "no drift condition was proved")
    if not _tends_to_infinity(walk, witness.v):
        return Fact(LAW, None, "V drifts down, but was not shown to tend to infinity")
    return Fact(LAW, True, f"V drifts down and tends to infinity. {STATEMENT}")


def _tends_to_infinity(walk: LatticeWalk, v: LyapunovFunction) -> bool:
    if isinstance(v, InverseRoot):
        # Weights with a finite sum tend to 0, and the corrections take finitely many values.
        return weights_are_summable(walk)
    steps = increments_along(walk, log_of(v.expr, True), walk.moves)
    # Any positive power would do.
    return decays_like_power(walk, {shift: -step for shift, step in steps.items()}, Fraction(1, 20))
