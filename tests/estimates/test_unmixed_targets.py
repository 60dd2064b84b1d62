import math

import numpy as np
import pytest
from pytest import approx

from mcbound.estimates.samplers.improper import improper_sign
from mcbound.estimates.samplers.other_modes import find_modes
from mcbound.formula.floats import evaluate
from mcbound.simulation.simulator import Run
from mcbound.spec.load import spec_from_object

LINE, HALF = ["-inf", "inf"], [0, "inf"]
ABC = dict.fromkeys("abc", LINE)
FIVE = {"x": {"size": 5, "range": LINE}}
NORMAL = "exp(-sum(x[k]^2 for k in range(5))/2)"
PARAMS = {
    "y": [28, 8, -3, 7, -1, 1, 18, 12],
    "s": [15, 10, 16, 11, 9, 11, 10, 18],
    "t": [-2, -1.2, -0.5, 0.1, 0.4, 0.9, 1.5, 2.2],
    "apart": [0, 0, 0, 0, 1, 1, 1, 1],
    "mixed": [0, 0, 1, 0, 1, 0, 1, 1],
}
SCHOOLS = {"mu": LINE, "tau": HALF, "x": {"size": 8, "range": LINE}}
CENTRED = "-sum((y[j] - x[j])^2/(2*s[j]^2) + (x[j] - mu)^2/(2*tau^2) for j in range(8)) - 8*log(tau)"
BETA_BINOMIAL = (
    "sum(lgamma(a + 2*j + 1) + lgamma(b + 19 - 2*j) - lgamma(a + b + 20) - lgamma(a) - lgamma(b) + lgamma(a + b)"
    " for j in range(8))"
)
LOGISTIC = "-sum(log(1 + exp(-(2*{}[j] - 1)*(a + b*t[j]))) for j in range(8)) - c^2"


class Walk:
    """A Metropolis walk in NumPy, so that the searches are tested apart from the compiled simulator."""

    cost = 1e-6

    def __init__(self, space, whole=False, function=None, **keys):
        proposal = {} if whole else {"proposal": {"normal": 1}}
        chain = {"kind": "metropolis", "integers" if whole else "reals": space, **proposal, **keys}
        self.spec, self.whole, self.function = spec_from_object({"params": PARAMS, "chain": chain}), whole, function
        axes = self.spec.chain.space.axes
        self.names = tuple(axis.name for axis in axes)
        ends = [[a.low, a.high] if whole else [e and evaluate(e, {}) for e in (a.low, a.high)] for a in axes]
        self.low, self.high = np.array(ends, dtype=float).T

    @np.errstate(all="ignore")
    def log_target(self, states):
        chain, columns = self.spec.chain, dict(zip(self.names, states.T, strict=True))
        values = self.function(states) if self.function else evaluate(chain.target.formula.expr, columns)
        outside = ((states < self.low) | (states > self.high)).any(axis=1)
        if chain.space.where and not self.function:
            outside |= evaluate(chain.space.where.expr, columns) == 0
        return np.where(outside, -np.inf, values if chain.target.is_log else np.log(values))

    def settle(self, states, rng, steps=150):
        states, values = states.copy(), self.log_target(states)
        for _ in range(steps):
            noise = rng.normal(size=states.shape) * (rng.random(states.shape) < 2 / states.shape[1])
            new = states + (np.round(noise) if self.whole else noise * 10 ** rng.uniform(-2, 0, (len(states), 1)))
            keep = np.log(rng.random(len(states))) < (proposed := self.log_target(new)) - values
            states[keep], values[keep] = new[keep], proposed[keep]
        return states

    def run(self, start, times, rng):
        return Run(self.settle(np.tile(start, (len(times), 1)), rng, 100))

    def search(self, function, start, seconds=0.3):
        rng = np.random.default_rng(0)
        settled = self.settle(np.zeros((64, len(self.names))) + start, rng)
        return function(self.spec, self, settled, rng, seconds)


@pytest.mark.parametrize(
    ("space", "keys", "start", "state", "share"),
    [
        (FIVE, {"target": f"{NORMAL} + exp(-sum((x[k] - 12)^2 for k in range(5))/2)"}, 0, [12] * 5, 0),
        (FIVE, {"target": f"{NORMAL} + 10^15*exp(-sum((x[k] - k)^2 for k in range(5))*10^6/2)"}, 0, range(5), 0),
        (
            FIVE,
            {"target": f"{NORMAL} + exp(-sum((x[k] + 10^5*k)^2 for k in range(5))/8)"},
            0,
            -1e5 * np.arange(5),
            3.47,
        ),
        (ABC, {"log_target": "-20*(a*b - 9)^2 - (a - b)^2 - c^2"}, [3, 3, 0], [-3, -3, 0], 0),
        (ABC, {"log_target": "-(a + b - 50)^2 - (a*b - 400)^2/100 - c^2"}, [10, 40, 0], [40, 10, 0], 0),
        (ABC | {"a": HALF}, {"log_target": "-(log(a)^2 - 25)^2 - log(a) - b^2 - c^2"}, [148, 0, 0], [0.0067, 0, 0], 0),
        (ABC, {"log_target": "-a^2/2 - b^2 - c^2", "where": "a > 2 or a < -2.5"}, [3, 0, 0], [-2.5, 0, 0], -1.3),
    ],
)
def test_another_mode_on_reals_is_found_with_its_mass(space, keys, start, state, share):
    (mode,) = Walk(space, **keys).search(find_modes, start)
    assert mode.state == approx(list(state), abs=0.05) and mode.log_share == approx(share, abs=0.5)


PROPER = [
    (ABC, "-2*log(1 + a^2 + b^2 + c^2)"),
    (ABC, "-log(1 + a^2) - log(1 + b^2) - 0.6*log(1 + c^2)"),
    (FIVE | {"v": LINE}, "-v^2/18 - sum(x[k]^2 for k in range(5))*exp(-v)/2 - 5*v/2"),
    (SCHOOLS, CENTRED),
    (ABC, "-a^2/200 - (b + 0.03*a^2 - 3)^2/2 - c^2"),
    (ABC, "-sum((y[j] - a - b*(2000 + t[j]) - c*t[j]^2/10^6)^2 for j in range(8))/200"),
    (ABC, "-100*(a + b - 2)^2 - (a^2 + b^2)/10^8 - c^2"),
    (ABC | {"a": HALF, "b": [0, 1]}, "-log(a)/2 - a - log(b*(1 - b))/2 - c^2"),
    (ABC, LOGISTIC.format("mixed")),
    ({"a": HALF, "b": HALF, "c": LINE}, f"{BETA_BINOMIAL} - 2.5*log(a + b) - c^2"),
]


@pytest.mark.parametrize(("space", "formula"), PROPER)
def test_a_proper_target_with_one_mode_raises_no_alarm(space, formula):
    walk = Walk(space, log_target=formula)
    assert walk.search(improper_sign, 0.5) is None
    assert [mode.description for mode in walk.search(find_modes, 0.5, 0.5) if mode.log_share > -7] == []


@pytest.mark.parametrize(
    ("space", "keys", "words"),
    [
        (ABC, {"log_target": "-(a + b - 2)^2 - c^2"}, "along the direction [1, -1, 0]"),
        (ABC, {"log_target": "-(a + 0.37*b - 2)^2 - (c - 1.3*a)^2"}, "summed over the other coordinates"),
        (ABC, {"log_target": "-(a + 0.37*b - 2.1*c)^2"}, "summed over the other coordinates"),
        (ABC, {"log_target": LOGISTIC.format("apart")}, ""),
        (FIVE, {"target": f"{NORMAL} + 10^-200"}, "as x[0] goes to inf"),
        (ABC, {"log_target": "-1.5*log(1 + a^2 + b^2 + c^2)"}, "falls too slowly"),
        (ABC | {"a": HALF}, {"log_target": "-log(a) - a - b^2 - c^2"}, "as a goes to 0"),
        (ABC | {"a": [0, 1]}, {"log_target": "-log(1 - a) - b^2 - c^2"}, "as a goes to 1"),
        (SCHOOLS, {"log_target": f"{CENTRED} - log(tau)"}, "as tau goes to 0"),
    ],
)
def test_an_improper_target_is_noticed(space, keys, words):
    assert words in Walk(space, **keys).search(improper_sign, 0.5)


@pytest.mark.parametrize(
    ("target", "is_proper"),
    [("exp(-(a - b)^2)", False), ("exp(-b)/(1 + a)", False), ("1/(1 + a + b)^2", False), ("1/(1 + a + b)^3", True)],
)
def test_sums_over_unbounded_integers(target, is_proper):
    assert (Walk({"a": HALF, "b": HALF}, True, target=target).search(improper_sign, 1) is None) == is_proper


def test_a_far_mode_on_integers():
    walk = Walk({"a": LINE, "b": LINE}, True, target="exp(-(a^2 + b^2)/8) + exp(-((a - 700)^2 + (b + 90)^2)/8)")
    (mode,) = walk.search(find_modes, 0)
    assert mode.state == approx([700, -90], abs=2) and 0 < mode.log_share < 4


@pytest.mark.parametrize(("coupling", "phrases"), [(0.2, []), (2.5, ["the state with every site at its lowest"])])
def test_a_magnet_has_another_mode_only_when_cold(coupling, phrases):
    formula = f"{coupling}*(2*sum(x[k] for k in range(12)) - 12)^2/24"
    walk = Walk(
        {"x": {"size": 12, "range": [0, 1]}},
        True,
        lambda x: coupling * (2 * x.sum(1) - 12) ** 2 / 24,
        log_target=formula,
    )
    modes = walk.search(find_modes, 1)
    assert [mode.description for mode in modes] == phrases and all(math.exp(mode.log_share) > 0.5 for mode in modes)
