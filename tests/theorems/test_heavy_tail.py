"""No ray proves a gap of 0 for a chain that has a gap."""

import itertools
import math

import pytest
from references.lattices import GEOMETRIC, QUADRANT, chain_and_facts, metropolis, network

from mcbound.theorems.countable import heavy_tail

HEAVY = metropolis("-6*log(1 + i) - j", QUADRANT)


def verify(text, start, step):
    return heavy_tail.verify(*chain_and_facts(text), heavy_tail.Witness(start, step))


@pytest.mark.parametrize("start", [(0, 0), (7, 100)])
def test_a_good_witness_proves_a_gap_of_zero(start):
    bound = verify(HEAVY, start, (1, 0))
    assert bound.proved
    assert bound.upper == 0


@pytest.mark.parametrize("start", [(0, -1), (0, 0.5), (0, math.nan), (0,), (0, 0, 0)], ids=str)
def test_a_ray_must_start_at_a_state(start):
    assert not verify(HEAVY, start, (1, 0)).proved


@pytest.mark.parametrize(
    "text",
    [GEOMETRIC, metropolis("-i/1000 - j", QUADRANT), metropolis("-i - j", "i: [0, inf], j: [0, 3]")],
    ids=["queues", "nearly flat", "strip"],
)
def test_no_ray_is_heavy_under_an_exponential_tail(text):
    """The weights do rise on a ray that heads for the edge, and stay level on one that stands still."""
    for start, step in itertools.product([(0, 0), (10**9, 2)], itertools.product((-1, 0, 1), repeat=2)):
        assert not verify(text, start, step).proved


def test_unbounded_rates_can_give_a_heavy_tail_a_gap():
    text = network({(1, 0): "(i + 1)^2", (-1, 0): "(i + 2)^2", (0, 1): "1", (0, -1): "2"})
    assert chain_and_facts(text)[1].law.holds
    assert not verify(text, (0, 0), (1, 0)).proved
