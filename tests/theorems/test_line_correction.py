"""A correction's increments are enclosed on cells, and its description is the same function."""

import itertools
import math
import random

import numpy as np
import pytest
from references.lattices import LONG
from references.states import NAMES, cells_around, random_states

from mcbound.enclosure.cones import cover
from mcbound.enclosure.regions import Box
from mcbound.theorems.countable.line_correction import LineCorrection

PLANE = Box(NAMES, (-math.inf, -math.inf), (math.inf, math.inf))


@pytest.mark.parametrize("seed", range(6 * LONG))
def test_increments_are_enclosed(seed):
    rng = random.Random(seed)
    ray, logs = rng.choice([(1, 0), (-1, -1), (3, -2)]), tuple(rng.randint(-64, 64) / 64 for _ in range(5))
    correction, states = LineCorrection(ray, 1, -3, logs), random_states(rng, PLANE)
    cells = cells_around(rng, cover(PLANE, (0, 0), [ray]), states)

    def log_phi(i, j):
        place = ray[0] * j - ray[1] * i + 3
        return logs[place] if ray[0] * i + ray[1] * j >= 1 and 0 <= place < 5 else 0

    for a, b in itertools.product((-2, 0, 1), repeat=2):
        found = correction.log_increment(cells.span, (a, b))
        steps = np.array([log_phi(i + a, j + b) - log_phi(i, j) for i, j in states])
        assert np.all((found.lo <= steps) & (steps <= found.hi))


def test_description():
    text = LineCorrection((3, -1), 7, -2, (0.5, 0.25)).describe(NAMES, "c")
    assert text == "exp(c[i + 3*j + 2]) if 3*i - j >= 7 and -2 <= i + 3*j <= -1 else 1"
