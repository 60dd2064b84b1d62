"""Only a tail that is too flat proves that there is no gap."""

import pytest
from references.lines import checked, queue, sampler

from mcbound.theorems.countable.birth_death_zero_gap import Witness, verify


@pytest.mark.parametrize(
    ("chain", "flat"),
    [
        (sampler("(1 + x)^-3"), [True]),
        (sampler("(1 - x)^-3 if x < 0 else 0.5^x", low="-inf"), [False]),
        (queue("x + 1", "x + 4", time="continuous"), [True]),
        (queue("x + 1", "2*x", time="continuous"), []),
        (queue(0.2999, 0.3), []),
    ],
)
def test_the_witness_must_name_a_flat_tail(chain, flat):
    model = checked(chain)
    bounds = {(axis, upward): verify(*model, Witness(axis, upward)) for axis in (-1, 0, 1) for upward in (True, False)}
    assert {tail: bound.upper for tail, bound in bounds.items() if bound.proved} == {(0, way): 0 for way in flat}
