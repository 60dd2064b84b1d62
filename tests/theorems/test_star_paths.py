"""No witness understates a star's path constants."""

import numpy as np
import pytest
from references.lines import BAD_NUMBERS, checked, is_true

from mcbound.theorems.countable.star_paths import Witness, verify

STAR = checked({"kind": "star", "time": "continuous", "weight": "2^-i", "back": "1.5^i/(20 if i == 4 else 1)"})
LEAVES = np.arange(1, 70)
BACK = 1.5**LEAVES / np.where(LEAVES == 4, 20, 1)
PI = 0.5**LEAVES / BACK / (1 + (0.5**LEAVES / BACK).sum())


def load(lengths):
    """A(w), summed over the other end of each path."""
    others = np.array([np.delete(PI * (w + lengths), k).sum() for k, w in enumerate(lengths)])
    return ((others + (1 - PI.sum()) * lengths) / BACK / lengths).max()


@pytest.mark.parametrize(
    ("name", "constant"),
    [("eta", ((1 - PI) / BACK).max()), ("K", load(LEAVES * 0 + 1)), ("kappa", load(1 / PI / BACK))],
)
def test_any_number_of_leaves_bounds_the_constant(name, constant):
    assert all(is_true(verify(*STAR, "hub", name, Witness(n)), constant) for n in (1, 2, 5, 0, -1, *BAD_NUMBERS))
    assert constant * (1 - 1e-9) <= verify(*STAR, "hub", name, Witness(60)).upper <= constant * 1.001
    assert not verify(*STAR, "explicit", name, Witness(60)).proved


def test_a_tuned_constant_is_never_below_the_relaxation_time():
    gap = np.linalg.eigvalsh((np.diag(BACK) + np.sqrt(np.outer(0.5**LEAVES, 0.5**LEAVES)))[:30, :30])[0]
    for a in (*BAD_NUMBERS, 1e-3, 0.5 / gap, 0.999 / gap):
        assert all(verify(*STAR, "hub", "tuned", Witness(n, a)).upper >= 1 / gap for n in (2, 60))
    a = 0.99 * verify(*STAR, "hub", "K", Witness(60)).upper
    assert verify(*STAR, "hub", "tuned", Witness(60, a)).upper == a
