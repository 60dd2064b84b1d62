"""Random chains against 300-digit arithmetic and, where the sparse methods run, against LAPACK."""

import math

import numpy as np
import pytest
from references.makers import LONG, chain_of, edges_of, lattice_edges, metropolis, mp, random_exact

from mcbound.estimates.observables import observe
from mcbound.estimates.spectrum import spectrum
from mcbound.job import Job
from mcbound.search.finite_gap import finite_bounds

pytestmark = pytest.mark.filterwarnings("error")


def close(value, rel=1e-6):
    return pytest.approx(float(value), rel=rel, abs=0)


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


@pytest.mark.parametrize("seed", range(60 * LONG))
def test_true_values_and_proofs(seed):
    exact, job = random_exact(seed), Job()
    chain = exact.chain
    assert max(abs(mp.log(p) - log) for p, log in zip(exact.pi, chain.log_pi, strict=True)) <= chain.pi_error
    assert chain.pi_error < 1e-10

    found = spectrum(chain, job)
    assert found.gap == close(exact.gap)
    assert found.beta == pytest.approx(float(exact.beta), rel=1e-6, abs=1e-12)
    if exact.rate(exact.beta) > 1e-250:
        assert found.beta_gap == close(exact.rate(exact.beta))
    if found.slem_gap is None:
        assert job.notes and not exact.reversible
    else:
        assert found.slem_gap == close(exact.rate(exact.slem), 1e-5)

    function = np.random.default_rng(seed).integers(3, size=chain.size) + 3.0 * (np.arange(chain.size) == 1)
    time = observe(chain, {"f": function}, job)["f"].autocorrelation_time
    assert time == pytest.approx(exact.autocorrelation_time(function), rel=1e-7, abs=1e-12)

    bounds = finite_bounds(chain, found.gap, found.beta, found.slow, job)
    for quantity, truth in (("gap", exact.gap), ("beta", exact.beta)):
        own = [bound for bound in bounds if bound.quantity == quantity]
        assert all(bound.proved and bound.lower <= truth <= bound.upper + mp.mpf(10) ** -280 for bound in own)
        lower, upper = max(bound.lower for bound in own), min(bound.upper for bound in own)
        assert upper - lower <= 1e-4 * truth + (1e-8 if quantity == "beta" else 0)


@pytest.mark.parametrize("seed", range(1000, 1000 + 30 * LONG))
def test_wrong_hints_never_give_wrong_proofs(seed):
    exact, rng = random_exact(seed), np.random.default_rng(seed)
    gap = rng.choice([None, float(exact.gap) * 10 ** rng.normal(), 0.0, 1e-200, 7.0])
    beta = rng.choice([None, rng.random(), 0.0, 1.0])
    bounds = finite_bounds(exact.chain, gap, beta, rng.normal(size=exact.chain.size), Job())
    for bound in bounds:
        assert bound.lower <= getattr(exact, bound.quantity) <= bound.upper + mp.mpf(10) ** -280
    assert max(bound.lower for bound in bounds if bound.quantity == "gap") > 0.98 * exact.gap
