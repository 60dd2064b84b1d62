"""Whether an infinite chain has a stationary law."""

import pytest
from references.lines import queue, report
from references.networks import network

import mcbound
from mcbound.errors import InputError


@pytest.mark.parametrize(("odd", "verdict"), [(0.45, "null recurrent"), (0.5, "transient")])
def test_rates_that_repeat_are_judged_over_a_period(odd, verdict):
    with pytest.raises(InputError, match=verdict):
        report(queue(f"[0.2, {odd}][x % 2]", 0.3))


@pytest.mark.parametrize(
    "spec",
    [
        network("n + 1 @ 1", "n - 1 @ 1 if n > 0 else 2", integers={"n": ["-inf", "inf"]}),
        network(*(f"{x} {way} 1 @ 1" for x in "abc" for way in "+-")),
    ],
)
def test_a_transient_chain_is_not_called_null_recurrent(spec):
    with pytest.raises(mcbound.InputError, match=r"is (transient|not positive recurrent), so"):
        mcbound.bound(spec)
