"""The inverse of a generator on mean-zero functions."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcbound.numerics.arrays import Floats
from mcbound.numerics.gth import Elimination, Wide


class Inverse(NamedTuple):
    """The inverse of -L on mean-zero functions f, acting on f sqrt(pi), over e^log_scale. NaN if it fails."""

    apply: Callable[[Floats], Floats]
    log_scale: float


def inverse_by_elimination(elimination: Elimination, log_pi: Floats) -> Inverse:
    """The inverse that solves with the GTH factors, and so keeps the digits of a tiny gap."""
    wide_root, root = Wide.exp(log_pi / 2), np.exp(log_pi / 2)
    power = float(np.ceil(elimination.solve(Wide.of(np.ones(elimination.size))).logs().max() / math.log(2)))

    def apply(vector: Floats) -> Floats:
        source = Wide.of(vector - (root @ vector) * root).over(wide_root)
        image = elimination.solve(source).times(wide_root).floats(power)
        return np.asarray(image - (root @ image) * root)

    return Inverse(apply, power * math.log(2))
