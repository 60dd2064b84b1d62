"""Distances and mixing times on reals: what the paths give, what is proved, and what grids show."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cache

from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.listed_distance import budget_for
from mcbound.estimates.reals.grid_distance import GridDistances
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.real_chain import enclose_point
from mcbound.numerics.arrays import Floats
from mcbound.results import Report
from mcbound.search.reals.real_burn_in import SteppedSearch, from_density, from_point
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay, decay_from_gap
from mcbound.theorems.envelope import Curve, DistanceBound, uniform_envelope
from mcbound.truncations.reals.mass_partition import MassPartition
from mcbound.truncations.reals.partitioned_chain import PartitionedChain


def real_distances(
    report: Report,
    spec: Spec,
    chain: PartitionedChain,
    start: Floats | MassPartition,
    decay: Decay,
    sound: bool,
    guess: float,
    job: Job,
) -> DistanceSources:
    """Return the sources of the distances. Without `sound` grids there are no truths.

    `guess` is about the gap in the bulk of the target, without `lazy`. It only steers.
    """
    uniform: list[DistanceBound] = [uniform_envelope(decay)] * (decay.rate > 0 and decay.uniform)
    if report.start == "worst":
        job.note(
            "On reals the worst start has no true distances, and bounds only for an independence sampler; "
            "name a point as `start` for more."
        )
        return DistanceSources(bounds=lambda: uniform)
    gaps = [bound.gap for name in ("eta", "K", "kappa") if (bound := report.bounds.get(name))]
    curve = _burn_in(spec, chain, start) if decay.rate > 0 or any(gaps) else None
    bounds = [curve(decay), *uniform] if curve and decay.rate > 0 else uniform
    if not (decay.rate > 0 or isinstance(start, MassPartition)) and _may_be_confined(chain, guess, job):
        from mcbound.search.reals.confinement import confined_curve

        bounds = list(filter(None, [confined_curve(chain, _point(spec, start), guess, min(spec.epsilon), job)]))
    sources = DistanceSources(bounds=lambda: bounds)
    if curve and gaps:
        by_paths = decay_from_gap(max(gaps), report.chain.holding or 0.0, True, chain.continuous_time, ())
        sources = replace(sources, paths=curve(by_paths), paths_status="estimated")
    if sound:
        budget = budget_for(report, job)
        thorough = cache(lambda: GridDistances(chain, start, budget, thorough=True))
        sources = replace(sources, truths=GridDistances(chain, start, budget), truths_again=thorough)
    if job.wants("proof") and len(chain.space) == 1 and isinstance(chain.moves, Steps) and chain.partition.valid.holds:
        begun = start if isinstance(start, MassPartition) else _point(spec, start)
        return _with_stepping(sources, SteppedSearch(chain, begun, decay, min(spec.epsilon), job))
    return sources


def _may_be_confined(chain: PartitionedChain, guess: float, job: Job) -> bool:
    walks = len(chain.space) == 2 and isinstance(chain.moves, Steps) and chain.space.unbounded.any()
    if not (walks and job.wants("proof") and guess > 1e-4 and chain.partition.valid.holds):
        return False
    return job.affords("the proof by cells", chain.target.size * 1e-2)


def _with_stepping(sources: DistanceSources, search: SteppedSearch) -> DistanceSources:
    def tighten(epsilon: Fraction) -> None:
        proved = (bound for bound in sources.bounds() if bound.argument.proved)
        times = (bound.mixing_time(epsilon, search.chain.continuous_time) for bound in proved)
        truth = sources.truths.mixing_time(epsilon) if sources.truths else None
        known = min((time for time in times if time is not None), default=math.inf)
        search.tighten(epsilon, known, truth.value if truth else None)

    return replace(sources, bounds=lambda: [*sources.bounds(), *search.found], tighten=tighten)


def _burn_in(spec: Spec, chain: PartitionedChain, start: Floats | MassPartition) -> Callable[[Decay], Curve] | None:
    if isinstance(start, MassPartition):
        return from_density(chain, start)
    if not isinstance(chain.moves, Steps):
        return None
    return from_point(chain, _point(spec, start))


def _point(spec: Spec, start: Floats) -> Boxes:
    written = spec.start and spec.start.point
    return enclose_point(written) if written else Boxes(start[None], start[None])
