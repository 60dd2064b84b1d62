"""Whole reports on infinite chains, against closed forms and plain NumPy."""

import math

import numpy as np
import pytest
from scipy.linalg import eigvalsh_tridiagonal
from scipy.special import gammaln

from mcbound.analysis import analyse
from mcbound.errors import InputError
from mcbound.job import PARTS, Job
from mcbound.spec.load import load_spec

INF = math.inf


def report(chain, rest="", only=PARTS):
    return analyse(load_spec("-", text=f"chain: {{{chain}}}\n{rest}"), Job(only=frozenset(only)))


def line(up, down, more=""):
    return f'kind: birth-death, up: "{up}", down: "{down}"{more}'


def rates(up, down):
    return line(up, down, ", time: continuous")


def sampler(target, axes="x: [0, inf]", more=""):
    return f'kind: metropolis, integers: {{{axes}}}, target: "{target}"{more}'


def moves(*pairs, axes="n: [0, inf]", more=""):
    listed = ", ".join(f'{{to: {{{to}}}, prob: "{rate}"}}' for to, rate in pairs)
    return f"kind: moves, integers: {{{axes}}}, moves: [{listed}]{more}"


QUADRANT = "i: [0, inf], j: [0, inf]"


@pytest.mark.parametrize(
    ("chain", "gap", "eta", "K", "kappa"),
    [
        (line(0.1, 0.4), 0.1, 1 / 0.3, INF, INF),
        (moves(("n: n + 1", 0.1), ('n: "max(n - 1, 0)"', 0.4)), 0.1, 1 / 0.3, INF, INF),
        (line("0.1 if x >= 0 else 0.4", "0.4 if x > 0 else 0.1", ", states: [-inf, inf]"), 0.1, 1 / 0.3, INF, INF),
        (sampler("0.25^x"), 1 / 8, 8 / 3, INF, INF),
        (sampler("0.25^(i + j)", QUADRANT), 1 / 16, 16 / 3, INF, INF),
        (sampler("(1 + x)^-3"), 0, INF, INF, INF),
        ("kind: star, weight: 2^(-i - 1)", 0.5, 2, 3, INF),
        ('kind: star, weight: "1/(i*(i + 1))"', 0.5, 2, 10 / 3, INF),
    ],
)
def test_gaps_and_constants_are_proved(chain, gap, eta, K, kappa):
    found = report(chain)
    assert gap * 0.99 <= found.gap.lower <= gap <= found.gap.upper <= gap * 1.01
    assert found.gap.truth == pytest.approx(gap, rel=1e-3)
    for name, constant in (("eta", eta), ("K", K), ("kappa", kappa)):
        assert found.bounds[name].status == "proved"
        assert constant <= found.bounds[name].constant <= constant * 1.002


@pytest.mark.parametrize(
    ("target", "log_target"),
    [
        ("7^x / factorial(x)", lambda x: x * math.log(7) - gammaln(x + 1)),
        ("binomial(x + 4, x) * 0.5^x", lambda x: gammaln(x + 5) - gammaln(x + 1) - x * math.log(2)),
        ("exp(-(x - 300)^2 / 50)", lambda x: -((x - 300.0) ** 2) / 50),
        ("exp(-x^1.5 / 10)", lambda x: -(x**1.5) / 10),
    ],
)
def test_metropolis_against_a_long_truncation(target, log_target):
    step = np.diff(log_target(np.arange(3000)))
    up, down = np.exp(np.minimum(step, 0)) / 2, np.exp(np.minimum(-step, 0)) / 2
    gap = eigvalsh_tridiagonal(up + down, np.sqrt(down[:-1] * up[1:]), select="i", select_range=(0, 0))[0]
    found = report(sampler(target), only=["proof"]).gap
    assert gap * 0.99 <= found.lower <= gap * (1 + 1e-9)
    assert gap * (1 - 1e-9) <= found.upper <= gap * 1.01


def test_finite_constants_with_unbounded_rates():
    """Pairs are summed one by one on a truncation that holds all but 1e-60 of the mass."""
    size = 60
    down = np.arange(1, size) ** 2.0
    pi = np.cumprod([1, *(5 / down)])
    pi /= pi.sum()
    flow = pi[1:] * down
    found = report(rates(5, "x^2"), "lengths: x + 1", only=["paths"]).bounds
    for name, lengths in (("K", np.ones(size - 1)), ("kappa", 1 / flow), ("lengths", np.arange(1.0, size))):
        loads = np.zeros(size - 1)
        for x, y in zip(*np.triu_indices(size, 1), strict=True):
            loads[x:y] += pi[x] * pi[y] * lengths[x:y].sum()
        constant = (loads / flow / lengths).max()
        assert found[name].status == "proved"
        assert constant <= found[name].constant <= constant * 1.05


def test_distances_against_plain_stepping():
    found = report(line(0.2, 0.3), 'start: {weight: "0.8^x"}\nsteps: [5, 200]')
    pi, law = (2 / 3) ** np.arange(600) / 3, 0.2 * 0.8 ** np.arange(600)
    kernel = np.diag([0.8] + [0.5] * 599) + 0.2 * np.eye(600, k=1) + 0.3 * np.eye(600, k=-1)
    distances = []
    for _ in range(400):
        distances.append(np.abs(law - pi).sum() / 2)
        law = law @ kernel
    for row in found.distance:
        assert row.truth == pytest.approx(distances[row.steps], rel=1e-6)
        assert distances[row.steps] <= row.bound <= row.paths
    for row in found.mixing:
        truth = np.argmax(np.array(distances) < row.epsilon)
        assert truth == row.truth <= row.bound <= 1.1 * truth


def test_a_second_mode_beyond_the_first_truncations():
    found = report(rates("5 + 200*x^8/(70^8 + x^8)", "x"), only=["spectrum", "proof"]).gap
    assert found.lower <= found.truth <= found.upper < 1e-23


def test_a_threshold_out_of_reach_gives_no_estimate():
    found = report(line("0.2*(1e-9 if x == 10^12 else 1)", "0.3*(1e-9 if x == 10^12 + 1 else 1)"))
    assert found.gap.truth is None
    assert found.gap.lower <= 1e-10 <= found.gap.upper * (1 + 1e-6) < 2e-10
    assert any("1000000000000" in note for note in found.notes)


def test_the_period_is_the_whole_chain_s():
    found = report(line("1 if x == 0 else 0.3", 0.7))
    assert (found.chain.period, found.chain.holding, found.mixing[0].truth) == (2, 0, INF)


def test_a_chain_that_is_not_reversible_gets_no_proof_of_its_gap():
    found = report(moves(("n: n + 1", 0.7), ("n: 0", 0.3)), "observe: {n: n}")
    assert found.observe["n"].mean == pytest.approx(7 / 3)
    assert (found.chain.reversible, found.gap.lower, found.gap.upper) == (False, 0, INF)
    assert all(row.lower == row.truth == row.bound for row in found.mixing)
    assert any("not proved" in note for note in found.notes)


@pytest.mark.parametrize(
    ("chain", "rest", "states"),
    [
        (sampler("binomial(20, x)"), "", 21),
        (sampler(1, QUADRANT, ", where: i + j <= 10"), "", 66),
        (line("max(0, 5 - x)/10", 0.3, ", restrict: largest"), "", 6),
        (
            moves(
                ("i: i - 1, j: j + 1", "i/20"), ("i: i + 1, j: j - 1", "j/20"), axes=QUADRANT, more=", restrict: start"
            )
            + ", time: continuous",
            "start: [10, 0]",
            11,
        ),
    ],
)
def test_chains_that_turn_out_finite(chain, rest, states):
    summary = report(chain, rest, ["spectrum"]).chain
    assert (summary.space, summary.states) == ("finite", states)


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        (line(0.3, 0.2), "transient"),
        (line(0.3, 0.3), "null recurrent"),
        (line("0.2 + 0.2*x/(x + 10^7)", 0.3), "transient.* x = 10000001"),
        (rates("2 * 3^x", "3^x"), "explosive"),
        (line(0.2, "0.3 + x/10^9"), "x = 500000001 the probabilities"),
        (line("0.2 - x/10^30", 0.3), f"x = {2 * 10**29 + 1}, .* not negative"),
        (line("0.2/(1 + 1/(x - 77777)^2)", 0.3), "x = 77777, .* divides by zero"),
        (line("0.2*(x != 10^9)", "0.3*(x != 10^9 + 1)"), "reducible.* x = 1000000000"),
        (sampler("1/(1 + x)"), "null recurrent"),
        (sampler("0.5^i", QUADRANT), "no stationary law"),
        (moves(("n: n + 2", 0.3), ("n: n - 1", 0.5)), "no stationary law"),
        (moves(("n: n + 2", 0.2), ("n: n - 2", 0.3)), "reducible"),
        (moves(("n: n + 1", 0.2), ("n: n - 1", 0.3), more=", stationary: 0.5^n"), "not stationary"),
        ("kind: star, weight: 1/i^2", "sum to 1.6"),
        ("kind: star, weight: 2^-i, back: 2^-i", "null recurrent"),
    ],
)
def test_refusals_have_a_witness(chain, message):
    with pytest.raises(InputError, match=message) as refusal:
        report(chain)
    assert refusal.value.location.line == 1


def test_mass_that_is_never_found_is_no_answer():
    chain = moves(("n: n + 1", 0.7), ("n: n - 1", 0.2), ("n: 0", "0.1/(n + 1)^2"))
    found = analyse(load_spec("-", text=f"chain: {{{chain}}}"), Job(effort=0.01))
    assert (found.mixing, found.stationary) == ([], [])
    assert found.notes[0].startswith("Stability is open")
