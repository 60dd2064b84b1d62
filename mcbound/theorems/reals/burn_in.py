"""Total variation from a point or a density on reals, given a bound on beta: see THEOREMS."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.mass_partition import MassPartition
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval, exp_up, up
from mcbound.results import RATE, Bound, Fact
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Curve, Time
from mcbound.theorems.reals.one_step import ROUNDING, OneStep

THEOREMS = {
    "the first accepted move": "From a point that holds with probability a, let nu be the law of the first accepted "
    "move, h the target density and chi^2 the integral of nu^2/h, less 1. Then TV(k) <= a^k + (1 - a) chi/2 times the "
    "sum of a^j beta^(k-1-j) over j < k. In continuous time the sum is the like integral.",
    "Proposition 1": "Split the start into a part with density r and mass m, and a rest. Then TV(k) <= 1 - m + chi/2 "
    "* beta^k, where h is the target density and chi^2 is the integral of r^2/h, less m^2. The rest is where r/h is "
    "largest.",
}

_CELLS = {1: 4000, 2: 30_000}


@dataclass(frozen=True)
class Burn:
    """All that a bound on total variation needs to know of the start."""

    method: str
    facts: tuple[Fact, ...]
    numbers: tuple[tuple[str, float], ...]
    distance: Callable[[Decay, Time], float]

    def curve(self, decay: Decay) -> Curve:
        """Return the bound at every time, for this bound on beta."""
        facts, numbers = tuple(dict.fromkeys(self.facts + decay.facts)), (*self.numbers, (RATE, decay.rate))
        argument = Bound("distance", self.method, THEOREMS[self.method], facts, numbers=numbers)
        return Curve(argument, partial(self.distance, decay))


@np.errstate(all="ignore")
def from_point(chain: RealChain, step: OneStep, point: Boxes) -> Burn:
    """`point` is a box that holds the start."""
    cell, pace = chain.target.on(point), Interval.of(chain.pace)
    chance, log_square = step.leaving(cell)
    leaving = Interval(chance.lo) * pace
    whole = Interval((log_square + _log_total(chain.survey)).hi)
    share = 1.0 - Interval(chance.lo) ** 2 * (-whole).exp()
    log_size = float(((whole + Interval(max(share.hi, 1e-300)).log()) / 2.0 + (pace / 2.0).log()).hi)
    rate = max(0.0, float((leaving if chain.continuous_time else -(-leaving).log1p()).lo))
    holds = True if rate > 0 and log_size < math.inf else None
    reason = "by intervals over the proposals" if holds else "no proposal from it was shown to be accepted"
    fact = Fact("the chain can leave the start", holds, reason)

    def distance(decay: Decay, time: Time) -> float:
        if time == 0 or not holds:
            return 1.0
        apart = float(Interval(abs(rate - min(decay.rate, 1e3))).rising(np.positive).lo)
        terms = Interval(apart) if chain.continuous_time else -Interval(-apart).expm1()
        most = min(float(Interval.of(time).hi), float((1.0 / terms).hi) if terms.lo > 0 else math.inf)
        moved = Decay(min(rate, decay.rate)).shrink(
            float((Interval(most).log() + log_size).hi), time - (not chain.continuous_time)
        )
        return min(1.0, math.nextafter(Decay(rate).shrink(0.0, time) + moved, 2.0))

    numbers = (("1 - a, at least", float(leaving.lo)), ("log((1 - a) chi/2), at most", log_size))
    return Burn("the first accepted move", (chain.survey.valid, fact), numbers, distance)


@np.errstate(all="ignore")
def from_density(chain: RealChain, start: MassPartition) -> Burn:
    size, light = len(chain.space), start.depths > 30
    count = min(_CELLS[size], 10_000_000 // chain.target.size)
    pieces = np.ceil((count * (weights := np.exp(-start.depths[~light] / 3)) / weights.sum()) ** (1 / size))
    cells = start.cells[light] + start.density.on(start.cells.boxes[~light].split(pieces[:, None])[0])
    masses = (cells.mass - cells.total.lo).hi
    ratios = (cells.level - cells.total.lo + _log_total(chain.survey) - chain.target.on(cells.boxes).level).hi
    order = np.argsort(np.where(cells.empty, -np.inf, np.fmin(ratios, np.inf)))
    squares = np.where(cells.empty, -np.inf, np.fmin(masses + ratios, np.inf))[order]
    # Each step of the running sum rounds a log of this size.
    squares = np.logaddexp.accumulate(squares)
    squares += 1e-15 * len(cells) * (np.abs(squares) + 750)
    beyond = exp_up(float((Interval(start.beyond) - cells.total.lo).hi)) if start.beyond != -math.inf else 0.0
    rests: Floats = np.append(np.cumsum(np.exp(masses[order])[::-1])[-2::-1], 0.0) + beyond
    rests = np.where(rests > 0, up(rests, ROUNDING), 0.0)
    cuts = np.unique([*np.searchsorted(-rests, -(0.5 ** np.arange(2, 42, 1.5))), len(cells) - 1]).clip(
        0, len(cells) - 1
    )
    splits = []
    for rest, square in zip(rests[cuts].tolist(), squares[cuts].tolist(), strict=True):
        if rest < 1 and math.isfinite(square):
            share = 1.0 - (1.0 - Interval(rest)) ** 2 * Interval(-square).exp()
            splits.append((rest, float(((Interval(max(share.hi, 1e-300)).log() + square) / 2.0).hi)))

    def distance(decay: Decay, time: Time) -> float:
        bounds = (rest + Decay(decay.rate).distance(log_chi, time) for rest, log_chi in splits)
        return min(1.0, math.nextafter(min(bounds, default=1.0), 2.0))

    reason = f"by intervals on {len(cells):,} cells" if splits else "the target could not be bounded below under it"
    fact = Fact("most of the start has a finite chi", True if splits else None, reason)
    numbers = (("least rest", splits[-1][0]), ("log chi then, at most", splits[-1][1])) if splits else ()
    return Burn("Proposition 1", (chain.survey.valid, start.valid, fact), numbers, distance)


def _log_total(target: MassPartition) -> Interval:
    return target.with_rest(target.finer(1000).total)
