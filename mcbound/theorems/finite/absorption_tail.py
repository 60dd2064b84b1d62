"""The distance of a finite chain that ends in one absorbing state, from its expected times to absorption.

The distance at time k is the chance of not being absorbed yet. Let h be the expected time, with m <= h <= M off the
absorbing state. For any c >= 0, let v be h + c there and 0 at that state. Then L v <= -1 <= -v/(M + c) off it, so the
mean of v falls at least at the rate 1/(M + c), in either kind of time. And v >= m + c until the chain is absorbed.
No rounding builds up with k, so this reaches times that stepping cannot.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.numerics.interval import Interval
from mcbound.results import Bound
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Envelope
from mcbound.theorems.finite.hitting import Enclosure

STATEMENT = (
    "If every start ends in one absorbing state, the distance at time k is the chance of not being there yet. Let the "
    "expected time to that state lie between m and M from every other state, and be at most h from the start. Then for "
    "any c >= 0, TV(k) <= (h + c)/(m + c) * beta^k, where beta = exp(-1/(M + c))."
)


@dataclass(frozen=True)
class Witness:
    """The constant c."""

    offset: float


def verify(listed: ListedChain, times: Enclosure, witness: Witness) -> list[Envelope]:
    """The bound on the distance, if any. `times` encloses the expected time to the chain's absorbing state."""
    transient, offset = listed.chain.log_pi == -np.inf, witness.offset
    if (~transient).sum() != 1 or not np.array_equal(times.solved, transient) or not 0 <= offset < math.inf:
        return []
    least, most = float(times.values.lo[transient].min()), float(times.values.hi.max())
    first = most if listed.start is None else times.from_law(listed.start).upper
    if not (least > 0 and first + offset > 0 and most + offset < 1e300):
        return []
    log_size = float(((Interval(first) + offset).log() - (Interval(least) + offset).log()).hi)
    numbers = (("m", least), ("M", most), ("h", first), ("c", offset))
    facts = (*listed.hypotheses, *times.by_green.facts)
    source = Bound("distance", "expected time to absorption", STATEMENT, facts, numbers=numbers)
    return [Envelope(source, Fraction(0), 0.0, log_size, Decay(float((1.0 / (Interval(most) + offset)).lo)))]
