"""Moments that come from where the target's own grids do not look."""

import math

import pytest
from pytest import approx
from references.real_chains import HALF, LINE, normal_density, report

HEIGHT = float(normal_density(0.3))
BUMP = 1e-2 * math.sqrt(math.pi) * HEIGHT


@pytest.mark.parametrize(
    ("f", "mean", "square"),
    [
        ("x + 1000*(abs(x - 0.3) < 0.00001)", 0.02 * HEIGHT, 1 + 20.012 * HEIGHT),
        ("x + 1000*exp(-((x - 0.3)*10^5)^2)", BUMP, 1 + BUMP * (0.6 + 1000 / math.sqrt(2))),
        ("exp(15*x)", math.exp(112.5), math.exp(450)),
        ("-exp(18*x)", -math.exp(162), math.exp(648)),
        ("x > 20", math.erfc(20 / math.sqrt(2)) / 2, math.erfc(20 / math.sqrt(2)) / 2),
    ],
)
def test_spikes_and_far_mass(f, mean, square):
    found = report("observe", observe={"f": f}).observe["f"]
    for name, exact in (("mean", mean), ("variance", square - mean**2)):
        assert abs(getattr(found, name) - exact) <= found.errors[name] < 0.01 * abs(exact)


@pytest.mark.parametrize(
    ("reals", "target", "f", "mean"),
    [
        (LINE, "exp(-x^2/2)", "-exp(x^4/10^4)", -math.inf),
        (LINE, "exp(-x^2/2)", "exp(x^2/3)", approx(math.sqrt(3), rel=1e-4)),
        (LINE, "exp(-x^2/2)", "x*exp(x^2)", None),
        (LINE, "1/(1 + x^2)", "abs(x)", math.inf),
        (HALF, "exp(-x)", "1/x", math.inf),
        (HALF, "exp(-x)/sqrt(1 + x)", "exp(x)", math.inf),
    ],
)
def test_infinite_moments(reals, target, f, mean):
    found = report("observe", reals, target=target, observe={"f": f}).observe["f"]
    assert (found.mean, found.variance, found.autocorrelation_time) == (mean, math.inf, None)


def test_a_pole_has_no_mean_though_the_grid_is_symmetric():
    found = report("observe", observe={"f": "1/x"})
    assert found.observe["f"].mean is None and any("mean of f is left out" in note for note in found.notes)


def test_grids_have_edges_at_the_steps_of_a_floor():
    found = report("observe", log_target="-floor(abs(x))", observe={"x": "x", "whole": "floor(abs(x))"})
    assert found.observe["x"].mean == approx(0, abs=1e-4)
    assert found.observe["whole"].mean == approx(1 / (math.e - 1), rel=1e-3)


def test_a_narrow_event_is_not_given_chance_zero():
    found = report("observe", observe={"narrow": "(x - 0.3)^2 < 10^-10", "sure": "1"})
    assert found.observe["narrow"].mean == approx(2e-5 * math.exp(-0.045) / math.sqrt(2 * math.pi), rel=1e-4)
    assert (found.observe["sure"].mean, found.observe["sure"].variance) == (1, 0)
