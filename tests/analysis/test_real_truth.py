import math

import pytest
from pytest import approx
from references.real_chains import HALF, LINE, PLANE, normal_distance, report, spec

from mcbound.analysis import analyse
from mcbound.job import Job
from mcbound.spec.load import spec_from_object

AUTOREGRESSION = {"normal": 0.6, "mean": "0.8*x"}
CORRELATED = "-(u^2 - 1.6*u*v + v^2) / 0.72"


@pytest.mark.parametrize(
    ("end", "constants", "holding", "gap"),
    [
        (1, (6.56475, 6.56475, 6.56475), 0.403184, 0.389068),
        (4, (16.5275, 70.2250, 51.3668), 0.276782, 0.203228),
        ("inf", (math.inf,) * 3, 0.276782, 0.20187),
    ],
)
def test_rosenthals_example(end, constants, holding, gap):
    found = report("spectrum,paths", {"x": [f"-{end}", end]}, paths="linear")
    assert [found.bounds[name].constant for name in ("eta", "K", "kappa")] == approx(constants, rel=1e-4)
    assert found.bounds["K"].status == found.gap.truth_status == "estimated"
    assert (found.chain.holding, found.gap.truth) == approx((holding, gap), rel=5e-5)
    assert (found.gap.lower, found.gap.upper) == (0, math.inf)


@pytest.mark.parametrize(("centre", "sd", "step"), [(1000, 0.01, 2.5), (-3e7, 1e5, 0.5), (0, 1, 0.001)])
def test_the_mass_is_found_at_any_place_and_scale(centre, sd, step):
    target = f"-((x - {centre})/{sd})^2/2"
    found = report("observe", log_target=target, proposal={"normal": f"{step}*{sd}"}, observe={"x": "x"})
    assert found.acceptance == approx(2 / math.pi * math.atan(2 / step), rel=1e-4)
    assert found.observe["x"].mean == approx(centre, abs=1e-4 * sd)
    assert found.observe["x"].variance == approx(sd**2, rel=1e-4)


def test_short_steps_are_a_diffusion():
    assert report("spectrum", proposal={"uniform": 0.003}).gap.truth == approx(0.003**2 / 6, rel=3e-3)


def test_an_autoregression_from_a_point():
    found = report(
        "spectrum,observe,distance", proposal=AUTOREGRESSION, start=2, steps=[0, 1, 5, 20], observe={"x": "x"}
    )
    assert (found.gap.truth, found.acceptance) == approx((0.2, 1), rel=1e-4)
    assert found.observe["x"].autocorrelation_time == approx(9, rel=1e-4)
    exact = [1, *(normal_distance(2 * 0.8**k, math.sqrt(1 - 0.64**k)) for k in (1, 5, 20))]
    assert [row.truth for row in found.distance] == approx(exact, rel=2e-3)


def test_lazy_and_continuous_time():
    keys = {"proposal": AUTOREGRESSION, "lazy": 0.75, "observe": {"x": "x"}}
    lazy, timed = report("spectrum,observe", **keys), report("spectrum,observe", time="continuous", **keys)
    assert (lazy.gap.truth, lazy.chain.holding, timed.gap.truth) == approx((0.05, 0.75, 0.05), rel=1e-4)
    assert timed.beta.truth == approx(math.exp(-0.05), rel=1e-5)
    assert [r.observe["x"].autocorrelation_time for r in (lazy, timed)] == approx([39, 40], rel=1e-4)


def test_an_exponential_tail_sets_the_gap():
    # E (1 - e^(-|z|/2))^2 / 2, where E e^(-a|z|) = e^(a^2/2) erfc(a/sqrt 2).
    edge = sum(c * math.exp(a * a / 2) * math.erfc(a / math.sqrt(2)) for c, a in ((0.5, 0), (-1, 0.5), (0.5, 1)))
    found = report("spectrum,proof", HALF, log_target="-x")
    assert found.gap.truth == approx(edge, rel=1e-4)
    assert 0.95 * edge < found.gap.lower < edge < found.gap.upper < 1.05 * edge


def test_heavy_tails_keep_the_figures_that_exist():
    student = report(log_target="-3*log(5 + x^2)", observe={"x": "x"})
    assert student.gap.truth == student.gap.upper == 0
    assert student.observe["x"].variance == approx(5 / 3, rel=1e-3)
    assert 1 < student.observe["x"].autocorrelation_time < math.inf
    cauchy = report("observe", target="1/(1 + x^2)", observe={"x": "x", "inner": "abs(x) < 1"})
    assert (cauchy.observe["x"].mean, cauchy.observe["x"].variance) == (None, math.inf)
    assert cauchy.observe["inner"].mean == approx(0.5, rel=1e-4)


@pytest.mark.parametrize(
    ("scan", "gap", "beta", "time"), [("random", 0.1, 0.9, 155 / 9), ("systematic", 0.28, 0.8, 41 / 9)]
)
def test_gibbs_on_a_bivariate_normal(scan, gap, beta, time):
    observe = {"u": "u", "above": "u > v"}
    found = report(reals=PLANE, kind="gibbs", scan=scan, log_target=CORRELATED, observe=observe)
    assert (found.gap.truth, found.beta.truth) == approx((gap, beta), rel=1e-4)
    assert found.observe["u"].autocorrelation_time == approx(time, rel=1e-3)
    assert found.observe["above"].mean == approx(0.5, abs=2e-3)
    assert 1 - beta - 1e-9 < found.gap.lower <= gap <= found.gap.upper


def test_a_sweep_from_a_point():
    # After the first sweep the law is that of v, which is an autoregression with coefficient 0.64...
    found = report("distance", PLANE, kind="gibbs", scan="systematic", log_target=CORRELATED, start=[0, 2], steps=[4])
    # ...and u, which was drawn before it, is the further from the target.
    assert found.distance[0].truth == approx(normal_distance(2 * 0.8**7, math.sqrt(1 - 0.8**14)), rel=5e-3)


def test_the_window_and_truncations_shape_the_refinements():
    found = report("spectrum", truncations=[20, 80], window={"x": [-2, 2]})
    assert [(row.size, row.states, row.range) for row in found.truncations] == [
        (n, n, {"x": (-2, 2)}) for n in (20, 80)
    ]
    assert found.truncations[1].gap == approx(0.26543, rel=1e-3)
    assert found.gap.truth == approx(0.20187, rel=1e-4)


def test_detail_holds_the_slow_function_and_a_curve():
    found = analyse(spec(LINE, proposal=AUTOREGRESSION), Job(frozenset({"spectrum", "distance"}), detail=True))
    x, slow = found.detail.points[:, 0], found.detail.slow
    assert slow[abs(x) < 3] == approx(x[abs(x) < 3], abs=1e-3)
    assert len(found.detail.curve) > 10


def test_no_estimate_where_the_mass_never_ends():
    found = report("spectrum,proof", PLANE, log_target="-(u - v)^2")
    assert found.gap.truth is None and (found.gap.lower, found.gap.upper) == (0, math.inf)
    assert any("may be infinite" in note for note in found.notes)


def report_and_notes(only, reals=LINE, **keys):
    job = Job(frozenset(only.split(",")))
    return analyse(spec(reals, **keys), job), " ".join(job.notes)


@pytest.mark.parametrize("target", ["-log(x)", "-log(abs(x - 0.3)/2)"])
def test_a_logarithmic_peak_has_no_gap(target):
    assert report("spectrum", {"x": [0, 1]}, target=target, proposal={"normal": 0.3}).gap.truth == 0


def test_a_removable_singularity_is_no_peak():
    found = report("spectrum", {"x": [-9, 9]}, target="exp(-x^2*100)*sin(x)/x + 0.01", proposal={"normal": 5})
    assert found.gap.truth > 0.01


def test_a_constant_in_the_log_target_changes_nothing():
    found = report("spectrum", log_target="10^17 - x^2/2")
    assert found.acceptance == approx(2 / math.pi * math.atan(2), rel=1e-5)


def test_a_huge_log_target_is_warned_of():
    assert "rounding" in report_and_notes("spectrum", log_target="10^12*(x - exp(x))", proposal={"normal": "10^-6"})[1]


def test_mass_narrower_than_the_floats_gets_no_figures():
    found = report(reals={"x": ["10^99", "inf"]})
    assert found.gap.lower == 0 and found.gap.truth is None


@pytest.mark.parametrize("target", ["1/abs(x - 0.3)", "x^(x - 1)"])
def test_infinite_mass_at_a_point_gets_no_figures(target):
    found, said = report_and_notes("spectrum", {"x": [0, 1]}, target=target)
    assert found.acceptance is None and "may be infinite" in said


def test_a_start_on_a_peak_that_the_grids_do_not_resolve_gets_no_distances():
    target = "exp(-x^2/2) + 1e-20*exp(-(x/1e20)^2/2)"
    chain = {"kind": "metropolis", "reals": {"x": ["-1e90", "1e90"]}, "target": target, "proposal": {"normal": 1}}
    found = analyse(spec_from_object({"chain": chain, "start": 0.5}), Job(frozenset(["distance"])))
    assert [row.truth for row in found.mixing] == [None, None]
