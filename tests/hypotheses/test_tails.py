"""Weights are called summable only if they are, even near the borderline."""

import pytest
from references.lattices import PLANE, QUADRANT, chain_of, metropolis

from mcbound.hypotheses.countable.tails import weights_are_summable


@pytest.mark.parametrize(
    ("log_target", "space", "summable"),
    [
        ("-1.5*log(1 + i^2 + j^2)", PLANE, True),
        ("-log(1 + i^2 + j^2)", PLANE, False),
        ("-abs(i - j) - abs(i + j)/100", PLANE, True),
        ("-abs(i - j)", PLANE, False),
        ("-i - min(j, 10^9)", QUADRANT, False),
    ],
)
def test_summability(log_target, space, summable):
    assert weights_are_summable(chain_of(metropolis(log_target, space)).walk) == summable
