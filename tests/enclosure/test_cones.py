"""Cones cover the box, whatever centre and rays a search proposes, and a bound on them is true on any budget."""

import math
import random

import pytest
from references.formulas import formula
from references.states import NAMES, cells_around, random_states

from mcbound.enclosure.cones import REACH, cover, lower_bound
from mcbound.enclosure.monomials import CellEncloser
from mcbound.enclosure.regions import Box

INF = math.inf
PLANE, STRIP = Box(NAMES, (-INF, -INF), (INF, INF)), Box(NAMES, (0, -2), (INF, 4))
BAD_RAYS = [(2, 2), (0, 0), (1.5, 1), (math.nan, 1), (INF, 1), (1, 1, 1), (10**9, 1)]


@pytest.mark.parametrize("box", [PLANE, STRIP])
@pytest.mark.parametrize("centre", [(3, -1), (0.5, -2.25), (math.nan, INF)])
def test_every_state_is_covered(box, centre):
    rng = random.Random(0)
    cells = cover(box, centre, [(1, 1), (3, -2), (-1, 12), *BAD_RAYS])
    assert (cells.origin % 1 == 0).all()
    cells_around(rng, cells, random_states(rng, box), cuts=[8])


def test_a_centre_too_far_out_proves_nothing():
    assert lower_bound(None, cover(PLANE, (2 * REACH, 0)), 0.0, 100) == -INF


def bound(goal, budget, **options):
    """On a function whose least value is 1, at (40, -7), and whose next is 2."""
    e = formula("1 + abs(i - 40) + abs(j + 7)")
    return lower_bound(lambda cells: CellEncloser(cells, NAMES, {})(e), cover(PLANE, (0, 0)), goal, budget, **options)


@pytest.mark.parametrize("goal", [5.0, INF, -INF, math.nan])
@pytest.mark.parametrize("budget", [-1, 0, 3000])
def test_no_goal_or_budget_makes_a_bound_false(goal, budget):
    assert bound(goal, budget, revise=lambda points: math.nan) <= 1


def test_only_the_skipped_states_are_left_out():
    assert bound(5.0, 10_000) == 1
    assert bound(5.0, 10_000, skip=[(40, 40), (-7, -7)]) == 2
