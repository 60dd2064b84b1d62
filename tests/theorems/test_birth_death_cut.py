"""Every cut gives at least its own Rayleigh quotient, wherever the window lies."""

import math
import random

from references.lines import BAD_WINDOWS, checked, queue

from mcbound.theorems.countable.birth_death_cut import Witness, verify

QUEUE = checked(queue(0.1, 0.4))


def test_random_cuts_bound_their_quotient():
    rng = random.Random(0)
    for _ in range(40):
        first = rng.choice((0, 0, 5, 2000))
        last = first + rng.randint(1, 50)
        z = rng.randrange(first, last)
        bound, quotient = verify(*QUEUE, Witness(((first, last),), 0, z)), 0.3 / (1 - 0.25 ** (z + 1))
        assert bound.proved
        assert quotient <= bound.upper <= (quotient * 1.001 if first == 0 and last > z + 10 else math.inf)


def test_a_cut_outside_its_window_is_rejected():
    assert not any(verify(*QUEUE, Witness(((2, 9),), 0, z)).proved for z in (1, 9, -1, 2.5, math.nan))
    assert not any(verify(*QUEUE, Witness((window,), 0, 5)).proved for window in BAD_WINDOWS)
