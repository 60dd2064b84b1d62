"""A gap of any size, from the Green's function that GTH elimination gives with no subtraction.

Let G be the Green's function of the chain killed at the last state of the order. On mean-zero functions it inverts -L
up to a constant, so 1/gap is the norm of G there. The factors of -L split G into one term of rank one for each state.
Keep the largest terms: their norm t on mean-zero functions is the top eigenvalue of their Gram matrix M, which inertia
encloses. The rest, R, is positive semidefinite, so t <= 1/gap; and nonnegative, so its norm is at most max R1.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mcbound.models.elimination import eliminate
from mcbound.models.reversal import Network
from mcbound.numerics.arrays import EPS, LIBM, Ints
from mcbound.numerics.gth import Wide
from mcbound.numerics.inertia import Shift, SymmetricMatrix
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import magnitude
from mcbound.numerics.sparse import is_permutation
from mcbound.results import Bound
from mcbound.theorems.finite.networks import NetworkGap, Networks, gap_from_log

STATEMENT = (
    "Eliminate the states of a reversible chain in turn (Grassmann, Taksar and Heyman, 1985). Let d_k be the rate of "
    "leaving k for the states after it, and w_k(x) the chance to reach k before those. The Green's function is "
    "G = sum of w_k w_k' / (pi_k d_k), and 1/gap is its norm on mean-zero functions. The largest terms give a small "
    "matrix M with top eigenvalue t. The rest, R, is nonnegative and positive semidefinite, so "
    "t <= 1/gap <= t + max R1. All of these are sums of positive terms, whose rounding the matrix-forest theorem "
    "bounds. t is enclosed by the inertia of -M."
)

_NEGLIGIBLE = 35 * math.log(2)
"""Terms below 2^-35 of the largest are left to R. Any choice is sound."""


@dataclass(frozen=True, eq=False)
class Witness:
    """The order of elimination, the most terms to keep, and shifts beside the lowest eigenvalue of -M."""

    order: Ints
    most_terms: int
    shifts: tuple[Shift, ...] = ()


class Expansion(NamedTuple):
    """The Green's function over 2^power, as the matrix -M of its kept terms and a bound on the norm of the rest."""

    matrix: SymmetricMatrix
    rest: float
    power: float


_expansions: WeakKeyDictionary[Network, dict[tuple[bytes, int], Expansion | None]] = WeakKeyDictionary()


def expansion(network: Network, witness: Witness) -> Expansion | None:
    """The expansion that a witness names, or None if it names none. It is built once, for both search and check."""
    if not (is_permutation(witness.order, network.edges.size) and witness.most_terms >= 1):
        return None
    known, key = _expansions.setdefault(network, {}), (witness.order.tobytes(), witness.most_terms)
    if key not in known:
        known[key] = _expand(network, witness.order, witness.most_terms)
    return known[key]


@np.errstate(all="ignore")
def _expand(network: Network, order: Ints, most_terms: int) -> Expansion | None:
    elimination = eliminate(network.edges, order)
    size = elimination.size
    if not elimination.error < 1e-3:
        return None
    # R1 = sum of times_k w_k, and times_k bounds the norm of term k.
    times = elimination.gather(Wide.of(np.ones(size)))
    sizes = times.logs()
    kept = np.argsort(-sizes)[:most_terms]
    kept = kept[sizes[kept] > sizes.max() - _NEGLIGIBLE]
    power = float(times.exponent[kept[0]])
    others = times.mantissa.copy()
    others[kept] = 0.0
    rest = float(elimination.spread(Wide.of(others).times(Wide(np.ones(size), times.exponent))).floats(power).max())

    law = elimination.stationary()
    log_pi, log_pivots = law.logs(float(law.exponent.max())), elimination.pivots.logs(-power)
    columns = np.empty((len(kept), size))
    for row, state in zip(columns, kept.tolist(), strict=True):
        row[:] = np.exp(elimination.hitting(state).logs() + (log_pi - log_pi[state] - log_pivots[state]) / 2)
    root = np.exp(log_pi / 2)
    means = columns @ (root / np.linalg.norm(root))
    gram = columns @ columns.T
    # Only entries above 1e-308 count, so the logs that were summed for them are no larger than this.
    logs = 2 * magnitude(log_pi) + magnitude(log_pivots[kept]) + 1000
    # An entry of M multiplies two columns, each made of a pass, two masses and a pivot: under 8 passes' error.
    error = math.expm1(8 * elimination.error + (8 * EPS + LIBM) * logs + 4 * EPS * size)
    # The Gram matrix and the outer product of the means each have norm at most the trace.
    radius = 2.1 * error * float(gram.trace()) + 1e-200
    return Expansion(SymmetricMatrix(np.outer(means, means) - gram, radius), rest * (1 + error) + 1e-200, power)


def enclose(network: Network, witness: Witness) -> NetworkGap:
    """The enclosure of a network's gap that the witness proves."""
    if (found := expansion(network, witness)) is None:
        return NetworkGap(Interval(0.0, math.inf), STATEMENT)
    low, high = found.matrix.enclose(0, *witness.shifts)
    inverse = Interval(max(-high, 0.0), -low) + Interval(0.0, found.rest)
    gap = gap_from_log(network, -(inverse.log() + Interval(2.0).log() * found.power))
    numbers = (
        ("states", network.edges.size),
        ("terms kept", found.matrix.size),
        ("log2 of the unit of G", found.power),
        *found.matrix.numbers("-M", witness.shifts),
        ("max R1, at most", found.rest),
        ("further error in log gap, from pi", network.distortion),
    )
    return NetworkGap(gap, STATEMENT, numbers, (("order of elimination", witness.order.astype(float)),))


def verify(networks: Networks, witness: Witness) -> Bound:
    """The bounds on the chain's gap that the witness proves."""
    return enclose(networks.additive, witness).bound("GTH elimination", networks.facts)
