"""The inverse of a generator on mean-zero functions."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from mcbound.estimates.generator import Generator
from mcbound.numerics.arrays import Floats
from mcbound.numerics.gth import Elimination, Wide
from mcbound.numerics.ordering import Ordering
from mcbound.numerics.sparse import Factors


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


def inverse_by_factors(generator: Generator, ordering: Ordering) -> Callable[[Floats], Floats] | None:
    """The inverse of -L / unit from plain LU factors, which lose the digits of a tiny gap. None if they break down."""
    assert generator.matrix is not None
    root = generator.root
    # Killing at the heaviest state makes the matrix regular, and moves a solution only by a constant function.
    killing = diags_array(1.0 * (np.arange(generator.size) == np.argmax(root)))
    try:
        factors = Factors(csr_array(killing - generator.matrix), ordering.order)
    except RuntimeError:
        return None

    def apply(vector: Floats) -> Floats:
        image = factors.solve(vector - (root @ vector) * root)
        return np.asarray(image - (root @ image) * root)

    return apply
