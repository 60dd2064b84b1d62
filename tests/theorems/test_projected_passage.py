"""First passage from a list of states, with right and wrong bounds outside it."""

import math
from fractions import Fraction

import pytest
from references.networks import Parts, network

from mcbound.job import Job
from mcbound.models.starting_law import point_law
from mcbound.search.countable.core_search import green_witnesses
from mcbound.theorems.countable import drift_inequality, hitting_cost, line_passage, projected_passage, transience

SOLVER = green_witnesses(Job(), 1e-9)


def ends(parts, size, **outside):
    witness = projected_passage.Witness(parts.box(size), **outside)
    found = projected_passage.verify("it", parts.formulas[0], point_law(size, 3), parts.facts.valid, witness, SOLVER)
    assert all(bound.proved for bound in found)
    return [(bound.lower, bound.upper) for bound in found]


def cost_of(parts, row):
    drift = drift_inequality.Witness(parts.formulas[1], Fraction(1), (), ((0, 9),), Fraction(1, 10), (0,))
    listed = parts.box(12)
    witness = hitting_cost.Witness(drift, listed, listed.mark(row))
    return hitting_cost.verify(parts.generator, parts.facts.valid, witness, SOLVER)


@pytest.mark.parametrize("size", [4, 6, 12, 60])
def test_a_queue_empties_from_3_in_time_3(size):
    parts = Parts(network("x + 1 @ 1", "x - 1 @ 2"), "x == 0", "2*x + 1")
    (low, high), chance = ends(parts, size, cost=cost_of(parts, 0))
    assert low <= 3 <= high < math.inf and chance == (1, 1) and (size < 60 or high - low < 1e-9)
    # The cost of reaching another state says nothing of this set.
    (low, high), chance = ends(parts, size, cost=cost_of(parts, 5))
    assert low <= 3 and high == math.inf and chance[0] < 1


@pytest.mark.parametrize("size", [4, 10, 60])
@pytest.mark.parametrize(("target", "w", "level"), [("x == 0", "x/2", 0), ("x == 0", "5*x", 0), ("x == 0", "x/2", -9)])
def test_an_overloaded_queue_empties_from_3_with_chance_an_eighth(size, target, w, level):
    parts = Parts(network("x + 1 @ 2", "x - 1 @ 1"), target, w)
    escape = transience.Witness(parts.formulas[1], Fraction(level), Fraction(1, 100), 0)
    time, (low, high) = ends(parts, size, escape=escape)
    assert low <= 1 / 8 <= high and time[1] == math.inf
    assert (high - low < 1e-9) == ((size, w, level) == (60, "x/2", 0))


def test_an_escape_says_nothing_of_a_set_above_its_level():
    parts = Parts(network("x + 1 @ 2", "x - 1 @ 1"), "x == 0 or x == 1000", "x/2")
    assert ends(parts, 60, escape=transience.Witness(parts.formulas[1], Fraction(0), Fraction(1, 100), 0))[1][1] == 1


@pytest.mark.parametrize(
    ("moves", "target", "applies"),
    [
        (("x + 1 @ 1", "x - 1 @ 1"), "x == 0", True),
        (("x + 1 @ x", "x - 1 @ x"), "x == 0", True),
        (("x + 1 @ 1", "x - 1 @ 1"), "x == 0 or x == 10^9", False),  # The time is finite.
        (("x + 1 @ 1", "x - 1 @ 1 + 3/(x + 1)"), "x == 0", False),
        (("x + 1 @ 1 + 3/(x + 1)", "x - 1 @ 1"), "x == 0", False),  # It may never come.
        (("x + 1 @ 1", "x - 1 @ x != 10^9"), "x == 0", False),
        (("x + 1 @ x > 0", "x - 1 @ 1"), "x == 1", True),
        (("x + 1 @ x > 0", "x - 1 @ 1"), "x == 5", False),
    ],
)
def test_null_recurrence_gives_a_sure_but_endless_wait_only_where_that_is_so(moves, target, applies):
    parts = Parts(network(*moves), target)
    found = line_passage.verify(parts.chain, parts.facts.valid, "it", parts.formulas[0], point_law(9, 3), parts.box(9))
    assert (found is not None) == applies
    assert not applies or [(b.proved, b.lower, b.upper) for b in found] == [(True, math.inf, math.inf), (True, 1, 1)]
