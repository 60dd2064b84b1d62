"""Wrong and perturbed witnesses for the theorems on finite chains, and the test that a bound is still true."""

import itertools
import math

import numpy as np
from references.makers import mp, random_exact

from mcbound.numerics.inertia import Shift
from mcbound.theorems.finite import green, inertia_gap, network_gap

ABSURD = (math.nan, math.inf, -math.inf, 0.0, -1.0, 5e-324, 1e300)


def small_chains(count, **traits):
    """The first random chains with these values of `reversible` and `continuous`."""
    chains = map(random_exact, itertools.count())
    return list(itertools.islice((c for c in chains if all(getattr(c, k) == v for k, v in traits.items())), count))


def wrong_numbers(value):
    """Numbers a rounding or a factor away from a good one, and absurd ones."""
    return [value * (1 + sign * by) for by in (0, 2e-16, 1e-13, 1e-9, 1e-3, 0.9) for sign in (1, -1)] + list(ABSURD)


def wrong_orders(size, rng):
    """An arbitrary order, and arrays that are no order."""
    order = rng.permutation(size)
    return [order, order[1:], np.zeros(size, int), order + 1, order - 1, 1.0 * order, order[:, None]]


def wrong_shifts(good, size, rng):
    """Each good shift moved, with dense, sparse and split factorisations in right and wrong orders."""
    for value in wrong_numbers(good[0].value) + [shift.value for shift in good]:
        yield Shift(value)
        yield Shift(value, rng.permutation(size), int(rng.integers(size)))
    for order in wrong_orders(size, rng):
        yield Shift(good[-1].value, order, int(rng.integers(-1, size + 2)))


def wrong_gap_witnesses(network, rng):
    """Witnesses for a network's gap that owe nothing to it."""
    size = network.edges.size
    yield network_gap.Witness()
    for _ in range(4):
        shifts = tuple(Shift(value) for value in (rng.choice(ABSURD), *rng.random(2) ** 4))
        below = tuple(Shift(-shift.value) for shift in shifts)
        yield network_gap.Witness(inertia_gap.Witness(shifts), green.Witness(rng.permutation(size), 2, below))


def assert_true(bounds, exact):
    """Every proved bound holds the reference's value of its quantity, which is good to 280 digits."""
    slack = mp.mpf(10) ** -280
    for bound in bounds:
        assert not bound.proved or bound.lower - slack <= getattr(exact, bound.quantity) <= bound.upper + slack, bound
