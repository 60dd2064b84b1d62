"""Whether a chain comes back from far out, by simulating its fluid limit. A truncation cannot see that it does not."""

import math

import numpy as np

from mcbound.enclosure.cones import endless
from mcbound.enclosure.thresholds import directions
from mcbound.formula.expr import choose, var
from mcbound.formula.floats import at_points
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.region import arrival
from mcbound.models.jumps.indexed_moves import first_moves
from mcbound.numerics.arrays import Floats, Ints

_JUMPS, _RUNS, _RARE = 2500, 9, 30
_STRIDE = 100
"""Each jump is repeated until it covers about one part in this of the way from the origin."""


@np.errstate(all="ignore")
def straying_start(generator: FormulaGenerator, mass: Ints) -> list[int] | None:
    """Return a state far beyond the `mass` from which most runs went several times further out, if there is one."""
    box = generator.box
    ways = [
        way for both in directions(len(box.names)) for way in (both, tuple(-by for by in both)) if endless(box, way)
    ]
    starts = mass[0] + np.array(ways, dtype=float) * 1000 * (np.abs(mass).max() + 10)
    starts = starts[at_points(generator.is_state, box.names, starts) == 1]
    if not len(starts):
        return None
    ends = _run(generator, np.repeat(starts, _RUNS, axis=0))
    growth = np.median(np.abs(ends).max(axis=1).reshape(-1, _RUNS), axis=1) / np.abs(starts).max(axis=1)
    return list(map(int, starts[growth.argmax()])) if growth.max() > 3 else None


def _run(generator: FormulaGenerator, points: Floats) -> Floats:
    box, rng, runs = generator.box, np.random.default_rng(0), np.arange(len(points))
    moves = [one for move in generator.moves for one in first_moves(move, 12)[0]]
    rates = [choose(arrival(generator.space, move, None), move.rate.expr, 0) for move in moves]
    is_endless = np.subtract(box.hi, box.lo) == math.inf
    for _ in range(_JUMPS * 8 // max(8, len(moves))):
        size = np.abs(points).max(axis=1)
        speeds = np.nan_to_num([at_points(rate, box.names, points) for rate in rates])
        # A rare move is picked more often and repeated less, or it would never be seen beside the fast ones.
        shares = np.nan_to_num(_RARE * speeds / speeds.sum(axis=0)).clip(_STRIDE / size.clip(min=_STRIDE), 1)
        weights = (speeds / shares).cumsum(axis=0)
        picked = (weights < rng.random(len(points)) * weights[-1]).sum(axis=0)
        step = np.zeros_like(points)
        for k in np.unique(picked[weights[-1] > 0]):
            rows = runs[(picked == k) & (weights[-1] > 0)]
            for name, to in moves[k].to:
                step[rows, box.names.index(name)] = at_points(to - var(name), box.names, points[rows])
        stride = size / _STRIDE * shares[picked, runs]
        room = np.where(is_endless & (step != 0), (np.where(step > 0, box.hi, box.lo) - points) / step, np.inf)
        # A reset is not repeated, and nor is a change of phase.
        repeats = np.where(np.abs(step).max(axis=1) < size / _STRIDE, np.minimum(stride, room.min(axis=1)), 1)
        moved = points + step * np.where(is_endless, np.floor(repeats).clip(min=1)[:, None], 1)
        points = np.where((at_points(generator.is_state, box.names, moved) == 1)[:, None], moved, points + step)
    return points
