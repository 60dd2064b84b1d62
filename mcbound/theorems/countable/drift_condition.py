"""The geometric drift condition, -LV/V >= theta outside a finite box, and its check by branch and bound.

The drift theorem, Foster's criterion and the bound on the mass outside a box all start from it.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mcbound.enclosure.cones import cover, lower_bound
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.models.countable.weight_ratios import valley_directions
from mcbound.numerics.arrays import Floats
from mcbound.results import Fact
from mcbound.theorems.countable.box_generator import FiniteBox, are_outside, is_finite_box
from mcbound.theorems.countable.lyapunov_function import LyapunovFunction, drift_of, is_positive

CLAIM = "some function V > 0 falls on average at a fixed rate theta > 0 (-LV/V >= theta) outside a finite box"

TOLERANCE = 0.01
"""Branch and bound stops within this share of the least drift seen, which finitely many cells may never reach."""


@dataclass(frozen=True)
class DriftCondition:
    """The unchecked claim that -LV/V >= theta at every state outside the box."""

    box: FiniteBox
    v: LyapunovFunction
    theta: float
    most_cells: int
    """How many cells the check may split before it settles for a smaller theta."""


@dataclass(frozen=True)
class CheckedDrift:
    """What was proved of a drift condition. Its `theta` replaces the one that was claimed."""

    theta: float
    """A lower bound on the drift outside the box."""
    slow_states: tuple[tuple[int, ...], ...] = ()
    """States met on the way at which the drift is under half of what was claimed."""

    @property
    def fact(self) -> Fact:
        """That the drift condition holds, if it does."""
        if self.theta > 0:
            return Fact(CLAIM, True, "by branch and bound in order arithmetic, on cones that cover it")
        return Fact(CLAIM, None, "this V was not shown to be positive, and to drift down outside this box")


@lru_cache(maxsize=8)
def check_drift(walk: LatticeWalk, condition: DriftCondition) -> CheckedDrift:
    """Return a proved lower bound on the drift outside the box, for a reversible walk."""
    box, v = condition.box, condition.v
    if not (
        is_finite_box(walk, box) and is_positive(walk, v) and condition.theta > 0 and condition.most_cells < math.inf
    ):
        return CheckedDrift(-math.inf)
    slow_states: list[tuple[int, ...]] = []

    def attainable(points: Floats) -> float:
        states, drifts = drift_at_states_outside(walk, v, box, points)
        slow_states.extend(map(tuple, states[drifts < condition.theta / 2].astype(int).tolist()))
        return float(drifts.min(initial=math.inf)) * (1 - TOLERANCE)

    cones = cover(walk.box, [(first + last) // 2 for first, last in box], valley_directions(walk))
    theta = lower_bound(drift_of(walk, v).on, cones, condition.theta, condition.most_cells, box, attainable, floor=0.0)
    return CheckedDrift(theta, tuple(slow_states))


def drift_at_states_outside(
    walk: LatticeWalk, v: LyapunovFunction, box: FiniteBox, points: Floats
) -> tuple[Floats, Floats]:
    """Return those points that are states outside the box, and the drift at each, or inf where it is not known.

    These values only tell branch and bound when to stop, so no proof depends on them.
    """
    states, drift = points[are_outside(walk, box, points) & (np.abs(points) < 2.0**45).all(axis=1)], drift_of(walk, v)
    values = drift.at(states)(drift.total).hi if len(states) else 0.0
    return states, np.nan_to_num(np.broadcast_to(values, len(states)), nan=np.inf)
