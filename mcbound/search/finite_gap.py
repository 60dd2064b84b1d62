"""The proofs about a finite chain's gap and beta that rest on linear algebra."""

from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.models.reversal import additive
from mcbound.numerics.arrays import Floats
from mcbound.results import Bound
from mcbound.theorems.finite.beta import beta_bounds
from mcbound.theorems.finite.flow_norm import flow_norm_bound
from mcbound.theorems.finite.gibbs_fibres import gibbs_bounds
from mcbound.theorems.finite.inertia_gap import TIGHT, meet, network_bounds
from mcbound.theorems.finite.rayleigh import rayleigh_bound


def finite_bounds(
    chain: FiniteChain, gap: float | None, beta: float | None, slow: Floats | None, job: Job
) -> list[Bound]:
    """Bounds on "gap", "beta" and "margin", to be intersected. The other arguments are only hints."""
    if bounds := gibbs_bounds(chain, job):
        return bounds
    if chain.edges is None:
        job.note("The gap is not enclosed: the kernel has too many entries to list.")
        return []
    if not (chain.reversible.holds or chain.pi_error < 0.1):
        job.note("The gap is not enclosed: the chain is not reversible, and pi is not known closely enough.")
        return []
    facts = (*chain.facts, chain.reversible) if chain.reversible.holds else chain.facts
    network = additive(chain)
    bounds = [] if slow is None else [rayleigh_bound(chain, slow)]
    bounds += network_bounds(network, gap, facts, job, bool(gap and meet(bounds).hi <= gap * (1 + TIGHT / 4)))
    if not chain.continuous_time:
        return bounds + beta_bounds(chain, network, meet(bounds), beta, slow, facts, job)
    decay = (-meet(bounds)).exp()
    theorem = "In continuous time beta <= e^-gap, with equality if the chain is reversible."
    if chain.reversible.holds:
        return [*bounds, Bound("beta", "the gap", theorem, facts, float(decay.lo), float(decay.hi))]
    bounds.append(Bound("beta", "the gap", theorem, facts, upper=float(decay.hi)))
    return [*bounds, *filter(None, [flow_norm_bound(chain, beta, job)])]
