"""Random independence samplers, whose figures have closed forms, across `where`, zeros, `lazy` and time."""

import math

import numpy as np
import pytest
from pytest import approx
from references.real_chains import HALF, LONG, report, spec
from scipy.integrate import quad

from mcbound.estimates.sampling import sample


def mass(rate, low, high):
    return (math.exp(-rate * low) - math.exp(-rate * high)) / rate


@pytest.mark.parametrize("seed", range(12 * LONG))
def test_exponential_targets_and_proposals(seed):
    """The target is e^(-a x) on a part of the range, and the proposal e^(-b x), with b < a, inside `where`."""
    random = np.random.default_rng(seed)
    a, b, low, high = random.uniform([1, 0.05, 0.1, 1.5], [3, 0.9, 1, 4]).round(2).tolist()
    end, lazy, timed = [5, math.inf][seed % 2], [0, 0.3, 0.8][seed % 3], seed % 4 > 1
    cuts = [f"x >= {low}", f"x <= {high}"][:: random.choice([1, -1])]
    keys = [
        {"target": f"exp(-{a}*x)", "where": " and ".join(cuts)},
        {"target": f"exp(-{a}*x)*({cuts[0]})", "where": cuts[1]},
        {"log_target": f"-{a}*x + log({cuts[0]}) + log({cuts[1]})"},
    ][random.integers(3)]
    total = mass(b, low if ">=" in keys.get("where", "") else 0, high if "<=" in keys.get("where", "") else end)
    keys |= {"reals": {"x": [0, str(end)]}, "proposal": {"independent": f"exp(-{b}*x)"}, "lazy": lazy, "start": low}
    keys |= {"time": "continuous"} if timed else {}
    found = report("spectrum,proof,distance,observe", steps=[1, 7, 30], observe={"x": "x"}, **keys)

    def close(estimate, error, exact):
        return abs(estimate - exact) <= error < 0.02 * exact

    # The weight is greatest at the start, so the chain stays there until it is at stationarity.
    gap = (1 - lazy) * mass(a, low, high) / total * math.exp((a - b) * low)
    rate = gap if timed else -math.log1p(-gap)
    assert 0.9999 * gap < found.gap.lower <= gap <= found.gap.upper < 1.0001 * gap
    assert close(found.gap.truth, found.gap.error, gap) and found.beta.bound >= math.exp(-rate)
    for row in found.distance:
        exact = math.exp(-rate * row.steps)
        assert exact <= row.bound and close(row.truth, row.error, exact)
    for row in found.mixing:
        exact = -math.log(row.epsilon) / rate if timed else math.floor(-math.log(row.epsilon) / rate) + 1
        assert exact <= row.bound and abs(row.truth - exact) <= row.error
    mean = 1 / a + (low * math.exp(-a * low) - high * math.exp(-a * high)) / (a * mass(a, low, high))
    assert close(found.observe["x"].mean, found.observe["x"].errors["mean"], mean)
    if not timed:
        assert found.chain.holding == approx(1 - (1 - lazy) * mass(b, low, high) / total, abs=1e-4)

    # Twice the chance that a proposal lands in the support, below a draw from the target.
    below = math.exp(-b * low) - mass(a + b, low, high) / mass(a, low, high)
    acceptance = 2 * below / (b * total)
    assert close(found.acceptance, found.acceptance_error, acceptance)
    rows = np.array(list(sample(spec(**keys), 300 if timed else 3000, seed)[1]))
    moves, time = np.count_nonzero(np.diff(rows[:, -1])), rows[-1, 0] if timed else len(rows)
    assert low <= rows[:, -1].min() and rows[:, -1].max() <= high
    assert moves == approx((1 - lazy) * acceptance * time, abs=7 * math.sqrt(moves + 5))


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


def test_the_log_of_a_maximum_keeps_the_sign_of_its_argument():
    found = report("proof", {"x": [-4, 4]}, target="max(sqrt(x^2), 1)", proposal={"independent": "max(x, 1)"})
    assert 0.3399 < found.gap.lower <= 17 / 12.5 / 4 <= found.gap.upper < 0.3401
    keys = {"target": "max(sqrt(x^2), 1)*exp(-abs(x))", "proposal": {"independent": "max(x, 1)*exp(-abs(x))"}}
    assert report("proof", **keys).gap.upper == 0


def test_two_branches_on_one_condition_keep_their_jump():
    target = "(x if x > 0.3 else 0) - (x + 3 if x > 0.3 else 0)"
    found = report("proof", {"x": [0, 1]}, log_target=target, proposal={"independent": "1"})
    assert 0 < found.gap.lower <= 0.3 + 0.7 * math.exp(-3) <= found.gap.upper
