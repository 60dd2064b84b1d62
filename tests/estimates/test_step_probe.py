"""Invalid statements at states that no simulation would reach."""

import numpy as np
import pytest

from mcbound.errors import InputError
from mcbound.estimates.draws.step_probe import probe_step
from mcbound.spec.load import spec_from_object


@np.errstate(all="ignore")
def probe(ends, *step):
    spec = spec_from_object({"chain": {"kind": "draws", "reals": {"x": ends}, "step": list(step)}, "start": 0.5})
    probe_step(spec.chain, np.array([0.5]))


@pytest.mark.parametrize(
    ("ends", "step", "message"),
    [
        (["-inf", "inf"], ["x ~ normal(x/2, 1 + x/9)"], r"from x = -\d.*sd must be positive"),
        ([-100, 100], ["x ~ normal(x/2, 1)"], r"x can leave \[-100, 100\]"),
        ([0, "inf"], ["e ~ normal(6, 1)", "x = x/2 + e"], r"x can leave \[0, inf\]"),
        ([0, "inf"], ["x ~ gamma(1, 9)", "b ~ bernoulli(x)"], "p must be from 0 to 1"),
    ],
)
def test_a_rare_fault_is_found(ends, step, message):
    with pytest.raises(InputError, match=message):
        probe(ends, *step)


def test_rounding_and_states_out_of_reach_are_no_faults():
    assert probe([0, 1], "x ~ beta(0.01 + x, 0.01)", "y ~ normal(0, sqrt(x*(1 - x)))") is None
    assert probe([0, "inf"], "e ~ gamma(1, 1)", "x = 2 + e", "y ~ normal(0, x - 1)") is None
    assert probe(["-inf", "inf"], "x ~ normal(x - x^3/100, 0.1)") is None
