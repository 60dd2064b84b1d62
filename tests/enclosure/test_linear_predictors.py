"""A regression's enclosures, against SciPy's values and their differences."""

import numpy as np
import pytest
from references.real_chains import PLANE, spec
from scipy.special import log_ndtr

from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.real_chain import real_chain

X = np.round(np.random.default_rng(0).normal(1, 1, 12), 2)
TERMS = {
    "(u + v*t)/3 - log(1 + exp(u + v*t))": lambda p: p / 3 - np.logaddexp(0, p),
    "log(1 - Phi(u + v*t)) - log(Phi(u + v*t))/4": lambda p: log_ndtr(-p) - log_ndtr(p) / 4,
    "2*(u + v*t) - exp((u + v*t)/9)": lambda p: 2 * p - np.exp(p / 9),
}


@pytest.mark.parametrize("term", TERMS)
def test_values_slopes_and_curvatures(term):
    text, rng = f"sum({term} for t in data) - u^2/2", np.random.default_rng(1)
    target = real_chain(spec(PLANE, log_target=text, params={"data": X.tolist()})).target
    assert target.regression.terms

    def log(x):
        return TERMS[term](x[:, :1] + x[:, 1:] * X).sum(axis=1) - x[:, 0] ** 2 / 2

    lo = rng.normal(size=(400, 2)) * rng.choice([1, 20], (400, 1))
    hi = lo + 10 ** rng.uniform(-5, 0.5, lo.shape)
    x, d = rng.uniform(lo, hi), rng.normal(size=lo.shape)
    (level,), slopes, bends = (target.derivatives(lo, hi, order) for order in range(3))
    assert log_at(target, x) == pytest.approx(log(x))
    assert ((level.lo <= log(x)) & (log(x) <= level.hi)).all()
    for slope, step in zip(slopes, 1e-4 * np.eye(2), strict=True):
        seen = (log(x + step) - log(x - step)) / 2e-4
        assert ((slope.lo - 1e-5 <= seen) & (seen <= slope.hi + 1e-5)).all()
    seen = (log(x + 2e-3 * d) - 2 * log(x) + log(x - 2e-3 * d)) / 4e-6
    squares = (d[:, :, None] * d[:, None]).reshape(-1, 4).T
    least, most = ((np.array([b.mid for b in part]) * squares).sum(axis=0) for part in (bends[:4], bends[4:]))
    assert ((least - 0.02 <= seen) & (seen <= most + 0.02)).all()
    assert np.median((most - least) / np.abs(seen)) < 0.2
