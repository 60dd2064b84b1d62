"""The chances and moments of a draw's cells, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from mcbound.enclosure.power_bounds import UNIT
from mcbound.formula.expr import const
from mcbound.formula.families import BETA, GAMMA, NORMAL, STUDENT, UNIFORM
from mcbound.models.draws.noise_shifts import Noise
from mcbound.theorems.draws.noise_cells import noise_cells, variations

CASES = [
    (NORMAL,),
    (UNIFORM,),
    (GAMMA, 0.5),
    (GAMMA, 3),
    (GAMMA, 1e5),
    (BETA, 2, 0.5),
    (BETA, 300, 90),
    (STUDENT, 1.5),
    (STUDENT, 200),
]


@pytest.mark.parametrize("case", CASES)
def test_masses_and_variations(case):
    noise, law = Noise("z", case[0], tuple(map(const, case[1:]))), getattr(stats, case[0].name)(*case[1:])
    cuts = law.ppf(stats.norm.cdf(np.linspace(-4, 4, 40)))
    masses, truths = noise_cells(noise, tuple(cuts)).masses, np.diff(law.cdf(cuts), prepend=0, append=1)
    assert np.all(masses >= truths * (1 - 1e-7))
    assert masses.sum() < 1.001
    for bound, curve in zip(variations(noise), (law.pdf(cuts), cuts * law.pdf(cuts)), strict=True):
        assert bound >= np.abs(np.diff(curve, prepend=0, append=0)).sum() / 2 * (1 - 1e-7)


def test_moments_of_a_heavy_tail():
    cells = noise_cells(Noise("z", STUDENT, (const(2),)), (-30.0, 30.0))
    truth = 1 / np.sqrt(2 + 30**2) / 30
    assert truth <= cells.moments(UNIT)[-1] < 1.01 * truth
    assert cells.moments(2 * UNIT)[-1] == np.inf
