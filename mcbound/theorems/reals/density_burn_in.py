"""Total variation from a density on the reals: Rosenthal's Proposition 1, for most of the start.

A start that is wider than the target has an infinite chi. So set aside the cells on which it is greatest against the
target. They add at most their mass to the distance. The part r that is left has ||r/h - m|| = chi in L2(h), which each
step shrinks by beta, and by Cauchy and Schwarz half of that norm bounds its share of the distance.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from mcbound.models.reals.cover import Cover, log_mass_beyond, log_total_mass
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval, exp_up, up
from mcbound.results import RATE, Bound, Fact
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Curve, Time
from mcbound.theorems.reals.one_step import rounding
from mcbound.theorems.reals.sharing import shared

METHOD = "Proposition 1"
STATEMENT = (
    "Split the start into a part with density r and mass m, and a rest. Then TV(k) <= 1 - m + chi/2 * beta^k, where h "
    "is the target density and chi^2 is the integral of r^2/h, less m^2. The rest is where r/h is largest, and the "
    "best of several splits is taken. (Proved in theorems/reals/density_burn_in.py.)"
)


@dataclass(frozen=True, eq=False)
class Witness:
    """Boxes for the start, boxes for the target's total mass, and for each split the most mass to set aside."""

    start_cover: Cover
    target_cover: Cover
    rests: Floats


def verify(chain: RealChain, valid: tuple[Fact, Fact], start: LogDensity, decay: Decay, witness: Witness) -> Curve:
    """Return a bound at every time. `valid` says that the target and the start are densities."""
    splits, boxes = shared(_splits, chain, start, witness), witness.start_cover.boxes
    fact = Fact("most of the start has a finite chi", None, "the target could not be bounded below under it")
    numbers: tuple[tuple[str, float], ...] = ((RATE, decay.rate),)
    if len(splits):
        fact, (rest, log_chi) = Fact(fact.claim, True, f"by intervals on {len(boxes):,} cells"), splits[-1].tolist()
        numbers = (("least rest", rest), ("log chi then, at most", log_chi), *numbers)
    vectors = (
        ("the rest and log chi of each split, at most", splits),
        *boxes.listed("the start's cells"),
        *witness.target_cover.boxes.listed("the target's cells"),
    )
    facts = tuple(dict.fromkeys((*valid, fact, *decay.facts)))
    argument = Bound("distance", METHOD, STATEMENT, facts, numbers=numbers, vectors=vectors)
    return Curve(argument, partial(_distance, splits, Decay(decay.rate)))


@np.errstate(all="ignore")
def _splits(chain: RealChain, start: LogDensity, witness: Witness) -> Floats:
    """One row for each split that has a finite chi: upper bounds on 1 - m and on log chi."""
    if not witness.start_cover.tiles(chain.space):
        return np.empty((0, 2))
    cells, log_total = start.on(witness.start_cover.boxes), log_total_mass(chain.target, witness.target_cover).hi
    cells = cells[~cells.empty]
    if not (cells.total.lo > -math.inf and log_total < math.inf):
        return np.empty((0, 2))
    # Dividing by too small a total only raises these upper bounds on each cell's log mass and log r/h.
    masses = (cells.mass - cells.total.lo).hi
    ratios = np.fmin((cells.level - cells.total.lo + log_total - chain.target.on(cells.boxes).level).hi, np.inf)
    order = np.argsort(ratios)
    # Entry j is for the split that keeps the first j + 1 cells in this order.
    squares = np.logaddexp.accumulate(np.fmin(masses + ratios, np.inf)[order])
    # Each step of that sum rounds a log; an earlier one that is more than 750 below it no longer counts.
    squares += 4 * EPS * len(cells) * (np.abs(squares) + 750)
    rests = np.append(up(np.cumsum(np.exp(masses[order])[:0:-1])[::-1] + 1e-300, rounding(len(cells))), 0.0)
    if (beyond := log_mass_beyond(start, witness.start_cover.radius)) > -math.inf:
        rests = up(rests + exp_up(float((Interval(beyond) - cells.total.lo).hi)))
    chosen = np.unique(np.searchsorted(-rests, -np.ravel(witness.rests)).clip(0, len(cells) - 1))
    chosen = chosen[(rests[chosen] < 1) & np.isfinite(squares[chosen])]
    share = 1.0 - (1.0 - Interval(rests[chosen])) ** 2 * Interval(-squares[chosen]).exp()
    log_chis = (Interval(np.maximum(share.hi, 1e-300)).log() + squares[chosen]) / 2.0
    return np.column_stack([rests[chosen], log_chis.hi])


def _distance(splits: Floats, decay: Decay, time: Time) -> float:
    bounds = (rest + decay.distance(log_chi, time) for rest, log_chi in splits.tolist())
    return min(1.0, math.nextafter(min(bounds, default=1.0), 2.0))
