"""No window understates the path constants of a birth-death chain."""

import pytest
from references.lines import BAD_WINDOWS, checked, is_true, queue, window_constants

from mcbound.results import Bound, Fact
from mcbound.theorems.countable.infinite_paths import gap_bound
from mcbound.theorems.countable.line_paths import Witness, verify, verify_tuned

RATES = checked(queue(5, "x^2", time="continuous"), lengths="x + 1")
TRUE = window_constants(lambda x: 5, lambda x: x**2, 0, 50)


@pytest.mark.parametrize("name", TRUE)
def test_any_window_bounds_the_constant(name):
    for window in ((0, 1), (0, 2), (0, 4), (1, 6), (3, 9), (20, 30)):
        assert is_true(verify(*RATES, "linear", name, Witness(window)), TRUE[name])
    assert not any(verify(*RATES, "linear", name, Witness(window)).proved for window in BAD_WINDOWS)
    assert not verify(*RATES, "explicit", name, Witness((0, 200))).proved
    good = verify(*RATES, "linear", name, Witness((0, 200)))
    assert good.proved
    assert TRUE[name] <= good.upper <= 1.05 * TRUE[name]


@pytest.mark.parametrize("reach", [1, 30, 8000])
def test_a_window_that_each_tail_outweighs(reach):
    """The weights are symmetric about the slow edge, and by Gauss's sum each half is 51 times its first."""
    up, down = "1e-6 if x == 0 else (x if x > 0 else 1.02 - x)", "1e-6 if x == 1 else (1 - x if x < 1 else x + 0.02)"
    model = checked(queue(up, down, time="continuous", states=["-inf", "inf"]))
    assert verify(*model, "linear", "eta", Witness((-reach - 1, reach + 2))).upper >= 102 / 4 / 1e-6


def test_lengths_must_be_positive():
    model = checked(queue(5, "x^2", time="continuous"), lengths="abs(x - 500)")
    assert not verify(*model, "linear", "lengths", Witness((0, 200))).proved


def test_what_is_not_proved_passes_nothing_on():
    doubtful = Bound("gap", "", "", (Fact("a hypothesis", None, "open"),), 5.0)
    assert not verify_tuned(*RATES, "linear", doubtful).proved
    assert not gap_bound(RATES[0], verify(*RATES, "linear", "K", Witness((9, 2)))).proved
    gap = gap_bound(RATES[0], verify(*RATES, "linear", "K", Witness((0, 200))))
    assert verify_tuned(*RATES, "linear", gap).upper == pytest.approx(TRUE["K"], rel=0.05)
