"""A product's gap needs a good witness for every axis."""

from dataclasses import replace

from references.lines import checked, queues

from mcbound.theorems.countable import birth_death
from mcbound.theorems.countable.birth_death_product import Witness, verify

PRODUCT = checked(queues((1, 9), (1, 4)))
FAST = birth_death.Witness((0, 30), None, birth_death.TailWeights((3.0,)), 3.99)
SLOW = birth_death.Witness((0, 30), None, birth_death.TailWeights((2.0,)), 0.99)


def test_the_slower_axis_sets_the_bound():
    bound = verify(*PRODUCT, Witness((FAST, SLOW)))
    assert (bound.proved, bound.lower, dict(bound.numbers)["i: t"]) == (True, 0.99, 3.99)


def test_missing_swapped_and_overstated_parts_are_rejected():
    wrong = [(), (FAST,), (SLOW, FAST), (FAST, FAST), (FAST, SLOW, SLOW), (FAST, replace(SLOW, t=1.01))]
    assert not any(verify(*PRODUCT, Witness(parts)).proved for parts in wrong)
    assert not verify(*checked(queues((1, "9 + (j > 5)"), (1, 4))), Witness((FAST, SLOW))).proved
