"""Chains on reals that once got a false proof, a wrong estimate or a traceback."""

import math

import pytest
from pytest import approx
from references.real_chains import HALF, LINE, report, spec
from scipy.integrate import quad

from mcbound.analysis import analyse
from mcbound.errors import LimitError
from mcbound.job import Job


def notes(only, reals=LINE, **keys):
    job = Job(frozenset(only.split(",")))
    return analyse(spec(reals, **keys), job), " ".join(job.notes)


@pytest.mark.parametrize(
    ("common", "density"),
    [("-log(max(0, x))^2", lambda x: math.exp(-(math.log(x) ** 2))), ("min(0, log(max(0, x)))", lambda x: min(1, x))],
)
def test_a_weight_does_not_count_where_both_densities_vanish(common, density):
    found = report("proof", {"x": [-4, 4]}, log_target=f"{common} - x", proposal={"independent": f"exp({common})"})
    gap = quad(lambda x: density(x) * math.exp(-x), 0, 4)[0] / quad(density, 0, 4)[0]
    assert found.gap.lower <= gap <= found.gap.upper


def test_the_log_of_a_square_keeps_its_sign_inside_an_exponential():
    found = report("proof", {"x": [-1, 0]}, log_target="-exp(-log(x^2)/2)", proposal={"independent": "1"})
    gap = math.e * quad(lambda x: math.exp(-1 / x), 0, 1)[0]
    assert 0.999 * gap < found.gap.lower <= gap <= found.gap.upper < 1.001 * gap


@pytest.mark.parametrize(
    ("reals", "target", "proposal"), [(HALF, "x*exp(-x)", "exp(-2*x)"), ({"x": [0, 1]}, "x*(1 - x)", "x^2*(1 - x)")]
)
def test_an_unbounded_weight_has_no_gap(reals, target, proposal):
    found = report("spectrum,proof", reals, target=target, proposal={"independent": proposal})
    assert found.gap.upper == found.gap.truth == 0


def test_a_laplace_proposal_is_normalised():
    found = report("spectrum", proposal={"independent": "exp(-abs(x))"})
    assert found.gap.truth == approx(math.sqrt(math.pi / (2 * math.e)), rel=1e-4)


@pytest.mark.parametrize("target", ["-log(x)", "-log(abs(x - 0.3)/2)"])
def test_a_logarithmic_peak_has_no_gap(target):
    assert report("spectrum", {"x": [0, 1]}, target=target, proposal={"normal": 0.3}).gap.truth == 0


def test_a_removable_singularity_is_no_peak():
    found = report("spectrum", {"x": [-9, 9]}, target="exp(-x^2*100)*sin(x)/x + 0.01", proposal={"normal": 5})
    assert found.gap.truth > 0.01


def test_grids_have_edges_at_the_steps_of_a_floor():
    found = report("observe", log_target="-floor(abs(x))", observe={"x": "x", "whole": "floor(abs(x))"})
    assert found.observe["x"].mean == approx(0, abs=1e-4)
    assert found.observe["whole"].mean == approx(1 / (math.e - 1), rel=1e-3)


def test_the_log_of_a_maximum_keeps_the_sign_of_its_argument():
    found = report("proof", {"x": [-4, 4]}, target="max(sqrt(x^2), 1)", proposal={"independent": "max(x, 1)"})
    assert 0.3399 < found.gap.lower <= 17 / 12.5 / 4 <= found.gap.upper < 0.3401
    keys = {"target": "max(sqrt(x^2), 1)*exp(-abs(x))", "proposal": {"independent": "max(x, 1)*exp(-abs(x))"}}
    assert report("proof", **keys).gap.upper == 0


def test_a_narrow_event_is_not_given_chance_zero():
    found = report("observe", observe={"narrow": "(x - 0.3)^2 < 10^-10", "sure": "1"})
    assert found.observe["narrow"].mean == approx(2e-5 * math.exp(-0.045) / math.sqrt(2 * math.pi), rel=1e-4)
    assert (found.observe["sure"].mean, found.observe["sure"].variance) == (1, 0)


def test_a_constant_in_the_log_target_changes_nothing():
    found = report("spectrum", log_target="10^17 - x^2/2")
    assert found.acceptance == approx(2 / math.pi * math.atan(2), rel=1e-5)


def test_a_huge_log_target_is_warned_of():
    assert "rounding" in notes("spectrum", log_target="10^12*(x - exp(x))", proposal={"normal": "10^-6"})[1]


def test_an_end_past_the_floats_is_refused():
    with pytest.raises(LimitError, match="write inf"):
        report("spectrum", {"x": [0, "10^400"]}, target="1")


def test_mass_narrower_than_the_floats_gets_no_figures():
    found = report(reals={"x": ["10^99", "inf"]})
    assert found.gap.lower == 0 and found.gap.truth is None


def test_vanishing_steps_get_no_lower_bound():
    assert report("proof", proposal={"uniform": "10^-300"}).gap.lower == 0


@pytest.mark.parametrize("target", ["1/abs(x - 0.3)", "x^(x - 1)"])
def test_infinite_mass_at_a_point_gets_no_figures(target):
    found, said = notes("spectrum", {"x": [0, 1]}, target=target)
    assert found.acceptance is None and "may be infinite" in said


def test_two_branches_on_one_condition_keep_their_jump():
    target = "(x if x > 0.3 else 0) - (x + 3 if x > 0.3 else 0)"
    found = report("proof", {"x": [0, 1]}, log_target=target, proposal={"independent": "1"})
    assert 0 < found.gap.lower <= 0.3 + 0.7 * math.exp(-3) <= found.gap.upper
