"""A gap of 0 is proved on the reals only towards an end that has a heavy tail."""

import pytest
from references.real_chains import HALF, LINE
from references.real_witnesses import all_strips, chain_of

from mcbound.theorems.reals.heavy_tails import verify


@pytest.mark.parametrize(
    ("reals", "keys", "sides"),
    [
        (LINE, {"target": "1/(1 + x^2)"}, [-1, 1]),
        (HALF, {"log_target": "-sqrt(1 + x)"}, [1]),
        (LINE, {"target": "1/(1 + x^2)", "where": "x < 3"}, [-1]),
        (LINE, {"target": "abs(x) < 1"}, []),
        (LINE, {"log_target": "-abs(x)/1000"}, []),
        (LINE, {"target": "1/(1 + x^2)", "proposal": {"normal": 1, "mean": "x/2"}}, []),
    ],
)
def test_only_the_right_strips_prove_it(reals, keys, sides):
    chain = chain_of(reals, **keys)
    proved = [strips for strips in all_strips(chain) if verify(chain, chain.partition.valid, strips).proved]
    assert [(strips.axis, strips.side) for strips in proved] == [(0, side) for side in sides]
