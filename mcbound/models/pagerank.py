"""The stationary weights of a random surfer, with a proved relative error at every state.

Let A = (1 - p) W, as in `surfer_kernel`. Every jump lands uniformly, so pi is a multiple of the v with v - vA = 1. The
inverse of I - A is the sum of the powers of A, and has no negative entry. So for any guess g, and any z with
z - zA >= |1 - (g - gA)| at every state, |v - g| <= z. Both come from iteration, and only that inequality is trusted.
"""

import math

import numpy as np
from scipy.sparse import eye_array

from mcbound.enclosure.points import Logs
from mcbound.errors import LimitError
from mcbound.job import Job
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.budget import allowance, step_seconds
from mcbound.numerics.krylov import Krylov
from mcbound.numerics.logspace import magnitude
from mcbound.numerics.sparse import Sparse

_USABLE = 1e-4
_PATIENCE = 400
"""Steps of the power method after which a Krylov method is worth its overhead."""


def pagerank(arrivals: Sparse, misread: float, job: Job) -> Logs:
    """Return log v. `arrivals` is A transposed, each entry within the relative error `misread` or below 1e-290."""
    job.stage("the stationary law")
    guess = _solve(arrivals, np.ones(arrivals.shape[0]), 1e-14, job)
    z = 1.2 * _solve(arrivals, residual(arrivals, misread, guess), 0.05, job, pointwise=True)
    if not (error := log_error(arrivals, misread, guess, z)) <= _USABLE:
        raise LimitError(
            f"the stationary law of these {len(guess):,} states is out of reach: its iteration did not settle; "
            f"raise `teleport`, or allow more work with --effort {math.ceil(4 * job.effort)}"
        )
    return Logs(np.log(guess), error)


def _image(arrivals: Sparse, misread: float, x: Floats) -> tuple[Floats, Floats]:
    """x - xA for an x > 0, and a bound on its error."""
    inflow = arrivals @ x
    rounding = 2 * (misread + (np.diff(arrivals.indptr) + 4) * EPS)
    return x - inflow, rounding * inflow + 4 * EPS * x + 1e-280 * float(x.sum())


def residual(arrivals: Sparse, misread: float, guess: Floats) -> Floats:
    """Return an upper bound on |1 - (g - gA)|, for a guess g > 0."""
    image, error = _image(arrivals, misread, guess)
    return np.asarray((np.abs(1 - image) + error) * (1 + 4 * EPS))


@np.errstate(all="ignore")
def log_error(arrivals: Sparse, misread: float, guess: Floats, z: Floats) -> float:
    """Return the bound that z proves on the error of each log of the guess, or inf if it proves none."""
    image, error = _image(arrivals, misread, z)
    if not (
        misread < 0.01 and np.all((z > 0) & (z < guess / 2) & (image - error >= residual(arrivals, misread, guess)))
    ):
        return math.inf
    return -1.01 * math.log1p(-float((z / guess).max())) + LIBM * (magnitude(np.log(guess)) + 1)


def _solve(arrivals: Sparse, source: Floats, tolerance: float, job: Job, pointwise: bool = False) -> Floats:
    """About the x with x - xA = source. The residual is measured against x, or if `pointwise` against the source."""
    size, x, total = len(source), source, source.sum()
    for step in range(int(allowance(job) / step_seconds(size, 2 * arrivals.nnz)) + 1):
        inflow = arrivals @ x
        # Getting the total right at each step leaves only the graph's own mixing to wait for.
        scale = total / (x - inflow).sum()
        scale = scale if 0 < scale < np.inf else 1.0
        before, x = scale * x, source + scale * inflow
        if np.all(np.abs(x - before) <= tolerance * (source if pointwise else x * (1 + step / 10))):
            break
        if step == _PATIENCE:
            krylov, matrix = Krylov(size, arrivals.nnz, allowance(job) / 2), eye_array(size) - arrivals
            for _ in range(2):
                x = np.fmax(x + krylov.solve(matrix, source - matrix @ x, 1e-8), source)
    return x
