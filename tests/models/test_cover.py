"""The exact test that boxes tile a region, and the total mass that a cover encloses."""

import math

import numpy as np
import pytest
from references.real_chains import HALF, LINE, PLANE
from references.real_witnesses import chain_of, false_covers

from mcbound.hypotheses.reals.valid_density import valid_density
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import log_total_mass


@pytest.mark.parametrize("size", [1, 2])
def test_same_region_agrees_with_counting_unit_cells(size):
    random, verdicts = np.random.default_rng(size), set()

    def draw():
        lo = random.integers(0, 2, (random.integers(1, 4), size))
        hi = np.minimum(lo + random.integers(1, 3, lo.shape), 2)
        counts = np.zeros([2] * size)
        for a, b in zip(lo, hi, strict=True):
            counts[tuple(map(slice, a, b))] += 1
        return Boxes(lo * 1.0, hi * 1.0), counts

    for _ in range(1500):
        (first, a), (second, b) = draw(), draw()
        assert first.same_region(second) == (a == b).all()
        verdicts.add((first.same_region(second), len(first) == len(second)))
    assert len(verdicts) == 4


@pytest.mark.parametrize(
    ("reals", "target", "total"),
    [
        (LINE, "1/(1 + x^2)", math.pi),
        (HALF, "x*exp(-x)", 1.0),
        ({"x": ["1/3", "pi"]}, "1", math.pi - 1 / 3),
        (PLANE, "exp(-u^2 - v^2)", math.pi),
    ],
)
def test_only_a_true_cover_encloses_the_mass(reals, target, total):
    chain = chain_of(reals, target=target)
    cover = chain.partition.cover(300)
    found = log_total_mass(chain.target, cover)
    assert math.log(total) - 0.2 < found.lo <= math.log(total) <= found.hi < math.log(total) + 0.2
    assert valid_density(chain.target, cover).holds
    for bad in false_covers(cover):
        assert log_total_mass(chain.target, bad).hi == math.inf and not valid_density(chain.target, bad).holds
