"""What the report shows of the grids themselves: the table of refinements, and the arrays for plots."""

import math
from collections.abc import Sequence
from dataclasses import replace

from mcbound.estimates.reals.grid_families import Grids
from mcbound.estimates.reals.refinement import GAP, Key, Refiner, grid_of, refinements
from mcbound.estimates.spectrum import spectrum
from mcbound.job import Job
from mcbound.models.reals.real_chain import Gibbs
from mcbound.results import Detail, TruncationRow
from mcbound.spec.model import Spec
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mesh import AxisMesh, cut_to
from mcbound.truncations.reals.partitioned_chain import PartitionedChain


def shown_grids(spec: Spec, usual: Grids, refiner: Refiner) -> list[tuple[RealGrid, dict[Key, float]]]:
    """Return the grids that the truth came from, or those that the spec asks for, each with its figures."""
    chain, job, levels = usual.chain, usual.job, refiner.levels
    if spec.truncations or spec.window or not levels:
        measures: Sequence[AxisMesh] = cut_to(usual.meshes, chain.space.names, spec.window)
        grids = [
            grid_of(chain, measures, [count] * len(measures), math.inf)
            for count in spec.truncations or ()
            if job.affords(f"the refinement with {count:,} cells an axis", *_cost(chain, count ** len(measures)))
        ]
        alone = Refiner(chain, {}, math.inf, 1.0, job)
        levels = [
            (grid, alone.figures(replace(grid)) if job.wants("spectrum") and len(grid) > 1 else {})
            for grid in (grids if spec.truncations else refinements(chain, measures, 0.5)[:3])
        ]
    return levels


def grid_row(grid: RealGrid, figures: dict[Key, float]) -> TruncationRow:
    """Return a grid's row in the table of refinements."""
    ends = zip(grid.chain.space.names, grid.edges, strict=True)
    ranges, gap = {name: (float(axis[0]), float(axis[-1])) for name, axis in ends}, figures.get(GAP, math.nan)
    return TruncationRow(max(grid.shape), len(grid), ranges, None if math.isnan(gap) else gap)


def _cost(chain: PartitionedChain, cells: int) -> tuple[float, float]:
    """Seconds and gigabytes."""
    entries = 30 * cells if isinstance(chain.moves, Gibbs) else cells**2
    return 3e-7 * entries, 8e-8 * entries


def grid_detail(grid: RealGrid, job: Job) -> Detail:
    """Return a grid's stationary law and slow eigenfunction."""
    finite = grid.finite()
    slow = spectrum(finite, Job(frozenset({"spectrum"}), job.effort, True)).slow if finite else None
    return Detail(grid.chain.space.names, grid.boxes.centres, None, grid.log_pi, slow)
