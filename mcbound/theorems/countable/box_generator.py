"""The generator of a walk on a finite box, and sums over the moves that leave the box."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
from scipy.sparse import diags_array

from mcbound.enclosure.cones import REACH
from mcbound.enclosure.enclose import Encloser
from mcbound.errors import LimitError
from mcbound.formula.expr import Expr
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.reversible_box import Truncation, reversible_box
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift
from mcbound.models.countable.region import is_range
from mcbound.numerics.arrays import EPS, Bools, Floats
from mcbound.numerics.inertia import SymmetricMatrix
from mcbound.numerics.interval import Interval, up
from mcbound.results import Fact
from mcbound.theorems.finite.symmetrised import symmetrised

FiniteBox: TypeAlias = tuple[tuple[int, int], ...]
"""The first and last value of each coordinate."""

NO_BOX = Fact("B is a finite box of states that communicate within it", None, "the box given was not shown to be one")


def is_finite_box(walk: LatticeWalk, box: FiniteBox) -> bool:
    """Return whether this is a box of the walk's states, near enough to 0 for exact arithmetic."""
    limits = [(max(lo, -REACH), min(hi, REACH)) for lo, hi in zip(walk.box.lo, walk.box.hi, strict=True)]
    return len(box) == len(limits) and all(is_range(ends, *limit) for ends, limit in zip(box, limits, strict=True))


def restricted_to(chain: CountableChain, facts: Facts, box: FiniteBox, job: Job) -> Truncation | None:
    """Return the chain on every state of the box, with exits suppressed, or None if that cannot be built."""
    if chain.walk is None or not is_finite_box(chain.walk, box):
        return None
    try:
        return reversible_box(chain, facts, list(box), job)
    except LimitError:
        return None


def describe_box(walk: LatticeWalk, box: FiniteBox) -> str:
    """Return the box as a set."""
    sides = (f"{first} <= {name} <= {last}" for name, (first, last) in zip(walk.box.names, box, strict=True))
    return "{" + ", ".join(sides) + "}"


def are_outside(walk: LatticeWalk, box: FiniteBox, points: Floats) -> Bools:
    """Return which of the points, one a row, are states outside the box."""
    first, last = np.array(box).T
    states = ((points >= walk.box.lo) & (points <= walk.box.hi)).all(axis=1)
    return np.asarray(states & ((points < first) | (points > last)).any(axis=1))


def sum_over_exits(
    walk: LatticeWalk, truncation: Truncation, terms: Mapping[Shift, Expr], at: Callable[[Floats], Encloser]
) -> Interval:
    """Enclose, at each state of the truncation, the sum of the terms of those moves that leave it.

    `at` gives the means to enclose a term at some states.
    """
    states = truncation.chain.states.points.astype(float)
    lo, hi = np.zeros((2, len(states)))
    for shift, term in terms.items():
        if (leaves := are_outside(walk, tuple(truncation.ranges), states + shift)).any():
            total = Interval(lo[leaves], hi[leaves]) + at(states[leaves])(term)
            lo[leaves], hi[leaves] = total.lo, total.hi
    return Interval(lo, hi)


def with_potential(truncation: Truncation, potential: Floats) -> SymmetricMatrix:
    """Return diag(potential) - L_B in symmetric form, where L_B is the generator with exits suppressed."""
    matrix, radius = symmetrised(truncation.chain)
    matrix = matrix + diags_array(potential)
    # Each diagonal entry was rounded once in that sum, by less than EPS times itself.
    rounding = 2 * EPS * float(np.abs(matrix.diagonal()).max())
    return SymmetricMatrix(matrix, float(up(radius + rounding)))
