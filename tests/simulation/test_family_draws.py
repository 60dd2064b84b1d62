"""The standard families' samplers, whole and truncated, against SciPy and against sums of densities."""

import numpy as np
import pytest
from scipy import stats

from mcbound.simulation import family_draws as families
from mcbound.simulation.truncated_draws import truncated

COUNT = 10_000
LAWS = dict(enumerate([stats.norm, stats.uniform, stats.gamma, stats.beta, stats.t, stats.binom, stats.poisson]))
NORMAL, UNIFORM, GAMMA, BETA, STUDENT, BINOMIAL, POISSON = LAWS


def draws(sampler, family, shapes, *ends):
    stream, shapes = np.array([7], dtype=np.uint64), np.array(shapes, dtype=float)
    return np.array([sampler(family, shapes, *map(float, ends), stream) for _ in range(COUNT)])


def assert_follows(found, cdf):
    points = np.quantile(found, np.linspace(0.01, 0.99, 50), method="lower")
    assert np.abs((found[:, None] <= points).mean(axis=0) - cdf(points)).max() < 2 / COUNT**0.5


@pytest.mark.parametrize(
    ("family", "shapes"),
    [(NORMAL, ()), (UNIFORM, ())]
    + [(GAMMA, (a,)) for a in (0.001, 0.3, 1, 2.5, 1e4, 1e14)]
    + [(BETA, shapes) for shapes in ((0.01, 0.5), (0.5, 0.5), (1, 1), (3, 40), (1e9, 2e9))]
    + [(STUDENT, (df,)) for df in (0.1, 1, 5, 1e9)]
    + [(BINOMIAL, shapes) for shapes in ((1, 0.3), (20, 0.9), (100, 0.5), (1e4, 0.97), (1e9, 0.3), (1e12, 1e-11))]
    + [(POISSON, (mean,)) for mean in (0.01, 3, 24, 200.5, 1e11)],
)
def test_a_family_has_its_law(family, shapes):
    assert_follows(draws(families.standard, family, shapes), LAWS[family](*shapes).cdf)


@pytest.mark.parametrize(
    ("family", "shapes", "low", "high", "far"),
    [
        (NORMAL, (), -1, np.inf, 8),
        (NORMAL, (), -2, 0.5, 0.5),
        (NORMAL, (), 7, np.inf, 10),
        (NORMAL, (), 29.9, np.inf, 31),
        (NORMAL, (), 30, np.inf, 31),
        (NORMAL, (), -1000.02, -1000, -1000),
        (NORMAL, (), 1, 1.0001, 1.0001),
        (UNIFORM, (), 0.2, 0.3, 0.3),
        (GAMMA, (0.2,), 0.1, 3, 3),
        (GAMMA, (3,), 2000, np.inf, 2030),
        (GAMMA, (500,), 0, 1, 1),
        (BETA, (0.5, 2000), 0.6, 1, 0.61),
        (BETA, (3, 2), 0.2, 0.7, 0.7),
        (STUDENT, (4,), 100, np.inf, 5000),
        (STUDENT, (0.5,), -1, 3, 3),
        (BINOMIAL, (5000, 0.9), 0, 2000, 2000),
        (BINOMIAL, (30, 0.4), 9.5, 14, 14),
        (POISSON, (0.001,), 1, np.inf, 20),
        (POISSON, (4000,), 8000, np.inf, 8100),
        (POISSON, (100,), 103, np.inf, 200),
    ],
)
def test_a_truncated_family_has_its_law(family, shapes, low, high, far):
    law, found = LAWS[family](*shapes), draws(truncated, family, shapes, low, high)
    if family >= BINOMIAL:
        logs = law.logpmf(points := np.arange(np.ceil(low), far + 1))
    else:
        points = np.linspace(low, far, 200_001)[1:]
        logs = law.logpdf(points - (points[1] - points[0]) / 2)
    sums = np.cumsum(np.exp(logs - logs.max()))
    assert low <= found.min() <= found.max() <= high
    assert_follows(found, lambda at: np.interp(at, points, sums / sums[-1]))


def test_weights_and_laws_with_one_value():
    found = draws(truncated, families.CATEGORICAL, (5, 1, 0, 3, 9), 1, 3)
    assert_follows(found, lambda at: np.where(at < 3, 0.25, 1))
    assert set(found) == {1, 3}
    assert set(draws(families.standard, BINOMIAL, (70, 1))) == {70}
    assert np.isnan(draws(truncated, POISSON, (0,), 1, 5)).all()
