"""Bisect for the values of t at which a birth-death chain's pivots prove its gap."""

from collections.abc import Callable

from mcbound.models.finite_chain import WholeChain
from mcbound.results import Bound
from mcbound.search.bisection import bisect
from mcbound.theorems.finite import pivots

_SMALLEST = 1e-295


def _threshold(below: Callable[[float], bool], ceiling: float, hint: float | None) -> tuple[float, float]:
    """A t that passes the test or 0, and just above it one that fails or the ceiling."""
    low, high = 0.0, ceiling
    guesses = [hint * (1 + by) for by in (-1e-8, 1e-8, -9e-8, -1e-4, -1e-2)] if hint else []
    for t in [*guesses, _SMALLEST]:
        if low < t < high:
            low, high = (t, high) if below(t) else (low, t)
    return bisect(below, low, high, 1e-7)


def t_above(jacobi: pivots.Jacobi, hint: float | None = None) -> float:
    """About the least t that `jacobi.upper` accepts."""
    return _threshold(lambda t: jacobi.upper(t) > t, jacobi.least_diagonal, hint)[1]


def t_below(jacobi: pivots.Jacobi, ceiling: float, first: float = 0.0, last: float = 0.0) -> float:
    """About the greatest t under the ceiling that `jacobi.lower` accepts with these corners, or 0 if there is none."""
    return _threshold(lambda t: jacobi.lower(t, first, last) == t, ceiling, ceiling)[0]


def pivot_bound(chain: WholeChain, hint: float | None) -> Bound:
    """The gap of a finite birth-death chain, enclosed by its pivots."""
    model = pivots.BirthDeathChain(chain)
    above = t_above(model.jacobi, hint)
    return pivots.verify(model, pivots.Witness(t_below(model.jacobi, above), above))
