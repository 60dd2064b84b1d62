"""The change in log h over a step y = x + scale * z, from every point of a box at once, by Taylor's theorem.

With d = y - x, the change is g . d for the gradient g somewhere on the segment. It is also g(x) . d + d' H d / 2 for
a mean H of the Hessian there. So the target is enclosed a few times for each box, however finely z is cut. The boxes
may be unbounded.
"""

from typing import NamedTuple

import numpy as np

from mcbound.models.reals.boxes import Boxes, product
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import EPS, Bools, Floats
from mcbound.numerics.interval import Interval
from mcbound.theorems.reals.one_step import rounding

_LARGE = 1e300
_RINGS = (0.08, 0.2, 0.33, 0.55, 1.0)
"""Shares of the longest step. Shorter steps see a smaller neighbourhood of the box."""


class TaylorStep(NamedTuple):
    """Enclosures by box and piece of z."""

    chances: Interval
    """Of each piece, widened to cover the rounding of a sum over all of them."""
    rest: float
    """A bound on the chance that z is in no piece."""
    rise: Interval
    """log h(y) - log h(x), if y is in the space."""
    inside: Bools
    """Whether it surely is."""


@np.errstate(all="ignore")
def taylor_step(chain: RealChain, boxes: Boxes, pieces: int) -> TaylorStep:
    """Enclose a step from each box, for a proposal with no mean, with each coordinate of z cut into so many pieces."""
    space, steps, size = chain.space, chain.steps, len(chain.space)
    edges, chance, rest = steps.pieces(pieces)
    ranks = product([np.arange(pieces)] * size)
    moves = Interval(edges[:-1, None], edges[1:, None]) * steps.scales
    lengths = np.maximum(-edges[:-1], edges[1:])
    rings = np.searchsorted(np.array(_RINGS) * lengths.max(), lengths[ranks].max(axis=1))
    here, inside = chain.target.derivatives(boxes.lo, boxes.hi, 1), np.ones((len(boxes), len(ranks)), dtype=bool)
    lo, hi = np.empty((2, *inside.shape))
    hessians = []
    for ring, share in enumerate(_RINGS):
        chosen, reach = ranks[rings == ring], iv.up(share * lengths.max() * steps.scales.hi, 4 * EPS)
        # The space is convex, so a segment that ends in it stays in it.
        around = np.maximum(iv.down(boxes.lo - reach), space.low.lo), np.minimum(iv.up(boxes.hi + reach), space.high.hi)
        hessians.append(_stacked(chain.target.derivatives(*around, 2)))
        if not len(chosen):
            continue
        # x + t d is within each smaller ring up to some t, and the remainder weighs the Hessian there by 2 (1 - t).
        later = (1.0 - Interval([0.0, *_RINGS[: ring + 1]]) / share).clip(0.0, 1.0) ** 2
        mean = sum((hessian * (later[k] - later[k + 1]) for k, hessian in enumerate(hessians)), Interval(0.0))
        slopes, bends = chain.target.derivatives(*around, 1), [mean[:, k] for k in range(2 * size**2)]
        first = [_padded(slopes[k][:, None] * moves[:, k])[:, chosen[:, k]] for k in range(size)]
        d = Interval(*(np.take_along_axis(end, chosen, axis=0).T for end in (moves.lo, moves.hi)))
        lo[:, rings == ring] = np.fmax(sum(term.lo for term in first), _least(here, bends[: size**2], d))
        most = -_least([-slope for slope in here], [-bend for bend in bends[size**2 :]], d)
        hi[:, rings == ring] = np.fmin(sum(term.hi for term in first), most)
        # The second form needs the gradient to exist all along the segment.
        doubtful = ~np.all([slope.defined for slope in slopes], axis=0)
        lo[np.ix_(doubtful, rings == ring)] = hi[np.ix_(doubtful, rings == ring)] = np.nan
    for k in range(size):
        y = Interval(boxes.lo[:, k, None], boxes.hi[:, k, None]) + moves[:, k]
        inside &= ((y.lo >= space.low.hi[k]) & (y.hi <= space.high.lo[k]))[:, ranks[:, k]]
    error = rounding(len(ranks))
    chances = Interval(chance.lo[ranks].prod(axis=1) * (1 - error), chance.hi[ranks].prod(axis=1) * (1 + error))
    return TaylorStep(chances, size * rest, Interval(lo, hi), inside)


def _least(slopes: list[Interval], bends: list[Interval], d: Interval) -> Floats:
    """A lower bound on g . d + d' H d / 2, by box and piece, from its expansion about the middles of all three."""
    size, (middle, half) = len(slopes), _about_the_middle(d)
    (g, g_error), (h, h_error) = (_about_the_middle(_stacked(parts)) for parts in (slopes, bends))

    def squares(x: Floats) -> Floats:
        return np.asarray((x[:, None] * x).reshape(size**2, -1) / 2)

    longest = np.abs(middle) + half
    least = np.hstack([g, h, -g_error, -h_error, -np.abs(h)]) @ np.vstack(
        [middle, squares(middle), longest, squares(longest), squares(half)]
    )
    for k in range(size):
        row = (h[:, k * size : (k + 1) * size] + h[:, k::size]) / 2
        least -= np.abs(g[:, k, None] + row @ middle) * half[k]
    return np.asarray(least - 1e-90)


def _stacked(parts: list[Interval]) -> Interval:
    return Interval(np.array([x.lo for x in parts]).T, np.array([x.hi for x in parts]).T)


def _about_the_middle(x: Interval) -> tuple[Floats, Floats]:
    """The middle, and a radius with 1e-12 of the size to spare, which covers all the rounding in `_least`.

    They are NaN if a product of three might overflow. One that underflows errs by far less than 1e-90.
    """
    size = np.maximum(-x.lo, x.hi)
    middle = np.where(size < 1e100, x.mid, np.nan)
    return middle, np.maximum(x.hi - middle, middle - x.lo) + 1e-12 * size


def _padded(term: Interval) -> Interval:
    """Wide enough that a plain sum of two such terms encloses theirs. No end is so large that the sum overflows."""
    lo, hi = np.minimum(iv.down(term.lo, 4 * EPS), _LARGE), np.maximum(iv.up(term.hi, 4 * EPS), -_LARGE)
    return Interval(lo, hi)
