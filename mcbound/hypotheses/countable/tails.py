"""How the stationary weights of a reversible, irreducible walk behave far out, from their ratios alone."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

import numpy as np

from mcbound.enclosure.cones import Cells, Vector, cover, endless, lower_bound
from mcbound.enclosure.increments import increments
from mcbound.enclosure.linear_forms import valleys
from mcbound.enclosure.monomials import CellEncloser
from mcbound.enclosure.rays import dies_out, ray
from mcbound.enclosure.series import FAR_STARTS
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import Expr, add, call, choose, compare, meet, substitute, var
from mcbound.formula.floats import evaluate
from mcbound.hypotheses.countable.recurrent import LAW
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift, opposite
from mcbound.numerics.interval import Interval
from mcbound.results import Fact

_FAR = 2.0**40
_MOST_AXES = 4


def steps_of(walk: LatticeWalk, f: Expr, shifts: list[Shift]) -> dict[Shift, Expr]:
    return dict(zip(shifts, increments(f, [walk.named(s) for s in shifts], walk.box), strict=True))


@lru_cache(maxsize=8)
def gains(walk: LatticeWalk) -> dict[Shift, Expr]:
    """log pi(x + s)/pi(x) for each move. Without a target it is undefined where the move's rate is 0."""
    if walk.target:
        return steps_of(walk, walk.log_target, list(walk.moves))
    found = {}
    for shift in walk.moves:
        there, back = walk.rates(shift)
        ratio = cancel(there / back)
        forms = meet(call("log", meet(ratio, there / back)), call("log1p", cancel(ratio - 1)))
        found[shift] = call("given", call("ln", back), forms)
    return found


def rates(walk: LatticeWalk) -> dict[Shift, tuple[Expr, Expr]]:
    """There and back, for each move."""
    return {s: walk.rates(s, gains(walk)[s] if walk.target else None) for s in walk.moves}


@lru_cache(maxsize=8)
def rays(walk: LatticeWalk) -> list[Vector]:
    """Along which the rates have kinks and valleys."""
    formulas = [rate.expr for rate in walk.moves.values()] + ([*gains(walk).values()] if walk.target else [])
    return valleys(formulas, walk.box)


@lru_cache(maxsize=8)
def _all_gains(walk: LatticeWalk) -> dict[Shift, Expr]:
    """Also along the rays: on the floor of a slanted valley, no single move follows it."""
    extra = list(dict.fromkeys(s for g in rays(walk) for s in (g, opposite(g)) if s not in walk.moves))
    return gains(walk) | (steps_of(walk, walk.log_target, extra) if walk.target and extra else {})


def falls(walk: LatticeWalk, steps: Mapping[Shift, Expr], power: Fraction) -> bool:
    """Whether e^f(x) = O(|x|^-power) is proved, given f's steps.

    It is so if from every far state some step towards 0 does not lower e^f |x|^power: follow those steps in.
    """
    names, options = walk.box.names, []
    if len(names) > _MOST_AXES:
        return False
    for shift, gain in steps.items():
        after = add(*((var(name) + by) ** 2 for name, by in zip(names, shift, strict=True)))
        nearer = -add(*(by * (2 * var(name) + by) for name, by in zip(names, shift, strict=True)))
        holds = compare("le", power / 2 * nearer, gain * after)
        options.append(choose(walk.lands(shift), choose(compare("lt", 0, nearer), holds, 0), 0))

    def some_step(cells: Cells) -> Interval:
        encloser, found = CellEncloser(cells, names, {}), np.zeros(len(cells))
        for option in options:
            found = np.fmax(found, encloser(option).lo)
        return Interval(found)

    cells = cover(walk.box, [0] * len(names), rays(walk), _FAR)
    return lower_bound(some_step, cells, 1.0, 4000, floor=1.0) >= 1


@lru_cache(maxsize=8)
def weights_are_summable(walk: LatticeWalk) -> bool:
    """True only if that is proved. The weights then also tend to 0."""
    ends = zip(walk.box.lo, walk.box.hi, strict=True)
    power = sum(hi - lo == math.inf for lo, hi in ends) + Fraction(1, 20)
    return falls(walk, _all_gains(walk), power)


def tail_law(walk: LatticeWalk, largest_rate: float) -> Fact:
    if not weights_are_summable(walk):
        return Fact(LAW, None, "the weights were not shown to have a finite sum")
    if largest_rate == math.inf:
        return Fact(LAW, None, "the rates may be unbounded")
    return Fact(LAW, True, "the weights have a finite sum, by their ratios far out, and the rates are bounded")


def heavy_ray(walk: LatticeWalk) -> str | None:
    """A ray along which the weights are proved to fall more slowly than any exponential."""
    box = walk.box
    start = [int(min(max(0, lo), hi)) for lo, hi in zip(box.lo, box.hi, strict=True)]
    for shift, gain in _all_gains(walk).items():
        along = {name: x + by * var("t") for name, x, by in zip(box.names, start, shift, strict=True)}
        loss = -substitute(gain, along)
        plausible = endless(box, shift) and not evaluate(loss, {"t": 1e11}) > 0.02
        if plausible and dies_out(loss, ray("t", FAR_STARTS[0])):
            return f"{start} + t {list(shift)}"
    return None
