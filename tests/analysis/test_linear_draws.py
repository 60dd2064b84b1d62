"""Whole reports on linear steps, against the closed forms of normal laws."""

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import solve_discrete_lyapunov

import mcbound


def report(step, start, names="x", only=None, **keys):
    chain = {"kind": "draws", "reals": {name: ["-inf", "inf"] for name in names}, "step": step}
    return mcbound.bound({"chain": chain, "start": start, **keys}, only=only)


@pytest.mark.parametrize("seed", range(6))
def test_autoregressions_in_any_units(seed):
    rng = np.random.default_rng(seed)
    a, sd, mean = round(rng.uniform(-0.95, 0.95), 2), 10.0 ** int(rng.integers(-5, 5)), int(rng.integers(-99, 99))
    found = report([f"e ~ normal(0, {sd})", f"x = {mean} + {a}*(x - {mean}) + e"], mean + 8 * sd, observe={"x": "x"})
    z = np.linspace(-20, 20, 40_001)

    def distance(k):
        law = stats.norm(8 * a**k * np.sqrt(1 - a * a), np.sqrt(1 - a ** (2 * k)))
        return np.abs(law.pdf(z) - stats.norm.pdf(z)).sum() / 2000

    for row in found.mixing:
        assert row.truth == next(k for k in range(1, 999) if distance(k) < row.epsilon) <= row.bound <= row.truth + 3
    assert abs(a) <= found.contraction <= abs(a) + 1e-3
    figures = found.observe["x"]
    assert figures.autocorrelation_time == pytest.approx((1 + a) / (1 - a))
    assert figures.transient == pytest.approx([mean + 8 * sd * a**k for k in figures.steps])


def test_a_second_order_autoregression_with_and_without_a_derived_coordinate():
    step = ["e ~ normal(0, 1)", "old = x", "x = 1.2*x - 0.5*y + e", "y = old"]
    plain = report(step, [9, 0], "xy", observe={"x": "x"})
    covariance = solve_discrete_lyapunov(np.array([[1.2, -0.5], [1, 0]]), np.diag([1.0, 0]))
    assert plain.observe["x"].variance == pytest.approx(covariance[0, 0])
    assert 0.5**0.5 <= plain.contraction < 0.72
    more = report([*step, "s = x + y"], [9, 0, 0], "xys", "proof,distance")
    assert [row.bound for row in more.mixing] == [row.bound + 1 for row in plain.mixing]


def test_a_random_walk_is_refused():
    with pytest.raises(mcbound.InputError, match="eigenvalue of size 1,"):
        report(["x ~ normal(x, 1)"], 0)


def test_explain_names_the_parameters():
    assert "x ~ normal(mean = x/2, sd = 3)" in report(["x ~ normal(x/2, 3)"], 0, only="proof").render(explain=True)
