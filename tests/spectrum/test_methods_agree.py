"""Random chains of a few hundred states, where the sparse methods run, against LAPACK and one another."""

import math

import numpy as np
import pytest
from references.makers import LONG, chain_of, edges_of, glauber, lattice_edges, metropolis

from mcbound.estimates.spectrum import spectrum
from mcbound.estimates.wells import inverse_by_wells
from mcbound.job import Job
from mcbound.models.reversal import additive
from mcbound.numerics.lanczos import Lanczos
from mcbound.search.finite_gap import finite_bounds, green_witness
from mcbound.theorems.finite import green

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(8 * LONG))
def test_a_random_lattice(seed):
    rng = np.random.default_rng(seed)
    shape = [(18, 20), (120, 3), (7, 7, 7), (2, 170)][seed % 4]
    if rng.integers(2):
        chain = metropolis(rng.normal(size=shape) * rng.random() - rng.random() * np.indices(shape).sum(axis=0))
    else:
        tails, heads = lattice_edges(shape)
        rates = rng.uniform(0.4, 1, len(tails)) * np.where(heads > tails, rng.uniform(0.3, 1), 1) / 2 / len(shape)
        chain = chain_of(edges_of(math.prod(shape), tails, heads, np.log(rates)))
    root = np.exp(chain.log_pi / 2)
    step = (chain.edges.rates.toarray() + np.diag(chain.holding)) * root[:, None] / root
    truths = {"gap": 1 - np.linalg.eigvalsh(step + step.T)[-2] / 2, "beta": np.linalg.svdvals(step)[1]}
    found = spectrum(chain, Job())
    assert (found.gap, found.beta) == pytest.approx(tuple(truths.values()), rel=0, abs=1e-12)
    bounds = finite_bounds(chain, found.gap, found.beta, found.slow, Job())
    for quantity, truth in truths.items():
        own = [bound for bound in bounds if bound.quantity == quantity]
        lower, upper = max(bound.lower for bound in own), min(bound.upper for bound in own)
        assert lower - 1e-14 <= truth <= upper + 1e-14 and upper <= lower * (1 + 1e-4)


@pytest.mark.parametrize("seed", range(6 * LONG))
def test_wells_and_elimination_agree_on_a_rugged_landscape(seed):
    rng = np.random.default_rng(seed)
    network = additive(glauber(rng.normal(size=2**7) * rng.choice([3, 20, 100])))
    log_gap = green.enclose(network, green_witness(network, Job())).gap.log()
    inverse = inverse_by_wells(network, Job())
    lanczos = Lanczos(lambda vector: -inverse.apply(vector), 2**7, [network.root], keep=True)
    assert lanczos.run(60)
    assert log_gap.lo - 1e-8 <= -math.log(-lanczos.value) - inverse.log_scale <= log_gap.hi + 1e-8
    assert log_gap.hi - log_gap.lo < 1e-6
