"""Enclose beta for a finite chain in discrete time.

A float near 1 cannot hold 1 - 1e-40. So where beta is near 1, a bound on the "margin", 1 - beta, comes too.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.models.reversal import Network, forgets, multiplicative
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval, minimum
from mcbound.numerics.sparse import shifted
from mcbound.results import Bound, Fact
from mcbound.search.shifts import enclose_eigenvalue
from mcbound.theorems.finite.inertia_gap import INERTIA, TIGHT, meet, network_bounds
from mcbound.theorems.finite.rayleigh import rayleigh_quotient

_SPECTRAL = "A reversible chain has 1 - beta = min(gap, 2 - h), where h is the top eigenvalue of H = I - P. "
_PRODUCT = "beta^2 = 1 - g, where g is the gap of the reversible chain P P*. "
_STUCK = "If P P* is reducible, some mean-zero function keeps its norm through a step, and beta = 1."


def from_margin(margin: Interval, template: Bound) -> list[Bound]:
    """The template's argument, as bounds on beta and, if that loses digits, on 1 - beta."""
    margin = margin.clip(0.0, 1.0)
    beta = (1 - margin).clip(0.0, 1.0)
    bounds = [replace(template, quantity="beta", lower=float(beta.lo), upper=float(beta.hi))]
    if 0 < margin.lo < 1e-9:
        bounds.append(replace(template, quantity="margin", lower=float(margin.lo), upper=float(margin.hi)))
    return bounds


def beta_bounds(
    chain: FiniteChain,
    network: Network,
    gap: Interval,
    hint: float | None,
    slow: Floats | None,
    facts: tuple[Fact, ...],
    job: Job,
) -> list[Bound]:
    """`network` is the chain's additive reversal, and `gap` encloses its gap."""
    if chain.period > 1:
        return [Bound("beta", "periodicity", _STUCK, facts, 1.0, 1.0, (("period", chain.period),))]
    if not chain.reversible.holds:
        return _by_product(chain, hint, slow, facts, job)
    far = _distance_from_minus_one(chain, network, gap, hint, job)
    numbers = (("gap, at least", float(gap.lo)), ("2 - h, at least", float(far.lo)))
    bounds = from_margin(minimum(gap, far), Bound("", "matrix inertia", _SPECTRAL + INERTIA, facts, numbers=numbers))
    if far.lo < min(gap.lo, 1e-9):
        bounds += _by_product(chain, None, None, facts, job)
    return bounds


def _distance_from_minus_one(
    chain: FiniteChain, network: Network, gap: Interval, hint: float | None, job: Job
) -> Interval:
    least = 2 * chain.least_holding
    if gap.lo == 0 or least >= gap.hi or abs(network.log_unit) > 600:
        return Interval(least, 2.0)
    unit = Interval(network.log_unit).exp()
    two = 2 / float(unit.mid)
    matrix, radius = shifted(csr_array(-network.matrix), -two), network.radius() + EPS * two
    # If the top eigenvalue does not decide beta, it is enough to show that it is no worse than the gap.
    estimate = (1 - hint) * two / 2 if hint is not None and hint < 1 - 1e-9 else None
    harmless = hint is not None and hint <= 1 - gap.lo + 1e-14
    low, high = enclose_eigenvalue(matrix, 0, estimate, radius, job, (True, not harmless))
    return (2 + (Interval(low, high) - two) * unit).clip(least, 2.0)


def _by_product(
    chain: FiniteChain, hint: float | None, slow: Floats | None, facts: tuple[Fact, ...], job: Job
) -> list[Bound]:
    assert chain.holding is not None
    # Less holding can only lower the conductances of P P*. What is left out adds under 20 errors to its gap.
    least = np.maximum((Interval(chain.holding) - chain.holding_error).lo, 0.0)
    slack = Interval(0.0, 20 * (chain.holding_error + EPS))
    if not forgets(chain, least):
        return from_margin(slack, Bound("", "the gap of P P*", _STUCK, facts))
    network = multiplicative(chain, least, job)
    if network is None:
        job.note("beta is not enclosed: P P* has too many entries, or its rates underflow.")
        return []
    loss = None if hint is None or hint > 1 - 1e-10 else 1 - hint**2
    above = np.inf
    if slow is not None:
        above = rayleigh_quotient(network.edges, network.log_pi, chain.pi_error, slow)
        above = float((Interval(network.distortion).exp() * above).hi)
    capped = loss is not None and above <= loss + TIGHT * (1 - loss)
    bounds = network_bounds(network, loss, facts, job, capped)
    gap = (meet(bounds).clip(0.0, min(above, 1.0)) + slack).clip(0.0, 1.0)
    theorem = _PRODUCT + (bounds[-1].theorem if bounds else "A Rayleigh quotient bounds g from above.")
    numbers = (("g, at least", float(gap.lo)), ("g, at most", float(gap.hi)))
    return from_margin(gap / (1 + (1 - gap).sqrt()), Bound("", "the gap of P P*", theorem, facts, numbers=numbers))
