"""A chain's Dirichlet form as a symmetric matrix, with a bound on its error."""

import math

from scipy.sparse import csr_array

from mcbound.models.finite_chain import FiniteChain
from mcbound.models.reversal import additive
from mcbound.numerics.arrays import LIBM
from mcbound.numerics.sparse import Sparse


def symmetrised(chain: FiniteChain) -> tuple[Sparse, float]:
    """-(L + L*)/2 acting on f sqrt(pi), and a bound on the 2-norm of its error. The chain must have edges.

    The diagonal is q(x). If reversibility is proved the rest is -sqrt(r(x,y) r(y,x)), and pi never enters.
    """
    network = additive(chain)
    if abs(network.log_unit) > 600:
        return network.matrix, math.inf
    unit = math.exp(network.log_unit)
    return csr_array(network.matrix * unit), network.radius(network.distortion + 2 * LIBM) * unit + 1e-300
