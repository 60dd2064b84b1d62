"""What the table says beside its figures: labels, digits, names and advice."""

import math
import re
from fractions import Fraction

import pytest
from report.handmade import ruin, tandem

import mcbound
from mcbound.report.layout import page
from mcbound.report.render import render
from mcbound.report.rounding import label
from mcbound.report.table_cells import ends, estimate
from mcbound.results import Fact, not_proved

COIN = {"kind": "matrix", "rows": [[0.75, 0.25], [0.25, 0.75]]}
RING = {"kind": "matrix", "rows": [[0, 1, 0], [0, 0, 1], [1, 0, 0]]}


def text(chain, explain=False, **more):
    return " ".join(mcbound.bound({"chain": chain, **more}).render(explain=explain).split())


def test_a_row_is_labelled_with_the_epsilon_and_the_time_that_were_proved():
    assert "Steps to TV < 0.2500001 = 1 " in text(COIN, epsilon=[0.2500001])
    assert " 1.0000004 [" in text(COIN | {"time": "continuous"}, steps=[1.0000004])


@pytest.mark.parametrize("value", [1 / 3, 0.25 + 1e-14, 10**15 + 1, 0.01, 2 / 3 * 1e-30])
def test_a_label_is_never_below_its_value(value):
    assert 1 <= Fraction(label(value)) / Fraction(str(value)) < 1 + Fraction(1, 10**10)


@pytest.mark.parametrize(
    ("value", "error", "shown"),
    [
        (0.01010209, 2e-7, "~0.010102"),
        (0.01010209, 3e-5, "~0.0101"),
        (0.01234567, None, "~0.0123"),
        (123456, 80.0, "~123500"),
        (1234567, 1e-3, "~1234567"),
        (4.729181, 0.0, "~4.72918"),
    ],
)
def test_an_estimate_shows_only_the_digits_that_it_has(value, error, shown):
    assert estimate(value, error) == shown


def test_the_gap_of_a_chain_that_is_not_reversible_is_named_and_has_the_decay_rate_beside_it():
    rows = [[0, 1, 0], [0, 0, 1], [8, 0, 0]]  # The eigenvalues of L solve z^2 + 10 z + 17 = 0.
    found = text({"kind": "matrix", "rows": rows, "time": "continuous"})
    assert "Spectral gap of (L + L*)/2" in found
    assert f"Decay rate - {5 - 8**0.5:.6g}" in found
    assert "The relaxation time is 1 over the decay rate" in found
    assert "Decay rate" not in text(COIN)


def test_a_periodic_chain_is_advised_to_be_lazy():
    assert "`lazy: 0.5`" in text(RING)
    assert mcbound.bound({"chain": RING | {"lazy": 0.5}}).mixing[1].bound == 7


@pytest.mark.parametrize("states", [[0, 30], [0, "inf"]])
def test_explain_argues_every_row_of_the_table(states):
    chain = {"kind": "birth-death", "states": states, "up": 0.2, "down": 0.3}
    report = mcbound.bound({"chain": chain, "start": 0, "epsilon": [0.3, 0.1, 1e-4], "steps": [5, 50, 5000]})
    argued = {
        (bound.quantity, bound.numbers[0][1]): bound.upper
        for bound in report.proofs
        if not bound.lower and bound.numbers
    }
    assert [argued["mixing", row.epsilon] for row in report.mixing] == [row.bound for row in report.mixing]
    assert [argued["distance", row.steps] for row in report.distance] == [row.bound for row in report.distance]
    assert len(re.findall(r"Proved: \(mixing time[^)]*\) <=", report.render(explain=True))) == 3


def words(report, explain=False):
    return " ".join(render(page(report, explain), "table").split())


@pytest.mark.parametrize(
    ("lower", "upper", "shown"),
    [
        (-1.0000001, -0.9999999, "[-1.00001, -0.999999]"),
        (-2.5, math.inf, ">= -2.5"),
        (-math.inf, -2.5, "<= -2.5"),
        (math.inf, math.inf, "= inf"),
        (-math.inf, math.inf, "-"),
        (None, None, "-"),
    ],
)
def test_proved_ends_of_either_sign_round_outward(lower, upper, shown):
    assert ends(lower, upper) == shown


def test_a_lower_end_is_labelled_with_every_digit_of_its_epsilon():
    assert "TV < 0.3333333333333333 = 1 " in text(COIN, epsilon=["1/3"])


def test_without_one_stationary_law_the_first_passage_comes_first():
    found = words(ruin())
    assert "11 states First passage to over from 3 proved truth Expected steps [20.9999, 21.0001] 21 " in found
    assert "Probability by step 3 - 0.125 Decay rate - 0.0489" in found
    assert "Expected steps = inf inf" in found
    assert "ends in 0 ends in 10 1 [8.99999, 9.00001] 9 0.9 0.1 " in found
    assert "gap" not in found


def test_a_network_opens_with_stability_mixing_times_and_means():
    found = words(tandem(), explain=True)
    assert "Proved: the chain has exactly one stationary law. Convergence from [0, 0]" in found
    assert found.index("[2.91, 2.92]") < found.index("debt [-3.10001, -2.89999]") < found.index("Spectral gap")
    assert "Nothing is proved" not in found
    assert "1. Proved: the chain has exactly one stationary law" in found
    assert "Proved: -3.100000001 <= mean of debt <= -2.899999999" in found
    assert "These hold ~0.491 of the mass." in found


def test_open_stability_is_said():
    report = tandem()
    report.proofs = [not_proved("stability", "drift", "A theorem.", Fact("V drifts", None, "no V was found"))]
    assert words(report, explain=True).count("Stability is not proved") == 2
