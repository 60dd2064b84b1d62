"""Samplers on reals against known laws, and each half of a coupled pair against a step written out in NumPy."""

import numpy as np
import pytest
from scipy import special, stats

from mcbound.errors import InputError
from mcbound.simulation.build import simulator_for
from mcbound.spec.load import spec_from_object

COVARIANCE = [[1, 0.8], [0.8, 2]]
N = stats.norm


def simulator(proposal, log_target="sum(2*log(x[k]) - x[k] for k in range(2))"):
    chain = {"kind": "metropolis", "reals": {"x": {"size": 2, "range": [0, "inf"]}}, "log_target": log_target}
    return simulator_for(spec_from_object({"chain": chain | {"proposal": proposal}}))


PROPOSALS = [
    ({"normal": [1, 2]}, lambda x: N(x, [1, 2])),
    ({"normal": 1.5, "mean": "[x[1]/2 + 1, x[0]]"}, lambda x: N(x[..., ::-1] * [0.5, 1] + [1, 0], 1.5)),
    ({"normal": {"covariance": COVARIANCE}}, None),
    ({"uniform": 2}, lambda x: stats.uniform(x - 2, 4)),
    ({"lognormal": 0.7}, lambda x: stats.lognorm(0.7, scale=x)),
    ({"langevin": 0.8}, lambda x: N(x + 0.8 * (2 / x - 1), np.sqrt(1.6))),
    ({"independent": "exp(-(x[0] + x[1])/3)"}, lambda x: stats.expon(0 * x, 3)),
]


@np.errstate(all="ignore")
def step(x, law, rng):
    y = law(x).rvs(random_state=rng) if law else x + rng.multivariate_normal([0, 0], COVARIANCE, len(x))
    ratio = stats.gamma.logpdf(y, 3) - stats.gamma.logpdf(x, 3) + (law(y).logpdf(x) - law(x).logpdf(y) if law else 0)
    return np.where((np.log(rng.random(len(x))) < ratio.sum(axis=1))[:, None], y, x)


@pytest.mark.parametrize(("proposal", "law"), PROPOSALS)
def test_runs_and_coupled_pairs_follow_the_kernel(proposal, law):
    found, rng, starts = simulator(proposal), np.random.default_rng(2), np.array([[1.0, 2.0], [2.0, 1.2]])
    run = found.run(starts[0], 60 * np.arange(1.0, 1501), rng)
    assert min(stats.kstest(column, stats.gamma(3).cdf).pvalue for column in run.states.T) > 1e-4
    settled = rng.gamma(3, size=(20_000, 2))
    assert run.accepted / run.proposed == pytest.approx(np.mean(step(settled, law, rng) != settled), abs=0.02)
    pairs = np.tile(starts, (800, 1, 1))
    met = np.array([found.meet(x, y, 1, rng) for x, y in pairs]) == 1
    assert met.mean() > 0.1 and np.array_equal(met, (pairs[:, 0] == pairs[:, 1]).all(axis=1))
    for k, start in enumerate(starts):
        wanted = step(np.tile(start, (5000, 1)), law, rng)
        for way in ([1, 0], [0, 1], [1, -1]):
            assert stats.ks_2samp(pairs[:, k] @ way, wanted @ way, method="asymp").pvalue > 1e-4


def test_an_independent_normal_proposal_that_equals_the_target_is_always_accepted():
    log_target = "-((x[0] - 9)^2 - (x[0] - 9)*(x[1] - 7) + (x[1] - 7)^2)/1.5"
    found = simulator({"independent": f"exp({log_target})"}, log_target)
    run = found.run(np.ones(2), np.arange(1.0, 5001), np.random.default_rng(0))
    assert run.accepted == 5000 and run.states.mean(axis=0) == pytest.approx([9, 7], abs=0.06)
    assert np.cov(run.states.T) == pytest.approx(np.array([[1, 0.5], [0.5, 1]]), abs=0.08)


def test_the_gradient_agrees_with_differences():
    def f(a, b):
        terms = sum(np.logaddexp(0, k * a - b) for k in range(1, 5))
        return terms + max(a * b * np.sin(a), b / a) + special.gammaln(a) * (b if a > 1 else a**b)

    text = "sum(log(1 + exp(k*a - b)) for k in range(1, 5)) + max(a*b*sin(a), b/a) + lgamma(a) * (b if a > 1 else a^b)"
    chain = {"kind": "metropolis", "reals": {"a": [0, 9], "b": [0, 9]}, "log_target": text, "proposal": {"normal": 1}}
    found = simulator_for(spec_from_object({"chain": chain}))
    for x in np.random.default_rng(0).uniform(0.2, 3, (20, 2)):
        assert found.gradient(x) == pytest.approx([(f(*x + h) - f(*x - h)) / 2e-6 for h in 1e-6 * np.eye(2)], abs=1e-6)


def test_an_undefined_target_is_reported_with_the_proposed_state():
    chain = {"kind": "metropolis", "reals": {"x": {"size": 2, "range": [-9, 9]}}, "proposal": {"normal": 1}}
    chain["log_target"] = "sum(2*log(x[k]) - x[k] for k in range(2))"
    with pytest.raises(InputError, match=r"undefined or infinite at .*x\[\d\] = -"):
        simulator_for(spec_from_object({"chain": chain})).run(np.ones(2), np.array([1e4]), np.random.default_rng(0))
