"""Monotone coupling and separation, against dense powers of kernels that are built here."""

import itertools
import os
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm

import mcbound
from mcbound.analysis.finite_analysis import FiniteAnalysis
from mcbound.job import Job
from mcbound.search.monotone_search import contractions, separation_bounds
from mcbound.search.pivot_bisection import pivot_bound
from mcbound.theorems.finite import monotone, separation
from mcbound.theorems.finite.site_order import site_dynamics

CASES = 40 * int(os.environ.get("MCBOUND_LONG", "1"))


def listed(monkeypatch, chain):
    """The WholeChain of a spec."""
    found = []
    monkeypatch.setattr(FiniteAnalysis, "prove_gap", lambda self: found.append(self.chain) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        mcbound.bound({"chain": chain}, only="proof")
    return found[0]


def finish(chain, rng, kernel):
    """Slow the chain at random, and return it with its generator."""
    lazy = rng.choice([0, 0, 0.25, 0.5])
    chain = chain | {"time": "continuous"} if not lazy and rng.random() < 0.5 else chain | {"lazy": float(lazy)}
    return chain, (1 - lazy) * (kernel - np.diag(kernel.sum(axis=1)))


def gibbs(rng):
    """Attractive couplings under some orders, now and then with a repulsive one or a hole in the target."""
    shape = tuple(rng.integers(2, 4, 3).tolist())
    signs, fields = rng.choice([1, -1], 3), rng.uniform(-0.5, 0.5, 3).round(2)
    couplings = {(i, j): rng.choice([0, 0.3, 0.9, 1.5]) * signs[i] * signs[j] for i, j in ((0, 1), (0, 2), (1, 2))}
    if rng.random() < 0.3:
        couplings[0, 2] = -rng.choice([1e-6, 1e-3, 0.5]) * signs[0] * signs[2]
    terms = [f"({c:.6f})*({'xyz'[i]} - 0.75)*({'xyz'[j]} - 0.75)" for (i, j), c in couplings.items()]
    formula = " + ".join(terms + [f"({f})*{name}" for f, name in zip(fields, "xyz", strict=True)])
    states = np.array(list(itertools.product(*map(range, shape))))
    weights = np.exp(sum(c * (states[:, i] - 0.75) * (states[:, j] - 0.75) for (i, j), c in couplings.items()))
    weights *= np.exp(states @ fields)
    updates = [np.delete(states[:, None] == states, k, axis=2).all(axis=2) * weights for k in range(3)]
    updates = [update / update.sum(axis=1, keepdims=True) for update in updates]
    scan = str(rng.choice(["random", "systematic"]))
    integers = {name: [0, count - 1] for name, count in zip("xyz", shape, strict=True)}
    kernel = sum(updates) / 3 if scan == "random" else np.linalg.multi_dot(updates)
    return finish({"kind": "gibbs", "integers": integers, "log_target": formula, "scan": scan}, rng, kernel)


def moves(rng):
    """Two coordinates, each drawn up by the other, with jumps of one or two places."""
    states, listing = list(itertools.product(range(4), range(3))), []
    kernel = np.zeros((12, 12))
    for axis, step in itertools.product((0, 1), (1, -1, 2)):
        base, pull = rng.choice([0.06, 0.1, 0.14]), rng.choice([0, 0.01, 0.015, 0.015, -1e-5, -0.01]) * np.sign(step)
        own, other, top = "xy"[axis], "yx"[axis], 3 - axis
        rate = f"({base} + ({pull:.5f})*{other}) * ({own} + {step} >= 0) * ({own} + {step} <= {top})"
        if step == 2:
            rate = f"({base} + ({pull:.5f})*{other}) / 4 * ({own} < {top})"
        listing.append(({own: f"min({own} + {step}, {top})"}, rate))
        for row, state in enumerate(states):
            if 0 <= (value := min(state[axis] + step, top)) != state[axis]:
                target = (value, state[1]) if axis == 0 else (state[0], value)
                kernel[row, states.index(target)] += (base + pull * state[1 - axis]) / (4 if step == 2 else 1)
    chain, generator = finish({"kind": "moves", "integers": {"x": [0, 3], "y": [0, 2]}}, rng, kernel)
    key = "rate" if "time" in chain else "prob"
    return chain | {"moves": [{"to": to, key: rate} for to, rate in listing]}, generator


def line(rng):
    size, most = int(rng.integers(2, 12)), rng.choice([0.2, 0.3, 0.5])
    up, down = (rng.uniform(0.03, most, size - 1).round(3) for _ in range(2))
    rates = [" + ".join(f"{r}*(x == {x + k})" for x, r in enumerate(side)) for k, side in enumerate((up, down))]
    chain = {"kind": "birth-death", "states": [0, size - 1], "up": rates[0], "down": rates[1]}
    return finish(chain, rng, np.diag(up, 1) + np.diag(down, -1))


def decay_rate(generator):
    return np.sort(-np.linalg.eigvals(generator).real)[1]


def check(bound, generator, continuous_time):
    kernel = expm(generator) if continuous_time else np.eye(len(generator)) + generator
    pi = np.linalg.lstsq(np.vstack([generator.T, np.ones(len(kernel))]), np.eye(len(kernel) + 1)[-1])[0]
    assert bound.argument.proved
    for time in (0, 1, 2, 3, 5, 10, 30, 100, 300, 1000, 3000):
        assert np.abs(np.linalg.matrix_power(kernel, time) - pi).sum(axis=1).max() / 2 <= bound.distance(time) + 1e-9


@pytest.mark.parametrize("family", [gibbs, moves, line])
def test_any_witness_gives_a_true_bound_or_none(family, monkeypatch):
    proved = 0
    for seed in range(CASES):
        rng = np.random.default_rng(seed)
        spec, generator = family(rng)
        chain, rate = listed(monkeypatch, spec), decay_rate(generator)
        found = contractions(chain, rate, Job())
        proved += bool(found)
        shape = site_dynamics(chain).shape
        for signs in itertools.product((1, -1), repeat=len(shape)):
            plain = sum(sign * place for sign, place in zip(signs, np.indices(shape), strict=True)).ravel()
            for time in (0, 3 / rate):
                h = expm(time * generator) @ plain + rng.choice([0, 0, 1e-3]) * rng.normal(size=chain.size)
                found.append(monotone.verify(chain, monotone.Witness(h / np.abs(h).max(), signs)))
        for contraction in filter(None, found):
            check(contraction.distance, generator, chain.continuous_time)
            assert contraction.gap is None or contraction.gap.lower <= rate * (1 + 1e-9)
            if contraction.decay and not chain.continuous_time:
                assert np.sort(np.abs(1 + np.linalg.eigvals(generator)))[-2] <= contraction.decay.beta + 1e-9
    assert proved >= CASES / 8


def test_separation_holds_for_any_rate(monkeypatch):
    proved = 0
    for seed in range(CASES):
        spec, generator = line(np.random.default_rng(seed))
        chain, rates = listed(monkeypatch, spec), np.sort(-np.linalg.eigvals(generator).real)[1:]
        found, gap = separation_bounds(chain, None, Job()), pivot_bound(chain, None)
        assert bool(found) == (chain.continuous_time or rates[-1] < 1)
        if found:
            proved += 1
            exact = np.log(rates[1:] / (rates[1:] - 0.999 * rates[0])).sum()
            assert exact - 1e-6 <= found[0].log_size <= exact + 0.01
        for bound in found:
            check(bound, generator, chain.continuous_time)
        for rate in (-1.0, 0.0, np.nan, 1.0001 * rates[0], 1.0001 * rates[-1]):
            assert separation.verify(chain, replace(gap, upper=np.inf), separation.Witness(rate)) is None
    assert proved >= CASES / 2


@pytest.mark.parametrize(
    "change", [{"where": "x + y < 4"}, {"target": "(x != 1) + (y != 1)"}, {"where": "x + y > 0", "scan": "systematic"}]
)
def test_a_product_with_a_hole_is_refused(change, monkeypatch):
    spec = {"kind": "gibbs", "integers": {"x": [0, 2], "y": [0, 2]}, "target": "1 + x*y"}
    assert site_dynamics(listed(monkeypatch, spec | change)) is None


def test_bad_witnesses_are_refused(monkeypatch):
    chain = listed(monkeypatch, {"kind": "gibbs", "integers": {"x": [0, 1], "y": [0, 1]}, "target": "1 + x*y"})
    good = np.array([0, 0.5, 0.5, 1])
    assert monotone.verify(chain, monotone.Witness(good, (1, 1)))
    for h, signs in ((-good, (1, 1)), (good, (1, 0)), (good, (1,)), (good[1:], (1, 1)), (good * np.nan, (1, 1))):
        assert monotone.verify(chain, monotone.Witness(h, signs)) is None


def test_a_report_bounds_the_worst_start_without_stepping():
    """The Ehrenfest urn of n balls has its cutoff at n/2 log n steps, and separation at twice that."""
    size = 20_000
    chain = {"kind": "birth-death", "states": [0, size], "up": f"({size} - x)/{2 * size}", "down": f"x/{2 * size}"}
    report = mcbound.bound({"chain": chain | {"lazy": 0.5}}, only=["proof", "distance"], effort=0.1)
    assert size * np.log(size) < report.mixing[0].bound < 2.4 * size * np.log(size)
