"""Total variation from a point on the reals, by way of the chain confined to a box. It needs no gap on the whole space.

The confined chain rejects every step out of the box, so the two agree until one is accepted. From the start x,
a first move has a density of at most q* h(y)/h(x), where q* is the peak of the proposal's density. Summed over the
times at which that move may come, the law away from x has a density of at most M h, with M = q*/((1 - a) h(x)), since a
step keeps h. So each step leaves the box with a chance of at most M H from x, and M H from elsewhere, where H is the
integral of h outside the box.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover, log_mass_beyond
from mcbound.models.reals.density import NOTHING
from mcbound.models.reals.real_chain import RealChain, is_confinement
from mcbound.numerics import interval as iv
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Curve, Time
from mcbound.theorems.reals import point_burn_in
from mcbound.theorems.reals.one_step import enclose_step

METHOD = "the chain confined to a box"
STATEMENT = (
    "Let the target density h have the integral Z, and H outside a box that holds the start x. Let q* be the peak of "
    "the proposal's density, and M = q*/((1 - a) h(x)). Then for every time K <= k, TV(k) <= TV'(K) + 2 K M H + H/Z, "
    "where TV' is the distance of the chain that also rejects each step out of the box. (Proved in "
    "theorems/reals/confined_burn_in.py.) For that chain: " + point_burn_in.STATEMENT
)


@dataclass(frozen=True, eq=False)
class Witness:
    """A cover of the whole space, the time K past which the bound stays as it is, and the confined chain's witness."""

    cover: Cover
    horizon: int
    confined: point_burn_in.Witness


@np.errstate(all="ignore")
def verify(chain: RealChain, valid: Fact, start: Boxes, confined: RealChain, decay: Decay, witness: Witness) -> Curve:
    """Return a bound at every time, from any point of the box `start`. `decay` is that of the confined chain."""
    box = Boxes(confined.space.low.hi[None], confined.space.high.lo[None])
    inner = point_burn_in.verify(confined, valid, start, decay, witness.confined)
    fact, each, outside = Fact("the target's mass outside the box is bounded", None, "no bound was shown"), 1.0, 1.0
    fits = is_confinement(confined, chain) and _within(start, box).all() and witness.confined.cut.fits(chain)
    if fits and witness.horizon >= 0 and witness.cover.tiles(chain.space):
        cells, level = chain.target.on(witness.cover.boxes), chain.target.on(start).level
        beyond = Interval(-math.inf, log_mass_beyond(chain.target, witness.cover.radius))
        mass = Interval(np.maximum(iv.log_add_exp(cells[~_within(cells.boxes, box)].total, beyond).hi, NOTHING))
        leaving = Interval(enclose_step(chain, start, level, witness.confined.cut).leaving.lo)
        each = float((2.0 * (mass + chain.steps.log_peak - level[0] - leaving.log()).exp()).hi)
        outside = float((mass - cells.total).exp().hi)
        if each < math.inf and outside < math.inf:
            fact = Fact(fact.claim, True, f"by intervals on {len(cells):,} cells")

    def distance(time: Time) -> float:
        time = min(time, witness.horizon)
        return min(1.0, float((Interval.of(time) * each + outside + inner.distance(time)).hi))

    numbers = (
        ("box", chain.space.spell_box(box)),
        ("2 M H, at most", each),
        ("H/Z, at most", outside),
        ("K, at most", witness.horizon),
    )
    record = inner.argument
    facts = (*(replace(f, claim=f"in the box, {f.claim}") for f in record.facts if f is not valid), valid, fact)
    vectors = (*witness.cover.boxes.listed("the cells for H"), *record.vectors)
    argument = Bound("distance", METHOD, STATEMENT, facts, numbers=numbers + record.numbers, vectors=vectors)
    return Curve(argument, distance)


def _within(boxes: Boxes, box: Boxes) -> np.ndarray:
    return np.asarray(((boxes.lo >= box.lo) & (boxes.hi <= box.hi)).all(axis=1))
