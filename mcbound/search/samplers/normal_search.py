"""Witnesses for the theorems on a Gibbs sampler whose target is normal."""

import numpy as np

from mcbound.models.samplers.linear_chain import LinearChain
from mcbound.models.samplers.normal_gibbs import NormalGibbs
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.numerics.interval_matrices import flushed
from mcbound.results import Bound, Fact, not_proved
from mcbound.theorems.envelope import Curve
from mcbound.theorems.samplers import linear_contraction, normal_random_scan


def normal_bounds(
    chain: NormalGibbs, normal: Fact, least: float, start: Interval | None
) -> tuple[list[Bound], list[Curve]]:
    """Return what is proved of the sampler, and of its distance from a start in the spec's own coordinates."""
    start = None if start is None else start * chain.scales
    if not chain.sweeps:
        witness = normal_random_scan.Witness(chain.spectrum[1][:, 0], chain.centre)
        return normal_random_scan.verify(chain, normal, least, start, witness)
    if chain.sweep is None:
        obstacle = Fact("floats can enclose a sweep", None, "the precision is too nearly singular")
        return [not_proved("gap", linear_contraction.METHOD, linear_contraction.STATEMENT, obstacle)], []
    return linear_contraction.verify(
        chain.sweep, (normal,), start, linear_witness(chain.sweep, chain.root, chain.centre)
    )


def linear_witness(chain: LinearChain, root: Floats, centre: Floats) -> linear_contraction.Witness:
    """Return the witness for a chain whose stationary law is about N(centre, root root')."""
    step = flushed(np.linalg.solve(root, flushed(chain.matrix.mid) @ root))
    return linear_contraction.Witness(root, centre, float(np.sqrt(np.linalg.eigvalsh(step @ step.T)[-1] + 1e-13)))
