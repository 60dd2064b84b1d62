"""No witness makes the lower bound on a birth-death chain's gap false."""

import math
import random
from dataclasses import replace

import pytest
from references.lines import BAD_NUMBERS, BAD_WINDOWS, checked, is_true, queue, queues, window_gap

from mcbound.results import Fact
from mcbound.theorems.countable.birth_death import TailWeights, Witness, verify

QUEUE = checked(queue(0.1, 0.4))
GOOD = Witness((0, 40), None, TailWeights((2.0,)), 0.0999)
SLOW = "(0.001 if x == {} else 1)"
CASES = [
    (queue(0.1, 0.4), 0.1),
    (queue(3, "x", time="continuous"), 1.0),
    (queue("0.1 if x >= 0 else 0.4", "0.4 if x > 0 else 0.1", states=["-inf", "inf"]), 0.1),
    (queue(f"0.1*{SLOW.format(20)}", f"0.4*{SLOW.format(21)}"), None),
]


def test_a_good_witness_proves_its_t_and_shows_all_of_itself():
    bound = verify(*QUEUE, GOOD)
    assert (bound.proved, bound.lower) == (True, 0.0999)
    assert {"window": "x = 0 to 40", "t": 0.0999, "v above N": "2.0"}.items() <= dict(bound.numbers).items()


@pytest.mark.parametrize(
    "change",
    [
        *({"t": t} for t in (*BAD_NUMBERS, 0.1001)),
        *({"window": window} for window in BAD_WINDOWS),
        *({"above": TailWeights(values)} for values in ((), (2.0, -2.0), *((v,) for v in BAD_NUMBERS))),
        *({"above": TailWeights((2.0,), decay)} for decay in BAD_NUMBERS[:-1]),
        {"above": TailWeights((2.0,), 0.0, math.nan)},
        {"above": None},
    ],
)
def test_a_wrong_witness_is_rejected(change):
    assert not verify(*QUEUE, replace(GOOD, **change)).proved


def test_an_open_hypothesis_or_another_kind_of_chain_proves_nothing():
    assert not verify(QUEUE[0], replace(QUEUE[1], law=Fact("a law", None, "open")), GOOD).proved
    assert not verify(*checked(queues((0.1, 0.4), (0.3, 0.4))), GOOD).proved


@pytest.mark.parametrize(("chain", "gap"), CASES)
def test_random_witnesses_never_pass_the_gap(chain, gap):
    rng, (model, facts), proved = random.Random(0), checked(chain), 0
    gap = gap or window_gap(lambda x: 0.1 / (1000 if x == 20 else 1), lambda x: 0.4 / (1000 if x == 21 else 1), 0, 400)

    def weights():
        values = tuple(2 * rng.uniform(0.8, 1.25) for _ in range(rng.choice((1, 1, 2))))
        return TailWeights(values, rng.choice((0.0, rng.random())), 2 * gap)

    for _ in range(25):
        first = rng.choice((0, 0, 3, 25)) if "states" not in chain else rng.randint(-30, 3)
        witness = Witness((first, first + rng.choice((1, 2, 10, 40))), weights(), weights(), gap)
        assert not verify(model, facts, replace(witness, t=gap * 1.001)).proved
        bound = verify(model, facts, replace(witness, t=gap * rng.uniform(0.3, 1)))
        assert is_true(bound, gap)
        proved += bound.proved
    assert proved
