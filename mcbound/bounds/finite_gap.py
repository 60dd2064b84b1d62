"""Enclose a finite chain's gap and beta: by inertia where the gap is clear of rounding, else by elimination."""

import math
from dataclasses import replace

import numpy as np

from mcbound.bounds import green
from mcbound.bounds.flow_norm import flow_norm_bound
from mcbound.bounds.rayleigh import rayleigh_bound
from mcbound.chains.finite import FiniteChain
from mcbound.chains.reversal import Network, additive, forgets, multiplicative
from mcbound.job import Job
from mcbound.numerics.arrays import Floats
from mcbound.numerics.inertia import enclose_eigenvalue
from mcbound.numerics.interval import Interval, exp_down, exp_up
from mcbound.results import Bound, Fact

INERTIA = (
    "Let H be the chain's Dirichlet form as a symmetric matrix. If H - sI is within delta of L D L', and D has "
    "k negative entries, then H has at most k eigenvalues below s - delta and at least k below s + delta "
    "(Sylvester, Weyl). The gap is the second lowest. delta includes all rounding."
)
_SPECTRAL = "A reversible chain has beta = max(1 - gap, h - 1), where h is the top eigenvalue of H = I - P. "
_PRODUCT = "beta^2 = 1 - g, where g is the gap of the reversible chain P P*. "
_STUCK = "P P* is reducible, so some mean-zero function keeps its norm through a step: beta = 1."

_TIGHT = 1e-5
_TINY = 1e-11
"""Below this share of the largest rate, inertia cannot make a gap tight."""


def finite_bounds(
    chain: FiniteChain, gap: float | None, beta: float | None, slow: Floats | None, job: Job
) -> list[Bound]:
    """Bounds on "gap" and "beta", to be intersected. The true values and the eigenfunction are only hints."""
    if chain.edges is None:
        job.note("The gap is not enclosed: the kernel has too many entries to list.")
        return []
    if not (chain.reversible.holds or chain.pi_error < 0.1):
        job.note(
            "The gap is not enclosed: the chain is not reversible, and its stationary law is not enclosed."
        )
        return []
    facts = (*chain.facts, chain.reversible) if chain.reversible.holds else chain.facts
    network = additive(chain)
    above = None if slow is None else rayleigh_bound(chain, slow)
    gaps = _gap_bounds(network, gap, above, facts, job)
    if chain.holding is None:
        betas = _continuous_beta(chain, _meet(gaps), beta, facts, job)
    elif chain.period > 1:
        betas = [Bound("beta", "periodicity", _STUCK, facts, 1.0, 1.0, (("period", chain.period),))]
    elif chain.reversible.holds:
        betas = [_reversible_beta(chain, network, _meet(gaps), beta, facts, job)]
    else:
        betas = _product_beta(chain, chain.holding, beta, facts, job)
    return gaps + betas


def _meet(bounds: list[Bound]) -> Interval:
    lower = max((bound.lower for bound in bounds), default=0.0)
    return Interval(lower, min((bound.upper for bound in bounds), default=math.inf))


def _scaled(network: Network, log_gap: Interval) -> tuple[float, float]:
    """From the log of the network's gap to the gap of the chain that it stands for."""
    log_gap = log_gap + Interval(-network.distortion, network.distortion)
    low, high = float(log_gap.lo), float(log_gap.hi)
    return exp_down(low) if low > -math.inf else 0.0, exp_up(high) if high < math.inf else math.inf


def _gap_bounds(
    network: Network, hint: float | None, above: Bound | None, facts: tuple[Fact, ...], job: Job
) -> list[Bound]:
    bounds = [above] if above else []
    sharp = above is not None and hint is not None and above.upper <= hint * (1 + _TIGHT / 2)
    estimate = math.exp(min(math.log(hint) - network.log_unit, 100.0)) if hint and hint > 0 else None
    if estimate is None or estimate > _TINY * network.leaving.max():
        radius = network.radius()
        sides = (True, not sharp or network.edges.size <= 300)
        low, high = enclose_eigenvalue(network.matrix, 1, estimate, radius, job, sides)
        if low == -math.inf and high == math.inf and math.isfinite(radius):
            return bounds
        if high > 0:
            lower, upper = _scaled(network, Interval(max(low, 0.0), high).log() + network.log_unit)
            numbers = (("states", network.edges.size), ("error in H, over the largest rate", radius))
            bounds.append(Bound("gap", "matrix inertia", INERTIA, facts, lower, upper, numbers))
    known = _meet(bounds)
    if not known.hi <= known.lo * (1 + _TIGHT + 3 * network.distortion):
        # After a fair enclosure this is only a refinement, so it takes a small share and leaves no note.
        fair = known.hi <= known.lo * 1.01
        if found := green.log_gap_by_green(network, Job(effort=job.effort / 6) if fair else job):
            numbers = (("states", network.edges.size), ("terms kept", found[1]))
            bounds.append(
                Bound("gap", "GTH elimination", green.THEOREM, facts, *_scaled(network, found[0]), numbers)
            )
    return bounds


def _beta(method: str, theorem: str, facts: tuple[Fact, ...], value: Interval, **numbers: float) -> Bound:
    value = value.clip(0.0, 1.0)
    return Bound("beta", method, theorem, facts, float(value.lo), float(value.hi), tuple(numbers.items()))


def _continuous_beta(
    chain: FiniteChain, gap: Interval, hint: float | None, facts: tuple[Fact, ...], job: Job
) -> list[Bound]:
    decay = (-gap).exp()
    if chain.reversible.holds:
        return [_beta("the gap", "A reversible chain in continuous time has beta = e^-gap.", facts, decay)]
    theorem = "In continuous time, beta <= e^-gap."
    bounds = [_beta("the gap", theorem, facts, Interval(0.0, decay.hi))]
    return [*bounds, *filter(None, [flow_norm_bound(chain, hint, job)])]


def _reversible_beta(
    chain: FiniteChain, network: Network, gap: Interval, hint: float | None, facts: tuple[Fact, ...], job: Job
) -> Bound:
    near = 1 - gap
    far = Interval(-1.0, (1 - Interval(2 * chain.least_holding)).hi)
    if gap.lo > 0 and far.hi > near.lo and near.hi < 1 - _TIGHT / 100 and abs(network.log_unit) < 600:
        unit = Interval(network.log_unit).exp()
        # If the hint says that the top eigenvalue does not decide beta, one count shows that it is low enough.
        harmless = hint is not None and hint <= near.hi + 1e-12
        estimate = None if hint is None else -(1 + hint) / float(unit.mid)
        low, high = enclose_eigenvalue(
            -network.matrix, 0, estimate, network.radius(), job, (True, not harmless)
        )
        top = -Interval(low, high) * unit - 1
        far = Interval(max(far.lo, top.lo), min(far.hi, top.hi))
    value = Interval(max(near.lo, far.lo), max(near.hi, far.hi))
    return _beta("matrix inertia", _SPECTRAL + INERTIA, facts, value, **{"h - 1 at most": float(far.hi)})


def _product_beta(
    chain: FiniteChain, holding: Floats, hint: float | None, facts: tuple[Fact, ...], job: Job
) -> list[Bound]:
    # Less holding can only lower P P*'s conductances. The holding left out adds at most 20 errors to its gap.
    least = np.maximum((Interval(holding) - chain.holding_error).lo, 0.0)
    slack = 20 * (chain.holding_error + 2.0**-52)
    if not forgets(chain, least):
        return [_beta("the gap of P P*", _STUCK, facts, (1 - Interval(0.0, slack)).clip(0.0, 1.0).sqrt())]
    network = multiplicative(chain, least, job)
    if network is None:
        job.note("beta is not enclosed: P P* has too many entries, or its rates underflow.")
        return []
    loss = None if hint is None or hint > 1 - 1e-10 else 1 - hint**2
    bounds = _gap_bounds(network, loss, None, facts, job)
    if not bounds:
        return []
    gap = _meet(bounds) + Interval(0.0, slack)
    bound = _beta("the gap of P P*", _PRODUCT + bounds[-1].theorem, facts, (1 - gap).clip(0.0, 1.0).sqrt())
    return [replace(bound, numbers=(("g at least", float(gap.lo)), ("g at most", float(gap.hi))))]
