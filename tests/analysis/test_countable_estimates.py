"""Estimates on infinite chains look as far out as the figure needs, or are left out with the reason."""

import math

import pytest
from references import lines

import mcbound

QUEUE = {"kind": "birth-death", "up": 0.2, "down": 0.4}
POISSON = {"kind": "birth-death", "up": 3, "down": "x", "time": "continuous"}
GEOMETRIC = {"kind": "metropolis", "integers": {"x": [0, "inf"]}, "target": "0.5^x"}
CATASTROPHES = {
    "kind": "moves",
    "integers": {"x": [0, "inf"]},
    "moves": [{"to": {"x": "x + 1"}, "prob": 0.25}, {"to": {"x": 0}, "prob": 0.25}],
}


def observed(chain, formula):
    return mcbound.bound({"chain": chain, "observe": {"f": formula}}, only="observe").observe["f"]


@pytest.mark.parametrize("chain", [QUEUE, GEOMETRIC, CATASTROPHES])
@pytest.mark.parametrize(
    ("formula", "mean", "variance"),
    [
        ("exp(x^2/1e4)", math.inf, math.inf),
        ("-exp(x^2/1e4)", -math.inf, math.inf),
        ("1.5^x", 2, math.inf),
        ("1.1^x - 1", 1 / 9, 1 / 0.79 - 1 / 0.81),
        ("x >= 500", 2.0**-500, 2.0**-500),
        ("x + 2^400*(x == 399)", 2, 2.0**400),
    ],
)
def test_moments_beyond_the_mass_of_a_geometric_law(chain, formula, mean, variance):
    found = observed(chain, formula)
    assert (found.mean, found.variance) == pytest.approx((mean, variance), rel=3e-3, abs=0)


def test_a_fast_growing_function_under_a_lighter_tail_has_its_mean():
    assert observed(POISSON, "exp(2.5*x)").mean == pytest.approx(math.exp(3 * math.expm1(2.5)), rel=1e-6)


def walled(size):
    """The product of two queues, with the moves across i + j = size slowed 1e9 times."""
    moves = [
        {"to": {x: f"{x} + {by}"}, "prob": f"{chance}/(1 + 1e9*{size.format(level=f'(i + j - {int(by < 0)})')})"}
        for x in "ij"
        for by, chance in ((1, 0.1), (-1, 0.3))
    ]
    return {"chain": {"kind": "moves", "integers": {"i": [0, "inf"], "j": [0, "inf"]}, "moves": moves}}


def test_a_slanted_wall_is_seen():
    assert mcbound.bound(walled("({level} == 60)"), only="spectrum").gap.truth < 1e-9


@pytest.mark.parametrize("wall", ["({level} == 40000)", "exp(-({level} - 40000)^2)"])
def test_a_wall_too_far_out_leaves_no_estimate(wall):
    found = mcbound.bound(walled(wall), only=["spectrum", "proof"])
    assert found.gap.truth is None
    assert any("a formula changes branch or turns at [" in note for note in found.notes)


def test_a_stars_one_slow_leaf_is_seen():
    star = {"kind": "star", "weight": "2^-i/2", "back": "1/2 - exp(-(i - 200)^2)/4"}
    assert mcbound.bound({"chain": star}, only="spectrum").gap.truth == pytest.approx(0.25)


def test_the_estimate_follows_the_proof_to_a_smooth_bottleneck():
    slow = "(1 + 1e6*exp(-({} - 300)^2))"
    chain = {"kind": "birth-death", "up": f"0.2/{slow.format('x')}", "down": f"0.4/{slow.format('x - 1')}"}
    gap = mcbound.bound({"chain": chain}, only=["spectrum", "proof"]).gap
    assert gap.upper < 1e-6
    assert gap.truth == pytest.approx(gap.lower, rel=0.01)


@pytest.mark.parametrize("weight", [1, 2])
def test_a_kink_along_which_the_chain_drifts_is_no_second_mode(weight):
    moves = [
        {"to": {"a": "a + 1"}, "rate": f"a <= {weight}*b"},
        {"to": {"b": "b + 1"}, "rate": f"a > {weight}*b"},
        {"to": {"a": "a - 1"}, "rate": 1},
        {"to": {"b": "b - 1"}, "rate": 1},
    ]
    chain = {"kind": "moves", "time": "continuous", "integers": {"a": [0, "inf"], "b": [0, "inf"]}, "moves": moves}
    # Work arrives at rate 1, so on average one server is busy.
    assert observed(chain, "(a > 0) + (b > 0)").mean == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("weight", ["(x == 0) + (x == 10^16)", "1/(1 + x)^2"])
def test_a_start_beyond_the_truncation_gets_no_true_mixing_time(weight):
    found = lines.report(lines.queue(0.2, 0.3), "distance", start={"weight": weight}, epsilon=[0.01])
    assert found.mixing[0].truth is None
    assert any("start's weight" in note for note in found.notes)


def test_weights_that_lose_their_digits_give_no_estimates():
    found = lines.report(lines.sampler("0.5^x", low=10**15), "spectrum", "distance")
    assert found.gap.truth is None
    assert found.mixing[0].truth is None
    assert found.chain.holding == pytest.approx(0.25)


def test_a_network_gets_its_decay_rate_beside_its_gap():
    # The means obey linear equations, whose slower rate is the protein's.
    rates = {("m", 1): 2, ("m", -1): "m", ("p", 1): "3*m", ("p", -1): "0.2*p"}
    moves = [{"to": {x: f"{x} + {by}"}, "rate": rate} for (x, by), rate in rates.items()]
    chain = {"kind": "moves", "time": "continuous", "integers": {"m": [0, "inf"], "p": [0, "inf"]}, "moves": moves}
    assert mcbound.bound({"chain": chain}, only="spectrum").spectrum.relaxation_time == pytest.approx(5)


def test_the_decay_rate_of_gene_expression_is_the_slower_degradation():
    rates = [("m", 1, 2), ("m", -1, "m"), ("p", 1, "m"), ("p", -1, "0.3*p")]
    moves = [{"to": {name: f"{name} + {by}"}, "rate": rate} for name, by, rate in rates]
    chain = {"kind": "moves", "time": "continuous", "integers": {"m": [0, "inf"], "p": [0, "inf"]}, "moves": moves}
    report = mcbound.bound({"chain": chain, "observe": {"m": "m"}}, only="spectrum,observe")
    assert report.spectrum.relaxation_time == pytest.approx(1 / 0.3, rel=1e-6)
    assert report.observe["m"].autocorrelation_time == pytest.approx(2, rel=1e-7)
