"""The Green function G of a chain that is stopped when it leaves a finite set of live states.

G s(x) is the expected integral of s until the chain stops, or the sum in discrete time, where L = P - I. If every live
state leads out, -L on the live states is a nonsingular M-matrix, and G is its inverse, which is nonnegative. So:

1. If -L z >= |s + L h| on the live states, with h = z = 0 on the others, then h - z is a subsolution and h + z a
   supersolution, and G s lies between them. L h is summed as rates times differences, which spares its digits.
2. GTH elimination gives G s with no subtraction, so with a small relative error however large or small it is.
"""

import math
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from mcbound.models.finite_chain import Edges
from mcbound.models.stopped_chain import StoppedChain
from mcbound.numerics.arrays import EPS, LIBM, Bools, Floats, Ints
from mcbound.numerics.gth import Wide
from mcbound.numerics.interval import HUGE, Interval, down, select, up
from mcbound.numerics.sparse import is_permutation
from mcbound.results import Fact

STATEMENT = (
    "Stop the chain when it leaves a finite set, out of which each of its states leads. Let L be the generator, or "
    "P - I. The expected integral of s until then is the solution G s of -L h = s that is 0 off the set. G is "
    "nonnegative, so any h and z with -L z >= |s + L h| on the set give h - z <= G s <= h + z. Or else the elimination "
    "of Grassmann, Taksar and Heyman gives G s as a sum of positive terms, whose rounding the matrix-forest theorem "
    "bounds."
)


class Guess(NamedTuple):
    """A guess h at G s, as the exact sum of some terms so that it may have more digits than a float, and its z."""

    terms: tuple[Floats, ...]
    z: Floats


Witness: TypeAlias = Guess | Ints
"""A guess over all the states, or an order in which to eliminate the live ones, which count from 0."""


class Stopped(StoppedChain):
    """A stopped chain, with what the theorem needs of it."""

    @cached_property
    def fact(self) -> Fact:
        """Whether the chain surely stops."""
        reason = f"{'each' if self.stops else 'not each'} of the {len(self.rows):,} states before that has a path out"
        return Fact("the chain surely stops", self.stops, reason)

    @np.errstate(all="ignore")
    def generator(self, function: Floats) -> Interval:
        """L applied to a function that is taken as 0 off the live states."""
        edges, values = self.edges, np.where(self.live, function, 0.0)
        return Interval.around(*_weighted_sums(edges, values[edges.heads] - values[edges.tails]))


@np.errstate(all="ignore")
def _weighted_sums(edges: Edges, values: Floats) -> tuple[Floats, Floats]:
    """Each state's sum of rate times value over its edges, and a bound on its error. A value may be rounded once."""
    terms, degrees = edges.rates.data * values, np.diff(edges.indptr)
    relative = (math.expm1(edges.error) if edges.error < 1e-3 else math.inf) + LIBM + (degrees + 4) * EPS
    sizes = np.abs(terms) * relative[edges.tails]
    # A rate or a product that underflows errs by under 2^-1020.
    sizes += np.where(values == 0, 0.0, 2.0**-1019 * (1 + np.abs(values) * (edges.rates.data < 2.0**-1020)))
    sums, errors = (np.bincount(edges.tails, part, edges.size).astype(np.float64) for part in (terms, 1.01 * sizes))
    return sums, errors


@np.errstate(all="ignore")
def rate_into(edges: Edges, states: Bools, values: Interval | None = None) -> Interval:
    """For each x, the sum over the y != x among these states of q(x,y) values(y). Values are >= 0, and 1 by default."""
    values = (Interval(1.0) if values is None else values).broadcast(edges.size)
    low, high = (_weighted_sums(edges, np.where(states, end, 0.0)[edges.heads]) for end in (values.lo, values.hi))
    upper = Interval.around(*high).hi
    return Interval(np.fmax(Interval.around(*low).lo, 0.0), np.where(np.isnan(upper), math.inf, upper))


@np.errstate(all="ignore")
def enclose(stopped: Stopped, source: Interval, witness: Witness) -> Interval:
    """G source at every state, for a source >= 0. It is 0 off the live states; a bad witness gives [0, inf] on them."""
    live, zero = stopped.live, Interval(0.0)
    source, found = select(live, source, zero), None
    if stopped.stops and live.any() and np.all((source.lo >= 0) & source.defined):
        unbounded = source.hi == math.inf
        finite = Interval(np.minimum(source.lo, HUGE), np.where(unbounded, np.minimum(source.lo, HUGE), source.hi))
        if isinstance(witness, Guess):
            found = _by_residual(stopped, finite, witness)
        else:
            found = _by_elimination(stopped, finite, witness)
        if found is not None and unbounded.any():
            found = Interval(found.lo, np.where(stopped.leading_to(unbounded), math.inf, found.hi))
    if found is None:
        return select(live, Interval(0.0, math.inf), zero)
    return select(live if np.all(source.hi[live] > 0) else stopped.leading_to(source.hi > 0), found, zero)


def _by_residual(stopped: Stopped, source: Interval, guess: Guess) -> Interval | None:
    if not all(part.shape == stopped.live.shape and np.isfinite(part).all() for part in (*guess.terms, guess.z)):
        return None
    residual, total = source, Interval(0.0)
    for term in guess.terms:
        residual, total = residual + stopped.generator(term), total + term
    if not np.all((-stopped.generator(guess.z).hi >= abs(residual).hi)[stopped.live]):
        return None
    return (total + Interval(-guess.z, guess.z)).clip(0.0, math.inf)


def _by_elimination(stopped: Stopped, source: Interval, order: Ints) -> Interval | None:
    if not is_permutation(order, len(stopped.rows)):
        return None
    elimination = stopped.elimination(order)
    if not elimination.error < 1e-2:
        return None
    ends = np.zeros((2, len(stopped.live)))
    for end, values in zip(ends, (source.lo, source.hi), strict=True):
        end[stopped.rows] = elimination.solve(Wide.of(np.append(values[stopped.rows], 0.0))).floats()[:-1]
    error = math.expm1(4 * elimination.error)  # A solve is two passes and a pivot.
    return Interval(np.maximum(down(ends[0], error), 0.0), up(ends[1], error))
