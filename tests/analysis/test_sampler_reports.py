"""Whole reports on samplers that are not listed, against chains of one statistic and closed forms."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom, ncx2

import mcbound
from mcbound.report.plots import sweep_figure
from mcbound.simulation import replicates


def spins(n, b, **keys):
    chain = {"kind": "gibbs", "integers": {"s": {"size": n, "values": [-1, 1]}}, "log_target": f"{b}*sum(s)^2/(2*{n})"}
    return {"chain": chain | keys.pop("chain", {}), "start": [1] * n, **keys}


def walk(log_target, scale=1, size=3, **keys):
    reals = {"x": {"size": size, "range": ["-inf", "inf"]}}
    chain = {"kind": "metropolis", "reals": reals, "log_target": log_target, "proposal": {"normal": scale}}
    return {"chain": chain | keys.pop("chain", {}), "start": [0] * size, **keys}


def report(spec, only="distance,observe", effort=0.2):
    return mcbound.bound(spec, only=only, effort=effort)


def magnetisation_distances(n, b, lazy, steps):
    """From all plus the spins stay exchangeable, so the count of plus spins has the whole distance."""
    k = np.arange(n + 1)
    m = 2 * k - n
    up, down = (n - k) / n * expit(2 * b * (m + 1) / n), k / n * expit(-2 * b * (m - 1) / n)
    matrix = (1 - lazy) * (np.diag(up[:-1], 1) + np.diag(down[1:], -1))
    matrix += np.diag(1 - matrix.sum(axis=1))
    pi = binom.pmf(k, n, 0.5) * np.exp(b * m**2 / (2 * n))
    laws = [np.eye(n + 1)[n]]
    for _ in range(steps):
        laws.append(laws[-1] @ matrix)
    return np.abs(laws - pi / pi.sum()).sum(axis=1) / 2, laws @ m, pi @ m**2 / pi.sum()


@pytest.mark.parametrize(("b", "lazy"), [(0.5, 0), (1.2, 0.5)])
def test_the_simulated_range_holds_the_truth(b, lazy):
    spec = spins(30, b, chain={"lazy": lazy}, observe={"m": "sum(s)", "square": "sum(s)^2"})
    found = report(spec, "proof,distance,observe")
    distances, means, square = magnetisation_distances(30, b, lazy, 30_000)
    assert found.chain.simulated and found.chain.states == 2**30
    for row in found.mixing:
        truth = int(np.argmax(distances < row.epsilon))
        assert row.simulated.low <= truth <= row.simulated.high <= 5 * truth
        assert row.simulated.low > int(np.argmax(distances < row.epsilon + 0.2))
        assert row.truth is None and (row.bound >= truth if b < 1 else row.bound is None)
    assert all((row.simulated.low or 0) <= distances[row.steps] <= row.simulated.high for row in found.distance)
    figures, warm_up = found.observe["square"], found.observe["m"]
    assert abs(figures.mean - square) < 4 * figures.error < square / 10
    assert abs(warm_up.transient[0] - means[warm_up.steps[0]]) < 4 * warm_up.errors["transient.0"]


def test_a_chain_that_is_normal_at_every_step():
    # Crank-Nicolson proposals are always accepted, and make an autoregression.
    proposal = {"normal": 0.6, "mean": "[0.8*v for v in x]"}
    found = report(walk("-dot(x, x)/2", chain={"proposal": proposal}, observe={"x": "x[0]"}) | {"start": [6, 0, 0]})

    def distance(k):
        variance, shift = 1 - 0.64**k, 6 * 0.8**k
        centre = shift / (1 - variance)
        radius = (shift**2 - 3 * (1 - variance) * np.log(variance)) * variance / (1 - variance) ** 2
        return ncx2.cdf(radius / variance, 3, (centre - shift) ** 2 / variance) - ncx2.cdf(radius, 3, centre**2)

    for row in found.mixing:
        truth = next(k for k in range(1, 99) if distance(k) < row.epsilon)
        assert truth / 2 <= row.simulated.low <= truth <= row.simulated.high <= 2 * truth
    assert found.acceptance == pytest.approx(1)
    assert found.observe["x"].autocorrelation_time == pytest.approx(9, rel=0.1)


@pytest.mark.parametrize(
    ("spec", "sign"),
    [
        (spins(60, 2.5), "every site at its lowest"),
        (walk("log(exp(-dot(x, x)/2) + exp(-sum((v - 12)^2 for v in x)/2))"), "a mode near [12, 12, 12]"),
        (walk("-(x[0] + x[1])^2 - x[2]^2"), "improper"),
        (walk("-dot(x, x)/2", 1e4), "never moved"),
        (walk("-dot(x, x)/2", 1e-4), "did not meet"),
    ],
)
def test_a_sampler_that_has_not_mixed_gets_no_burn_in(spec, sign):
    name = next(iter(spec["chain"].get("reals") or spec["chain"]["integers"]))
    found = report(spec | {"observe": {"first": f"{name}[0]"}}, effort=0.05)
    assert [row.simulated.high for row in found.mixing + found.distance] == [None] * len(found.mixing + found.distance)
    assert found.observe["first"].mean is None and sign in " ".join(found.notes)


def test_a_mode_that_is_reached_late_sets_the_burn_in():
    found = report(walk("log(exp(-dot(x, x)/2) + exp(-((x[0] - 7)^2 + x[1]^2 + x[2]^2)/2))", observe={"x": "x[0]"}))
    figures = found.observe["x"]
    assert abs(figures.mean - 3.5) < 4 * figures.error
    assert found.mixing[1].simulated.high > 1.5 * figures.autocorrelation_time > 300


def test_a_shuffle_gets_the_lower_side_and_a_reason():
    swap = {"for": {"j": [0, 19], "k": [0, 19]}, "to": {"d[j]": "d[k]", "d[k]": "d[j]"}, "prob": "1/400"}
    found = report({"chain": {"kind": "moves", "integers": {"d": {"permutation": 20}}, "moves": [swap]}})
    # Random transpositions mix at about n log(n) / 2 steps.
    assert 20 <= found.mixing[0].simulated.low <= 45 and found.mixing[0].simulated.high is None
    assert "only a lower side" in " ".join(found.notes)


def test_the_seed_decides_the_report_and_the_cores_do_not(monkeypatch):
    def figures(cores, seed):
        monkeypatch.setattr(replicates, "cores", lambda: cores)
        return report(walk("-dot(x, x)/2", observe={"x": "x[0]"}, seed=seed), effort=0.02).to_dict()

    assert figures(1, 0) == figures(3, 0) != figures(3, 1)


def test_the_page_and_the_plot_show_the_range():
    found = mcbound.bound(walk("-dot(x, x)/2"), effort=0.05, detail=True)
    low, high = found.mixing[0].simulated.low, found.mixing[0].simulated.high
    assert f"~{low} to {high}" in found.render() and rf"{low}\mbox{{ to }}{high}" in found.render("latex")
    assert {"simulated, low", "simulated, high"} <= {line.get_label() for line in found.plot().axes[0].lines}


def test_an_undefined_target_is_reported_with_its_state():
    with pytest.raises(mcbound.InputError, match=r"x\[0\] = -"):
        report(walk("log(x[0] + 1) - dot(x, x)/2"))


def test_a_mean_that_does_not_exist_is_not_given():
    spec = walk("-sum(log(1 + v^2) for v in x)", 2, observe={"x": "x[0]", "near": "abs(x[0]) < 1"})
    found = report(spec, "observe")
    assert found.observe["x"].mean is None
    assert found.observe["near"].mean is None or found.observe["near"].mean == pytest.approx(0.5, abs=0.05)


def test_a_sweep_draws_the_simulated_distances():
    specs = [walk("-dot(x, x)/2", "s", params={"s": scale}) for scale in (1, 2)]
    reports = [mcbound.bound(spec, only="distance", effort=0.02, detail=True) for spec in specs]
    panel = sweep_figure(reports, ["s"])[0].axes[-1]
    assert sum(len(line.get_xdata()) > 10 for line in panel.lines) == 2
