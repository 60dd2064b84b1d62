"""Whatever box is summed, the enclosure holds a density's whole sum."""

import math

import pytest

from mcbound.hypotheses.countable.density_sum import log_total
from mcbound.job import Job
from mcbound.spec.load import spec_from_object


@pytest.mark.parametrize(
    ("density", "total"), [("0.5^x", 2), ("0.5^x * (x != 2)", 1.75), ("x <= 20", 21), ("0.5^x + (x == 35)", 3)]
)
def test_any_box_encloses_the_sum(density, total):
    chain = spec_from_object({"chain": {"kind": "metropolis", "integers": {"x": [0, "inf"]}, "target": density}}).chain
    for box in ((0, 5), (2, 2), (3, 12), (30, 40), (-4, 9), (9, 4)):
        found = log_total(chain.target, chain.space, [box], Job())
        assert not (found.lo > math.log(total) or found.hi < math.log(total))
    found = log_total(chain.target, chain.space, [(0, 20 if total == 21 else 90)], Job())
    assert found.hi - found.lo < 1e-9
