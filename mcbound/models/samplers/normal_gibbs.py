"""A Gibbs sampler whose target is exp(h'x - x'Qx/2) on all of R^d.

It is held in the coordinates y = x sqrt(diag Q), in which every conditional variance is 1. That changes no distance.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from mcbound.models.samplers.linear_chain import LinearChain
from mcbound.models.samplers.quadratic_form import Quadratic, quadratic_of
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval, select
from mcbound.numerics.interval_matrices import flushed, inverse, product, transposed
from mcbound.spec.model import GibbsSpec, Reals, Spec


@dataclass(frozen=True, eq=False)
class NormalGibbs:
    """The sampler. Nothing is known yet of whether Q is positive definite."""

    names: tuple[str, ...]
    log_target: Quadratic
    scales: Interval
    """The roots of Q's diagonal. An entry that may not be positive gives 1."""
    precision: Interval
    """Q in the coordinates y."""
    pull: Interval
    """h in the coordinates y."""
    sweeps: bool
    rate: Fraction
    """1 - lazy."""
    continuous_time: bool

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """About the eigenvalues of the precision, rising, and its eigenvectors by columns."""
        values, vectors = np.linalg.eigh(flushed(self.precision.mid))
        return values, flushed(vectors)

    @cached_property
    def centre(self) -> Floats:
        """About the mode, in the coordinates y."""
        return np.asarray(np.linalg.solve(flushed(self.precision.mid), self.pull.mid), dtype=float)

    @cached_property
    def root(self) -> Floats:
        """A matrix L for which LL' is about the target's covariance, in the coordinates y."""
        values, vectors = self.spectrum
        return vectors / np.sqrt(values)

    @cached_property
    def sweep(self) -> LinearChain | None:
        """One sweep, or None if floats cannot enclose it.

        With T the precision's lower triangle and U the rest, a sweep solves Ty' = h - Uy + standard normal noise.
        """
        lower, zero = np.tri(len(self.names), dtype=bool), Interval(0.0)
        if (solved := inverse(select(lower, self.precision, zero))) is None:
            return None
        matrix, noise = -product(solved, select(lower, zero, self.precision)), product(solved, transposed(solved))
        return LinearChain(matrix, product(solved, self.pull), noise, self.rate, self.continuous_time)


def normal_gibbs(spec: Spec) -> NormalGibbs | None:
    """Return the sampler, if the spec is Gibbs on two or more whole lines with a quadratic log target."""
    chain = spec.chain
    if not (isinstance(chain, GibbsSpec) and isinstance(chain.space, Reals)) or chain.space.where:
        return None
    names = tuple(axis.name for axis in chain.space.axes)
    if len(names) < 2 or any(axis.low is not None or axis.high is not None for axis in chain.space.axes):
        return None
    if (form := quadratic_of(chain.target.formula.expr, names, not chain.target.is_log)) is None:
        return None
    try:
        matrix = form.matrix(len(names))
    except ArithmeticError:
        return None
    diagonal = -matrix[np.diag_indices(len(names))]
    scales = select(diagonal.lo > 1e-100, diagonal, Interval(1.0)).sqrt()
    precision, pull = -matrix[:-1, :-1] / scales / scales[:, None], matrix[:-1, -1] / scales
    if not all(np.all(abs(part).hi < 1e100) for part in (scales, precision, pull)):
        return None
    return NormalGibbs(
        names, form, scales, precision, pull, chain.scan == "systematic", 1 - spec.lazy, spec.continuous_time
    )
