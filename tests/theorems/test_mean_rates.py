"""The rates between cells of the plane, against quadrature on each pair."""

import numpy as np
from references.real_chains import PLANE, spec

from mcbound.models.reals.boxes import Boxes, product
from mcbound.models.reals.real_chain import real_chain
from mcbound.theorems.reals.mean_rates import MeanRates


def test_means_over_pairs():
    chain = real_chain(spec(PLANE, log_target="sin(3*u) - u^2/2 - v^2 + u*v", proposal={"normal": [1, 0.6]}))
    rng, count, every = np.random.default_rng(5), 30, slice(None)
    lo = rng.normal(size=(count, 2))
    boxes, shares = Boxes(lo, lo + 10 ** rng.uniform(-2, -0.2, lo.shape)), rng.uniform(0, 0.9, count)
    cells = chain.target.on(boxes)
    tops = cells.level.hi
    rates = MeanRates(chain.steps, cells, tops)
    factors, shapes = rates.factors(every, every, shares), rates.log_mean_shape(every, every)
    least = np.exp(chain.steps.log_least(boxes, boxes) - np.maximum(tops[:, None], tops))
    points = boxes.lo[:, None] + boxes.widths[:, None] * product([(np.arange(9) + 0.5) / 9] * 2)
    u, v = points[..., 0], points[..., 1]
    h = np.exp(np.sin(3 * u) - u**2 / 2 - v**2 + u * v)
    weights, best = h / h.sum(axis=1, keepdims=True), np.empty_like(least)
    for i, j in np.ndindex(count, count):
        shape = np.exp(-(((points[i][:, None] - points[j]) / [1, 0.6]) ** 2).sum(axis=2) / 2)
        kept, k = max(shares[i], shares[j]) * least[i, j], shape / (1.2 * np.pi) / np.maximum(h[i][:, None], h[j])
        best[i, j] = (kept + 1 / (weights[i] @ (1 / (k - kept)) @ weights[j])) / least[i, j]
        assert weights[i] @ shape.mean(axis=1) <= np.exp(shapes[i, j])
    assert (factors == factors.T).all() and (factors >= 1).all() and (factors <= best).all()
    assert (np.log(factors) / np.log(best)).max() > 0.6
