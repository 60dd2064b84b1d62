"""Hitting times, hitting chances and the tail of absorption, given wrong witnesses."""

import math
from fractions import Fraction

import numpy as np
import pytest

from mcbound.hypotheses.assemble import IS_VALID
from mcbound.models.finite_chain import States, WholeChain
from mcbound.models.hitting_sets import HittingSets
from mcbound.models.starting_law import point_law
from mcbound.models.transitions import Arcs
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.finite import absorption_tail, hitting
from mcbound.theorems.green_function import Guess, Stopped
from tests.references.absorbing import Reducible


def case(rng, size=6):
    rates = rng.integers(0, 4, (size, size)) * (rng.random((size, size)) < 0.4) * (1 - np.eye(size, dtype=int))
    rates[0], rates[1, 0] = 0, 1
    tails, heads = np.nonzero(rates)
    return Arcs(size, tails, heads, np.log(rates[tails, heads]), 1e-15).merged(), Reducible(rates.tolist(), True)


@pytest.mark.parametrize("seed", range(25))
def test_wrong_stops_and_wrong_guesses_prove_nothing_false(seed):
    rng = np.random.default_rng(seed)
    (edges, chain), target = case(rng), int(rng.integers(6))
    sets = HittingSets(edges, np.arange(6) == target, np.ones(6, dtype=bool))
    for live in (sets.timed, sets.on_the_way, *(rng.random((6, 6)) < 0.6)):
        for witness in (rng.permutation(live.sum()), Guess((rng.random(6),), 3 * rng.random(6))):
            for theorem, exact in zip((hitting.times, hitting.chances), chain.passage([target]), strict=True):
                found = theorem("A", (IS_VALID,), sets, Stopped(edges, live), witness)
                assert all(found.at(x).lower <= exact[x] <= found.at(x).upper for x in range(6))


@pytest.mark.parametrize("seed", range(15))
def test_the_tail_of_absorption_holds_for_any_offset(seed):
    rng = np.random.default_rng(seed)
    edges, chain = case(rng)
    while chain.closed != [[0]]:
        edges, chain = case(rng)
    live, states = np.arange(6) > 0, States(("x",), np.arange(6)[:, None])
    whole = WholeChain(states, edges, np.where(live, -np.inf, 0.0), 0.0, None, 0.0, IS_VALID, facts=(IS_VALID,))
    times = hitting.times("0", (IS_VALID,), HittingSets(edges, ~live, live), Stopped(edges, live), np.arange(5))
    for start, rows in ((None, slice(None)), (point_law(6, 3), 3)):
        for offset in (-0.1, 0, 0.5, 100, math.inf, math.nan):
            bounds = absorption_tail.verify(ListedChain(whole, start), times, absorption_tail.Witness(offset))
            assert len(bounds) == (0 <= offset < math.inf)
            for time in (Fraction(1, 10), 1, 10, 40):
                left = np.max(chain.kernel(float(time))[rows, 1:].sum(axis=-1))
                assert all(bound.argument.proved and left <= bound.distance(time) + 1e-15 for bound in bounds)
