"""A sample against the exact stationary law and rates."""

import itertools
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from references import brute

from mcbound.estimates.sampling import sample
from mcbound.models.kinds import independence_kernel as independence
from mcbound.spec.load import load_spec, spec_from_object

PLANE = {"integers": {"x": [1, 3], "y": [0, 1]}, "target": "x + 3*y*x*x"}

SAMPLED = [
    {"kind": "matrix", "rows": [[1, 2, 0], [0, 3, 1], [5, 1, 0]], "normalize": True, "lazy": Fraction(1, 3)},
    {"kind": "birth-death", "states": [-1, 2], "up": "p", "down": "p*(x + 1)"},
    {"kind": "star", "leaves": 2, "weight": "p*i", "back": "3*p"},
    {"kind": "metropolis", **PLANE},
    {"kind": "metropolis", **PLANE, "proposal": {"independent": "x"}},
    {"kind": "gibbs", **PLANE, "scan": "systematic"},
]


@pytest.mark.parametrize("time", ["discrete", "continuous"])
@pytest.mark.parametrize("chain", SAMPLED)
def test_a_sample_settles_on_pi_and_moves_at_the_right_rate(chain, time, monkeypatch):
    monkeypatch.setattr(independence, "_LISTED", 0)
    spec = {"params": {"p": Fraction(1, 4)}, "chain": chain | {"time": time}}
    exact, rows = brute.Chain(spec), list(sample(load_spec("-", text=brute.text_of(spec)), 30_000, 1)[1])
    rows = rows if exact.continuous else [[step, *row] for step, row in enumerate(rows)]
    spent, jumps = Counter(), 0
    for (now, *state), (later, *following) in itertools.pairwise(rows):
        spent[tuple(state)] += later - now
        jumps += state != following
    assert [spent[x] / later for x in exact.states] == pytest.approx(list(map(float, exact.pi)), abs=0.025)
    assert jumps / later == pytest.approx(float(np.dot(exact.pi, exact.leaving)), rel=0.05)


def jumps(rate, time):
    moves = [{"for": {"k": [1, "inf"]}, "to": {"n": "n + k"}, "rate": rate}]
    moves += [{"to": {"n": 0}, "rate": "(n > 0)/2"}]
    chain = {"kind": "moves", "time": time, "integers": {"n": [0, "inf"]}, "moves": moves}
    return spec_from_object({"chain": chain, "start": 0})


@pytest.mark.parametrize("time", ["discrete", "continuous"])
def test_a_sample_makes_jumps_of_any_length(time):
    rows = np.array(list(sample(jumps("(k^-0.25 - (k + 1)^-0.25) * (n == 0) / 2", time), 1500, 3)[1]), dtype=float)
    lengths = rows[1:, -1][np.diff(rows[:, -1]) > 0]
    # A jump is at least m long with probability m^-0.25.
    assert [np.mean(lengths >= m) for m in (2, 81, 10**4)] == pytest.approx([2**-0.25, 1 / 3, 0.1], abs=0.06)
    assert (rows[-1, 0] if time == "continuous" else 1500) / len(lengths) == pytest.approx(4, rel=0.12)
