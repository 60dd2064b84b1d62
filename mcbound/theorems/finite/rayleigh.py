"""An upper bound on the gap, from any function's Rayleigh quotient.

The gap is defined as the least such quotient, so there is only rounding to bound. The sums are taken in logs, so the
quotient may be of any size.
"""

import math
from dataclasses import dataclass
from textwrap import shorten

import numpy as np

from mcbound.models.finite_chain import Edges, WholeChain
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.interval import exp_up
from mcbound.numerics.logspace import log_sum, magnitude
from mcbound.results import Bound

STATEMENT = (
    "For any function f that is not constant, gap <= E(f) / Var(f), where E(f) = 1/2 sum pi(x) r(x,y) (f(x) - f(y))^2 "
    "and r(x,y) is the rate from x to y. This is the definition of the gap."
)


@dataclass(frozen=True, eq=False)
class Witness:
    """The function f, with one value a state. The slow eigenfunction is the best."""

    function: Floats


def verify(chain: WholeChain, witness: Witness) -> Bound:
    """The upper bound on the gap that the function proves."""
    assert chain.edges is not None
    upper = rayleigh_quotient(chain.edges, chain.log_pi, chain.pi_error, witness.function)
    order = ", ".join(chain.states.labels[:400]) if chain.states.labels else "in lexicographic order"
    numbers, vectors = (("the states of f", shorten(order, 400, placeholder=" ...")),), (("f", witness.function),)
    return Bound("gap", "Rayleigh quotient", STATEMENT, chain.facts, upper=upper, numbers=numbers, vectors=vectors)


def _log_moment(log_weights: Floats, values: Floats, power: int) -> tuple[float, float]:
    """log sum weight |value|^power, and its error if each value was rounded once."""
    logs = np.log(np.abs(values))
    error = (4 * EPS + 2 * LIBM) * (magnitude(logs) + 100) * power + 4 * EPS * magnitude(log_weights)
    return log_sum(log_weights + power * logs), error + EPS * len(values)


@np.errstate(all="ignore")
def rayleigh_quotient(edges: Edges, log_pi: Floats, pi_error: float, function: Floats) -> float:
    """An upper bound on E(f) / Var(f); inf if f is of no use."""
    function = np.asarray(function, dtype=np.float64)
    usable = function.shape == log_pi.shape and np.abs(function).max() < 1e307
    if not (usable and pi_error < 0.01 and edges.error < 0.01):
        return math.inf
    flows = log_pi[edges.tails] + edges.log_rates
    energy, energy_error = _log_moment(flows, function[edges.tails] - function[edges.heads], 2)
    # With u = f - c for any c, Var(f) = pi(u^2) - pi(u)^2.
    centred = function - np.exp(log_pi) @ function
    square, square_error = _log_moment(log_pi, centred, 2)
    (gain, gain_error), (loss, loss_error) = (
        _log_moment(log_pi, np.maximum(sign * centred, 0.0), 1) for sign in (1, -1)
    )
    error = max(square_error, gain_error, loss_error) + pi_error
    if not (math.isfinite(square) and math.isfinite(energy) and error < 0.02):
        return math.inf
    # This bounds |pi(u)| / sqrt(pi(u^2)). Each of its two terms is at most 1, and has a log within 1.5 errors.
    mean = abs(math.exp(gain - square / 2) - math.exp(loss - square / 2)) + 6 * error
    if mean > 0.5:
        return math.inf
    variance = square - 2 * error + math.log1p(-1.1 * mean**2)
    return exp_up(energy + 2 * energy_error + pi_error + edges.error - math.log(2) - variance)
