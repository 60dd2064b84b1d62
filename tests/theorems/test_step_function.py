"""No step function puts the gap too low."""

import math

import numpy as np
import pytest
from references.real_witnesses import CHAINS, false_windows, other_windows, trial, true_gap

from mcbound.theorems.reals.step_function import Witness, verify


@pytest.mark.parametrize("name", CHAINS)
def test_no_witness_proves_too_much(name):
    found, gap, random = trial(name), true_gap(name), np.random.default_rng(0)
    chain, window, good = found.region.chain, found.pairs.window, found.upper_bounds[0]
    valid, u = chain.partition.valid, dict(good.vectors)["u"]
    assert good.proved and gap <= good.upper < 2 * gap
    noisy = (u + size * random.standard_normal(len(u)) for size in (1e-3, 1.0))
    scaled = (u * factor for factor in (0.0, 1e-160, 1e-200, 1e90, 1e200, math.nan))
    for values in (*noisy, *scaled, u + 1e15, u * 0 + 1, u[1:], u[:, None], np.eye(len(u))[0]):
        assert verify(chain, valid, Witness(window, values)).upper >= gap
    for other in other_windows(window):
        assert verify(chain, valid, Witness(other, u[: len(other.inside)])).upper >= gap
    for false in false_windows(window):
        assert not verify(chain, valid, Witness(false, u[: len(false.inside)])).proved
