"""Runs, and each half of a coupled pair, against the exact kernel by brute force."""

import numpy as np
import pytest
from references import brute
from scipy.linalg import expm
from scipy.stats import poisson

from mcbound.errors import InputError, LimitError
from mcbound.simulation.build import simulator_for
from mcbound.simulation.starts import extreme_states, legal_start
from mcbound.spec.load import load_spec, spec_from_object

PLANE = {"integers": {"x": [0, 2], "y": {"values": [1, 2, 5]}}, "where": "x + y != 3", "target": "x + y"}
STEPS = [{"to": {"x": "x + 1"}, "prob": "y/10"}, {"to": {"x": "x - 1"}, "prob": "1/5"}]
STEPS += [
    {"to": {"x": "x - 1"}, "prob": "1/10"},
    {"for": {"v": {"values": [1, 2, 5]}}, "to": {"y": "v"}, "prob": "1/20"},
]
SWAPS = [{"for": {"j": [0, 1]}, "to": {"d[j]": "d[j + 1]", "d[j + 1]": "d[j]"}, "prob": "(j + 1)/5"}]
SWAPS += [{"to": {"d[0]": "d[1]"}, "prob": "1/5"}]
CHAINS = [
    {"kind": "gibbs", **PLANE, "lazy": "1/4"},
    {"kind": "gibbs", **PLANE, "scan": "systematic"},
    {"kind": "metropolis", **PLANE, "time": "continuous"},
    {"kind": "metropolis", **PLANE, "proposal": {"moves": STEPS}},
    {"kind": "metropolis", **PLANE, "proposal": {"moves": STEPS}, "time": "continuous", "lazy": "1/4"},
    {"kind": "metropolis", **PLANE, "proposal": {"independent": "y"}},
    {"kind": "moves", "integers": {"d": {"permutation": 3}}, "moves": SWAPS, "time": "continuous"},
]


def simulator(start=None, **chain):
    spec = spec_from_object({"chain": chain} | ({} if start is None else {"start": start}))
    return spec, simulator_for(spec)


def agrees(rows, states, law):
    counts = np.array([(rows == state).all(axis=1).sum() for state in states])
    spread = np.sqrt(len(rows) * np.abs(law * (1 - law)))
    return counts.sum() == len(rows) and np.all(np.abs(counts - len(rows) * law) <= 4.5 * spread + 1e-6)


@pytest.mark.parametrize("chain", CHAINS)
def test_runs_and_coupled_pairs_follow_the_kernel(chain):
    exact, rng = brute.Kernel({"chain": chain}), np.random.default_rng(1)
    found = simulator_for(load_spec("-", text=brute.text_of({"chain": chain})))
    states = np.array(list(exact.points), dtype=float)
    rates = np.array([[float(exact.rates.get((x, y), 0)) for y in exact.points] for x in exact.points])
    generator = (rates - np.diag(rates.sum(axis=1))) * (0.75 if "lazy" in chain else 1)
    kernel = expm(generator) if exact.continuous else np.eye(len(states)) + generator
    run = found.run(states[0], np.arange(40_000.0), rng).states
    for state, law in zip(states, kernel, strict=True):
        assert agrees(run[1:][(run[:-1] == state).all(axis=1)], states, law)
    if not found.no_coupling:
        pairs = np.tile(states[[0, -2]], (600, 1, 1))
        times = np.array([found.meet(x, y, 1, rng) for x, y in pairs])
        for pair, time in zip(pairs, times, strict=True):  # a pair stops when it meets
            assert (time <= 1) == np.array_equal(*pair)
            pair[:] = found.run(pair[0], np.array([1 - time]), rng).states if time < 1 else pair
        assert agrees(pairs[:, 0], states, kernel[0]) and agrees(pairs[:, 1], states, kernel[-2])


def test_flipped_bits_meet_once_each_has_been_picked():
    _, found = simulator(kind="metropolis", integers={"s": {"size": 20, "range": [0, 1]}}, target=1, lazy=0.5)
    rng = np.random.default_rng(0)
    times = [found.meet(np.zeros(20), np.ones(20), 1e6, rng) for _ in range(300)]
    assert np.mean(times) == pytest.approx(2 * sum(20 / k for k in range(1, 21)), rel=0.07)


def test_a_long_sum_is_kept_up_to_date():
    spins = {"s": {"size": 12, "values": [-1, 1]}}
    _, found = simulator(kind="gibbs", integers=spins, log_target="sum(s)^2/30 + s[0]/2", where="sum(s)/10 <= 0.6")
    run = found.run(-np.ones(12), 100 * np.arange(1.0, 4001), np.random.default_rng(0)).states
    every = np.array(brute.axis_values(spins["s"]))
    sums = every.sum(axis=1)
    weights = np.exp(sums**2 / 30 + every[:, 0] / 2) * (sums <= 6)
    law = np.bincount((sums + 12) // 2, weights) / weights.sum()
    assert agrees(run.sum(axis=1)[:, None], np.arange(-12, 13, 2), law)


def test_pairs_of_spins_give_the_correlation_on_a_line():
    log_target = "0.4 * sum(s[k] * s[k + 1] for k in range(49))"
    _, found = simulator(kind="gibbs", integers={"s": {"size": 50, "values": [-1, 1]}}, log_target=log_target)
    run = found.run(np.ones(50), 200 * np.arange(1.0, 2001), np.random.default_rng(0)).states
    assert np.mean(run[:, 1:] * run[:, :-1]) == pytest.approx(np.tanh(0.4), abs=0.015)


def test_gibbs_on_an_unbounded_range_draws_one_mode_and_refuses_two():
    _, found = simulator(kind="gibbs", integers={"n": [0, "inf"]}, target="3^n / factorial(n)")
    run = found.run(np.array([900.0]), np.arange(1.0, 2001), np.random.default_rng(0)).states
    assert agrees(np.minimum(run, 7), np.arange(8), np.append(poisson.pmf(np.arange(7), 3), poisson.sf(6, 3)))
    _, found = simulator(kind="gibbs", integers={"n": [0, "inf"]}, log_target="-min(n, abs(n - 900))")
    with pytest.raises(LimitError, match="far modes"):
        found.run(np.zeros(1), np.ones(1), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ({"kind": "metropolis", "log_target": "-log(3 - x)"}, "undefined or infinite at x = 3"),
        ({"kind": "birth-death", "up": "x/4 + 0.1", "down": 0.3}, "at x = 3 the probabilities of moving sum to 1.15"),
        ({"kind": "birth-death", "up": "0.5 - x/5", "down": 0.3}, "at x = 3 this move's rate or probability is neg"),
    ],
)
def test_a_fault_is_reported_with_its_state(chain, message):
    _, found = simulator(**chain, **({"integers": {"x": [0, 9]}} if "log_target" in chain else {}))
    with pytest.raises(InputError, match=message):
        found.run(np.zeros(1), np.array([1e4]), np.random.default_rng(0))


def test_extreme_states_are_made_legal():
    where = "all(s[k] * s[k + 1] == 0 for k in range(6)) and s[6] == 1"
    spec, found = simulator(kind="gibbs", integers={"s": {"size": 7, "range": [0, 1]}}, target=1, where=where)
    low, high = extreme_states(spec, found)
    assert low.tolist() == [0, 0, 0, 0, 0, 0, 1] and legal_start(spec, found)[6] == 1
    assert np.convolve(high, [1, 1]).max() == 1 and np.convolve(high, [1, 1, 1], "same").min() >= 1
