"""From a gap to beta, and from beta to a number of steps."""

import math
from fractions import Fraction as F

import mpmath
import pytest
from references.exact_chains import GIVEN

from mcbound.theorems.decay import decay_from_beta, decay_from_gap, decay_from_margin


def test_proposition_1_gives_the_figures_of_example_5_1():
    decay, log_chi = decay_from_gap(0.00125, 0.5, True, False, GIVEN), math.log(2) / 2
    assert decay.distance(log_chi, 100) == pytest.approx(0.62397075391)
    assert [decay.steps(log_chi, F(1, k), False) for k in (4, 100)] == [832, 3405]
    assert 0.99875 <= decay.beta < 0.99875 + 1e-14


def test_each_kind_of_chain_has_its_own_rate():
    assert decay_from_gap(1.8, 0.1, True, False, GIVEN).beta == pytest.approx(0.8)
    assert decay_from_gap(0.2, 0.25, False, False, GIVEN).beta == pytest.approx(math.sqrt(0.9))
    assert decay_from_gap(3.0, 0.0, False, True, GIVEN).beta == pytest.approx(math.exp(-3))
    assert decay_from_gap(0.2, 0.0, True, False, GIVEN).steps(0.0, F(1, 4), False) is None
    assert decay_from_beta(0.0, GIVEN).steps(5.0, F(1, 4), False) == 1
    assert decay_from_beta(1.0, GIVEN).beta == 1


def test_a_tiny_gap_keeps_its_digits_and_rounds_outward():
    steps = decay_from_gap(1e-40, 0.5, True, False, GIVEN).steps(0.0, F(1, 4), False)
    with mpmath.workdps(80):
        least = mpmath.log(2) / -mpmath.log1p(-mpmath.mpf(1e-40))
        assert least < steps < least * (1 + 1e-12)


def test_nan_claims_nothing():
    decays = [decay_from_gap(math.nan, 0.1, reversible, False, GIVEN) for reversible in (True, False)]
    decays += [decay_from_beta(math.nan, GIVEN), decay_from_margin(math.nan, GIVEN)]
    assert {decay.beta for decay in decays} == {1}
