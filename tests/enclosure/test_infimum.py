"""An infimum's enclosure holds the truth, and is tight where it should be."""

import math

import pytest
from references.formulas import LONG, SLACK, cases, formula, values

from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.regions import Box

PLANE = Box("ij", (-math.inf, -math.inf), (math.inf, math.inf))


@pytest.mark.parametrize("seed", range(2 * LONG))
def test_infima(seed):
    for text, e, function, ends, points in cases(2000_000 + seed, 25):
        found = infimum(e, Box("x", ends[:1], ends[1:]), boxes=200)
        assert all(found.lower - SLACK * (1 + abs(v)) <= v for _, v in values(function, points)), text
        if found.point and not found.fault and found.point["x"] < 10**25:
            at_best = values(function, [found.point["x"]])
            assert all(v <= found.upper + SLACK * (1 + abs(v)) for _, v in at_best), text


def test_infimum_follows_slanted_valleys():
    assert infimum(formula("1 + i^2 + j^2 - i*j"), PLANE, goal=0.0).lower >= 0
    assert infimum(formula("abs(i - 2*j) - 1/2 + (i < 10^6)"), PLANE, goal=0.0).lower < 0


@pytest.mark.parametrize("boxes", [0, 50, 200, 4000])
@pytest.mark.parametrize("integer", [True, False])
def test_a_far_dip_is_never_missed(boxes, integer):
    found = infimum(formula("min(1, abs(x - 123456789))"), Box("x", [0], [math.inf], integer), boxes=boxes)
    assert found.lower <= 0 <= found.upper


def test_a_point_with_no_value_is_found():
    found = infimum(formula("1/(x - 777)^2"), Box("x", [0], [math.inf]))
    assert (found.lower, found.defined, found.point) == (-math.inf, False, {"x": 777})
    assert "divides by zero" in found.fault
