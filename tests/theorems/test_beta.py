"""The bounds on beta that need no witness."""

from dataclasses import replace

import numpy as np
import pytest
from references.makers import Exact, mp
from references.wrong_witnesses import assert_true, small_chains

from mcbound.job import Job
from mcbound.results import Bound, Fact
from mcbound.search.finite_gap import green_witness
from mcbound.theorems.finite import beta, green
from mcbound.theorems.finite.networks import Networks

pytestmark = pytest.mark.filterwarnings("error")


OPEN = (Fact("it is so", None, "not shown"),)


@pytest.mark.parametrize("exact", small_chains(4, continuous=True))
def test_only_proved_bounds_on_the_gap_count_in_continuous_time(exact):
    networks = Networks(exact.chain)
    proved = green.verify(networks, green_witness(networks.additive, Job()))
    others = [
        Bound("gap", "", "", OPEN, 99.0),
        Bound("gap", "", "", (), 99.0),
        replace(proved, quantity="K", lower=99.0, upper=99.0),
    ]
    bound = beta.in_continuous_time(networks, [proved, *others])
    assert bound.proved and bound.upper == pytest.approx(float(mp.exp(-exact.gap)))
    assert_true([bound, beta.in_continuous_time(networks, others)], exact)


def test_only_a_periodic_chain_has_beta_1_by_its_period():
    chain = Exact(np.array([[0, 1.0], [1.0, 0]]), reversible=True).chain
    assert beta.periodic(Networks(replace(chain, period=2))).lower == 1
    assert beta.periodic(Networks(Exact(np.array([[0, 0.5], [0.5, 0]])).chain)).lower == 0
