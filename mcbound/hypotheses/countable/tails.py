"""Whether the stationary weights of a reversible, irreducible walk have a finite sum, from their ratios alone."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

import numpy as np

from mcbound.enclosure.cones import Cells, cover, lower_bound
from mcbound.enclosure.monomials import CellEncloser
from mcbound.formula.expr import Expr, add, choose, compare, var
from mcbound.hypotheses.countable.recurrent import LAW
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift
from mcbound.models.countable.weight_ratios import log_ratios_with_valleys, valley_directions
from mcbound.numerics.interval import Interval
from mcbound.results import Fact

# These only limit the work. Any values would be sound.
_FAR, _MOST_AXES, _MOST_CELLS = 2.0**40, 4, 4000


def decays_like_power(walk: LatticeWalk, increments: Mapping[Shift, Expr], power: Fraction) -> bool:
    """Return whether e^f(x) = O(|x|^-power) is proved, given the increments f(x + s) - f(x) for some shifts s.

    It is so if from all but finitely many states some shift leads nearer to 0 and does not lower e^f(x) |x|^power.
    Following such shifts ends in that finite set, on which this function is bounded.
    """
    names, tests = walk.box.names, []
    if len(names) > _MOST_AXES:
        return False
    for shift, increment in increments.items():
        # For y = x + s these are |y|^2 and |x|^2 - |y|^2, so log(|x|/|y|) <= nearer / (2 after).
        after = add(*((var(name) + by) ** 2 for name, by in zip(names, shift, strict=True)))
        nearer = -add(*(by * (2 * var(name) + by) for name, by in zip(names, shift, strict=True)))
        no_lower = compare("le", power / 2 * nearer, increment * after)
        tests.append(choose(walk.lands(shift), choose(compare("lt", 0, nearer), no_lower, 0), 0))

    def some_test_passes(cells: Cells) -> Interval:
        encloser, found = CellEncloser(cells, names, {}), np.zeros(len(cells))
        for test in tests:
            found = np.fmax(found, encloser(test).lo)
        return Interval(found)

    cells = cover(walk.box, [0] * len(names), valley_directions(walk), _FAR)
    return lower_bound(some_test_passes, cells, 1.0, _MOST_CELLS, floor=1.0) >= 1


@lru_cache(maxsize=8)
def weights_are_summable(walk: LatticeWalk) -> bool:
    """Return whether the weights are proved to have a finite sum.

    With d unbounded axes, the sum of |x|^-power is finite for any power above d.
    """
    unbounded = sum(hi - lo == math.inf for lo, hi in zip(walk.box.lo, walk.box.hi, strict=True))
    return decays_like_power(walk, log_ratios_with_valleys(walk), unbounded + Fraction(1, 20))


def tail_law(walk: LatticeWalk, largest_rate: float) -> Fact:
    """Return the fact that there is a stationary law, which holds if the weights are summable and the rates bounded."""
    if not weights_are_summable(walk):
        return Fact(LAW, None, "the weights were not shown to have a finite sum")
    if largest_rate == math.inf:
        return Fact(LAW, None, "the rates may be unbounded")
    return Fact(LAW, True, "the weights have a finite sum, by their ratios far out, and the rates are bounded")
