"""No witness makes the killed chain's bound fall below the gap, which is 1 for both chains here."""

import math
import random

import pytest
from references.lattices import BAD_BOXES, GEOMETRIC, LONG, POISSON, chain_and_facts

from mcbound.job import Job
from mcbound.numerics.inertia import Shift
from mcbound.theorems.countable import killed_chain

BOX = ((0, 14), (0, 8))


def verify(box, shift, text=POISSON):
    return killed_chain.verify(*chain_and_facts(text), killed_chain.Witness(box, Shift(shift)), Job())


def test_a_good_witness_proves_nearly_the_gap():
    bound = verify(BOX, 1.001)
    assert bound.proved
    assert 1 <= bound.upper < 1.002


@pytest.mark.parametrize("shift", [0.999, 0.0, -1.0, math.nan, -math.inf])
def test_a_wrong_shift_proves_nothing(shift):
    assert verify(BOX, shift).upper == math.inf


@pytest.mark.parametrize("box", BAD_BOXES, ids=str)
def test_a_wrong_box_is_rejected(box):
    assert not verify(box, 1.001).proved


@pytest.mark.parametrize("text", [POISSON, GEOMETRIC], ids=["Poisson", "geometric"])
def test_perturbed_witnesses_never_pass_the_gap(text):
    rng, uppers = random.Random(0), []
    for _ in range(20 * LONG):
        box = tuple((first, first + rng.randint(1, 9)) for first in rng.choices([0, 0, 0, 1, 20], k=2))
        uppers += [verify(box, shift, text).upper for shift in (0.5, 0.999, 1.2, 2.0, 30.0)]
    assert 1 <= min(uppers) < 2.1
