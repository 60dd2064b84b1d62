"""Formulas for the ratios pi(x + s)/pi(x) of a reversible walk, and for its rates in terms of them."""

from collections.abc import Iterable
from functools import lru_cache

from mcbound.enclosure.cones import Vector
from mcbound.enclosure.increments import increments
from mcbound.enclosure.linear_forms import valleys
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import Expr, call, meet
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift, opposite


def increments_along(walk: LatticeWalk, f: Expr, shifts: Iterable[Shift]) -> dict[Shift, Expr]:
    """Return f(x + s) - f(x) for each shift s."""
    shifts = list(shifts)
    return dict(zip(shifts, increments(f, [walk.named(s) for s in shifts], walk.box), strict=True))


@lru_cache(maxsize=8)
def log_ratios(walk: LatticeWalk) -> dict[Shift, Expr]:
    """Return log pi(x + s)/pi(x) for each move s.

    Without a target it is log q(x, x + s)/q(x + s, x), by detailed balance, and is undefined where the rates are 0.
    """
    if walk.target:
        return increments_along(walk, walk.log_target, walk.moves)
    found = {}
    for shift in walk.moves:
        there, back = walk.rates(shift)
        ratio = cancel(there / back)
        forms = meet(call("log", meet(ratio, there / back)), call("log1p", cancel(ratio - 1)))
        found[shift] = call("given", call("ln", back), forms)
    return found


@lru_cache(maxsize=8)
def log_ratios_with_valleys(walk: LatticeWalk) -> dict[Shift, Expr]:
    """Return `log_ratios`, and those of a target along its valleys, whose floor no single move may follow."""
    extra = dict.fromkeys(s for g in valley_directions(walk) for s in (g, opposite(g)) if s not in walk.moves)
    return log_ratios(walk) | (increments_along(walk, walk.log_target, extra) if walk.target and extra else {})


def rates_both_ways(walk: LatticeWalk) -> dict[Shift, tuple[Expr, Expr]]:
    """Return q(x, x + s) and q(x + s, x) for each move s."""
    return {s: walk.rates(s, log_ratios(walk)[s] if walk.target else None) for s in walk.moves}


@lru_cache(maxsize=8)
def valley_directions(walk: LatticeWalk) -> list[Vector]:
    """Return the directions in which the edges of a plane, and the kinks and valleys of the rates, run to infinity.

    They only decide how the lattice is cut into cones and where a search looks, so no proof depends on the choice.
    """
    formulas = [rate.expr for rate in walk.moves.values()] + ([*log_ratios(walk).values()] if walk.target else [])
    return valleys(formulas, walk.box)
