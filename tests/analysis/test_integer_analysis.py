"""Reports on steps of draws that carry an integer, against closed forms."""

import math
import random

import numpy as np
import pytest
from scipy import stats

import mcbound
from mcbound.analysis.draws.integer_analysis import integer_draws_analysis
from mcbound.job import Job
from mcbound.models.draws.inlined_step import inlined
from mcbound.models.draws.integer_transitions import integer_step
from mcbound.search.draws.integer_ranges import held_range
from mcbound.spec.load import spec_from_object
from mcbound.theorems.draws import moment_drift


def written(high, step, start, observe=None, **chain):
    more = {"observe": observe} if observe else {}
    return {"chain": {"kind": "draws", "integers": {"x": [0, high]}, "step": step, **chain}, "start": start, **more}


def thinning(keep, mean):
    return [f"kept ~ binomial(x, {keep})", f"new ~ poisson({mean})", "x = kept + new"]


def test_wright_fisher_has_its_eigenvalue_and_its_chance_of_fixation():
    report = mcbound.bound(written(20, ["x ~ binomial(20, 0.05 + 0.85*x/20)"], 0))
    assert report.spectrum.slem == pytest.approx(0.85)
    assert all(row.lower == row.bound == row.truth for row in report.mixing)
    absorbed = mcbound.bound(written(20, ["x ~ binomial(20, x/20)"], 5)).absorption
    fixed = absorbed.probability[absorbed.starts.index(5)][absorbed.classes.index([20])]
    assert 0.2499 < fixed.lower <= 0.25 <= fixed.upper < 0.2501


@pytest.mark.parametrize("seed", range(4))
def test_thinning_matches_its_closed_form(seed):
    rng, k = random.Random(seed), np.arange(400)
    keep, mean, start, lazy = rng.randint(3, 8) / 10, rng.randint(1, 4), rng.randint(20, 50), seed % 2 / 2
    report = mcbound.bound(written("inf", thinning(keep, mean), start, lazy=lazy))

    def law(t):
        arrivals = stats.poisson.pmf(k, mean * (1 - keep**t) / (1 - keep))
        return np.convolve(stats.binom.pmf(k, start, keep**t), arrivals)[:400]

    assert all(row.lower == row.bound == row.truth for row in report.mixing)
    assert len(report.distance) > 2
    for row in report.distance:
        mixed = sum(stats.binom.pmf(t, row.steps, 1 - lazy) * law(t) for t in range(row.steps + 1))
        truth = np.abs(mixed - law(10**4)).sum() / 2
        assert (row.lower or 0) <= truth <= row.bound <= truth + 1e-5
        assert row.truth == pytest.approx(truth, rel=1e-5)


@pytest.mark.parametrize(
    ("step", "mean"),
    [
        (["x ~ poisson(1 + 0.6*x)"], 2.5),
        (["g ~ gamma(2 + x, 1.5)", "x ~ poisson(g)"], 4.0),
        (["a ~ poisson(0.5)", "x = max(x + a - 1, 0)"], 0.25),
        (["b ~ bernoulli(0.25)", "x = 0 if b else x + 1"], 3.0),
    ],
)
def test_unbounded_chains_are_proved_and_have_their_means(step, mean):
    report = mcbound.bound(written("inf", step, 9, {"x": "x"}))
    assert all(row.bound == row.truth > 0 for row in report.mixing)
    assert report.observe["x"].mean == pytest.approx(mean, rel=1e-5)


@pytest.mark.parametrize(
    "step",
    [
        ["x ~ poisson(1 + 1.01*x)"],
        ["a ~ poisson(1)", "x = max(x + a - 1, 0)"],
        ["x ~ poisson(1 + (x/2 if x < 10^9 else 2*x))"],
        ["a ~ binomial(x, 0.5 if x != 10^9 else 2)", "x = a + 1"],
        ["a ~ binomial(x, 0.5)", "x = x if x == 500 else a"],
    ],
)
def test_nothing_is_proved_of_a_chain_that_escapes_fails_or_is_trapped_far_out(step):
    spec, job = spec_from_object(written("inf", step, 3)), Job(effort=0.1)
    assert integer_draws_analysis(spec, inlined(spec.chain), job) is None
    assert "Nothing is proved" in job.notes[-1]


def test_a_narrow_range_bounds_its_distance_from_the_true_law_and_a_bad_witness_is_rejected():
    spec = spec_from_object(written("inf", thinning(0.5, 2), 0))
    moments = moment_drift.Moments(integer_step(inlined(spec.chain), spec.chain.space.axes, (0,)))
    found = held_range(spec, moments, (0, 16), 0, Job())
    truth = (np.abs(found.chain.pi - stats.poisson.pmf(range(17), 4)).sum() + stats.poisson.sf(16, 4)) / 2
    assert 1e-7 < truth <= found.exterior.mass < 0.01
    transitions, lost = moments.chain.truncated([(0, 16)], Job())
    for times in (np.ones(17), np.full(17, math.inf), np.full(17, -1.0), np.full(17, math.nan)):
        claim, exterior = moment_drift.verify(moments, transitions, lost, found.chain, moment_drift.Witness(4, times))
        assert not claim.proved and exterior is None


@pytest.mark.parametrize("lazy", [0, 0.5])
def test_a_coordinate_that_is_not_carried_costs_a_step(lazy):
    """The joint law's density against pi is a function of p alone, so its distance is that of p."""
    step, k = ["p ~ beta(1 + x, 7 - x)", "x ~ binomial(6, p)"], np.arange(7)
    report = mcbound.bound(written(6, step, [6, 0.5], reals={"p": [0, 1]}, lazy=lazy))
    matrix = stats.betabinom.pmf(k, 6, 1 + k[:, None], 7 - k[:, None])
    densities = stats.beta.pdf((np.arange(4000) + 0.5) / 4000, 1 + k[:, None], 7 - k[:, None])
    assert len(report.distance) > 2
    for row in report.distance:
        weights = stats.binom.pmf(range(row.steps + 1), row.steps, 1 - lazy)
        before = sum(w * np.linalg.matrix_power(matrix, t)[6] for t, w in enumerate(weights[1:]))
        truth = (np.abs(before @ densities - 1).mean() + weights[0]) / 2
        assert row.truth is None
        assert (row.lower or 0) <= truth <= row.bound <= 1.5 * truth + 1e-7


def test_a_rare_jump_past_every_truncation_gives_no_means():
    """The mean is 2.02, where each truncation has 2."""
    step = ["a ~ bernoulli(0.5)", "b ~ bernoulli(10^-6)", "c ~ bernoulli(0.5)", "x = a*x + 2*c + 10000*b"]
    report = mcbound.bound(written("inf", step, 0, {"x": "x"}), effort=0.1)
    figures = report.observe["x"]
    assert figures.mean is None and figures.variance is None and not figures.transient
    assert all(row.bound for row in report.mixing)


def test_an_infinite_variance_has_no_autocorrelation_time():
    report = mcbound.bound(written("inf", ["b ~ bernoulli(0.5)", "x = 0 if b else x + 1"], 0, {"f": "1.9^x"}))
    assert report.observe["f"].autocorrelation_time is None
