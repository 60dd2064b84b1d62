"""No shift gives a false bound on the norm of e^L."""

import math
from dataclasses import replace

import numpy as np
import pytest
from references.makers import LONG
from references.wrong_witnesses import (
    assert_true,
    small_chains,
    wrong_shifts,
)

from mcbound.job import Job
from mcbound.numerics.inertia import Shift
from mcbound.search.shifts import find_shifts
from mcbound.theorems.finite import (
    beta_exponential,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("exact", small_chains(5 * LONG, continuous=True))
def test_good_shifts_are_tight_and_wrong_ones_prove_nothing_false(exact):
    exponential = beta_exponential.Exponential(exact.chain)
    good = find_shifts(exponential.matrix, 0, None, Job())
    wrong = [(shift,) for shift in wrong_shifts(good, exact.chain.size, np.random.default_rng(0))]
    bounds = [beta_exponential.verify(exponential, beta_exponential.Witness(s)) for s in [good, (), *wrong]]
    assert bounds[0].proved and bounds[0].upper - bounds[0].lower < 1e-6
    assert_true(bounds, exact)


def test_a_law_of_unknown_error_proves_nothing():
    exponential = beta_exponential.Exponential(replace(small_chains(1, continuous=True)[0].chain, pi_error=math.inf))
    bound = beta_exponential.verify(exponential, beta_exponential.Witness((Shift(-0.5),)))
    assert (bound.lower, bound.upper) == (0, 1)
