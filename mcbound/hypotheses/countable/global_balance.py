"""Whether a formula for pi is the stationary law of a walk, on the whole space. A state where it fails is bad input.

Let pi > 0 satisfy global balance, and let q(x) be the rate of leaving x. Then pi q is invariant for the jump chain. If
pi q has a finite sum, the jump chain is therefore recurrent, so the chain does not explode. If pi has a finite sum
too, it is a stationary law (Norris, Markov Chains, section 3.5).
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from mcbound.enclosure.cases import Case, cases, joined
from mcbound.enclosure.rays import bounded
from mcbound.formula.exact import Undecided, Undefined, as_float, exact, sign
from mcbound.formula.expr import ONE, ZERO, Expr, add, call, choose, shifted, var
from mcbound.formula.logarithms import log_of
from mcbound.hypotheses.countable.recurrent import LAW
from mcbound.hypotheses.countable.tails import decays_like_power
from mcbound.hypotheses.countable.valid import strictly_positive
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift, opposite
from mcbound.models.state_values import refusal
from mcbound.results import Fact
from mcbound.spec.model import Density, Formula

BALANCE = "`stationary` is positive and satisfies global balance"

# These only limit the work.
_MOST_CUTS, _MOST_RATIO_CUTS, _MOST_TRIED, _HIGHEST_DEGREE = 600, 12, 2000, 4
_OFFSETS = (0, 1, 7, 100, 10_000)


def times_ratio(walk: LatticeWalk, law: Formula, shift: Shift, factor: Expr = ONE, plus: Expr = ZERO) -> Expr:
    """Return plus + factor pi(x + shift)/pi(x), cancelled piece by piece, where x and x + shift are states."""
    e, box = plus + factor * shifted(law.expr, walk.named(shift)) / law.expr, walk.sources(shift)
    return joined(list(cases(e, box, _MOST_RATIO_CUTS)), box)


def global_balance(walk: LatticeWalk, law: Formula) -> Fact:
    """Whether the flow into each state equals the flow out. The walk's rates must be valid."""
    if not (positive := strictly_positive(Density(law), ONE, walk.box)).holds:
        return Fact(BALANCE, None, positive.reason)
    arrivals = ((opposite(move), walk.listed_back(opposite(move))) for move in walk.moves)
    inflow = add(*(choose(walk.lands(back), times_ratio(walk, law, back, rate), 0) for back, rate in arrivals))
    outflow = add(*(choose(walk.lands(move), walk.listed(move), 0) for move in walk.moves))
    found = list(cases(inflow - outflow, walk.box, _MOST_CUTS, to_zero=True))
    if not (left := [case for case in found if case.formula is not ZERO]):
        return Fact(
            BALANCE, True, f"flow in less flow out cancels exactly on each of {len(found)} boxes that cover the space"
        )
    for point in itertools.islice(_some_states(left), _MOST_TRIED):
        with suppress(Undecided, Undefined):
            if sign(exact(inflow - outflow, point)):
                flows = (as_float(exact(flow, point)) for flow in (inflow, outflow))
                reason = "is not stationary: over pi there, flow in is {:.12g} and flow out is {:.12g}"
                raise refusal(law, point, reason.format(*flows))
    return Fact(BALANCE, None, "flow in less flow out did not cancel exactly, though no state was found where it fails")


def _some_states(found: list[Case]) -> Iterator[dict[str, int]]:
    """States of these boxes, nearest their corners first."""
    for count in range(1, len(_OFFSETS) + 1):
        for box, _ in found:
            values = []
            for lo, hi in zip(box.lo, box.hi, strict=True):
                corner = int(min(max(0, lo), hi))
                near = (corner + way * by for by in _OFFSETS[:count] for way in (1, -1))
                values.append(dict.fromkeys(x for x in near if lo <= x <= hi))
            yield from (dict(zip(box.names, point, strict=True)) for point in itertools.product(*values))


def balanced_law(walk: LatticeWalk, law: Formula, balance: Fact, largest_rate: float) -> Fact:
    """Whether weights that satisfy global balance are a stationary law, and the walk does not explode."""
    if not balance.holds:
        return Fact(LAW, None, balance.reason)
    size = 1 + add(*(call("abs", var(name)) for name in walk.box.names))
    degrees = (k for k in range(1, _HIGHEST_DEGREE + 1) if bounded(walk.leaving / size**k, walk.box))
    if (degree := 0 if largest_rate < math.inf else next(degrees, None)) is None:
        return Fact(LAW, None, "the rates were not shown to grow no faster than a polynomial")
    unbounded = sum(hi - lo == math.inf for lo, hi in zip(walk.box.lo, walk.box.hi, strict=True))
    steps = {step: log_of(times_ratio(walk, law, step), True) for step in walk.unit_steps}
    if not decays_like_power(walk, steps, unbounded + degree + Fraction(1, 20)):
        return Fact(LAW, None, "`stationary` was not shown to have a finite sum, even when multiplied by the rates")
    reason = (
        "pi satisfies global balance, and by its ratios far out both pi and pi times the total rate have finite sums"
    )
    return Fact(LAW, True, reason)
