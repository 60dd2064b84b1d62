"""The enclosures of a density on cells, against quadrature."""

import numpy as np
import pytest
from references.real_chains import DATA, LINE, PLANE, TARGETS, T, Y, spec
from references.real_witnesses import random_boxes
from scipy.integrate import dblquad, quad

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.real_chain import real_chain


@pytest.mark.parametrize("text", TARGETS)
def test_cell_masses(text):
    boxes, log = random_boxes(np.random.default_rng(1), 1), TARGETS[text]
    cells = real_chain(spec(LINE, log_target=text, params=DATA)).target.on(boxes)
    for k, (lo, hi) in enumerate(zip(boxes.lo[:, 0], boxes.hi[:, 0], strict=True)):
        mass = quad(lambda x: np.exp(log(x)), lo, hi, points=np.clip([0, 0.3], lo, hi), epsabs=0, epsrel=1e-11)[0]
        assert cells.mass.lo[k] - 1e-9 <= np.log(mass) <= cells.mass.hi[k] + 1e-9
        levels = log(np.linspace(lo, hi, 50))
        assert cells.level.lo[k] - 1e-12 <= levels.min() and levels.max() <= cells.level.hi[k] + 1e-12


def test_cell_masses_of_a_regression():
    text = "-sum((y[k] - u - v*t[k])^2/(20 + v^2) for k in range(10)) - (u^2 + v^2)/9"
    boxes = random_boxes(np.random.default_rng(2), 2)
    cells = real_chain(spec(PLANE, log_target=text, params=DATA)).target.on(boxes)

    def density(v, u):
        return np.exp(-((Y - u - v * T) ** 2).sum() / (20 + v**2) - (u**2 + v**2) / 9)

    for k, (lo, hi) in enumerate(zip(boxes.lo, boxes.hi, strict=True)):
        mass = dblquad(density, lo[0], hi[0], lo[1], hi[1], epsabs=0)[0]
        assert cells.mass.lo[k] - 1e-7 <= np.log(mass) <= cells.mass.hi[k] + 1e-7


def test_the_total_is_bounded_above_even_if_no_cell_is_shown_to_have_mass():
    cells = real_chain(spec({"x": [0, 64]}, target="x*exp(-x)")).target.on(
        Boxes(np.zeros((1, 1)), np.full((1, 1), 64.0))
    )
    assert cells.total.lo == -np.inf and cells.total.hi >= 0
