"""The gap of a line with a bottleneck, against a dense eigensolver."""

import numpy as np
import pytest
from scipy.linalg import eigvalsh_tridiagonal
from scipy.special import logsumexp

from mcbound.numerics.line_gap import isolated_log_gap


def test_the_gap_is_right_or_left_out():
    given = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        up, down = rng.uniform(0.2, 0.5, (2, 12))
        for edge in rng.integers(12, size=rng.integers(3)):
            up[edge], down[edge] = np.array([up[edge], down[edge]]) * 10 ** -rng.uniform(2, 4)
        weights = np.append(0, np.log(up / down).cumsum())
        if (found := isolated_log_gap(weights - logsumexp(weights), np.log(up))) is not None:
            given += 1
            gap = eigvalsh_tridiagonal(up + down, np.sqrt(down[:-1] * up[1:]))[0]
            assert np.exp(found) == pytest.approx(gap, rel=1e-6)
    assert given >= 5
