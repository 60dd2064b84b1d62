"""Where the mass of weights along one axis lies, and windows of states around it."""

import math
from functools import lru_cache

from mcbound.enclosure.extent import FARTHEST
from mcbound.enclosure.thresholds import thresholds
from mcbound.models.countable.axis_weights import AxisWeights
from mcbound.models.countable.birth_death_rates import BirthDeathRates

_PROBED = 4096


@lru_cache(maxsize=32)
def mode_range(weights: AxisWeights) -> tuple[int, int]:
    """A range that holds every mode, or failing that the heaviest state among a few probed."""
    ends = [end for end in (-weights.mirrored.last_mode, weights.last_mode) if abs(end) < FARTHEST]
    if len(ends) < 2:
        middle = int(min(max(ends[0] if ends else 0, weights.low), weights.high))
        first, last = window_around(weights, (middle, middle), (_PROBED, _PROBED))
        ends.append(first + int(weights.logs(first, last).values.argmax()))
    return int(min(ends)), int(max(ends))


def margins_around(weights: AxisWeights, core: tuple[int, int], nats: float) -> tuple[int, int]:
    """How far below and above a range the weights take to fall by the factor e^nats."""
    return weights.mirrored.reach(-core[0], nats), weights.reach(core[1], nats)


def window_around(weights: AxisWeights, core: tuple[int, int], margins: tuple[float, float]) -> tuple[int, int]:
    """A range widened by two margins, as far as there are states."""
    below, above = map(math.ceil, margins)
    return int(max(weights.low, core[0] - below)), int(min(weights.high, core[1] + above))


def branch_points(rates: BirthDeathRates) -> set[int]:
    """The states at which a rate or the target changes branch."""
    walk = rates.walk
    formulas = [*walk.moves.values(), *([walk.target.formula] if walk.target else [])]
    return {x for formula in formulas for x in thresholds(formula.expr, rates.box, 0)}
