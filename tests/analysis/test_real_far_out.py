"""Gaps and holding that are set where the target has next to no mass."""

import math

import numpy as np
import pytest
from pytest import approx
from references.real_chains import HALF, LINE, PLANE, refined_gap, report
from scipy.linalg import svdvals

SQUARE = {"x": [0, 1], "y": [0, 1]}


@pytest.mark.parametrize(
    ("reals", "keys"),
    [
        (LINE, {"target": "exp(-x^2/2) + exp(-150 - (x - 40)^2/2)"}),
        (LINE, {"target": "exp(-x^2/2) + 1e-200*exp(-(x + 5000)^2/2)", "time": "continuous"}),
        (LINE, {"target": "exp(-x^2/2) + exp(-700 - (x - 40.123)^2*10^6)", "proposal": {"uniform": 2}}),
        (LINE, {"target": "exp(-x^2/2) + exp(-10^12)/(1 + x^2)"}),
        ({"x": [-50, 50]}, {"target": "exp(-x^2/2) + exp(-300 + 20*(x - 50))"}),
        (PLANE, {"target": "exp(-(u^2 + v^2)/2) + exp(-150 - ((u - 40)^2 + (v + 70)^2)/2)", "where": "u > v"}),
        (PLANE, {"kind": "gibbs", "target": "exp(-(u^2 + v^2)/2) + exp(-150 - ((u - 40)^2 + (v - 40)^2)/2)"}),
    ],
)
def test_a_light_mode_is_found_without_the_proof(reals, keys):
    assert report("spectrum", reals, **keys).gap.truth < 1e-9


def test_a_light_mode_that_can_be_left_gets_its_gap():
    found = report("spectrum", target="exp(-x^2/2) + exp(-80 - (x + 16)^2/2)")
    gap = refined_gap(lambda x: np.exp(-(x**2) / 2) + np.exp(-80 - (x + 16) ** 2 / 2), 1, -23, 7)
    assert found.gap.truth == approx(gap, rel=2e-3) and found.gap.error < 0.01 * gap


def test_gibbs_leaves_a_light_mode_that_shares_an_axis_with_the_bulk():
    found = report("spectrum", PLANE, kind="gibbs", target="exp(-v^2/2)*(exp(-u^2/2) + exp(-150 - (u - 40)^2/2))")
    assert found.gap.truth == approx(0.5, abs=found.gap.error)


def test_a_mode_that_is_never_left_takes_away_the_autocorrelation_time():
    found = report("observe", target="exp(-x^2/2) + 1e-200*exp(-(x - 5000)^2/2)", observe={"x": "x"})
    assert found.observe["x"].variance == approx(1, rel=1e-4) and found.observe["x"].autocorrelation_time is None
    assert any("slow to leave" in note for note in found.notes)


def test_a_slow_place_with_no_valley_leaves_the_autocorrelation_time():
    keys = {"proposal": {"normal": 1}, "observe": {"x": "x"}}
    found = report("spectrum,observe", {"x": [-(10**6), 10**6]}, target="exp(-x^2/2) + 10^-70", **keys)
    plain = report("observe", **keys).observe["x"]
    assert found.observe["x"].autocorrelation_time == approx(plain.autocorrelation_time, rel=1e-3)
    assert (found.gap.truth or 0) < 1e-9


def test_gibbs_in_a_heavy_tail():
    keys = {"kind": "gibbs", "log_target": "-3*log(t) - (10 + 5*u^2)/(2*t)"}
    found = report("spectrum", {"t": [0, "inf"], "u": ["-inf", "inf"]}, **keys).gap
    assert found.truth == approx((1 - math.gamma(1.25) / math.pi**0.25) / 2, abs=found.error) and found.error < 2e-3


def test_gibbs_in_a_wedge():
    # Near the tip y/x is uniform on (1/2, 2) and the marginal is x dx, so the correlation is E x/y.
    found = report("spectrum", SQUARE, kind="gibbs", target=1, where="y < 2*x and x < 2*y").gap
    assert found.truth == approx((1 - math.log(4) / 1.5) / 2, abs=found.error) and found.error < 1e-3


def test_gibbs_in_a_cusp_gets_no_figure():
    found = report("spectrum", SQUARE, kind="gibbs", target=1, where="abs(y - x) < x*y")
    assert found.gap.truth is None and any("gap may be 0" in note for note in found.notes)


def test_gibbs_leaves_a_cusp_whose_lines_meet_other_mass():
    # The line through a small y meets the region again near x = 1. The reference has exact lengths along y.
    ends = np.geomspace(1e-5, 0.05, 100)
    edges = np.unique([0, *ends, *np.linspace(0.05, 0.95, 200)[1:-1], *(1 - ends**1.5 / 0.05**0.5), 1])
    x = (edges[:-1] + np.outer(np.arange(0.5, 8) / 8, np.diff(edges)))[..., None]
    lengths = np.maximum(np.minimum(x + x * x, edges[1:]) - np.maximum(x - x * x, edges[:-1]), 0)
    table = lengths.sum(axis=0) * np.diff(edges)[:, None]
    gap = (1 - svdvals(table / np.sqrt(np.outer(table.sum(axis=1), table.sum(axis=0))))[1]) / 2
    found = report("spectrum", SQUARE, kind="gibbs", target=1, where="abs(y - x) < x^2")
    assert found.gap.truth == approx(gap, rel=2e-3)


@pytest.mark.parametrize(
    ("reals", "keys", "holding"),
    [
        (HALF, {"target": "exp(-x)", "proposal": {"independent": "exp(-x/100)"}}, 0),
        (LINE, {"proposal": {"independent": "1/(1 + x^2)"}, "lazy": 0.25}, 0.25),
        (LINE, {"proposal": {"independent": "exp(-x^2/200)"}, "where": "x > 0"}, 0),
        (LINE, {"proposal": {"independent": "exp(-x^2/200)"}, "target": "exp(-x^2/2)*(x > 0)"}, 0.5),
        (PLANE, {"log_target": "-(u^2 + v^2)/2", "proposal": {"independent": "exp(-(u^2 + v^2)/200)"}}, 0),
        (LINE, {"log_target": "-abs(x)^0.9"}, 0),
    ],
)
def test_the_least_holding(reals, keys, holding):
    assert report("paths" if len(reals) == 1 else "spectrum", reals, **keys).chain.holding == approx(holding, abs=1e-6)


def test_a_narrow_dip_in_an_independent_proposal_sets_the_gap():
    found = report("spectrum", proposal={"independent": "exp(-x^2/8)*(1 - (abs(x - 0.3) < 10^-7)/2)"})
    assert found.gap.truth == approx(math.exp(0.09 * 3 / 8) / 4, rel=1e-5)


def test_a_weight_that_grows_slowly():
    keys = {"reals": HALF, "proposal": {"independent": "exp(-x)"}}
    assert report("spectrum", target="(1 + x)^0.02*exp(-x)", **keys).gap.truth == 0
    assert report("spectrum", target="log(2 + x)*exp(-x)", **keys).gap.truth in (None, 0)
