"""Stationary laws that are known in closed form, by elimination and by iteration."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from references.makers import (
    edges_of,
    lattice_edges,
    stationary_law,
    torus_edges,
)
from scipy.special import gammaln, logsumexp

from mcbound.errors import LimitError
from mcbound.hypotheses.stationary import Guess
from mcbound.hypotheses.stationary_search import stationary_witness
from mcbound.job import Job

pytestmark = pytest.mark.filterwarnings("error")


def stirred(side):
    """A product of three Poisson laws, with a circulation round one square that keeps it."""
    counts = np.indices((side,) * 3).reshape(3, -1)
    log_pi = (counts * np.log(2.0) - gammaln(counts + 1)).sum(axis=0)
    tails, heads = lattice_edges((side,) * 3)
    flows = np.minimum(log_pi[tails], log_pi[heads])
    for tail, head in pairwise([0, 1, side + 1, side, 0]):
        edge = (tails == tail) & (heads == head)
        flows[edge] = np.logaddexp(flows[edge], 0.0)
    return edges_of(side**3, tails, heads, flows - log_pi[tails]), log_pi - logsumexp(log_pi)


def test_a_law_that_spans_more_than_the_floats():
    log_speed = np.random.default_rng(0).uniform(-3000, 0, 30 * 30)
    log_pi, error = stationary_law(torus_edges((30, 30), 0.3, 0.1, log_speed), Job())
    assert np.abs(log_pi + log_speed + logsumexp(-log_speed)).max() <= error < 1e-7


def test_the_law_by_iteration_where_elimination_is_too_dear():
    edges, truth = stirred(24)
    log_pi, error = stationary_law(edges, Job(effort=0.05))
    assert truth.min() < -100 and np.abs(log_pi - truth).max() <= error < 1e-7
    with pytest.raises(LimitError, match="--effort"):
        stationary_law(edges, Job(effort=1e-4))


def test_the_law_by_plain_factors_where_they_are_as_accurate():
    edges, truth = stirred(16)
    assert isinstance(stationary_witness(edges, Job()), Guess)
    log_pi, error = stationary_law(edges, Job())
    assert truth.min() < -50 and np.abs(log_pi - truth).max() <= error < 1e-8


def test_plain_factors_are_not_believed_across_a_bottleneck():
    edges, truth = stirred(16)
    crosses = (edges.tails < 3 * 16**2) != (edges.heads < 3 * 16**2)
    edges = replace(edges, log_rates=edges.log_rates - 25 * crosses)
    assert not isinstance(stationary_witness(edges, Job()), Guess)
    assert np.abs(stationary_law(edges, Job())[0] - truth).max() < 1e-11
