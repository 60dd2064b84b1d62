"""The intervals under the proofs, against quadrature."""

import numpy as np
import pytest
from references.real_chains import LINE, LONG, PLANE, normal_density, spec
from scipy.integrate import dblquad, quad

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.real_chain import real_chain
from mcbound.theorems.reals.one_step import Cut, enclose_step
from mcbound.theorems.reals.outer_drift import CLIP, Drift, Lyapunov

T = np.array([-1.3, -0.7, -0.2, 0.1, 0.4, 0.8, 1.1, 1.5, 1.9, 2.4])
Y = np.array([0, 1, 0, 0, 1, 1, 0, 1, 1, 1])
DATA = {"t": T.tolist(), "y": Y.tolist()}

TARGETS = {
    "sum(y[k]*t[k]*x - log(1 + exp(t[k]*x)) for k in range(10)) - x^2/8": lambda x: (
        sum(y * t * x - np.logaddexp(0, t * x) for t, y in zip(T, Y, strict=True)) - x**2 / 8
    ),
    "-sum((v - x)^2/3 for v in t) - abs(x)": lambda x: -sum((v - x) ** 2 / 3 for v in T) - abs(x),
    "-x^2/2 + sin(3*x) + (x > 0.3)": lambda x: -(x**2) / 2 + np.sin(3 * x) + (x > 0.3),
}


def random_boxes(random, size):
    lo = random.uniform(-5, 5, (8 * LONG, size))
    return Boxes(lo, lo + 10 ** random.uniform(-3, 0.3, lo.shape))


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


@pytest.mark.parametrize("text", TARGETS)
@pytest.mark.parametrize("pull", [1, 0.7])
def test_drift_and_leaving(text, pull):
    proposal = {"normal": 0.9} | ({} if pull == 1 else {"mean": f"{pull}*x"})
    chain, log = real_chain(spec(LINE, log_target=text, params=DATA, proposal=proposal)), TARGETS[text]
    drift, boxes = Drift(chain, Lyapunov(0.5)), random_boxes(np.random.default_rng(3), 1)
    cells, z = chain.target.on(boxes), np.linspace(-9, 9, 40_001)
    drifts = np.maximum(*(drift.on(boxes, cut) for cut in (Cut(512, 1), Cut(512, 64))))
    for k in range(len(boxes)):
        chance = (
            enclose_step(chain, boxes[k : k + 1], cells.level[k : k + 1], Cut(4096, 512)).leaving if k < 2 else None
        )
        for x in np.linspace(boxes.lo[k, 0], boxes.hi[k, 0], 3):
            y = pull * x + 0.9 * z
            rise = log(y) - log(x)
            ratio = rise + (z**2 - ((x - pull * y) / 0.9) ** 2) / 2
            moves = normal_density(z) * np.exp(np.minimum(ratio, 0)) * (z[1] - z[0])
            assert drifts[k] <= moves @ (1 - np.exp(np.clip(-rise / 2, -np.log(CLIP), np.log(CLIP)))) + 1e-4
            assert chance is None or chance.lo - 1e-4 <= moves.sum() <= chance.hi + 1e-4
    assert drifts.max() > 0.05


def test_drift_in_the_plane():
    chain = real_chain(spec(PLANE, log_target="-(u^2 - u*v + v^2)/2 - u^4/20"))
    power, boxes = 0.3125, random_boxes(np.random.default_rng(4), 2)
    drifts = Drift(chain, Lyapunov(power)).on(boxes, Cut(40, 20))
    a, b = np.meshgrid(*[np.linspace(-7, 7, 401)] * 2)

    def log(u, v):
        return -(u**2 - u * v + v**2) / 2 - u**4 / 20

    for drift, (u, v) in zip([*drifts, *drifts], [*boxes.lo, *boxes.hi], strict=True):
        rise = log(u + a, v + b) - log(u, v)
        gains = np.exp(np.minimum(rise, 0)) * (1 - np.clip(np.exp(-power * rise), 1 / CLIP, CLIP))
        assert drift <= (normal_density(a) * normal_density(b) * gains).sum() * 0.035**2 + 1e-4
    assert drifts.max() > 0.2
