"""Kernels run even where numba cannot keep them."""

import errno

import pytest
from numba.core import caching

from mcbound.numerics.jit import WORTH_COMPILING, kernel


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("owner", "method"), [(caching._CacheLocator, "ensure_cache_path"), (caching.Cache, "load_overload")]
)
def test_a_kernel_needs_no_cache(monkeypatch, owner, method):
    def double(x):
        return 2 * x

    monkeypatch.setattr(owner, method, full_disk)
    assert kernel(double, WORTH_COMPILING)(21) == 42
