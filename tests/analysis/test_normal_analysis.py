import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from references.real_chains import PLANE, report, spec
from scipy import stats

from mcbound.analysis.pipeline import run
from mcbound.analysis.samplers.normal_analysis import normal_gibbs_analysis
from mcbound.errors import InputError, LimitError
from mcbound.hypotheses.reals.normal_precision import positive_precision
from mcbound.job import Job
from mcbound.models.samplers.normal_gibbs import normal_gibbs
from mcbound.numerics.interval import Interval
from mcbound.simulation.normal_simulator import NormalSimulator
from mcbound.theorems.samplers import normal_random_scan

SPACE = {name: ["-inf", "inf"] for name in "abc"}
PATH = "-sum(x[k]^2 for k in range(d))/2 + 0.48*sum(x[k]*x[k + 1] for k in range(d - 1))"
MIXED = "-(a - 1)^2 - (a - 2*b + 3)^2/2 - (b + c)^2/2"
PRECISION, MODE = np.array([[3.0, -2, 0], [-2, 5, 1], [0, 1, 1]]), np.array([1.0, 2, -2])


def gibbs(reals=SPACE, **keys):
    return spec(reals, kind="gibbs", **keys)


def path(d, **keys):
    return gibbs({"x": {"size": d, "range": ["-inf", "inf"]}}, log_target=PATH, params={"d": d}, **keys)


def analysed(written, *parts):
    return run(normal_gibbs_analysis(written, Job(frozenset(parts))))


def test_sweeps_on_a_path_have_youngs_rate_and_sharp_mixing_times():
    found = analysed(path(50, scan="systematic", start=[10] * 50), "proof", "spectrum", "distance")
    rate = (0.96 * math.cos(math.pi / 51)) ** 2
    assert rate <= found.contraction < rate + 1e-3 and found.spectrum.slem == approx(rate)
    assert [(row.truth, row.bound) for row in found.mixing] == [(37, 37), (75, 75)]


@pytest.mark.parametrize("keys", [{}, {"lazy": 0.5}, {"time": "continuous"}])
def test_a_random_scans_gap(keys):
    gap = (1 - 0.96 * math.cos(math.pi / 21)) / 20 * (1 - keys.get("lazy", 0))
    found = analysed(path(20, **keys), "proof", "spectrum")
    assert gap * (1 - 1e-9) < found.gap.lower < gap < found.gap.upper < gap * (1 + 1e-9)
    assert found.gap.truth == approx(gap)


def test_a_random_scans_burn_in_holds_over_every_scan_whatever_the_witness():
    chain, start, rng = normal_gibbs(gibbs(log_target=MIXED)), MODE + 1, np.random.default_rng(0)
    updates = [np.eye(3) - np.outer(np.eye(3)[i], PRECISION[i]) / PRECISION[i, i] for i in range(3)]
    gap = 1 - max(np.linalg.eigvals(sum(updates) / 3).real)
    energy = np.mean(
        [
            (v := np.linalg.multi_dot([*scan, start - MODE])) @ PRECISION @ v
            for scan in itertools.product(updates, repeat=5)
        ]
    )
    second = np.outer(start - MODE, start - MODE)
    for count in range(1, 201):
        second = sum(update @ second @ update.T for update in updates) / 3
        assert count != 5 or (second * PRECISION).sum() == approx(energy)
    by_the_mean = 2 * stats.norm.cdf(math.sqrt((second * PRECISION).sum()) / 2) - 1
    for centre in (chain.centre, start * chain.scales.mid, rng.normal(size=3)):
        witness = normal_random_scan.Witness(rng.normal(size=3), centre)
        bounds, (curve,) = normal_random_scan.verify(
            chain, *positive_precision(chain, None), Interval(start) * chain.scales, witness
        )
        assert bounds[0].lower <= gap <= bounds[0].upper and by_the_mean <= curve.distance(200) < 0.01
        assert curve.distance(2) == 1


@pytest.mark.parametrize(
    "keys",
    [
        {"log_target": MIXED},
        {"target": "3*exp(-(a - 1)^2) / exp((a - 2*b + 3)^2/2) * sqrt(exp(-(b + c)*(c + b)))"},
        {"log_target": "log(pi*exp(-(a - 1)^2)) - (sqrt(2)*(a - 2*b + 3))^2/4 - (pi*b + pi*c)^2/(2*pi^2)"},
    ],
)
def test_a_normal_target_is_recognised_however_it_is_written(keys):
    chain = normal_gibbs(gibbs(**keys))
    assert chain.precision.mid * np.outer(chain.scales.mid, chain.scales.mid) == approx(PRECISION)
    assert chain.centre / chain.scales.mid == approx(MODE)


@pytest.mark.parametrize(
    "keys",
    [
        {"log_target": f"{MIXED} - {more}"}
        for more in ("a^4/10^30", "abs(a)", "a*b*c", "a^2*b", "1/(1 + a^2)", "(a > 9)")
    ]
    + [{"log_target": MIXED, "where": "a < 50"}, {"target": f"exp({MIXED}) + 10^-300"}, {"target": f"-exp({MIXED})"}]
    + [{"log_target": MIXED, "reals": SPACE | {"a": [-99, "inf"]}}],
)
def test_a_target_that_is_nearly_normal_is_not(keys):
    assert normal_gibbs(gibbs(**keys)) is None


def test_a_linear_regression_has_its_least_squares_moments():
    rng = np.random.default_rng(4)
    x, y = rng.normal([0, 5, 2000], size=(30, 3)).round(2), rng.normal(size=30).round(2)
    formula = "-sum((y[i] - a*X[i][0] - b*X[i][1] - c*X[i][2])^2 for i in range(30))/2"
    keys = {"params": {"X": x.tolist(), "y": y.tolist()}, "observe": {"b": "b"}, "scan": "systematic"}
    found = analysed(gibbs(log_target=formula, **keys), "proof", "observe", "distance")
    assert found.observe["b"].mean == approx(np.linalg.lstsq(x, y)[0][1])
    assert found.observe["b"].variance == approx(np.linalg.inv(x.T @ x)[1, 1])
    assert all(row.truth <= row.bound for row in found.mixing) and found.mixing[1].bound < 1.2 * found.mixing[1].truth


@pytest.mark.parametrize(
    ("formula", "error", "words"),
    [
        ("-(a + b - 1)^2 - c^2", InputError, r"no curvature along the direction \(a, b\) = \(1, -1\)"),
        ("-(a + 3*b + 0.7*c)^2", InputError, "no curvature"),
        ("-a^2 - b^2 + c", InputError, "no curvature along the direction of c"),
        ("-a^2 - b^2 + 3*a*b - c^2", InputError, r"curves upward along the direction \(a, b\) = \(1, 1\)"),
        ("-(a + b)^2 - a^2/10^20 - c^2", LimitError, "too nearly so for floats"),
    ],
)
def test_an_improper_target_is_refused_with_its_direction(formula, error, words):
    with pytest.raises(error, match=words):
        normal_gibbs_analysis(gibbs(log_target=formula), Job())


def test_two_reals_get_the_proofs_beside_the_grids():
    keys = {"kind": "gibbs", "log_target": "-(u^2 - 1.6*u*v + v^2) / 0.72", "start": [3, 3]}
    found = report("proof", PLANE, **keys)
    assert found.gap.lower <= Fraction(1, 10) <= found.gap.upper < found.gap.lower + 1e-12
    found = report("proof,spectrum", PLANE, scan="systematic", **keys)
    assert 0.64 <= found.contraction < 0.642 and found.beta.bound == approx(0.8) and found.gap.lower == approx(0.2)


@pytest.mark.parametrize("keys", [{}, {"scan": "systematic", "lazy": 0.5}, {"time": "continuous"}])
def test_runs_have_the_computed_moments_and_pairs_keep_their_laws(keys):
    written, rng = gibbs(log_target=MIXED, observe={"a": "a"}, **keys), np.random.default_rng(5)
    simulator = NormalSimulator(written, normal_gibbs(written))
    states = simulator.run(MODE, np.arange(20_000.0), rng).states
    assert states.mean(axis=0) == approx(MODE, abs=0.12) and np.cov(states.T) == approx(
        np.linalg.inv(PRECISION), abs=0.12
    )
    series = simulator.observe(states)[:, 0] - MODE[0]
    time = 1 + 2 * sum(series[lag:] @ series[:-lag] for lag in range(1, 60)) / (series @ series)
    assert analysed(written, "observe").observe["a"].autocorrelation_time == approx(time, rel=0.3)
    pairs = rng.multivariate_normal(MODE, np.linalg.inv(PRECISION), 600)[:, None] + [[0.03], [0]]
    for x, y in pairs:
        assert (simulator.meet(x, y, 3, rng) <= 3) == np.array_equal(x, y)
    assert pairs[:, 1].mean(axis=0) == approx(MODE, abs=0.2)
    assert all(simulator.meet(x + 50, y, 2000, rng) < 2000 for x, y in pairs[:20])
