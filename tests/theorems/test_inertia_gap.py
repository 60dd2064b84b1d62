"""No shift and no order gives a false bound on the gap."""

import numpy as np
import pytest
from references.makers import LONG, Exact, glauber
from references.wrong_witnesses import assert_true, small_chains, wrong_shifts

from mcbound.job import Job
from mcbound.numerics.inertia import Shift
from mcbound.search.finite_gap import gap_witness
from mcbound.search.shifts import find_shifts
from mcbound.theorems.finite import inertia_gap
from mcbound.theorems.finite.networks import Networks

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("exact", small_chains(10 * LONG))
def test_wrong_shifts_prove_nothing_false(exact):
    networks = Networks(exact.chain)
    good = find_shifts(networks.additive.symmetric, 1, None, Job())
    shifts = wrong_shifts(good, exact.chain.size, np.random.default_rng(0))
    assert_true([inertia_gap.verify(networks, inertia_gap.Witness((shift,))) for shift in shifts], exact)


def test_good_shifts_enclose_the_gap_and_are_explained():
    networks = Networks(Exact(np.array([[0, 0.25], [0.5, 0]]), reversible=True).chain)
    bound = inertia_gap.verify(networks, inertia_gap.Witness((Shift(1.5 - 1e-9), Shift(1.5 + 1e-9))))
    assert bound.proved and 0.75 - 1e-9 < bound.lower <= 0.75 <= bound.upper < 0.75 + 1e-9
    numbers = dict(bound.numbers)
    assert numbers["shift 1 of H"] == 1.5 - 1e-9 and numbers["delta at shift 1 of H"] < 1e-14
    assert (numbers["negative pivots at shift 1 of H"], numbers["negative pivots at shift 2 of H"]) == (1, 2)


def test_checking_what_the_search_tried_takes_no_factorisation(monkeypatch):
    networks = Networks(glauber(np.zeros(512)))
    witness = gap_witness(networks.additive, 1 / 9, Job()).by_inertia
    monkeypatch.setattr(type(networks.additive.symmetric), "_factor", None)
    assert inertia_gap.verify(networks, witness).lower == pytest.approx(1 / 9)
