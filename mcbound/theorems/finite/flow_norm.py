"""Enclose the norm of e^L on mean-zero functions, for a generator L that need not be reversible."""

import math

import numpy as np

from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.arrays import EPS, LIBM
from mcbound.numerics.budget import fits
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import magnitude
from mcbound.results import Bound
from mcbound.search.shifts import enclose_eigenvalue

THEOREM = (
    "Let B be e^L acting on f sqrt(pi). It is a nonnegative matrix of norm 1, found here by a series of "
    "nonnegative terms and repeated squaring. beta is ||B - sqrt(pi) sqrt(pi)'||, enclosed by inertia."
)

_TERMS = 16
"""With a step of norm at most 1/2, the rest of the series is below one rounding."""


def flow_norm_bound(chain: FiniteChain, hint: float | None, job: Job) -> Bound | None:
    edges, size = chain.edges, chain.size
    assert edges is not None
    clock = 2 * float(edges.leaving.max())
    if not 1e-100 < clock < 1e12:
        return None
    squarings = max(math.ceil(math.log2(clock)) + 1, 0)
    if not fits(job, 5 * 5e-11 * size**3 * (_TERMS + squarings + 5), 8e-8 * size**2):
        return None
    tilt = (chain.log_pi[edges.tails] - chain.log_pi[edges.heads]) / 2
    jump = edges.matrix(np.exp(edges.log_rates + tilt)).toarray() + np.diag(clock - edges.leaving)
    jump /= 2.0**squarings
    flow = identity = np.eye(size)
    for k in range(_TERMS, 0, -1):
        flow = identity + jump @ flow / k
    flow *= math.exp(-clock / 2.0**squarings)
    for _ in range(squarings):
        flow = flow @ flow
        flow[flow < 1e-150] = 0.0
    # A relative error in a nonnegative matrix is no larger in norm, and each squaring doubles it.
    reading = edges.error + chain.pi_error + 2 * EPS * (magnitude(edges.log_rates) + magnitude(tilt)) + LIBM
    growth = 2.0**squarings * (2 * reading + 4 * EPS * (size + 2 * _TERMS) + LIBM)
    if not growth < 0.01:
        return None
    root = np.exp(chain.log_pi / 2)
    error = 1.1 * (growth + chain.pi_error) + 4 * LIBM
    flow -= np.outer(root, root)
    radius = EPS * size * float(np.square(flow).sum())
    low, high = enclose_eigenvalue(-(flow.T @ flow), 0, None if hint is None else -(hint**2), radius + 1e-300, job)
    beta = (Interval(max(-high, 0.0), -low).sqrt() + Interval(-error, error)).clip(0.0, 1.0)
    numbers = (("squarings", squarings), ("error in B", error))
    return Bound("beta", "the norm of e^L", THEOREM, chain.facts, float(beta.lo), float(beta.hi), numbers)
