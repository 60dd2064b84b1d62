"""A lower bound on the gap of a reversible walk, from a drift condition outside a box.

Write the Dirichlet form E(f) as the sum over edges of pi(x) q(x,y) (f(x) - f(y))^2. On each edge that is not inside
B, put r = V(y)/V(x) and use (f(x) - f(y))^2 >= f(x)^2 (1 - r) + f(y)^2 (1 - 1/r), which is 2ab <= r a^2 + b^2/r.
A state x outside B then collects pi(x) f(x)^2 (-LV/V)(x), and a state inside collects pi(x) f(x)^2 W(x). So

    E(f) >= <f, (W - L_B) f> on B + theta <f, f> outside B

for f of finite support, and such f are dense in the form's domain because the chain does not explode. Hence
E(f) >= min(lambda_2, theta) <f, f> whenever f is orthogonal on B to the first eigenfunction of W - L_B. That is one
linear condition, so by the min-max principle the spectrum of -L below this level is only the eigenvalue 0.
"""

from dataclasses import dataclass
from functools import lru_cache

from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.numerics.inertia import Shift, SymmetricMatrix, orders
from mcbound.results import Bound, not_proved
from mcbound.theorems.countable.box_generator import NO_BOX, describe_box, restricted_to, sum_over_exits, with_potential
from mcbound.theorems.countable.drift_condition import DriftCondition, check_drift
from mcbound.theorems.countable.lyapunov_function import LyapunovFunction, describe, drift_of

METHOD = "drift outside a box"
STATEMENT = (
    "Let a reversible chain that does not explode have stationary law pi, rates q and generator L. In discrete time "
    "q is P, with any `lazy` in it, and L = P - I. Let B be a finite box, and let V > 0 satisfy -LV/V >= theta "
    "outside B. For x in B let W(x) be the sum over y outside B of q(x,y) (1 - V(y)/V(x)), and let L_B be the "
    "generator on B with exits suppressed. Then gap >= min(lambda_2, theta), where lambda_2 is the second lowest "
    "eigenvalue of W - L_B. (On each edge not inside B, use (f(x) - f(y))^2 >= f(x)^2 (1 - r) + f(y)^2 (1 - 1/r) "
    "with r = V(y)/V(x).) Let H be W - L_B in symmetric form. If a factorisation of H - shift has at most one "
    "negative pivot and a residual of at most delta, then by Sylvester's law of inertia lambda_2 >= shift - delta, "
    "less the error in H."
)


@dataclass(frozen=True)
class Witness:
    """The box, V and theta, and a shift just below lambda_2."""

    condition: DriftCondition
    shift: Shift


@lru_cache(maxsize=1)
def matrix_on_box(walk: LatticeWalk, truncation: Truncation, v: LyapunovFunction) -> SymmetricMatrix:
    """Return W - L_B, with W rounded down, which can only lower its eigenvalues."""
    drift = drift_of(walk, v)
    return with_potential(truncation, sum_over_exits(walk, truncation, drift.terms, drift.at).lo)


def verify(chain: CountableChain, facts: Facts, witness: Witness, job: Job) -> Bound:
    """Return the lower bound on the gap that the witness proves."""
    walk, box, v = chain.walk, witness.condition.box, witness.condition.v
    if walk is None or (truncation := restricted_to(chain, facts, box, job)) is None:
        return not_proved("gap", METHOD, STATEMENT, NO_BOX, *facts.with_reversibility)
    drift = check_drift(walk, witness.condition)
    if not drift.fact.holds:
        return not_proved("gap", METHOD, STATEMENT, drift.fact, *facts.with_reversibility)
    matrix = matrix_on_box(walk, truncation, v)
    lambda_2, _ = matrix.enclose(1, witness.shift)
    formulas, tables = describe(walk, v)
    numbers: tuple[tuple[str, float | str], ...] = (
        ("B", describe_box(walk, box)),
        *formulas,
        ("theta", drift.theta),
        *matrix.numbers("H", [witness.shift]),
        ("lambda_2, at least", lambda_2),
    )
    lower, vectors = max(0.0, min(lambda_2, drift.theta)), (*tables, *orders("H", [witness.shift]))
    return Bound(
        "gap", METHOD, STATEMENT, (*facts.with_reversibility, drift.fact), lower, numbers=numbers, vectors=vectors
    )
