"""A monotone chain contracts at the rate at which it flattens an increasing function.

Give each pair x < y of neighbours the length h(y) - h(x), and let d be the path metric. Then d(x, y) = h(y) - h(x) for
any x <= y. No two states are farther apart than R = h(top) - h(bottom), by way of the top or of the bottom. A coupled
step that keeps the order therefore has the mean distance Ph(y) - Ph(x), and ending out of order adds at most 2R.
Path coupling carries the contraction from neighbours to all pairs, and distinct states are at least the least length
apart. An eigenfunction has a Lipschitz constant, which P shrinks by as much, so the rate bounds the eigenvalues too.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.models.finite_chain import WholeChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.theorems.decay import Decay, decay_from_margin
from mcbound.theorems.envelope import Envelope
from mcbound.theorems.finite.site_order import pairs, site_dynamics

METHOD = "monotone coupling"
STATEMENT = (
    "Let the states be a product of ordered sets, and h a strictly increasing function with range R and least "
    "increment m. Suppose that a coupled step from any neighbours x < y ends out of order with chance at most e, and "
    "that Ph(y) - Ph(x) + 2Re <= (1 - t) (h(y) - h(x)). Then from any start TV(k) <= R/m * (1 - t)^k, and a reversible "
    "chain has gap >= t and beta <= 1 - t. In continuous time, e is a rate, P is I + L, and e^-t replaces 1 - t in the "
    "conclusions."
)


@dataclass(frozen=True, eq=False)
class Witness:
    """The function h at each state, within [-1, 1], and -1 for each coordinate whose order is reversed, or else 1."""

    h: Floats
    signs: tuple[int, ...]


@dataclass(frozen=True)
class Contraction:
    """What the theorem gives. The last two are given for a reversible chain alone."""

    distance: Envelope
    gap: Bound | None
    decay: Decay | None


def verify(chain: WholeChain, witness: Witness) -> Contraction | None:
    """Return the bounds, or None if h is not strictly increasing or no contraction is shown."""
    dynamics, signs = site_dynamics(chain), witness.signs
    if dynamics is None or len(signs) != len(dynamics.shape) or not set(signs) <= {1, -1}:
        return None
    if witness.h.shape != (chain.size,) or not np.all(np.abs(witness.h) <= 1):
        return None
    h, defect = np.asarray(witness.h, float).reshape(dynamics.shape), dynamics.defect(signs)
    spread = float(h.max() - h.min()) * (1 + 2 * EPS)
    drift, error = dynamics.drift(h)
    # The second term covers the rounding of the sums below.
    error = (error + spread * defect) * (1 + 8 * EPS) + 4 * EPS * np.abs(drift)
    low, high, rate, least = drift - error, drift + error, math.inf, math.inf
    for axis, sign in enumerate(signs):
        if dynamics.shape[axis] > 1:
            lower, upper = pairs(h, axis, sign)
            lengths, falls = upper - lower, pairs(low, axis, sign)[0] - pairs(high, axis, sign)[1]
            if not (lengths.min() > 1e-100 and falls.min() > 0):
                return None
            rate, least = min(rate, float((falls / lengths).min())), min(least, float(lengths.min()))
    if not 1e-280 < rate < math.inf:
        return None
    rate, least = rate * (1 - 4 * EPS), least * (1 - 2 * EPS)
    reason = "the rates at every pair of neighbours were compared, with their rounding"
    facts = (*chain.facts, Fact("a coupled step keeps the order, but for a chance of at most e", True, reason))
    numbers = (("t", rate), ("R, at most", spread), ("m, at least", least), ("e, at most", defect))
    log_rate = rate if chain.continuous_time else decay_from_margin(rate, ()).rate
    log_size, vectors = float((Interval(spread) / Interval(least)).log().hi), (("h", witness.h),)
    source = Bound("distance", METHOD, STATEMENT, facts, numbers=numbers, vectors=vectors)
    distance = Envelope(source, Fraction(0), 0.0, log_size, Decay(log_rate))
    if not chain.reversible.holds:
        return Contraction(distance, None, None)
    facts += (chain.reversible,)
    gap = Bound("gap", METHOD, STATEMENT, facts, lower=rate, numbers=numbers, vectors=vectors)
    return Contraction(distance, gap, Decay(log_rate, facts, False, METHOD, STATEMENT, numbers))
