"""Witnesses for the two theorems that bound every start of a monotone chain without stepping."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csc_array, diags_array
from scipy.sparse.linalg import LinearOperator, bicgstab, splu

from mcbound.job import SECONDS, Job
from mcbound.models.finite_chain import WholeChain
from mcbound.numerics.arrays import Floats
from mcbound.search.pivot_bisection import pivot_bound
from mcbound.theorems.envelope import Envelope
from mcbound.theorems.finite import monotone, separation
from mcbound.theorems.finite.site_order import SiteDynamics, site_dynamics

_SHARES = (0.999, 0.9, 0.6)
"""The rates that are tried, as shares of the true one. A lower rate has a smaller constant."""

_BUDGET = SECONDS / 10


def separation_bounds(chain: WholeChain, gap: float | None, job: Job) -> list[Envelope]:
    """Return the bounds on a birth-death chain. `gap` is a guess."""
    if chain.edges is None or chain.edges.line is None or 1e-6 * chain.size > job.effort * _BUDGET:
        return []
    enclosure = pivot_bound(chain, gap)
    shares = _SHARES if 3e-6 * chain.size < job.effort * _BUDGET / 3 else _SHARES[:1]
    found = (separation.verify(chain, enclosure, separation.Witness(share * enclosure.lower)) for share in shares)
    return [bound for bound in found if bound]


def contractions(chain: WholeChain, rate: float, job: Job) -> list[monotone.Contraction]:
    """Return what monotone coupling proves. `rate` is a guess at 1 less the second eigenvalue, or at minus that of L.

    If -Lh - t h is the sum of the coordinates, and t is below that rate, then h increases and contracts at the rate t.
    """
    checking = 2e-8 * chain.size * len(chain.states.names) ** 2
    if checking > job.effort * _BUDGET or (dynamics := site_dynamics(chain)) is None:
        return []
    signs = _signs(chain, dynamics.shape)
    if not dynamics.defect(signs) < rate / 100:
        return []
    job.stage("the monotone coupling")
    places = np.indices(dynamics.shape, sparse=True)
    source = sum((sign * place for sign, place in zip(signs, places, strict=True)), np.zeros(dynamics.shape)).ravel()
    source -= chain.pi @ source
    found = []
    for share in _SHARES[:2]:
        with np.errstate(all="ignore"):
            h = _resolvent(chain, dynamics, share * rate, source, job)
            h = h / np.abs(h).max()
        if contraction := monotone.verify(chain, monotone.Witness(h, signs)):
            found.append(contraction)
    return found


def _signs(chain: WholeChain, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Orders under which the coordinates are positively correlated, along the strongest correlations."""
    count = len(shape)
    centred = chain.states.points - chain.pi @ chain.states.points
    covariance = centred.T @ (centred * chain.pi[:, None])
    signs = np.zeros(count, dtype=int)
    signs[0] = 1
    while not signs.all():
        strengths = np.where(np.outer(signs != 0, signs == 0), np.abs(covariance), -1.0)
        known, new = np.unravel_index(strengths.argmax(), strengths.shape)
        is_opposed = covariance[known, new] < -1e-9 * np.sqrt(covariance[known, known] * covariance[new, new])
        signs[new] = -signs[known] if is_opposed else signs[known]
    return tuple(signs.tolist())


def _resolvent(chain: WholeChain, dynamics: SiteDynamics, shift: float, source: Floats, job: Job) -> Floats:
    """Solve -Lh - shift h = source, up to a constant: by factors if the band is narrow, and otherwise by iteration."""
    size, edges = chain.size, chain.edges
    generator: Callable[[Floats], Floats]
    if edges is None:
        cost, unit = 4e-9 * size * len(dynamics.shape), 1.0

        def generator(h: Floats) -> Floats:
            return dynamics.drift(h.reshape(dynamics.shape))[0].ravel()
    else:
        matrix = edges.rates - diags_array(edges.leaving)
        if 1e-9 * size * float(np.abs(edges.heads - edges.tails).max()) ** 2 < job.effort * _BUDGET:
            try:
                h = splu(csc_array(-matrix - diags_array(np.full(size, shift)))).solve(source)
            except RuntimeError:
                return source
            return np.asarray(h - chain.pi @ h)
        cost, unit, generator = 1.5e-9 * len(edges.heads) + 1e-8 * size, float(edges.leaving.max()), matrix.__matmul__

    def apply(h: Floats) -> Floats:
        return np.asarray(chain.pi @ h - (generator(h) + shift * h) / unit)

    steps = max(1, min(int(job.effort * _BUDGET / (4 * cost + 1e-4)), size))
    return np.asarray(bicgstab(LinearOperator((size, size), apply, dtype=float), source, rtol=1e-5, maxiter=steps)[0])
