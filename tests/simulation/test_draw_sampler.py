"""A step of draws: its law, each side of its coupling, and its refusals."""

import numpy as np
import pytest
from scipy import stats

from mcbound.errors import InputError
from mcbound.estimates.sampling import sample
from mcbound.simulation.build import simulator_for
from mcbound.spec.load import load_spec, spec_from_object

LINE = ["-inf", "inf"]
CASES = {
    "normal(t, 2)": lambda t: stats.norm(t, 2),
    "normal(1, t)": lambda t: stats.norm(1, t),
    "lognormal(t, 2)": lambda t: stats.lognorm(2, scale=np.exp(t)),
    "student_t(t, t, 2)": lambda t: stats.t(t, t, 2),
    "uniform(t, 3*t)": lambda t: stats.uniform(t, 2 * t),
    "gamma(t, 3*t)": lambda t: stats.gamma(t, scale=1 / (3 * t)),
    "gamma(t/1000, 1)": lambda t: stats.gamma(t / 1000),
    "inv_gamma(3, t)": lambda t: stats.invgamma(3, scale=t),
    "exponential(t) T[t, inf]": lambda t: stats.expon(t, 1 / t),
    "normal(-15*t, 1) T[0, inf]": lambda t: stats.truncnorm(15 * t, np.inf, -15 * t),
    "beta(t, 2)": lambda t: stats.beta(t, 2),
    "bernoulli(t/3)": lambda t: stats.bernoulli(t / 3),
    "binomial(10*t, 0.3)": lambda t: stats.binom(10 * t, 0.3),
    "poisson(3*t)": lambda t: stats.poisson(3 * t),
    "categorical([t, 1, 2])": lambda t: stats.rv_discrete(values=([0, 1, 2], np.array([t, 1, 2]) / (t + 3))),
}


def spec(step, size, **chain):
    return spec_from_object({"chain": {"kind": "draws", "step": step, **chain}, "start": [1] * size})


@pytest.fixture(scope="module")
def every_law():
    step = [f"v[{k}] ~ {law}" for k, law in enumerate(CASES)]
    step += ["e ~ normal(0, 1)", f"v[{len(CASES)}] = t + t*e", "t = t"]
    return simulator_for(spec(step, len(CASES) + 2, reals={"t": LINE, "v": {"size": len(CASES) + 1, "range": LINE}}))


@pytest.mark.parametrize("near", [0, np.inf])
def test_each_side_of_a_pair_is_the_chain(every_law, near):
    simulator, rng, count = every_law.meeting_below(near), np.random.default_rng(0), 10_000
    pairs = np.ones((count, 2, len(CASES) + 2)) * [[1.0], [2.0]]
    for x, y in pairs:
        simulator.couple(x, y, 1, rng)
    for k, law in enumerate([*CASES.values(), lambda t: stats.norm(t, t)], 1):
        for side in range(2):
            found = pairs[:, side, k]
            points = np.quantile(found, np.linspace(0.01, 0.99, 30), method="lower")
            assert np.abs((found[:, None] <= points).mean(axis=0) - law(side + 1).cdf(points)).max() < 0.021, k
    if near:
        assert np.mean(pairs[:, 0, 1] == pairs[:, 1, 1]) == pytest.approx(2 * stats.norm.cdf(-0.25), abs=0.02)
        assert np.mean(pairs[:, 0, -1] == pairs[:, 1, -1]) > 0.5


def test_hundreds_of_draws_meet():
    step = ["x[i] ~ normal(0.4*(x[(i + 199) % 200] - x[(i + 1) % 200]), 1) for i in range(200)"]
    simulator, rng = simulator_for(spec(step, 200, reals={"x": {"size": 200, "range": LINE}})), np.random.default_rng(0)
    assert max(simulator.meet(np.zeros(200), rng.normal(size=200), 200, rng) for _ in range(5)) < 100


def test_runs_that_only_converge_do_not_meet():
    simulator = simulator_for(spec(["c ~ bernoulli(0.5)", "x = x/2 + c"], 1, reals={"x": LINE}))
    assert simulator.meet(np.zeros(1), np.ones(1), 1000, np.random.default_rng(0)) == np.inf


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("x ~ normal(0, x - 3)", r"normal\(0, -2\), where sd must be positive"),
        ("x ~ normal(1/(x - 1), 1)", "a parameter is undefined"),
        ("x ~ normal(x - 30, 1)", "outside its range"),
        ("x ~ normal(0, 1) T[3*x, 2]", "must leave some values"),
    ],
)
def test_a_fault_has_its_line_and_state(tmp_path, statement, words):
    path = tmp_path / "step.yaml"
    path.write_text(f"chain:\n  kind: draws\n  reals: {{x: [0, inf]}}\n  step:\n    - {statement}\nstart: 1\n")
    with pytest.raises(InputError, match=f"{words}.*from x = 1;") as caught:
        simulator_for(load_spec(str(path))).run(np.ones(1), np.ones(1), np.random.default_rng(0))
    assert caught.value.location.line == 5


def test_a_sample_keeps_integers_and_thins():
    chain = spec(["p ~ beta(k + 1, 6 - k)", "k ~ binomial(5, p)"], 2, integers={"k": [0, 5]}, reals={"p": [0, 1]})
    header, rows = sample(chain, 20, 1)
    rows = list(rows)
    assert header == ["k", "p"]
    assert {tuple(map(type, row)) for row in rows} == {(int, float)}
    assert list(sample(chain, 20, 1, 5)[1]) == rows[::5]
