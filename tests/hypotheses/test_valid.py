"""A formula that fails far out on an infinite range is refused."""

import pytest
from references.lines import queue, report, sampler

from mcbound.errors import InputError


@pytest.mark.parametrize(
    "chain",
    [
        queue("inf if x == 10^9 else 1", 2, time="continuous"),
        queue("inf if x == 10^17 else 1", 2, time="continuous"),
        queue(1, "2 + abs(log(abs(x - 10^9)))", time="continuous"),
        queue("[0.1, 0.2][(x % 2)/2 if x > 10^9 else 0]", 0.4),
        sampler("0.5^x * (inf if x == 10^9 else 1)"),
        sampler("max(0, 5 - x)/(x - 100)^2"),
    ],
)
def test_a_formula_with_no_finite_value_far_out_is_refused(chain):
    with pytest.raises(InputError, match=r"at x = \d{3}"):
        report(chain)
