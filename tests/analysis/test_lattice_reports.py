"""Proved intervals against SciPy on a box larger than the proof's."""

import numpy as np
import pytest
from references.lattices import (
    LONG,
    PLANE,
    QUADRANT,
    UNITS,
    anywhere,
    box_gaps,
    function_of,
    in_quadrant,
    metropolis,
    metropolis_rate,
    network,
    report_of,
)

from mcbound.errors import McboundError

FAMILIES = [
    (QUADRANT, "-{a}*i - {b}*j + {c}*log(1 + i*j)"),
    (QUADRANT, "-{a}*i - {b}*j - {c}*max(i, j)"),
    (QUADRANT, "{a}*i + {b}*j - lgamma(i + 1) - lgamma(j + 1) - {c}*i*j/5"),
    (QUADRANT, "2*{a}*i - lgamma(i + 1) - {b}*j + {c}*log(1 + i + j)"),
    (PLANE, "-({a}*i^2 + {b}*j^2 + 2*{c}*i*j)/10"),
    (PLANE, "-sqrt(1 + {a}*i^2 + {b}*j^2 + {c}*i*j)"),
    (PLANE, "-{a}*abs(i) - {b}*abs(j) - {c}*abs(i - j)"),
]


def assert_encloses(gap, suppressed, killed, width=0.05):
    """The killed value is never below the gap. The other is only near it."""
    assert 0 < gap.lower <= killed * (1 + 1e-9)
    assert min(suppressed, killed) * (1 - 1e-6) <= gap.upper <= gap.lower * (1 + width)


def reach_of(report):
    return np.abs([bound.regions[0] for bound in report.proofs if bound.regions]).max()


@pytest.mark.parametrize("seed", range(len(FAMILIES) * LONG))
def test_random_targets(seed):
    rng, (space, family) = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    a, b, c = (round(rng.uniform(*ends), 2) for ends in ((0.7, 1.5), (0.7, 1.5), (0.1, 0.6)))
    target = family.format(a=a, b=b, c=c)
    report = report_of(metropolis(target, space))
    n = reach_of(report) * 5 // 4
    ranges, natural = ([(0, n)] * 2, in_quadrant) if space == QUADRANT else ([(-n, n)] * 2, anywhere)
    assert_encloses(report.gap, *box_gaps(metropolis_rate(target), UNITS, ranges, natural))


def test_gaussian_far_from_the_origin():
    gap = report_of(metropolis("-((i - 500)^2 + (j + 300)^2 + (i - 500)*(j + 300))/10", PLANE)).gap
    assert_encloses(gap, *box_gaps(metropolis_rate("-(i^2 + j^2 + i*j)/10"), UNITS, [(-25, 25)] * 2, anywhere), 1e-4)


def test_strip():
    target = "-0.7*i + log(1 + j*(i < 3))"
    rate, ranges = metropolis_rate(target), [(0, 600), (0, 3)]
    gaps = box_gaps(rate, UNITS, ranges, lambda i, j: in_quadrant(i, j) & (j <= 3))
    assert_encloses(report_of(metropolis(target, "i: [0, inf], j: [0, 3]")).gap, *gaps)


def test_long_jumps_on_a_line():
    target, proposal = "-0.2*i + log(1 + i)", "{moves: [{for: {k: [-3, 3]}, to: {i: i + k}, prob: 1/7}]}"
    text = f'chain: {{kind: metropolis, integers: {{i: [0, inf]}}, log_target: "{target}", proposal: {proposal}}}'
    shifts = [(k,) for k in range(-3, 4) if k]
    assert_encloses(
        report_of(text).gap, *box_gaps(metropolis_rate(target, 1 / 7), shifts, [(0, 900)], lambda i: i >= 0)
    )


EXCHANGE = {(1, 0): "2", (-1, 0): "i", (0, 1): "1", (0, -1): "j", (-1, 1): "i", (1, -1): "2*j"}
NETWORKS = {
    "processor sharing": ({(1, 0): "1", (0, 1): "1", (-1, 0): "9*i/(i+j)", (0, -1): "9*j/(i+j)"}, ""),
    "exchange": (EXCHANGE, ', stationary: "2^i/factorial(i)/factorial(j)"'),
    "exchange, law not given": (EXCHANGE, ""),
    "conversion": ({(1, 0): "4", (-1, 0): "i", (-1, 1): "i", (1, -1): "2*j"}, ""),
    "dimers": ({(1, 0): "8", (-1, 0): "2*i", (-2, 1): "i*(i-1)/20", (2, -1): "j"}, ""),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_networks(name):
    rates, rest = NETWORKS[name]
    report = report_of(network(rates, rest))
    ranges = [(0, reach_of(report) * 5 // 4)] * 2
    gaps = box_gaps(lambda x, shift: function_of(rates[tuple(shift)])(*x.T), rates, ranges, in_quadrant)
    assert_encloses(report.gap, *gaps)


def test_a_network_that_balances_only_near_the_origin_is_not_called_reversible():
    report = report_of(network(EXCHANGE | {(1, -1): "2*j if i < 10^7 else 3*j"}))
    assert report.chain.reversible is not True
    assert report.gap.lower == 0


@pytest.mark.parametrize("where", ["(i == 10^5)*(j == 7)", "(i == j + 1)*(j == 10^6)", "(j == 0)*(i == 10^13)"])
def test_a_trap_far_out_is_never_missed(where):
    """A state e^12 heavier than its neighbours is left at a rate below e^-11, which bounds the gap."""
    gap = report_of(metropolis(f"-(i + j) + log(1 + i + j) + 12*{where}", QUADRANT)).gap
    assert gap.lower <= np.exp(-11)
    assert gap.upper > 0


@pytest.mark.parametrize(("target", "space"), [("-6*log(1 + i + j)", QUADRANT), ("-3*(1 + i^2 + j^2)^0.25", PLANE)])
def test_heavy_tails_have_no_gap(target, space):
    gap = report_of(metropolis(target, space)).gap
    assert (gap.lower, gap.upper) == (0, 0)


@pytest.mark.parametrize("target", ["-2*log(1 + i + j)", "-abs(i - j) - 20*(i + j > 9)", "-i*j - min(i + j, 40)"])
def test_nothing_is_proved_of_a_target_with_an_infinite_sum(target):
    try:
        gap = report_of(metropolis(target, QUADRANT)).gap
    except McboundError as refusal:
        assert "stationary law" in refusal.message
    else:
        assert (gap.lower, gap.upper) == (0, np.inf)


@pytest.mark.parametrize(("v", "used"), [("1.6^i + 1.6^j", True), ("0.5^(i + j)", False), ("i - 3", False)])
def test_a_given_lyapunov_function(v, used):
    target = "-(i + j) + log(1 + i*j)"
    report = report_of(metropolis(target, QUADRANT, f"lyapunov: {v}"))
    assert_encloses(report.gap, *box_gaps(metropolis_rate(target), UNITS, [(0, 70)] * 2, in_quadrant))
    assert (dict(report.proofs[0].numbers)["V"] == v) == used
    assert any("`lyapunov` is not used" in note for note in report.notes) != used


def test_laziness_slows_the_drift_of_a_birth_death_chain():
    """Far out a state is left with probability near 0.75 * 0.25, which bounds the gap."""
    text = 'chain: {kind: birth-death, up: "0.05/(x+1)", down: "0.25*(1+1/log(x+3))", lazy: 0.25}'
    assert 0 < report_of(text).gap.lower <= 0.1875


def test_laziness_slows_the_drift_on_a_lattice():
    rates = {(1, 0): "0.04", (0, 1): "0.02", (-1, 0): "0.5*i/(i+j)", (0, -1): "0.5*j/(i+j)"}
    report = report_of(network(rates).replace("time: continuous", "lazy: 0.7"))
    gaps = box_gaps(lambda x, s: 0.3 * function_of(rates[tuple(s)])(*x.T), rates, [(0, 90)] * 2, in_quadrant)
    assert_encloses(report.gap, *gaps)


@pytest.mark.parametrize("factor", ["({u})/({u})", "({u})*({u})^-1", "exp(log({u}))/({u})"])
def test_a_factor_that_cancels_is_still_undefined_at_a_far_zero(factor):
    target = f"0.5^(i + j)*(1 + i*j)*({factor.format(u='(i - 10^5)^2 + (j - 7)^2')})"
    with pytest.raises(McboundError, match="i = 100000, j = 7"):
        report_of(metropolis(target, QUADRANT).replace("log_target", "target"))


def test_a_trap_whose_jumps_would_cancel_in_a_slope_is_not_missed():
    line = "i + j == 10^5"
    target = f"-(i + j) + log(1 + i + j) + ((4 if {line} else 0) - (1 if {line} else 0))^3"
    assert report_of(metropolis(target, QUADRANT)).gap.lower <= np.exp(-25)


def test_a_trap_entered_by_a_slanted_move_is_not_missed():
    target = "-(i + 2*j) + log(1 + i + j) + 30*((i - 10^5)^2 + (j - 9)^2 < 1)"
    ways = (("i: i + 1", 0.05), ("i: i - 1", 0.05), ("i: i + 1, j: j - 1", 0.4), ("i: i - 1, j: j + 1", 0.4))
    moves = ", ".join(f"{{to: {{{to}}}, prob: {chance}}}" for to, chance in ways)
    text = metropolis(target, QUADRANT).replace("log_target", f"proposal: {{moves: [{moves}]}}, log_target")
    assert report_of(text).gap.lower <= np.exp(-25)
