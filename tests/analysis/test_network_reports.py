"""Whole reports on networks that are not reversible, against closed forms and wide truncations."""

import math
import os
from fractions import Fraction

import numpy as np
import pytest
from references.closed_forms import first_order, jackson
from references.networks import TANDEM, network
from scipy.linalg import expm
from scipy.stats import poisson

import mcbound

LONG = int(os.environ.get("MCBOUND_LONG", 1))
LOADS = ["0.4", "0.9", "1.01", "0.7", "0.99", "1.1", "0.8"]


def report(spec, only="proof,observe"):
    return mcbound.bound(spec, only=only)


def is_stable(found):
    return any(bound.quantity == "stability" and bound.proved for bound in found.proofs) or found.chain.ergodic


def encloses(figures, truth, rel=1e-4):
    ends = Fraction(figures.lower), Fraction(figures.upper)
    return ends[0] <= truth <= ends[1] and ends[1] - ends[0] <= rel * abs(truth)


@pytest.mark.parametrize("seed", range(14 * LONG))
def test_random_networks_are_proved_right_or_refused(seed):
    load = LOADS[seed % 7]
    size, time = 3 if load in ("0.4", "1.1") else 2, ["continuous", "discrete"][seed % 3 == 0]
    spec, means = jackson(seed, size, load, time) if seed % 2 else first_order(seed, size, load)
    if means is None:
        with pytest.raises(mcbound.InputError, match="no stationary law"):
            report(spec)
    elif load == "0.99":
        assert is_stable(report(spec, "proof"))
    else:
        found = report(spec)
        assert is_stable(found) and all(encloses(found.observe[name], mean) for name, mean in means.items())


@pytest.mark.parametrize(
    ("spec", "mean"),
    [
        (network(*TANDEM, observe={"h": "a^2 * b"}), 6),
        (network(*TANDEM, observe={"h": "b >= 90"}), Fraction(2, 3) ** 90),
        (network(*TANDEM, observe={"h": "a - b"}, chain={"lazy": "0.9"}), -1),
        (network(*TANDEM, observe={"h": "1.1^a"}, lyapunov="1.3^a + 1.2^(a + b)"), Fraction(10, 9)),
        (network(*TANDEM, observe={"h": "a"}, lyapunov="(a + b)^2 + 2*a^2"), 1),
        (network("a + 1 @ 1", "a = 0 @ 0.1", observe={"h": "a"}), 10),
        (network("k: a + k @ 3 * (5/6)^k / 6", "a - 1 @ a", observe={"h": "a"}), 15),
        (
            network(
                "k: a = max(a - 1, 0) + k - 1 @ exp(-0.8) * 0.8^(k - 1)/factorial(k - 1)",
                time="discrete",
                observe={"h": "a"},
            ),
            Fraction(12, 5),
        ),
        # Priority: the work in the system is that of one queue, and the first class sees no other.
        (network("a + 1 @ 0.4", "b + 1 @ 0.4", "a - 1 @ 1", "b - 1 @ a == 0", observe={"h": "b"}), Fraction(10, 3)),
        (network("a + 1 @ 1", "a - 1; b + 1 @ min(a, 2)", "b - 1 @ b", observe={"h": "a + b"}), Fraction(7, 3)),
        # The tandem queue again, with the total for a coordinate.
        (network("n + 1 @ 1", "b + 1 @ 2", "n - 1; b - 1 @ 1.5", chain={"where": "b <= n"}, observe={"h": "n"}), 3),
        (network("a - 1 @ 1", "a = 0 @ 0.1", integers={"a": ["-inf", 0]}, observe={"h": "a"}), -10),
        # A dimer that never decays: the law is a product of Poisson laws.
        (network("a + 1 @ 4", "a - 1 @ a", "a - 2; b + 1 @ a*(a - 1)/8", "a + 2; b - 1 @ b", observe={"h": "b"}), 2),
        (
            {"chain": {"kind": "birth-death", "time": "continuous", "up": 10**4, "down": "x"}, "observe": {"h": "x"}},
            10**4,
        ),
        (
            {"chain": {"kind": "metropolis", "integers": {"x": [0, "inf"]}, "target": "3^-x"}, "observe": {"h": "x"}},
            Fraction(1, 2),
        ),
    ],
)
def test_means_with_closed_forms(spec, mean):
    found = report(spec)
    assert encloses(found.observe["h"], mean) and found.observe["h"].mean == pytest.approx(float(mean), rel=1e-5)
    assert not any("`lyapunov`" in note for note in found.notes)


def test_a_far_mode_that_a_float_solve_misses():
    """The rates across each cut balance, which gives the law by a recursion with no subtraction."""
    up = [Fraction(5, 2) + Fraction(100 * n**8, 60**8 + n**8) for n in range(600)]
    pi = [1.0]
    for n in range(599):
        pi.append(float(sum(pi[m] * up[m] for m in (n - 1, n) if m >= 0) / (n + 1)))
    found = report(network("n + 2 @ 2.5 + 100*n^8/(60^8 + n^8)", "n - 1 @ n", observe={"n": "n"})).observe["n"]
    truth = np.arange(600) @ pi / sum(pi)
    assert found.lower <= truth <= found.upper < found.lower + 1e-4 and found.mean == pytest.approx(truth)


def test_an_infinite_mean_is_not_proved_and_a_far_spike_is_not_missed():
    found = report(network("a + 1 @ 1", "a = 0 @ 1", observe={"endless": "2.5^a", "spike": "1 + 10^45 * (a == 150)"}))
    assert found.observe["endless"].upper is None and encloses(found.observe["spike"], 1 + Fraction(10**45, 2**151))


def test_distances_of_a_poisson_process_from_both_sides():
    """From empty, each species is Poisson, and they are independent."""
    spec = network("a + 1 @ 3", "a - 1; b + 1 @ a", "b - 1 @ 2*b", start=[0, 0], steps=[0.5, 2, 8], observe={"a": "a"})
    found, counts = report(spec, "proof,distance,observe"), np.arange(40)

    def distance(t):
        now = np.outer(poisson.pmf(counts, 3 * (1 - math.exp(-t))), poisson.pmf(counts, 1.5 * (1 - math.exp(-t)) ** 2))
        return np.abs(now - np.outer(poisson.pmf(counts, 3), poisson.pmf(counts, 1.5))).sum() / 2

    assert all(row.lower <= distance(row.steps) <= row.bound <= 1.001 * row.lower for row in found.distance)
    assert all(distance(row.lower) >= row.epsilon >= distance(row.bound) for row in found.mixing)
    assert all(row.bound <= 1.001 * row.lower for row in found.mixing)
    assert found.observe["a"].transient == pytest.approx([3 * (1 - math.exp(-t)) for t in (0.5, 2, 8)])
    assert found.stationary[0].probability == pytest.approx(poisson.pmf(2, 3) * poisson.pmf(1, 1.5))


def test_distances_from_a_start_with_infinite_support_in_discrete_time():
    spec = network(
        "a + 1 @ 0.6", "a = 0 @ 0.2", time="discrete", chain={"lazy": "0.5"}, start={"weight": "0.5^a"}, steps=[1, 30]
    )
    kernel = 0.6 * np.eye(400) + 0.3 * np.eye(400, k=1) + 0.1 * np.eye(1, 400)
    start, pi = 0.5 ** np.arange(1, 401), 0.25 * 0.75 ** np.arange(400)
    for row in report(spec, "proof,distance").distance:
        truth = np.abs(start @ np.linalg.matrix_power(kernel, row.steps) - pi).sum() / 2
        assert row.lower <= truth <= row.bound <= 1.001 * row.lower


def test_extinction_is_one_stationary_law():
    found = report(
        network("x + 1 @ x/2", "x - 1 @ x", start=1, reach={"dead": "x == 0"}, steps=[2]), "proof,distance,reach"
    )
    dead, survival = found.reach["dead"], 0.5 / (math.e - 0.5)
    assert is_stable(found) and found.distance[0].lower <= survival <= found.distance[0].bound
    assert dead.time.lower <= 2 * math.log(2) <= dead.time.upper < dead.time.lower + 1e-6
    assert (dead.probability.lower, dead.by, dead.decay) == (1, [pytest.approx(1 - survival)], pytest.approx(0.5))


@pytest.mark.parametrize(
    ("moves", "start", "target", "time", "chance"),
    [
        (("x + 1 @ 1", "x - 1 @ 2"), 0, "x >= 100", 2**101 - 102, 1),
        (("x + 1 @ 1", "x - 1 @ 2"), 7, "x == 0", 7, 1),
        (("x + 1 @ 2", "x - 1 @ 1"), 0, "x >= 3", Fraction(17, 8), 1),
        (("x + 1 @ 2*x", "x - 1 @ x"), 3, "x == 0", math.inf, Fraction(1, 8)),
        (("x + 1 @ x", "x - 1 @ 2*x"), 1, "x >= 80", math.inf, Fraction(1, 2**80 - 1)),
        (("x + 1 @ x", "x - 1 @ x"), 3, "x == 0", math.inf, 1),
        # b is overloaded, and has no bearing on a.
        (("a + 1 @ 1", "a - 1; b + 1 @ 2", "b - 1 @ 0.5"), [0, 0], "a >= 4", 26, 1),
        (TANDEM, [3, 5], "a == 0", 3, 1),
    ],
)
def test_first_passage_with_closed_forms(moves, start, target, time, chance):
    found = report(network(*moves, start=start, reach={"it": target}), "proof,reach").reach["it"]
    assert encloses(found.probability, chance) and found.probability.truth == pytest.approx(float(chance))
    assert found.time.truth == pytest.approx(float(time))
    assert found.time.lower == time if time == math.inf else found.time.lower <= time <= found.time.upper


def test_the_chance_by_each_time_and_the_decay_on_a_network():
    found = report(network(*TANDEM, start=[0, 0], reach={"full": "b >= 4"}, steps=[1, 20]), "reach").reach["full"]
    states = [(a, b) for a in range(60) for b in range(4)]
    rates = np.zeros((240, 240))
    for row, (a, b) in enumerate(states):
        for rate, to in ((1, (a + 1, b)), (2, (a - 1, b + 1)), (1.5, (a, b - 1))):
            if min(to) >= 0:
                rates[row, row] -= rate
                rates[row, states.index(to) if to in states else row] += rate * (to[1] < 4)
    assert found.by == pytest.approx([1 - expm(t * rates)[0].sum() for t in (1, 20)])
    assert found.decay == pytest.approx(-np.linalg.eigvals(rates).real.max(), rel=1e-5)


def test_an_unstable_network_is_refused_unless_it_has_reach():
    overloaded = (*TANDEM[:2], "b - 1 @ 0.99")
    with pytest.raises(mcbound.InputError, match=r"unstable, so it has no stationary law.* a \+ b grows"):
        report(network(*overloaded))
    with pytest.raises(mcbound.InputError, match="add a `start`"):
        report(network(*overloaded, reach={"it": "b > 5"}))
    found = report(network(*overloaded, start=[0, 0], reach={"it": "b > 5"}), "proof,distance,reach")
    assert found.mixing == [] and found.reach["it"].probability.lower == 1


def test_a_network_that_looks_calm_but_oscillates_outward_gets_no_burn_in():
    """Each station has a load below 1, yet the priorities of Lu and Kumar starve them in turn."""
    moves = [
        "a + 1 @ 1",
        "a - 1; b + 1 @ 10*(d == 0)",
        "b - 1; c + 1 @ 1.5",
        "c - 1; d + 1 @ 10*(b == 0)",
        "d - 1 @ 1.5",
    ]
    found = report(network(*moves), "proof,distance")
    assert found.mixing == [] and not is_stable(found) and found.notes[0].startswith("Stability is open")


def test_without_a_lyapunov_function_the_estimates_remain():
    """The rate of leaving falls so fast that no polynomial's drift stays below a negative constant."""
    found = report(network("a + 2 @ 8^-a", "a - 1 @ 2^-a", start=0, observe={"a": "a"}), "proof,observe,distance")
    assert not is_stable(found) and found.observe["a"].lower is None and found.observe["a"].mean > 1
    assert all(row.truth and row.bound is None for row in found.mixing)
    assert any("`lyapunov`" in note for note in found.notes)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (network(*TANDEM, reach={"none": "a + b < 0"}), "the set none is empty"),
        (network(*TANDEM, reach={"odd": "1/(b - 3) > 5"}), "b = 3, .* is undefined"),
        (network(*TANDEM, chain={"where": "b <= a"}, start=[0, 4]), "the start is not a state"),
        (network("a + 1 @ a*(a != 4)", "a - 1 @ 2*a*(a != 4)"), "reducible"),
    ],
)
def test_bad_input(spec, message):
    with pytest.raises(mcbound.InputError, match=message):
        report(spec, "proof,distance,reach")


ENZYME = ("s + 1 @ 2", "s - 1; e - 1; c + 1 @ 0.5*s*e", "s + 1; e + 1; c - 1 @ c", "e + 1; c - 1 @ c")


def test_restrict_keeps_a_conserved_sum_at_its_start():
    # Product leaves at rate c, and substrate comes at rate 2.
    found = report(network(*ENZYME, chain={"restrict": "start"}, start=[0, 4, 0], observe={"c": "c", "s": "s"}))
    assert is_stable(found) and encloses(found.observe["c"], 2) and found.observe["s"].upper < 5


def test_a_conserved_sum_is_named():
    with pytest.raises(mcbound.InputError, match=r"no move changes e \+ c.*restrict: start"):
        report(network(*ENZYME))


def test_slow_moves_count_in_runs_from_far_out():
    # y grows only until the first x arrives.
    spec = network("x + 1 @ 3", "x - 1 @ x", "y + 1 @ 0.9*y + 1", "y - 1 @ y*(0.5 + 0.5*x)", observe={"x": "x"})
    assert report(spec).observe["x"].mean == pytest.approx(3, rel=1e-4)


@pytest.mark.parametrize(
    ("moves", "period"),
    [
        (("n + 2 @ 0.1", "n = n - 1 if n > 0 else 2 @ 0.9"), 3),
        (("n + 3 @ 0.1", "n - 1 @ 0.9", "n + 1 @ 0.9*(n == 0)"), 2),
    ],
)
def test_a_truncation_that_loses_the_phase_gives_no_late_figures(moves, period):
    spec = network(
        *moves, time="discrete", start=[0], observe={"in_phase": f"n % {period} == 0"}, steps=[60, 6 * 10**200]
    )
    found = report(spec, "observe,distance")
    assert found.observe["in_phase"].transient[0] == pytest.approx(1)
    assert found.observe["in_phase"].transient[1] in (None, pytest.approx(1))
    assert found.distance[0].truth == pytest.approx(1 - 1 / period, rel=1e-3)
    assert found.distance[1].truth in (None, pytest.approx(1 - 1 / period))


def test_a_large_transient_class_does_not_stand_for_the_chain():
    # Once b = 1 at an odd a >= 9, only a moves, by twos: an M/M/1 queue.
    moves = "a + 2 @ 0.04", "a - 2 @ 0.3", "a - 1; b + 1 @ 0.1", "b - 1 @ 0.1*(a < 8)"
    spec = network(
        *moves, integers={"a": [-2, "inf"], "b": [0, 1]}, chain={"where": "a != 7"}, observe={"m": "a*b - a"}
    )
    found = report(spec, "proof,observe,spectrum")
    assert found.observe["m"].lower <= 0 <= found.observe["m"].upper < 1e-9
    assert found.gap.truth in (None, pytest.approx((0.3**0.5 - 0.04**0.5) ** 2, rel=1e-2))
