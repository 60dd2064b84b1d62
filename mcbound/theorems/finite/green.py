"""Enclose a gap of any size from the GTH factors, in which nothing cancels."""

import math

import numpy as np

from mcbound.job import Job
from mcbound.models.reversal import Network, eliminate
from mcbound.numerics.arrays import EPS, LIBM
from mcbound.numerics.budget import allowance
from mcbound.numerics.gth import Wide
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import magnitude
from mcbound.numerics.ordering import GTH
from mcbound.search.shifts import enclose_eigenvalue

THEOREM = (
    "Eliminate the states in turn. Let d_k be the rate of leaving k for the states after it, and w_k(x) the "
    "chance to reach k before those. The Green's function is G = sum of w_k w_k' / (pi_k d_k), and 1/gap is "
    "its norm on mean-zero functions. The largest terms give a small matrix with top eigenvalue t. The rest, "
    "R, is nonnegative and positive semidefinite, so t <= 1/gap <= t + max R1. All of these are sums of "
    "positive terms, whose rounding the matrix-forest theorem bounds."
)

_NEGLIGIBLE = 35
"""Terms below 2^-35 of the largest are left to R."""
_MOST_TERMS = 1500


@np.errstate(all="ignore")
def log_gap_by_green(network: Network, job: Job) -> tuple[Interval, int] | None:
    """An enclosure of the log of the network's gap, and the number of terms kept."""
    if not job.affords("the proof of a gap that is tiny beside the rates", *network.ordering.cost(GTH, job)):
        return None
    elimination = eliminate(network.edges, network.ordering.order)
    size = elimination.size
    if not elimination.error < 1e-3:
        return None
    # R1 = sum of times_k w_k, and times_k bounds the norm of term k.
    times = elimination.gather(Wide.of(np.ones(size)))
    sizes = times.logs()
    most = int(min(_MOST_TERMS, 3e7 / size, allowance(job) / network.ordering.solve_seconds / 4)) + 1
    kept = np.argsort(-sizes)[:most]
    kept = kept[sizes[kept] > sizes.max() - _NEGLIGIBLE * math.log(2)]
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
    error = math.expm1(8 * elimination.error + (8 * EPS + LIBM) * logs + 4 * EPS * size)
    radius = 2.1 * error * float(gram.trace()) + 1e-200
    low, high = enclose_eigenvalue(np.outer(means, means) - gram, 0, None, radius, job)
    inverse = Interval(max(-high, 0.0), -low) + Interval(0.0, rest * (1 + error) + 1e-200)
    return -(inverse.log() + Interval(2.0).log() * power), len(kept)
