"""A window's pivots bound the gap from above only at a t that is past the window's own gap."""

import random

from references.lines import BAD_NUMBERS, BAD_WINDOWS, checked, is_true, queue, queues, window_gap

from mcbound.theorems.countable.birth_death_window import Witness, verify

QUEUE = checked(queue(0.1, 0.4))


def test_t_passes_just_above_the_window_s_gap_and_fails_just_below():
    rng = random.Random(0)
    for _ in range(20):
        first = rng.choice((0, 7, 10**9))
        window = (first, first + rng.randint(1, 60))
        gap = window_gap(lambda x: 0.1, lambda x: 0.4, *window)
        above, below = (verify(*QUEUE, Witness((window,), 0, gap * by)) for by in (1.000001, 0.999999))
        assert (above.proved, below.proved) == (True, False)
        assert above.upper >= 0.1


def test_wrong_witnesses_claim_nothing_false():
    assert all(is_true(verify(*QUEUE, Witness(((0, 40),), 0, t)), 0.1) for t in BAD_NUMBERS)
    assert not any(verify(*QUEUE, Witness((window,), 0, 1.0)).proved for window in BAD_WINDOWS)
    shapes = [((), 0), (((0, 9),), 1), (((0, 9),), -1), (((0, 9), (0, 9)), 0)]
    assert not any(verify(*QUEUE, Witness(box, axis, 1.0)).proved for box, axis in shapes)


def test_a_factor_bounds_the_product():
    product, box = checked(queues((1, 9), (1, 4))), ((0, 99), (0, 99))
    assert [verify(*product, Witness(box, axis, 1.01)).proved for axis in (0, 1)] == [False, True]
