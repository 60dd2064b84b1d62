"""A long birth-death chain's gap in a few passes, where it lies far below the other eigenvalues.

On the increments of a function, the inverse of -L is the positive matrix F(min(x, y)) (1 - F(max(x, y))) / c(x), where
F is the distribution function of pi, and c(x) the flow across the edge from x to x + 1.
"""

import numpy as np

from mcbound.numerics.arrays import Floats
from mcbound.numerics.logspace import log_cumsum, log_sum

_CLOSE = 1e-8
_LARGEST_LOG = 1e7
"""Past this, the logs of pi are too coarse."""


def isolated_log_gap(log_pi: Floats, log_up: Floats) -> float | None:
    """Return the log of the gap by inverse iteration, or None unless the ends that enclose it soon meet.

    `log_pi` is normalised, and `log_up` holds the log rate from each x to x + 1. No proof depends on the result.
    """
    if not log_pi.min() > -_LARGEST_LOG:
        return None
    below, above = log_cumsum(log_pi)[:-1], _from_the_top(log_pi)[1:]
    flows = log_pi[:-1] + log_up
    increments = below + above - flows
    low, high = float(increments.max()), log_sum(increments)  # The largest diagonal entry, and the trace.
    for done in range(6):
        if high - low < _CLOSE:
            return -(low + high) / 2
        if done and high - low > 10.0 ** (2 - 2 * done):
            break
        later = np.append(_from_the_top(above + increments)[1:], -np.inf)
        image = np.logaddexp(above + log_cumsum(below + increments), below + later) - flows
        # Rayleigh's quotient, and the ratio of Collatz and Wielandt.
        low = log_sum(flows + increments + image) - log_sum(flows + 2 * increments)
        high, increments = min(high, float((image - increments).max())), image
    return None


def _from_the_top(logs: Floats) -> Floats:
    return log_cumsum(logs[::-1])[::-1]
