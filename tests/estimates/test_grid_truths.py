"""The grids of a step that carries one real, against chains whose laws are known."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from mcbound.estimates.draws.grid_truths import GridTruths
from mcbound.estimates.draws.step_grid import StepGrids
from mcbound.formula.expr import var
from mcbound.models.draws.inlined_step import inlined
from mcbound.spec.load import spec_from_object


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def truths(step, start, low=-np.inf, rate=1.0, continuous_time=False):
    spec = spec_from_object({"chain": {"kind": "draws", "reals": {"x": [low, "inf"]}, "step": step}, "start": start})
    grids = StepGrids(inlined(spec.chain), "x", low, np.inf, start)
    return GridTruths(grids.grid(1), grids.grid(2), "x", rate, continuous_time)


def between(a, b):
    x = np.sinh(np.linspace(-15, 15, 200_001))
    return np.abs(np.diff(a.cdf(x)) - np.diff(b.cdf(x))).sum() / 2


def test_cauchy_noise_has_distances_and_no_mean():
    found = truths(["x ~ student_t(1, x/2, 1)"], 50)
    for k in (1, 4, 9):
        exact = between(stats.cauchy(50 / 2**k, 2 - 2 / 2**k), stats.cauchy(0, 2))
        assert found.distance(k, True).value == pytest.approx(exact, rel=3e-3)
    assert found.observable(var("x")) is None


def test_a_slice_sampler_for_the_exponential_law():
    found = truths(["u ~ uniform(0, exp(-x))", "x ~ uniform(0, -log(u))"], 10, 0)
    figures = found.observable(var("x"))
    assert [figures.mean, figures.variance, figures.autocorrelation_time] == pytest.approx([1, 1, 3], rel=2e-3)
    assert found.slem().value == pytest.approx(0.5, rel=2e-3)


def test_a_step_that_is_not_monotone_in_its_noise():
    found = truths(["z ~ normal(0, 1)", "x = x/2 + z^2"], 1, 0).observable(var("x"))
    assert [found.mean, found.variance] == pytest.approx([2, 8 / 3], rel=3e-3)


@pytest.mark.parametrize(("continuous_time", "expected"), [(False, 17), (True, 4 * np.log(100))])
def test_independent_truncated_draws_mix_once_they_move(continuous_time, expected):
    found = truths(["x ~ normal(x/1e9 - 9, 1) T[0, ]"], 1, 0, 0.25, continuous_time)
    assert found.mixing_time(Fraction(1, 100)).value == pytest.approx(expected, rel=1e-3)
    assert found.observable(var("x")).mean == pytest.approx(stats.truncnorm(9, np.inf, -9).mean(), rel=1e-3)


def test_cells_far_out_do_not_trap_the_chain():
    found = truths(["x ~ normal(0.7*x, 1) T[0, ]"], 10, 0)
    # Its steps are those of a reversible chain with the density below.
    x = np.linspace(0, 15, 3001)
    density = np.exp(-0.255 * x**2) * stats.norm.cdf(0.7 * x)
    assert found.observable(var("x")).mean == pytest.approx(np.trapezoid(x * density) / np.trapezoid(density), rel=1e-3)


def test_a_mixture_has_its_exact_weights():
    found = truths(["k ~ bernoulli(0.3)", "x ~ normal(x/2 + 5*k, 1)"], 0).observable(var("x"))
    assert found.mean == pytest.approx(3, rel=1e-3)
