"""No guess at pi, and no order of elimination, gives a false bound on its error."""

import numpy as np
import pytest
from references.makers import LONG, mp
from references.wrong_witnesses import ABSURD, small_chains, wrong_orders
from scipy.sparse.linalg import spsolve

from mcbound.hypotheses.stationary import BalanceEquations, Guess, verify


def holds(exact, log_pi, error):
    return not error < np.inf or all(abs(mp.log(p) - log) <= error for p, log in zip(exact.pi, log_pi, strict=True))


@pytest.mark.parametrize("exact", small_chains(10 * LONG))
def test_any_order_gives_the_law(exact):
    order, *others = wrong_orders(exact.chain.size, np.random.default_rng(0))
    log_pi, error = verify(exact.chain.edges, order)
    assert error < 1e-10 and holds(exact, log_pi, error)
    for witness in [*others, Guess(log_pi[1:], log_pi[1:]), Guess(log_pi, log_pi[:, None])]:
        assert verify(exact.chain.edges, witness)[1] == np.inf


@pytest.mark.filterwarnings("ignore")
def test_a_guess_is_refused_or_within_its_error():
    rng, accepted = np.random.default_rng(0), 0
    for exact in small_chains(12 * LONG):
        size = exact.chain.size
        for noise in (0, 1e-9, 1e-3, 0.2, 30, np.nan):
            guess = exact.chain.log_pi + noise * rng.normal(size=size)
            balance = BalanceEquations(exact.chain.edges, guess)
            best = spsolve(balance.matrix, balance.residual + balance.residual.mean())
            for z in (1.1 * best, 0.5 * best, 1e-3 * best, -best, *(np.full(size, value) for value in ABSURD)):
                log_pi, error = verify(exact.chain.edges, Guess(guess, z))
                assert holds(exact, log_pi, error)
                accepted += error < np.inf
    assert accepted > 20
