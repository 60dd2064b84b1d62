"""A sample against the exact stationary law and rates."""

import itertools
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from references import brute

from mcbound.estimates.sampling import sample
from mcbound.models.kinds import independence_kernel as independence
from mcbound.spec.load import load_spec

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
