"""No shift gives a false bound on the beta of a reversible chain."""

import numpy as np
import pytest
from references.makers import LONG, Exact
from references.wrong_witnesses import assert_true, small_chains, wrong_shifts

from mcbound.job import Job
from mcbound.search.finite_gap import green_witness
from mcbound.search.shifts import find_shifts
from mcbound.theorems.finite import beta_reversible, green
from mcbound.theorems.finite.networks import Networks

pytestmark = pytest.mark.filterwarnings("error")


NEARLY_PERIODIC = Exact(np.array([[0, 1, 0], [0.5, 0, 0.5], [0, 0.875, 0]]), reversible=True)


def verified(exact, shifts=None):
    """The bounds from each set of shifts, or from good ones, given a tight enclosure of the gap."""
    networks = Networks(exact.chain)
    reflection, gap = (
        beta_reversible.Reflection(networks),
        green.verify(networks, green_witness(networks.additive, Job())),
    )
    good = find_shifts(reflection.matrix, 0, None, Job())
    tried = [(shift,) for shift in shifts(good, exact.chain.size, np.random.default_rng(0))] if shifts else []
    return [
        b for s in [good, (), *tried] for b in beta_reversible.verify(reflection, [gap], beta_reversible.Witness(s))
    ]


@pytest.mark.parametrize("exact", [NEARLY_PERIODIC, *small_chains(5 * LONG, reversible=True, continuous=False)])
def test_good_shifts_are_tight_and_wrong_ones_prove_nothing_false(exact):
    bounds = verified(exact, wrong_shifts)
    assert bounds[0].proved and bounds[0].upper - bounds[0].lower < 1e-6
    assert_true(bounds, exact)


def test_a_chain_that_is_not_reversible_gets_no_proof():
    assert not any(bound.proved for bound in verified(*small_chains(1, reversible=False, continuous=False)))
