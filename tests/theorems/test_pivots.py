"""No t gives a false bound on the gap of a birth-death chain."""

import numpy as np
import pytest
from references.makers import LONG, Exact
from references.wrong_witnesses import assert_true, wrong_numbers

from mcbound.search.pivot_bisection import pivot_bound
from mcbound.theorems.finite import pivots

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(10 * LONG))
def test_a_good_t_is_tight_and_wrong_ones_prove_nothing_false(seed):
    rng = np.random.default_rng(seed)
    up, down = np.exp(rng.normal(size=(2, int(rng.integers(1, 7)))) * rng.choice([1, 20]))
    exact = Exact(np.diag(up, 1) + np.diag(down, -1), continuous=True, reversible=True)
    bound = pivot_bound(exact.chain, None)
    assert bound.proved and bound.lower <= exact.gap <= bound.upper <= bound.lower * (1 + 1e-6)
    assert dict(bound.numbers)["t below the gap"] == bound.lower
    model = pivots.BirthDeathChain(exact.chain)
    assert_true([pivots.verify(model, pivots.Witness(t, t)) for t in wrong_numbers(float(exact.gap))], exact)
