"""No witness bounds the mass outside a box below its true value."""

import math
import random
from dataclasses import replace

import pytest
from references.lattices import BAD_BOXES, GEOMETRIC, LONG, POISSON, chain_and_facts, formula
from scipy.stats import geom, poisson

from mcbound.job import Job
from mcbound.theorems.countable import mass_outside
from mcbound.theorems.countable.drift_condition import DriftCondition
from mcbound.theorems.countable.lyapunov_function import InverseRoot

LAWS = {POISSON: (poisson(2), poisson(0.5)), GEOMETRIC: (geom(3 / 4, loc=-1), geom(8 / 9, loc=-1))}
GOOD = DriftCondition(((0, 8), (0, 5)), InverseRoot(), 1.0, 0)


def verify(box, condition, text=POISSON):
    return mass_outside.verify(*chain_and_facts(text), mass_outside.Witness(box, condition), Job())


def true_mass(box, text=POISSON):
    return 1 - math.prod(law.cdf(last) - law.cdf(first - 1) for law, (first, last) in zip(LAWS[text], box, strict=True))


def test_a_good_witness_gives_the_order_of_the_mass():
    bound = verify(box := ((0, 12), (0, 7)), GOOD)
    assert bound.proved
    assert true_mass(box) <= bound.upper <= 100 * true_mass(box)


@pytest.mark.parametrize("box", [*BAD_BOXES, ((0, 7), (0, 9)), ((1, 12), (0, 9))], ids=str)
def test_a_box_must_contain_that_of_the_condition(box):
    assert not verify(box, GOOD).proved


@pytest.mark.parametrize("change", [{"theta": math.nan}, {"v": formula("1")}, {"box": ((0, 5),)}], ids=str)
def test_a_wrong_condition_is_rejected(change):
    assert not verify(((0, 12), (0, 7)), replace(GOOD, **change)).proved


@pytest.mark.parametrize("text", LAWS, ids=["Poisson", "geometric"])
def test_perturbed_witnesses_never_pass_the_mass(text):
    rng, proved = random.Random(0), 0
    for _ in range(10 * LONG):
        inner = ((rng.choice([0, 0, 1]), rng.randint(2, 8)), (0, rng.randint(1, 4)))
        box = tuple((first, last + rng.randint(0, 2)) for first, last in inner)
        v = rng.choice([InverseRoot(), formula(f"{rng.uniform(1.5, 2.5):.2f}^i + {rng.uniform(2, 4):.2f}^j")])
        bound = verify(box, DriftCondition(inner, v, rng.uniform(1, 100), 0), text)
        assert not bound.proved or bound.upper >= true_mass(box, text)
        proved += bound.proved
    assert proved
