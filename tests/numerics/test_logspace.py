import math

import mpmath
import numpy as np
import pytest

from mcbound.numerics.logspace import log_add, log_cumsum, log_cumsum_error, log_sum, log_sum_by


@pytest.mark.parametrize("size", [1, 2, 16, 17, 255, 1500])
@pytest.mark.parametrize("scale", [1e-3, 1.0, 50.0, 1e6])
def test_running_sums_are_within_their_error_bound(size, scale):
    rng = np.random.default_rng(size)
    logs = scale * rng.normal(size=size).cumsum()
    logs[1:][rng.random(size - 1) < 0.1] = -np.inf
    error = log_cumsum_error(logs)
    with mpmath.workdps(40):
        total = mpmath.mpf(0)
        for term, computed in zip(logs, log_cumsum(logs), strict=True):
            total += mpmath.exp(term)
            assert abs(mpmath.log(total) - computed) <= error


def test_a_million_terms_of_a_geometric_series_keep_their_digits():
    logs = np.arange(1e6)
    expected = logs + np.log(-np.expm1(-logs - 1)) - math.log1p(-1 / math.e)
    assert np.abs(log_cumsum(logs) - expected).max() <= log_cumsum_error(logs) < 1e-8


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_any_axis_and_leading_zeros(axis):
    values = np.random.default_rng(0).random((3, 700, 5))
    values[0], values[:, :300] = 0, 0
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(log_cumsum(np.log(values), axis), np.log(values.cumsum(axis)), atol=1e-13)


def test_infinities_and_nan_pass_through_long_arrays():
    a = np.tile([-np.inf, np.inf, np.nan, -np.inf], 100)
    b = np.tile([-np.inf, np.inf, 0.0, 3.0], 100)
    np.testing.assert_array_equal(log_add(a, b)[:4], [-np.inf, np.inf, np.nan, 3.0])


def test_sums_and_group_sums_span_any_range():
    logs = np.array([-5000.0, 4000.0, -5000.0, -np.inf])
    assert log_sum(logs) == 4000
    assert log_sum(logs[3:]) == log_sum(logs[:0]) == -np.inf
    by_group = log_sum_by(np.array([0, 1, 0, 3]), logs, 4)
    np.testing.assert_allclose(by_group, [-5000 + math.log(2), 4000, -np.inf, -np.inf])
