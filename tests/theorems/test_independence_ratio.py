"""No boxes make an independence sampler's bounds false."""

import math

import pytest
from references.lines import checked, is_true, sampler

from mcbound.job import Job
from mcbound.theorems.countable.independence_ratio import Witness, verify

BOXES = [[(0, 0)], [(2, 9)], [(50, 60)], [], [(0, 9), (0, 9)], [(9, 2)], [(-3, 9)], [(math.nan, 9)], [(0, 10**12)]]


@pytest.mark.parametrize(("proposal", "gap"), [("0.5^x", 2 / 3), ("0.5^x + (x == 30)", 4 / 9)])
def test_any_boxes_hold_the_gap(proposal, gap):
    model, good = checked(sampler("0.25^x", proposal={"independent": proposal})), [(0, 90)]
    (bound, _), _ = verify(*model, Witness(good, good), Job())
    assert bound.proved
    assert gap * 0.999 <= bound.lower <= gap <= bound.upper <= gap * 1.001
    for box in BOXES:
        for witness in (Witness(box, good), Witness(good, box)):
            bounds, decay = verify(*model, witness, Job())
            assert is_true(bounds[0], gap)
            assert not decay.proved or decay.rate <= -math.log1p(-gap)
