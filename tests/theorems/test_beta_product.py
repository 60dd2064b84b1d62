"""No witness for the gap of P P* gives a false bound on beta."""

import numpy as np
import pytest
from references.makers import LONG
from references.wrong_witnesses import assert_true, small_chains, wrong_gap_witnesses

from mcbound.job import Job
from mcbound.search.finite_gap import gap_witness
from mcbound.theorems.finite import beta_product
from mcbound.theorems.finite.networks import Networks

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("exact", small_chains(10 * LONG, continuous=False))
def test_a_good_witness_is_tight_and_wrong_ones_prove_nothing_false(exact):
    networks, size, rng = Networks(exact.chain), exact.chain.size, np.random.default_rng(0)
    if not (bounds := beta_product.reducible(networks)):
        good = gap_witness(networks.multiplicative, None, Job())
        bounds = beta_product.verify(networks, beta_product.Witness(good))
        functions = [rng.normal(size=size), np.ones(size), np.full(size, np.nan), np.arange(size + 1.0), None]
        for gap, function in zip(wrong_gap_witnesses(networks.multiplicative, rng), functions, strict=True):
            bounds += beta_product.verify(networks, beta_product.Witness(gap, function))
    assert bounds[0].proved and bounds[0].upper - bounds[0].lower < 1e-4
    assert_true(bounds, exact)
