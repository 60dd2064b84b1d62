"""A bound on the stationary mass outside a box, from a drift condition.

Put f = 1 in the inequality that proves the drift theorem. Its Dirichlet form is 0, so 0 >= the sum over B of
pi(x) W(x), plus theta pi(outside B). A drift condition that holds outside one box holds outside any larger one.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.hypotheses.countable.facts import Facts
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact, not_proved
from mcbound.theorems.countable.box_generator import NO_BOX, FiniteBox, describe_box, restricted_to, sum_over_exits
from mcbound.theorems.countable.drift_condition import DriftCondition, check_drift
from mcbound.theorems.countable.lyapunov_function import describe, drift_of

QUANTITY, METHOD = "pi(outside B)", "mass under a drift condition"
STATEMENT = (
    "Let a reversible chain have rates q, generator L and stationary law pi. Let B be a finite box, and let V > 0 "
    "satisfy -LV/V >= theta > 0 outside B. For x in B let W(x) be the sum over y outside B of q(x,y) (1 - V(y)/V(x)). "
    "Then pi(outside B) is at most the sum over B of pi(x | B) max(-W(x), 0), divided by theta. (Put f = 1 in the "
    "proof of the drift theorem.)"
)
_CONTAINS = "B contains the box of the drift condition"


@dataclass(frozen=True)
class Witness:
    """The box B, and a drift condition on a box within it."""

    box: FiniteBox
    condition: DriftCondition


def verify(chain: CountableChain, facts: Facts, witness: Witness, job: Job) -> Bound:
    """Return the upper bound on the stationary mass outside the box that the witness proves."""
    walk, condition = chain.walk, witness.condition
    if walk is None or (truncation := restricted_to(chain, facts, witness.box, job)) is None:
        return not_proved(QUANTITY, METHOD, STATEMENT, NO_BOX, *facts.with_reversibility)
    checked = check_drift(walk, condition)
    if not checked.fact.holds:
        return not_proved(QUANTITY, METHOD, STATEMENT, checked.fact, *facts.with_reversibility)
    if not all(a <= c and d <= b for (a, b), (c, d) in zip(witness.box, condition.box, strict=True)):
        return not_proved(
            QUANTITY, METHOD, STATEMENT, Fact(_CONTAINS, False, "it is too small"), *facts.with_reversibility
        )
    drift = drift_of(walk, condition.v)
    w = sum_over_exits(walk, truncation, drift.terms, drift.at)
    # By reversibility the truncation's stationary law is pi(x | B), which is at least pi(x).
    pi = Interval.around(truncation.chain.log_pi, truncation.chain.pi_error).exp()
    mass = (pi * Interval(np.maximum(-w.lo, 0.0))).sum() / checked.theta
    formulas, tables = describe(walk, condition.v)
    numbers: tuple[tuple[str, float | str], ...] = (
        ("B", describe_box(walk, witness.box)),
        *formulas,
        ("theta", checked.theta),
    )
    upper = float(mass.hi) if mass.defined else math.inf
    return Bound(
        QUANTITY,
        METHOD,
        STATEMENT,
        (*facts.with_reversibility, checked.fact),
        0.0,
        upper,
        numbers,
        vectors=tuple(tables),
    )
