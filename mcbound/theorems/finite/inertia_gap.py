"""Enclose the gap of a reversible chain: by inertia where it is clear of rounding, else by elimination."""

import math

from mcbound.job import Job
from mcbound.models.reversal import Network
from mcbound.numerics.eigen import DENSE
from mcbound.numerics.interval import Interval, exp_down, exp_up
from mcbound.results import Bound, Fact
from mcbound.search.shifts import enclose_eigenvalue
from mcbound.theorems.finite import green

INERTIA = (
    "Let H be the Dirichlet form as a symmetric matrix; the gap is its second eigenvalue. If H - sI is "
    "within delta of L D L', and D has k negative eigenvalues, then H has at most k below s - delta and at "
    "least k below s + delta (Sylvester, Weyl). delta includes all rounding."
)

TIGHT = 4e-5
"""The relative width that is good enough."""
_TINY = 1e-11
"""Below this share of the largest rate, inertia cannot make a gap tight."""


def meet(bounds: list[Bound]) -> Interval:
    lower = max((bound.lower for bound in bounds), default=0.0)
    return Interval(lower, min((bound.upper for bound in bounds), default=math.inf))


def _unscaled(network: Network, log_gap: Interval) -> tuple[float, float]:
    """From the log of the network's gap to the gap of the chain that it stands for."""
    log_gap = log_gap + Interval(-network.distortion, network.distortion)
    low, high = float(log_gap.lo), float(log_gap.hi)
    return exp_down(low) if low > -math.inf else 0.0, exp_up(high) if high < math.inf else math.inf


def network_bounds(
    network: Network, hint: float | None, facts: tuple[Fact, ...], job: Job, capped: bool = False
) -> list[Bound]:
    """`capped` says that the caller has a good enough upper bound already, which saves a factorisation."""
    size, bounds = network.edges.size, []
    capped = capped and size > DENSE
    estimate = math.exp(min(math.log(hint) - network.log_unit, 100.0)) if hint and hint > 0 else None
    low, high = 0.0, math.inf
    if estimate is None or estimate > _TINY * network.leaving.max():
        radius = network.radius()
        low, high = enclose_eigenvalue(network.matrix, 1, estimate, radius, job, (True, not capped))
        if (low, high) == (-math.inf, math.inf) and math.isfinite(radius):
            return []
        ends = _unscaled(network, Interval(max(low, 0.0), high).log() + network.log_unit)
        numbers = (("states", size), ("error in H, over the largest rate", radius))
        bounds.append(Bound("gap", "matrix inertia", INERTIA, facts, *ends, numbers))
        high = estimate if capped and estimate else high
    if not high <= low * (1 + TIGHT):
        # After a fair enclosure this is only a refinement, so it takes a smaller share and leaves no note.
        found = green.log_gap_by_green(network, Job(effort=job.effort / 3) if high <= low * 1.01 else job)
        if found:
            ends, numbers = _unscaled(network, found[0]), (("states", size), ("terms kept", found[1]))
            bounds.append(Bound("gap", "GTH elimination", green.THEOREM, facts, *ends, numbers))
    return bounds
