"""Kernels that are applied, not listed, against the same kernels written out."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from references.gibbs_samplers import gibbs
from references.makers import LONG

from mcbound.estimates.bottleneck import bottleneck
from mcbound.estimates.observables import observe
from mcbound.estimates.spectrum import spectrum
from mcbound.job import Job
from mcbound.models.finite_chain import Scan
from mcbound.search.finite_gap import finite_bounds

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(24 * LONG))
def test_a_gibbs_sampler(seed):
    rng = np.random.default_rng(seed)
    shape = [(4, 5), (6, 3), (4, 4, 4), (7,)][seed % 4]
    log_target = rng.normal(size=shape) * rng.choice([1, 4])
    log_target.flat[2] = -np.inf
    if seed % 8 == 0:
        log_target[:2, 2:] -= 60
        log_target[2:, :2] -= 60
    scan = Scan(bool(rng.integers(2)) and len(shape) > 1, Fraction(int(rng.integers(2)), 4))
    listed, chain = gibbs(log_target, scan, rng.random() < 0.3)
    truth = spectrum(listed, Job())
    for variant in (chain, replace(chain, scan=None)):
        found = spectrum(variant, Job())
        for name in ("gap", "beta_gap", "slem_gap"):
            assert getattr(found, name) == pytest.approx(getattr(truth, name), rel=1e-6, abs=0)
        if len(shape) > 1:
            assert abs(chain.pi @ (found.slow * truth.slow)) == pytest.approx(1)
            assert bottleneck(variant, truth.slow, Job()).conductance == pytest.approx(
                bottleneck(listed, truth.slow, Job()).conductance, rel=1e-9, abs=0
            )

    values = {"f": rng.normal(size=chain.size)}
    times = [observe(variant, values, Job())["f"].autocorrelation_time for variant in (chain, listed)]
    assert times[0] == pytest.approx(times[1])

    gap, beta = finite_bounds(chain, None, None, None, Job())[:2]
    assert gap.proved and 0 < gap.lower <= truth.gap * (1 + 1e-13) and truth.gap * (1 - 1e-13) <= gap.upper
    assert beta.lower - 1e-14 <= truth.beta <= beta.upper + 1e-14
    if not scan.systematic or len(shape) == 2:
        assert gap.upper <= gap.lower * (1 + 1e-4)
