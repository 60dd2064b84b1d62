"""What `teleport` adds to the proofs about a finite chain. Any other chain's pass through unchanged."""

from collections.abc import Callable

from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import GapProofs
from mcbound.job import Job
from mcbound.models.finite_chain import WholeChain
from mcbound.spec.model import MatrixSpec, Spec
from mcbound.theorems.finite import doeblin


def gap_proofs(spec: Spec, chain: WholeChain, others: Callable[[], GapProofs]) -> GapProofs:
    """Return Doeblin's bounds with those of the other theorems, which need the transitions listed."""
    if not (isinstance(spec.chain, MatrixSpec) and spec.chain.teleport):
        return others()
    bounds, decay = doeblin.gap_bounds(chain, spec.chain.teleport.chance, spec.lazy)
    found = others() if chain.edges else GapProofs()
    return GapProofs([*found.bounds, *bounds], [*found.decays, decay])


def distance_sources(spec: Spec, chain: WholeChain, others: DistanceSources, job: Job) -> DistanceSources:
    """Return the sources with Doeblin's bound among them."""
    if not (isinstance(spec.chain, MatrixSpec) and spec.chain.teleport and job.wants("proof")):
        return others
    bound = doeblin.distance_bound(chain, spec.chain.teleport.chance, spec.lazy)
    return others.with_bounds([bound])
