"""The drift by Taylor's theorem, against quadrature."""

import math

import numpy as np
import pytest
from references.real_chains import normal_density, spec
from scipy.special import gammaln, log_ndtr

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.real_chain import real_chain
from mcbound.theorems.reals.one_step import Cut
from mcbound.theorems.reals.outer_drift import CLIP, Drift, DriftBoxes, Lyapunov, least_drift

HALF = {"u": [-3, "inf"], "v": ["-inf", "inf"]}
LOGS = {
    "-9*lgamma(u + 3) + 9*u - v^2": lambda u, v: -9 * gammaln(np.maximum(u + 3, 1e-9)) + 9 * u - v**2,
    "9*log(Phi(u - v)) - u^2 - v^2": lambda u, v: 9 * log_ndtr(u - v) - u**2 - v**2,
    "-(u^2 - u*v + v^2)/2 - u^4/20": lambda u, v: -(u**2 - u * v + v**2) / 2 - u**4 / 20,
    "-3*abs(u - v) - v^2": lambda u, v: -3 * abs(u - v) - v**2,
    "-u^2 - v^2 - 4*(u < 1)": lambda u, v: -(u**2) - v**2 - 4 * (u < 1),
    "-sum(log(1 + exp(u + (k - 4)*v)) for k in range(9)) - u^2": lambda u, v: (
        -sum(np.logaddexp(0, u + (k - 4) * v) for k in range(9)) - u**2
    ),
}


@pytest.mark.parametrize("text", LOGS)
def test_the_drift_is_a_lower_bound(text):
    chain, rng = real_chain(spec(HALF, log_target=text, proposal={"normal": [0.5, 0.3]})), np.random.default_rng(2)
    lo = rng.uniform([-3, -5], 5, (25, 2))
    boxes = Boxes(lo, lo + 10 ** rng.uniform(-3, 0, lo.shape))
    drifts = Drift(chain, Lyapunov(0.3)).on(boxes, Cut(56, 0))
    a, b = np.meshgrid(*[np.linspace(-6, 6, 161)] * 2)
    truths = []
    for u, v in [*boxes.lo, *boxes.hi]:
        rise = LOGS[text](u + 0.5 * a, v + 0.3 * b) - LOGS[text](u, v)
        moves = normal_density(a) * normal_density(b) * 0.075**2 * np.exp(np.minimum(rise, 0)) * (u + 0.5 * a > -3)
        truths.append((moves * -np.expm1(np.clip(-0.3 * rise, -math.log(CLIP), math.log(CLIP)))).sum())
    excess = np.reshape(truths, (2, -1)).min(axis=0) - drifts
    assert -1e-3 < excess.min() < 0.1


def test_unbounded_boxes_must_cover_the_space():
    chain = real_chain(spec(HALF, log_target="-u^2 - v^2"))
    grid = Boxes.grid([np.array([-3, 0, 300, math.inf]), np.array([-math.inf, -9e4, 9e4, math.inf])])
    far = np.isinf(grid.lo[:, 1]) | np.isinf(grid.hi[:, 1])
    inside = Boxes(np.array([[-3, -9e4]]), np.array([[math.inf, 9e4]]))

    def theta(boxes):
        cuts = np.tile([16, 0], (len(boxes), 1))
        return least_drift(chain, Lyapunov(0.3), inside, DriftBoxes(boxes, cuts, math.inf, boxes[:0], cuts[:0]))

    assert 0 < theta(grid[far]) < 0.5
    assert theta(grid[far][1:]) == -math.inf
