"""No cell's mean chance of leaving is put too low."""

import math

import numpy as np
from references.real_chains import normal_density
from references.real_witnesses import false_windows, other_windows, trial

from mcbound.theorems.reals.cell_holding import Witness, verify


def test_no_witness_proves_too_much():
    found, z = trial("normal"), np.linspace(-9, 9, 4001)
    chain, good = found.region.chain, found.pairs.window
    valid = chain.partition.valid
    for window in (good, *other_windows(good)):
        for cell in (0, len(window.inside) // 2, len(window.inside) - 1):
            x = np.linspace(window.inside.lo[cell], window.inside.hi[cell], 5)
            leaving = 0.75 * np.exp(np.minimum((x**2 - (x + z) ** 2) / 2, 0)) @ normal_density(z) * (z[1] - z[0])
            bound = verify(chain, valid, Witness(window, cell))
            assert bound.proved and leaving.min() <= bound.upper
    assert found.upper_bounds[1].upper < 0.55
    for cell in (-1, len(good.inside), math.nan, 0.5):
        assert verify(chain, valid, Witness(good, cell)).upper == math.inf
    assert not any(verify(chain, valid, Witness(window, 0)).proved for window in false_windows(good))
