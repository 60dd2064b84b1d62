"""The fill and the cost of an elimination."""

import numpy as np
import pytest
from references.makers import laplacian
from scipy.sparse import csr_array

from mcbound.job import Job
from mcbound.numerics.ordering import LU, Ordering
from mcbound.numerics.sparse import Factors

pytestmark = pytest.mark.filterwarnings("error")


def test_the_fill_is_counted_exactly():
    matrix = laplacian(9, 8, 7)
    ordering = Ordering(matrix)
    ordering.cost(LU, Job())
    assert np.array_equal(ordering.counts + 1, np.diff(Factors(matrix, ordering.order).lu.L.indptr))


def test_trees_are_cheap_and_hypercubes_are_not():
    children = np.arange(1, 20_000)
    for parents in (children // 2, 0 * children):
        tree = csr_array((np.ones(len(children)), (children, parents)), shape=(20_000, 20_000))
        ordering = Ordering(csr_array(tree + tree.T))
        assert ordering.cost(LU, Job())[0] < 0.1 and ordering.entries == len(children)
    ordering = Ordering(laplacian(*[2] * 16))
    assert ordering.cost(LU, Job())[0] > 30 and ordering.counts is None
