"""The gap of an infinite star, from interlacing and the secular equation.

The Dirichlet form is the sum of pi(i) b(i) (f(i) - f(0))^2, so gap >= inf b. In the differences f(i) - f(0), -L is
the diagonal matrix of the b(i) plus a positive matrix of rank one. So its eigenvalues interlace the b(i), and between
the two least of those they are the roots of the secular function, which increases there.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mcbound.enclosure.rays import greatest, ray
from mcbound.enclosure.series import FAR_STARTS
from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.star_leaves import StarLeaves, star_leaves
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, rejected

METHOD = "the star's secular equation"
STATEMENT = (
    "Let the centre of a star move to leaf i at the rate w(i), and the leaf move back at the rate b(i). Then "
    "inf b <= gap <= the second least b, and gap <= limsup b. For t strictly between the least b and all the others, "
    "let F(t) = 1 + sum w(i)/(b(i) - t). Then gap >= t if F(t) <= 0, and gap <= t if F(t) >= 0 (Golub, 1973)."
)


@dataclass(frozen=True)
class Witness:
    """The number of leaves to sum, and a t on each side of the root of F. A t that fails is left unused."""

    leaves: int
    below: float = math.nan
    above: float = math.nan


@lru_cache(maxsize=2)
def poles(leaves: StarLeaves) -> tuple[float, float]:
    """An upper bound on the least listed b, and a lower bound on the second least of all the b."""
    lows = np.sort(np.append(leaves.back.lo, [leaves.far_back.lower] * 2))
    return float(leaves.back.hi.min()), float(lows[1])


def secular(leaves: StarLeaves, t: float) -> Interval:
    """An enclosure of F(t). It is the whole line unless t is proved to lie between the two least b."""
    if not poles(leaves)[0] < t < poles(leaves)[1]:
        return Interval(-math.inf, math.inf)
    listed, far = leaves.weights
    return 1 + (listed / (leaves.back - t)).sum() + far / (Interval(leaves.far_back.lower) - t)


def verify(chain: CountableChain, facts: Facts, witness: Witness) -> Bound:
    """The bounds from interlacing, tightened by each t of the witness at which F has the right sign."""
    if (leaves := star_leaves(chain, witness.leaves)) is None:
        return rejected("gap", METHOD, STATEMENT)
    if leaves.back_dies_out:
        return Bound("gap", "the star's back rates tend to 0", STATEMENT, facts.with_reversibility, 0.0, 0.0)
    back, far = leaves.back, leaves.far_back
    limsup = min(greatest(leaves.back_formula, ray("i", start)) for start in FAR_STARTS)
    lower = max(0.0, float(np.min(np.append(back.lo, far.lower))))
    upper = min(limsup, float(np.sort(np.append(back.hi, [far.upper, limsup]))[1]))
    numbers = [("leaves summed", leaves.last), ("inf b, at least", lower), ("second least b or limsup, at most", upper)]
    if secular(leaves, witness.below).hi <= 0:
        lower = witness.below
        numbers.append(("t with F(t) <= 0", lower))
    if secular(leaves, witness.above).lo >= 0 and witness.above < upper:
        upper = witness.above
        numbers.append(("t with F(t) >= 0", upper))
    slowest = int(far.point["i"]) if far.point and far.upper < back.hi.max() else leaves.last
    return Bound("gap", METHOD, STATEMENT, facts.with_reversibility, lower, upper, tuple(numbers), (((0, slowest),),))
