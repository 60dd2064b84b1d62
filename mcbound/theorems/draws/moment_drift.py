"""The stationary law of a step of draws on an unbounded integer, from its moments and a truncation.

Let V(x) = x^2 / d, with PV <= V - 1 off a finite list. Split each row of P into a listed part K and a lost part, of
mass at most l(x). By Hoelder's inequality the lost part's share of PV is at most w(x) = l^(3/4) (E X^8)^(1/4) / d.
Let u >= 0 on the list have u >= 1 + K u + l H + w, where H is its maximum and K leaves out the moves to a state z.

From outside, the list is reached in a mean time of at most V. So for the chain stopped at its n-th step, the mean time
to z is at most u on the list and V + H everywhere, by induction on n: the V that is left pays for the steps outside.
Hence z is reached from everywhere and returns in a finite mean time, and there is exactly one stationary law pi.

Let p be stationary for the chain that holds instead of taking the lost part, with p(z) > 0. Then pP - p is the lost
part less the holding, whose integral against V + H off the list and H on it is at most e, the mean of 2 l H + w under
p. By the residual theorem, pi/pi(z) is within e/p(z) of p/p(z) in L1. So pi is within e of p in total variation.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.regions import Box
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import Expr, var
from mcbound.hypotheses.countable.valid_step import valid_step
from mcbound.models.draws.integer_transitions import IntegerStep
from mcbound.models.draws.step_moments import even_moment
from mcbound.models.finite_chain import Exterior, FiniteChain
from mcbound.models.transitions import Transitions, summing_error
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.results import STABILITY, Bound, Fact

METHOD = "the drift of the square, and a truncation"
STATEMENT = (
    "Let X be the state after one step from x, with E X^2 <= x^2 - d off a finite list, for some d > 0. On the list, "
    "let l bound the chance that the step is not a listed one, and let w = l^(3/4) (E X^8)^(1/4) / d. Let K be the "
    "listed steps, less those to a state z. If u >= 0 has maximum H and u >= 1 + K u + l H + w, then the chain has "
    "exactly one stationary law. That is within the mean of 2 l H + w, in total variation, of the stationary law of "
    "the chain that holds instead of taking a step that is not listed."
)
_FALLS = "the mean of the square falls outside a finite range"


@dataclass(frozen=True, eq=False)
class Moments:
    """What is known of a step on one integer from its formulas alone."""

    chain: IntegerStep

    @cached_property
    def valid(self) -> Fact:
        """That every statement is valid."""
        return valid_step(self.chain)

    @cached_property
    def bounds(self) -> tuple[Expr, Expr] | None:
        """A lower bound on x^2 - E X^2, and an upper bound on E X^8."""
        step, (axis,), (k,) = self.chain.step, self.chain.space.axes, self.chain.kept
        square = even_moment(step, step.results[k], 2)
        eighth = square and even_moment(step, step.results[k], 8)
        return (cancel(var(axis.name) ** 2 - square), eighth) if square and eighth else None

    def fall(self, low: int, high: int) -> float:
        """Return a lower bound on x^2 - E X^2 outside this range."""
        (axis,) = self.chain.space.axes
        if self.bounds is None:
            return -math.inf
        sides = [(a, b) for a, b in ((axis.low, low - 1), (high + 1, axis.high)) if a <= b]
        return min(infimum(self.bounds[0], Box([axis.name], [a], [b]), rel=0.5, boxes=300).lower for a, b in sides)

    def costs(self, points: Floats, lost: Floats, fall: float) -> Floats:
        """Return upper bounds on w."""
        assert self.bounds
        name = self.chain.space.axes[0].name
        eighth = enclose(self.bounds[1], {name: Interval(points)}, [name]).clip(0.0, np.inf)
        return np.asarray(((Interval(lost) ** 3 * eighth).sqrt().sqrt() / fall).hi)


@dataclass(frozen=True, eq=False)
class Witness:
    """The row of z, and u."""

    z: int
    times: Floats


def verify(
    moments: Moments, transitions: Transitions, lost: Floats, held: FiniteChain, witness: Witness
) -> tuple[Bound, Exterior | None]:
    """Return the claim of stability and, if it is proved, how far pi is from the law of `held`.

    `transitions` and `lost` are a truncation of the step to a range, and `held` is that chain with its stationary law.
    `lost` passes the chance that it bounds by at most the error of the holding.
    """
    points, edges, (z, u) = transitions.states.points[:, 0], transitions.edges, (witness.z, witness.times)
    assert edges is not None
    fall = moments.fall(int(points[0]), int(points[-1]))
    reason = f"it falls by at least {fall * 0.99:.3g} outside [{points[0]}, {points[-1]}]"
    facts = [moments.valid, Fact(_FALLS, True, reason) if fall > 0 else Fact(_FALLS, None, "no such range was found")]
    if not (fall > 0 and moments.valid.holds):
        return Bound(STABILITY, METHOD, STATEMENT, tuple(facts)), None
    passes = u.shape == points.shape and 0 <= z < len(u) and held.log_pi[z] > -np.inf and np.all(u >= 0)
    if passes:
        most, onward = float(u.max()), np.where(np.arange(len(u)) == z, 0.0, u)
        extra = Interval(lost) * most + moments.costs(points.astype(float), lost, fall)
        # The last term is for the rates that underflow.
        moved = Interval(edges.rates @ onward) * (Interval(1.0) + summing_error(edges)) + Interval(most) * 1e-280
        stayed = (Interval(transitions.holding) - lost + 2 * transitions.holding_error) * onward
        passes = np.all((moved + stayed + extra + 1.0).hi <= u) and most < math.inf
    reason = (
        f"in a mean time of at most {most * 1.01:.3g} from the range" if passes else "no bound on the time was found"
    )
    facts.append(Fact("one state is reached from every other", True if passes else None, reason))
    if not passes:
        return Bound(STABILITY, METHOD, STATEMENT, tuple(facts)), None
    closed = held.log_pi > -np.inf
    law = Interval.around(held.log_pi[closed], held.pi_error).exp()
    distance = float((law * (extra + Interval(lost) * most)[closed]).sum().hi)
    numbers = (("d", fall), ("z", int(points[z])), ("H", most), ("distance of the two laws, at most", distance))
    claim = Bound(STABILITY, METHOD, STATEMENT, tuple(facts), numbers=numbers)
    return claim, Exterior(lost, distance, claim.facts, False) if distance < 1 else None
