from fractions import Fraction

import pytest
from references.networks import TANDEM, Parts, network

from mcbound.theorems.countable import transience


def holds(moves, w, level=0, margin="1e-9", terms=30):
    parts = Parts(network(*moves), w)
    witness = transience.Witness(parts.formulas[0], Fraction(level), Fraction(margin), terms)
    return transience.check(parts.generator, witness)[0].holds


def test_the_workload_of_an_overloaded_queue_shows_its_escape():
    overloaded = (*TANDEM[:2], "b - 1 @ 0.9")
    assert holds(overloaded, "0.1*(a + b)")
    assert not holds(overloaded, "0.11*(a + b)")  # e^-W falls only up to log(1/0.9).
    assert not holds(overloaded, "0.1*(a + b)", margin=0)
    assert not holds(overloaded, "0.1*b")


@pytest.mark.parametrize("w", ["0.01*(a + b)", "0.01*a", "-0.01*b", "0.001*a^2", "min(a, 5)", "0"])
def test_a_stable_queue_has_no_such_function(w):
    assert not holds(TANDEM, w, level=-1)


@pytest.mark.parametrize(
    "moves",
    [
        ("a + 1 @ 2", "a - 1 @ 1", "a = 0 @ 10^-6"),
        ("a + 1 @ 2", "a - 1 @ 1 + 5*(a > 10^12)"),
        ("a + 1 @ 2", "k: a = max(a - k, 0) @ (k > 40) * 100/k^2"),
    ],
)
def test_a_rare_or_far_way_back_is_seen(moves):
    assert not holds(moves, "0.1*a")
