"""Any function's Rayleigh quotient is at least the gap. Summed in logs, it stays sharp however small it is."""

import math

import numpy as np

from mcbound.chains.finite import FiniteChain
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.interval import exp_up
from mcbound.numerics.logspace import log_sum, magnitude
from mcbound.results import Bound

THEOREM = (
    "For any function f that is not constant, gap <= E(f) / Var(f), where "
    "E(f) = 1/2 sum pi(x) r(x,y) (f(x) - f(y))^2. Here f is the computed slow eigenfunction."
)


def _log_moment(log_weights: Floats, values: Floats, power: int) -> tuple[float, float]:
    """log sum weight |value|^power, and its error if each value was rounded once."""
    logs = np.log(np.abs(values))
    error = (4 * EPS + 2 * LIBM) * (magnitude(logs) + 100) * power + 4 * EPS * magnitude(log_weights)
    return log_sum(log_weights + power * logs), error + EPS * len(values)


@np.errstate(all="ignore")
def rayleigh_bound(chain: FiniteChain, function: Floats) -> Bound | None:
    edges = chain.edges
    assert edges is not None
    if not (np.abs(function).max() < 1e307 and chain.pi_error < 0.01 and edges.error < 0.01):
        return None
    flows = chain.log_pi[edges.tails] + edges.log_rates
    energy, energy_error = _log_moment(flows, function[edges.tails] - function[edges.heads], 2)
    # With u = f - c for any c, Var(f) = pi(u^2) - pi(u)^2.
    centred = function - chain.pi @ function
    square, square_error = _log_moment(chain.log_pi, centred, 2)
    (gain, gain_error), (loss, loss_error) = (
        _log_moment(chain.log_pi, np.maximum(sign * centred, 0.0), 1) for sign in (1, -1)
    )
    error = max(square_error, gain_error, loss_error) + chain.pi_error
    if not (math.isfinite(square) and math.isfinite(energy) and error < 0.02):
        return None
    mean = abs(math.exp(gain - square / 2) - math.exp(loss - square / 2)) + 6 * error
    if mean > 0.5:
        return None
    variance = square - 2 * error + math.log1p(-1.1 * mean**2)
    upper = exp_up(energy + 2 * energy_error + chain.pi_error + edges.error - math.log(2) - variance)
    return Bound(
        "gap", "Rayleigh quotient", THEOREM, chain.facts, upper=upper, numbers=(("E(f) / Var(f)", upper),)
    )
