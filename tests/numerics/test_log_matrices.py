import numpy as np
import pytest
from scipy.special import logsumexp

from mcbound.numerics import log_matrices
from mcbound.numerics.log_matrices import LogMatrix


@pytest.mark.parametrize("most_terms", [0, 10**6])
@pytest.mark.parametrize("scale", [1, 5000])
def test_a_product_keeps_zeros_and_tiny_entries(monkeypatch, most_terms, scale):
    monkeypatch.setattr(log_matrices, "_MOST_TERMS", most_terms)
    rng = np.random.default_rng(scale)
    a, b = (np.where(rng.random(shape) < 0.12, -scale * rng.random(shape), -np.inf) for shape in ((20, 90), (90, 30)))
    left, right = (LogMatrix.summed(x.shape, *np.nonzero(x > -np.inf), x[x > -np.inf], 0.0) for x in (a, b))
    found, truth = left @ right, logsumexp(a[:, :, None] + b[None], axis=1)
    assert np.array_equal([found.rows, found.columns], np.nonzero(truth > -np.inf))
    assert np.abs(found.logs - truth[truth > -np.inf]).max() <= found.error < 1e-8
