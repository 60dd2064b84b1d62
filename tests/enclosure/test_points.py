"""A formula on an array of points is as exact as at one point."""

import math

import numpy as np
import pytest
from references.formulas import formula

from mcbound.enclosure.points import integers_at, logs_at


def test_logs_survive_overflow():
    x = np.array([0, 5, 10**6])
    logs = logs_at(formula("10^x / factorial(x)"), {"x": x}, 3)
    assert logs.values == pytest.approx([k * math.log(10) - math.lgamma(k + 1) for k in x.tolist()], abs=1e-6)
    assert logs.error < 1e-6


def test_arrays_are_as_exact_as_points():
    x = {"x": np.arange(100)}
    assert np.flatnonzero(integers_at(formula("x*0.1 == 0.3"), x, 100)).tolist() == [3]
    assert integers_at(formula("floor(x*0.07*100)"), x, 100).tolist() == list(range(0, 700, 7))
    assert np.flatnonzero(logs_at(formula("abs(1 - x/49)"), x, 100).values == -np.inf).tolist() == [49]
