"""An upper bound on the gap of a reversible walk, from the chain that is killed when it leaves a box.

On functions that vanish outside B, the Dirichlet form of the whole chain is that of the killed chain. The first two
eigenfunctions of the killed chain span a plane, which holds some f other than 0 with mean 0. Its Rayleigh quotient
is at most lambda_2, and at least the gap.
"""

from dataclasses import dataclass
from functools import lru_cache

from mcbound.enclosure.enclose import Encloser
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.models.countable.weight_ratios import rates_both_ways
from mcbound.numerics.arrays import Floats
from mcbound.numerics.inertia import Shift, SymmetricMatrix, orders
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, not_proved
from mcbound.theorems.countable.box_generator import (
    NO_BOX,
    FiniteBox,
    describe_box,
    restricted_to,
    sum_over_exits,
    with_potential,
)

METHOD = "killing outside a box"
STATEMENT = (
    "Let a chain be reversible, and let B be a finite box. For x in B let k(x) be the total rate from x to states "
    "outside B, and let L_B be the generator on B with exits suppressed. Then gap <= lambda_2, the second lowest "
    "eigenvalue of k - L_B, by the min-max principle (Courant and Fischer). Let H be k - L_B in symmetric form. If a "
    "factorisation of H - shift has two or more negative pivots and a residual of at most delta, then by Sylvester's "
    "law of inertia lambda_2 <= shift + delta, plus the error in H."
)


@dataclass(frozen=True)
class Witness:
    """The box, and a shift just above lambda_2."""

    box: FiniteBox
    shift: Shift


@lru_cache(maxsize=1)
def matrix_on_box(walk: LatticeWalk, truncation: Truncation) -> SymmetricMatrix:
    """Return k - L_B, with k rounded up, which can only raise its eigenvalues."""

    def at(states: Floats) -> Encloser:
        return Encloser(dict(zip(walk.box.names, map(Interval, states.T), strict=True)), walk.box.names)

    rates = {shift: there for shift, (there, _) in rates_both_ways(walk).items()}
    return with_potential(truncation, sum_over_exits(walk, truncation, rates, at).hi)


def verify(chain: CountableChain, facts: Facts, witness: Witness, job: Job) -> Bound:
    """Return the upper bound on the gap that the witness proves."""
    if chain.walk is None or (truncation := restricted_to(chain, facts, witness.box, job)) is None:
        return not_proved("gap", METHOD, STATEMENT, NO_BOX, *facts.with_reversibility)
    matrix, shifts = matrix_on_box(chain.walk, truncation), [witness.shift]
    _, lambda_2 = matrix.enclose(1, witness.shift)
    numbers: tuple[tuple[str, float | str], ...] = (("B", describe_box(chain.walk, witness.box)),)
    numbers += matrix.numbers("H", shifts)
    hypotheses, vectors = facts.with_reversibility, orders("H", shifts)
    return Bound("gap", METHOD, STATEMENT, hypotheses, 0.0, lambda_2, numbers, (witness.box,), vectors)
