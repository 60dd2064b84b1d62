"""Chains on a line for the tests, and their gaps and path constants on a long window by plain NumPy."""

import math

import numpy as np
import pytest

from mcbound.analysis import analyse
from mcbound.hypotheses.countable.facts import check_hypotheses
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.spec.load import spec_from_object

BAD_NUMBERS = (math.nan, math.inf, -math.inf, -1.0, 0.0)
BAD_WINDOWS = ((5, 5), (9, 2), (-3, 20), (0.5, 9), (0, math.inf), (math.nan, 9), (0, 10**12), (2**60, 2**60 + 9), (3,))
"""None of these is a window of the states from 0 up."""


def queue(up, down, **more):
    return {"kind": "birth-death", "up": up, "down": down, **more}


def sampler(target, low=0, **more):
    return {"kind": "metropolis", "integers": {"x": [low, "inf"]}, "target": target, **more}


def queues(*rates):
    """Independent queues in continuous time, one for each (up, down)."""
    axes = dict(zip("ijk", rates, strict=False))
    moves = [{"to": {x: f"{x} + {by}"}, "rate": r} for x in axes for by, r in zip((1, -1), axes[x], strict=True)]
    return {"kind": "moves", "time": "continuous", "integers": {x: [0, "inf"] for x in axes}, "moves": moves}


def checked(chain, **more):
    """The model and its facts, as a theorem takes them."""
    model = CountableChain(spec_from_object({"chain": chain, **more}))
    return model, check_hypotheses(model)


def report(chain, *only, **more):
    return analyse(spec_from_object({"chain": chain, **more}), Job(only=frozenset(only or ["proof"])))


def window_gap(up, down, first, last):
    """By LAPACK. It is at least the whole chain's gap, and tends to it."""
    b, a = (np.array([float(f(x + by)) for x in range(first, last)]) for f, by in ((up, 0), (down, 1)))
    return np.linalg.eigvalsh(np.diag(a + b) + np.diag(np.sqrt(a[:-1] * b[1:]), -1))[0]


def window_constants(up, down, first, last):
    """Eta, K, kappa and A(w) with w = 1 + |x|, by summing over the pairs of a window that holds all the mass."""
    b, a = (np.array([float(f(x + by)) for x in range(first, last)]) for f, by in ((up, 0), (down, 1)))
    pi = np.cumprod([1, *(b / a)])
    pi /= pi.sum()
    flow = pi[1:] * a
    lengths = {"K": np.ones(len(a)), "kappa": 1 / flow, "lengths": 1.0 + np.abs(np.arange(first, last))}
    loads = {name: np.zeros(len(a)) for name in ("eta", *lengths)}
    for x, y in zip(*np.triu_indices(len(pi), 1), strict=True):
        loads["eta"][x:y] += pi[x] * pi[y]
        for name, w in lengths.items():
            loads[name][x:y] += pi[x] * pi[y] * w[x:y].sum() / w[x:y]
    return {name: (load / flow).max() for name, load in loads.items()}


def is_true(bound, value):
    """Whether a bound claims nothing, or holds the value."""
    return not bound.proved or (bound.lower <= value * (1 + 1e-9) and value * (1 - 1e-9) <= bound.upper)


def assert_tight(gap, reference):
    assert gap.lower <= reference * (1 + 1e-7)
    assert gap.upper <= 1.01 * gap.lower
    assert gap.upper == pytest.approx(reference, rel=0.01)
