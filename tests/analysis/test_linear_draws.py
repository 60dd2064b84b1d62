"""Whole reports on linear steps, against the closed forms of normal laws."""

import math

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


def repeated_root(order, root):
    """The autoregression (1 - root L)^order x = noise."""
    names = "abcdefghij"[:order]
    mean = " - ".join(f"{math.comb(order, j)}*(-{root})^{j}*{name}" for j, name in enumerate(names, 1))
    shifts = [f"{names[j]} = {names[j - 1]}" for j in range(order - 1, 0, -1)]
    return [f"z ~ normal(-{mean}, 1)", *shifts, "a = z"], [1] * order, names


def test_repeated_roots_keep_their_variance_and_get_no_rate_that_is_only_rounding():
    found = report(*repeated_root(3, 0.99), "proof,spectrum,observe", observe={"a": "a"})
    k = np.arange(20_000)
    assert found.observe["a"].variance == pytest.approx((((k + 1) * (k + 2) / 2 * 0.99**k) ** 2).sum(), rel=1e-6)
    assert report(*repeated_root(6, 0.5), "spectrum").spectrum.slem in (None, pytest.approx(0.5, rel=1e-3))


def test_a_stable_step_is_not_refused_for_the_rounding_of_its_eigenvalues():
    assert "rounding hides" in report(*repeated_root(10, 0.99), "spectrum").render()
    for order, root in (2, 1), (4, 1.5):
        with pytest.raises(mcbound.InputError, match="never forgets"):
            report(*repeated_root(order, root), "spectrum")
