"""The best level set, against closed forms and a plain sweep."""

import numpy as np
import pytest
from references.makers import Exact, close, metropolis

from mcbound.estimates.bottleneck import bottleneck
from mcbound.estimates.spectrum import spectrum
from mcbound.job import Job

pytestmark = pytest.mark.filterwarnings("error")


def test_the_bottleneck_at_a_tiny_mass():
    i, j = np.indices((41, 41))
    chain = metropolis(np.log(0.1) * (i + j + 6 * (i == 30)))
    found = spectrum(chain, Job())
    cut = bottleneck(chain, found.slow, Job())
    assert (cut.size, cut.mass, cut.states[0]) == (11 * 41, close(1.000009e-31), 31 * 41)
    assert cut.conductance == close(0.9e-5 / 4 / 1.000009)
    assert cut.cheeger[0] <= found.gap <= cut.cheeger[1]


@pytest.mark.parametrize("seed", range(10))
def test_the_sweep_finds_the_best_level_set(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, 70))
    rates = rng.random((size, size)) ** 20 * (1 - np.eye(size))
    chain, function = Exact(rates, continuous=True).chain, rng.normal(size=size)
    sets = [function <= level for level in np.sort(function)[:-1]]
    pi = chain.pi
    ratios = [pi[s] @ rates[s][:, ~s].sum(axis=1) / min(pi[s].sum(), pi[~s].sum()) for s in sets]
    assert bottleneck(chain, function, Job()).conductance == close(min(ratios))
