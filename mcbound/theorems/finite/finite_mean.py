"""The stationary mean of a function on a finite chain.

The chain's log pi is known to within e at every state, and is -inf only where pi is exactly 0. So the sum of pi f over
the states where f has one sign is known to within the factor exp(e), however small it is. Since pi sums to 1, the mean
is also c + pi(f - c) for any c, which is sharper when f is nearly always c, and it lies between the least and the
greatest value of f on the support of pi.
"""

import math

import numpy as np

from mcbound.models.finite_chain import WholeChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval, meet
from mcbound.results import MEAN, Bound, Fact

METHOD = "sum over the states"
STATEMENT = (
    "On a finite chain with one stationary law pi, the stationary mean of f is the sum of pi(x) f(x) over the states "
    "x. If each log pi(x) is known to within e, then each term is known to within the factor exp(e)."
)


def verify(chain: WholeChain, name: str, values: Interval) -> Bound:
    """Enclose the stationary mean of the named function, given an enclosure of its value at each state."""
    claim = "the stationary law is known to within a proved error"
    if not chain.pi_error < 1:
        known = Fact(claim, None, "it was computed in floats, and no useful bound on their error was found")
        return Bound(MEAN + name, METHOD, STATEMENT, (*chain.facts, known), -math.inf)
    support = chain.log_pi > -np.inf
    log_pi, values = chain.log_pi[support], values.broadcast(chain.size)[support]
    mean = meet(_mean(log_pi, chain.pi_error, values), Interval(values.lo.min(), values.hi.max()))
    if usual := float(values.lo[np.argmax(log_pi)]):
        mean = meet(mean, _mean(log_pi, chain.pi_error, values - usual) + usual)
    facts = (*chain.facts, Fact(claim, True, f"each log pi(x) is within {chain.pi_error:.2g} of its computed value"))
    numbers = (("states", len(log_pi)), ("e", chain.pi_error))
    return Bound(MEAN + name, METHOD, STATEMENT, facts, float(mean.lo) + 0.0, float(mean.hi) + 0.0, numbers)  # No -0.


def _mean(log_pi: Floats, error: float, values: Interval) -> Interval:
    def signed(function: Floats) -> Interval:
        return _positive_part(log_pi, error, function) - _positive_part(log_pi, error, -function)

    below = signed(values.lo)
    return Interval(below.lo, (below if np.array_equal(values.lo, values.hi) else signed(values.hi)).hi)


def _positive_part(log_pi: Floats, error: float, function: Floats) -> Interval:
    """The sum of pi max(f, 0), by way of logs, since a mass may underflow where f is huge."""
    if not (rows := function > 0).any():
        return Interval(0.0)
    total = (Interval(function[rows]).log() + log_pi[rows]).log_sum_exp()
    return (total + Interval(-error, error)).exp()
