"""No number of leaves and no t makes the bounds on a star's gap false."""

import random

import numpy as np
import pytest
from references.lines import BAD_NUMBERS, checked, is_true

from mcbound.theorems.countable.star_gap import Witness, verify


def star(slow, lazy=0.0):
    """A star with one slow leaf, and its gap by LAPACK."""
    i = np.arange(1, 80)
    root, back = np.sqrt(0.5**i / 8), np.where(i == slow, 0.1, 0.5)
    gap = (1 - lazy) * np.linalg.eigvalsh(np.diag(back) + np.outer(root, root))[0]
    return checked({"kind": "star", "weight": "2^-i/8", "back": f"0.1 if i == {slow} else 0.5", "lazy": lazy}), gap


def test_a_good_witness_pins_the_gap():
    model, gap = star(1)
    bound = verify(*model, Witness(60, gap * 0.9999, gap * 1.0001))
    assert (bound.proved, bound.lower, bound.upper) == (True, gap * 0.9999, gap * 1.0001)


@pytest.mark.parametrize(("slow", "lazy"), [(1, 0), (2, 0.5), (9, 0)])
def test_random_witnesses_hold_the_gap(slow, lazy):
    rng, (model, gap) = random.Random(slow), star(slow, lazy)
    guesses = [*BAD_NUMBERS, 0.05, 0.1, 0.5, 0.6, 50.0, *(gap * (1 + by) for by in (-0.1, -1e-6, 1e-6, 0.01, 0.5))]
    for leaves in (1, 3, 40):
        for below in guesses:
            assert is_true(verify(*model, Witness(leaves, below, rng.choice(guesses))), gap)
    assert not any(verify(*model, Witness(leaves)).proved for leaves in (0, -3, 2.5, 10**12, *BAD_NUMBERS))
