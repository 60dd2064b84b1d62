"""Distances and mixing times on reals: what the paths give, what is proved, and what grids show."""

from dataclasses import replace
from functools import cache

import numpy as np

from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.listed_distance import budget_for
from mcbound.estimates.reals.grid_distance import GridDistances
from mcbound.formula.exact import exact, interval
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.mass_partition import MassPartition
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import Floats
from mcbound.results import Report
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay, decay_from_gap
from mcbound.theorems.envelope import DistanceBound, uniform_envelope
from mcbound.theorems.reals.burn_in import Burn, from_density, from_point
from mcbound.theorems.reals.one_step import OneStep


def real_distances(
    report: Report, spec: Spec, chain: RealChain, start: Floats | MassPartition, decay: Decay, sound: bool, job: Job
) -> DistanceSources:
    """Return the sources of the distances. Without `sound` grids there are no truths."""
    uniform: list[DistanceBound] = [uniform_envelope(decay)] * (decay.rate > 0 and decay.uniform)
    if report.start == "worst":
        job.note(
            "On reals the worst start has no true distances, and bounds only for an independence sampler; "
            "name a point as `start` for more."
        )
        return DistanceSources(bounds=lambda: uniform)
    gaps = [bound.gap for name in ("eta", "K", "kappa") if (bound := report.bounds.get(name))]
    burn = _burn(spec, chain, start) if decay.rate > 0 or any(gaps) else None
    bounds = [burn.curve(decay), *uniform] if burn and decay.rate > 0 else uniform
    sources = DistanceSources(bounds=lambda: bounds)
    if burn and gaps:
        by_paths = decay_from_gap(max(gaps), report.chain.holding or 0.0, True, chain.continuous_time, ())
        sources = replace(sources, paths=burn.curve(by_paths), paths_status="estimated")
    if not sound:
        return sources
    budget = budget_for(report, job)
    thorough = cache(lambda: GridDistances(chain, start, budget, thorough=True))
    return replace(sources, truths=GridDistances(chain, start, budget), truths_again=thorough)


def _burn(spec: Spec, chain: RealChain, start: Floats | MassPartition) -> Burn | None:
    if isinstance(start, MassPartition):
        return from_density(chain, start)
    if not isinstance(chain.moves, Steps):
        return None
    point = Boxes(start[None], start[None])
    if spec.start and spec.start.point:
        ends = [interval(exact(coordinate)) for coordinate in spec.start.point]
        point = Boxes(np.array([[end.lo for end in ends]]), np.array([[end.hi for end in ends]]))
    return from_point(chain, OneStep(chain.target, chain.moves), point)
