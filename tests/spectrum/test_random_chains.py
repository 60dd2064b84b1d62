"""Small random chains against 300-digit arithmetic."""

import numpy as np
import pytest
from references.makers import LONG, mp, random_exact

from mcbound.estimates.observables import observe
from mcbound.estimates.spectrum import spectrum
from mcbound.job import Job
from mcbound.search.finite_gap import finite_bounds
from mcbound.theorems.finite.symmetrised import symmetrised

pytestmark = pytest.mark.filterwarnings("error")


def close(value, rel=1e-6):
    return pytest.approx(float(value), rel=rel, abs=0)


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


@pytest.mark.parametrize("seed", range(2000, 2000 + 20 * LONG))
def test_the_symmetrised_matrix_is_within_its_radius(seed):
    exact = random_exact(seed)
    matrix, radius = symmetrised(exact.chain)
    error = mp.matrix(matrix.toarray().tolist()) + (exact.tilted + exact.tilted.T) / 2
    assert max(abs(value) for value in mp.eigsy(error, eigvals_only=True)) <= radius
    assert radius < 1e-9 * matrix.diagonal().max()
