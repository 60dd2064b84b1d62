"""No order, number of terms or shift gives a false bound on the gap."""

from dataclasses import replace

import numpy as np
import pytest
from references.makers import LONG
from references.wrong_witnesses import assert_true, small_chains, wrong_orders, wrong_shifts

from mcbound.job import Job
from mcbound.search.finite_gap import green_witness
from mcbound.search.shifts import find_shifts
from mcbound.theorems.finite import green
from mcbound.theorems.finite.networks import Networks

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("exact", small_chains(8 * LONG))
def test_a_good_witness_is_tight_and_wrong_ones_prove_nothing_false(exact):
    networks, size, rng = Networks(exact.chain), exact.chain.size, np.random.default_rng(0)
    good = green_witness(networks.additive, Job())
    bound = green.verify(networks, good)
    assert bound.proved and bound.lower <= exact.gap <= bound.upper <= bound.lower * (1 + 1e-6)
    wrong = [replace(good, shifts=(shift,)) for shift in wrong_shifts(good.shifts, size, rng)]
    wrong += [replace(good, order=order) for order in wrong_orders(size, rng)]
    wrong += [replace(good, most_terms=count) for count in (-1, 0, 1, 10**9)]
    assert_true([green.verify(networks, witness) for witness in wrong], exact)


@pytest.mark.parametrize("exact", small_chains(12 * LONG))
def test_any_order_and_few_terms_with_their_best_shifts(exact):
    networks, rng = Networks(exact.chain), np.random.default_rng(1)
    for count in (1, 2, 9):
        witness = green.Witness(rng.permutation(exact.chain.size), count)
        shifts = find_shifts(green.expansion(networks.additive, witness).matrix, 0, None, Job())
        bound = green.verify(networks, replace(witness, shifts=shifts))
        assert 0 < bound.lower <= exact.gap <= bound.upper
