"""A computed figure with its own error, and the limits of sequences of such figures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mcbound.estimates.estimate import Estimate
from mcbound.numerics.arrays import Floats

SETTLED = {1: 2e-3, 2: 2e-2}
"""By dimension: how far two computations of a figure may differ, relatively."""

_LEVEL = 1e-7
"""A log that changes by less than this has stopped changing."""


@dataclass(frozen=True)
class Unsettled:
    """A figure that is left out."""

    reason: str


Figure = Estimate | Unsettled


def least(estimates: Iterable[Estimate]) -> Estimate:
    """Return the estimate of the least of several figures, which is inf if there are none."""
    found = [estimate for estimate in estimates if estimate.value < math.inf]
    if not found:
        return Estimate(math.inf)
    best = min(found, key=lambda estimate: estimate.value)
    lowest = max(min(estimate.value - estimate.error for estimate in found), 0.0)
    return Estimate(best.value, max(best.error, best.value - lowest))


def extrapolate(values: Sequence[float], counts: Sequence[int]) -> Estimate:
    """Return the limit of a figure on grids of so many cells an axis, if its error falls as 1/count^2 or faster."""
    limits = [
        b + (b - a) / ((n / m) ** 2 - 1) for a, b, m, n in zip(values, values[1:], counts, counts[1:], strict=False)
    ]
    change = abs(values[-1] - values[-2])
    doubt = abs(limits[-1] - limits[-2]) if len(limits) > 1 else change / 2
    return Estimate(values[-1], change) if change < doubt else Estimate(limits[-1], doubt)


def falls_by(logs: Floats) -> float:
    """Return how much further a log will fall, from its values at distances in geometric progression.

    That is 0 unless its last few values fall, and inf if the falls do not shrink, as for a power of the distance.
    Otherwise it is the sum of their geometric series, as in Aitken's extrapolation.
    """
    falls = -np.diff(logs[-5:])
    if len(falls) < 3 or not (falls > _LEVEL).all():
        return 0.0
    ratio = float(falls[-1] / falls[-2])
    return math.inf if ratio > 0.9999 else float(falls[-1]) * ratio / (1 - ratio)


def limit_of(logs: Floats) -> Estimate:
    """Return the limit of a positive figure, from its logs at distances in geometric progression."""
    rest, last = falls_by(logs), math.exp(min(logs[-1], 700.0))
    if rest == math.inf:
        return Estimate(0.0)
    # Aitken's sum is exact for a power of the distance, and half of what is left of its logarithm.
    return Estimate(last * math.exp(-rest), last * (_LEVEL - math.expm1(-rest)))
