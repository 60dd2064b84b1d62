"""A walk whose stationary law has a heavy tail has no gap.

Suppose that the gap is positive, and let d be the distance from 0, cut off at some level. Since jumps and rates are
bounded, f = e^(a d) has a Dirichlet form of at most C a^2 pi(f^2) for small a. The Poincare inequality then gives
pi(e^(2 a d)) <= pi(e^(a d))^2 / (1 - C a^2/gap). Iterating this with a/2, a/4, ... bounds pi(e^(2 a d)) whatever the
level, so pi(x) <= M e^(-2 a |x|). That is impossible if the ratios of pi along a ray have liminf at least 1.
"""

import math
from dataclasses import dataclass

from mcbound.enclosure.cones import endless
from mcbound.enclosure.rays import dies_out, ray
from mcbound.enclosure.series import FAR_STARTS
from mcbound.formula.expr import Expr, substitute, var
from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift
from mcbound.models.countable.weight_ratios import log_ratios_with_valleys
from mcbound.results import Bound, Fact, not_proved

METHOD = "a heavy tail"
STATEMENT = (
    "A reversible chain with bounded jumps, bounded rates and a positive gap has a stationary law pi with exponential "
    "tails (the argument of Gromov and Milman, 1983). So the gap is 0 if, along some ray of states x + t s for "
    "t = 0, 1, 2, ..., the ratio pi(x + (t + 1) s)/pi(x + t s) has liminf at least 1."
)
_HEAVY = "pi falls more slowly than every exponential"
_BOUNDED = "the rates are bounded"


@dataclass(frozen=True)
class Witness:
    """The ray of states start + t step, for t = 0, 1, 2, ..."""

    start: tuple[int, ...]
    step: Shift


def log_fall(walk: LatticeWalk, witness: Witness) -> Expr | None:
    """Return log pi(x)/pi(x + step) at x = start + t step, or None unless these are states whose ratio is known."""
    box, start, step, ratios = walk.box, witness.start, witness.step, log_ratios_with_valleys(walk)
    if step not in ratios or len(start) != len(step) or not all(isinstance(x, int) for x in (*start, *step)):
        return None
    if not (endless(box, step) and all(lo <= x <= hi for lo, x, hi in zip(box.lo, start, box.hi, strict=True))):
        return None
    return -substitute(
        ratios[step], {name: x + by * var("t") for name, x, by in zip(box.names, start, step, strict=True)}
    )


def verify(chain: CountableChain, facts: Facts, witness: Witness) -> Bound:
    """Return the bound gap = 0, if the witness proves it."""
    if not chain.largest_rate < math.inf:
        return not_proved(
            "gap", METHOD, STATEMENT, Fact(_BOUNDED, None, "no bound on them was found"), *facts.with_reversibility
        )
    fall = log_fall(chain.walk, witness) if chain.walk else None
    if fall is None or not dies_out(fall, ray("t", FAR_STARTS[0])):
        return not_proved(
            "gap", METHOD, STATEMENT, Fact(_HEAVY, None, "that was not shown along this ray"), *facts.with_reversibility
        )
    x, s = list(witness.start), list(witness.step)
    bounded = Fact(_BOUNDED, True, f"no state is left at a rate above {chain.largest_rate}")
    heavy = Fact(_HEAVY, True, f"its ratios have liminf >= 1 along {x} + t {s}")
    return Bound(
        "gap", METHOD, STATEMENT, (*facts.with_reversibility, bounded, heavy), 0.0, 0.0, (("x", str(x)), ("s", str(s)))
    )
