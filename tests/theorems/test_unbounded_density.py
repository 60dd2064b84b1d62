"""A gap of 0 is proved only at an end where the target is unbounded."""

import pytest
from references.real_witnesses import all_strips, chain_of

from mcbound.theorems.reals.unbounded_density import verify


@pytest.mark.parametrize(
    ("keys", "sides"),
    [
        ({"target": "1/sqrt(x)"}, [-1]),
        ({"target": "1/sqrt(x + 1e-30)"}, []),
        ({"target": "1/sqrt(x)", "where": "x > 0.1"}, []),
        ({"target": "1/sqrt(x)", "proposal": {"independent": "1/sqrt(x)"}}, []),
    ],
)
def test_only_the_right_strips_prove_it(keys, sides):
    chain = chain_of({"x": [0, 1]}, **keys)
    proved = [strips for strips in all_strips(chain) if verify(chain, chain.partition.valid, strips).proved]
    assert [(strips.axis, strips.side) for strips in proved] == [(0, side) for side in sides]
