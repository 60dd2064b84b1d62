"""Simulated burn-ins of draws against exact truths, and chains that must get none."""

import numpy as np
import pytest
from scipy import stats

import mcbound
from mcbound.analysis.draws import draws_dispatch
from mcbound.analysis.samplers.sampler_analysis import SamplerAnalysis

LINE = ["-inf", "inf"]


@pytest.fixture(autouse=True)
def _no_theorems(monkeypatch):
    monkeypatch.setattr(draws_dispatch, "draws_analysis", lambda spec, _, job: SamplerAnalysis(spec, job))


def report(step, start=0, effort=0.03, observe="x", **chain):
    space = {} if chain.keys() & {"reals", "integers"} else {"reals": {"x": LINE}}
    spec = {"chain": {"kind": "draws", "step": step, **space, **chain}, "start": start, "observe": {"f": observe}}
    return mcbound.bound(spec, only="distance,observe", effort=effort)


def assert_brackets(found, distances, mean):
    for row in found.mixing:
        truth = int(np.argmax(distances < float(row.epsilon)))
        assert row.simulated.low <= truth <= row.simulated.high <= 3 * truth
    assert found.observe["f"].mean == pytest.approx(mean, abs=4 * found.observe["f"].error)


@pytest.mark.parametrize("step", [["x ~ normal(0.9*x, 1)"], ["e ~ normal(0, 1)", "x = 0.9*x + e"]])
def test_an_autoregression(step):
    t, x = np.arange(1.0, 100)[:, None], np.linspace(-20, 20, 4001)
    laws = stats.norm.pdf(x, 10 * 0.9**t, np.sqrt((1 - 0.81**t) / 0.19))
    distances = np.abs(laws - stats.norm.pdf(x, 0, 0.19**-0.5)).sum(axis=1) * 0.005
    assert_brackets(report(step, 10), np.r_[1, distances], 0)


def test_a_lazy_beta_binomial():
    k = np.arange(21)
    matrix = (stats.betabinom.pmf(k, 20, k[:, None] + 1, 21 - k[:, None]) + np.eye(21)) / 2
    distances = np.array([np.abs(np.linalg.matrix_power(matrix, t)[0] - 1 / 21).sum() / 2 for t in range(200)])
    found = report(["p ~ beta(x + 1, 21 - x)", "x ~ binomial(20, p)"], integers={"x": [0, 20]}, lazy=0.5)
    assert_brackets(found, distances, 10)


def test_a_slow_return_from_afar_sets_no_lag():
    found = report(["x ~ normal(x - tanh(x), 1)"])
    assert found.mixing[1].simulated.high < 40


@pytest.mark.parametrize(
    ("mean", "words"),
    [
        ("x - x^3/1000", "escaped"),
        ("x/2 + (0 if x < 300 else 250)", "did not meet the runs from the start"),
        ("x/2 + (0 if x < 40 else 1 + x/2)", "drifted steadily away"),
        ("3*x", "range of floats"),
        ("x", "did not meet"),
        ("x - 0.4*x/(1 + x^2)", "did not meet"),
    ],
)
def test_a_chain_that_has_not_mixed_gets_no_burn_in(mean, words):
    found = report([f"x ~ normal({mean}, 1)"], effort=0.01)
    assert [row.simulated and row.simulated.high for row in found.mixing] == [None, None]
    assert found.observe["f"].mean is None
    assert words in " ".join(found.notes)


@pytest.mark.parametrize(("shape", "is_proper"), [(2.5, False), (2, True)])
def test_a_variance_that_sticks_near_zero(shape, is_proper):
    step = [
        "t[j] ~ normal(20*(j - 2)*x/(1 + x), sqrt(x/(1 + x))) for j in range(5)",
        f"x ~ inv_gamma({shape}, dot(t, t)/2)",
    ]
    found = report(step, 100, observe="log(x)", reals={"x": [0, "inf"]})
    assert (found.observe["f"].mean is not None) == is_proper
    assert ("no stationary law" in " ".join(found.notes)) != is_proper


def test_a_heavy_tail_keeps_its_burn_in_and_gets_no_mean():
    found = report(["x ~ student_t(1, x/2, 1)"])
    assert found.mixing[1].simulated.high < 30
    assert found.observe["f"].mean is None
