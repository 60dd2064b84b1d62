"""An independence sampler's gap is proved to be 0 only where the target has mass and the weight is unbounded."""

import pytest
from references.real_chains import HALF
from references.real_witnesses import all_strips, chain_of

from mcbound.theorems.reals.unbounded_weight import verify


@pytest.mark.parametrize(
    ("keys", "sides"),
    [
        ({"target": "exp(-x)"}, [1]),
        ({"target": "exp(-3*x)"}, []),
        ({"target": "exp(-3*x)/sqrt(x)"}, [-1]),
        ({"target": "exp(-x)", "where": "x < 5"}, []),
        ({"target": "exp(-x)*(x < 5)"}, []),
        ({"target": "exp(-x)*max(0, 5 - x)"}, []),
        ({"target": "exp(-3*x)/sqrt(x)", "where": "x > 1"}, []),
    ],
)
def test_only_the_right_strips_prove_it(keys, sides):
    chain = chain_of(HALF, proposal={"independent": "exp(-2*x)"}, **keys)
    valid = chain.partition.valid, chain.moves.partition.valid
    proved = [strips for strips in all_strips(chain) if verify(chain, valid, strips).proved]
    assert [(strips.axis, strips.side) for strips in proved] == [(0, side) for side in sides]
