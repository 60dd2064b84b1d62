"""The grids on which a chain on reals is estimated, and whether they can be trusted at all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.estimates.reals.refinement import refinements
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.numerics.arrays import EPS, Floats
from mcbound.spec.model import Formula
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mass_partition import MassPartition
from mcbound.truncations.reals.mesh import AxisMesh, meshes
from mcbound.truncations.reals.partitioned_chain import PartitionedChain, PartitionedProposal


@dataclass(frozen=True, eq=False)
class Grids:
    """ever finer grids for one chain and its observables."""

    chain: PartitionedChain
    observed: Mapping[str, Formula]
    job: Job

    @cached_property
    def meshes(self) -> list[AxisMesh]:
        """The usual meshes, which cover the target's mass."""
        return meshes(self.chain, [formula.expr for formula in self.observed.values()])

    @cached_property
    def pilot(self) -> RealGrid:
        """A grid of middling size, for searches and plots."""
        return refinements(self.chain, self.meshes, 0.5)[1]

    @cached_property
    def edges(self) -> list[Floats]:
        """Edges that resolve the target, for quadrature over one step."""
        return [self.meshes[0].edges(1000)] if len(self.meshes) == 1 else self.pilot.edges

    def usual(self) -> list[RealGrid]:
        """Return ever finer grids that cover the target's mass."""
        return refinements(self.chain, self.meshes, math.sqrt(self.job.effort))

    def reaching(self, partitions: Sequence[MassPartition], observed: Mapping[str, Formula]) -> list[RealGrid]:
        """Return ever finer grids that covers the mass of these partitions as well."""
        found = meshes(self.chain, [formula.expr for formula in observed.values()], also=partitions)
        return refinements(self.chain, found, math.sqrt(self.job.effort), also=tuple(one.density for one in partitions))

    def following(self, cells: Boxes) -> list[RealGrid]:
        """Return ever finer grids over these cells and the target's mass, finest where the cells are."""
        found = []
        for mesh, lo, hi in zip(self.meshes, cells.lo.T, cells.hi.T, strict=True):
            marks = np.union1d(lo, hi)
            knots = np.union1d(mesh.knots, marks)
            shares = np.interp(knots, marks, np.linspace(0, mesh.length, len(marks)))
            found.append(AxisMesh(knots, np.interp(knots, mesh.knots, mesh.units) + shares, mesh.jumps))
        return refinements(self.chain, found, math.sqrt(self.job.effort), math.inf)

    @cached_property
    def sound(self) -> bool:
        """Whether the pilot's mass is what intervals allow. If not, a note says that no estimate is given."""
        moves, pilot = self.chain.moves, self.pilot
        partitions = [self.chain.partition, *([moves.partition] if isinstance(moves, PartitionedProposal) else [])]
        if fault := next(filter(None, map(_unbounded_mass, partitions)), None) or _missed_mass(pilot):
            self.job.note(f"No estimates are given: {fault}.")
            return False
        if (level := abs(pilot.log_total)) > 1e10:
            self.job.note(
                f"The estimates may be off by a share of {10 * EPS * level:.1g}, from rounding: the log target "
                f"is about {level:.1g} in size. Centre the coordinates, so that its terms do not cancel."
            )
        return True


def _unbounded_mass(partition: MassPartition) -> str | None:
    what = partition.density.what
    if not partition.contained:
        return f"{what}'s mass reaches past {partition.radius:.2g}, and may be infinite"
    if partition.pile is not None:
        return f"{what}'s mass piles up near {partition.density.space.spell(partition.pile)}, and may be infinite"
    return None


def _missed_mass(grid: RealGrid) -> str | None:
    cells = grid.chain.partition.finer(500)
    seen = cells[cells.mass.hi < cells.total.lo + 3].total
    if len(grid) > 1 and cells.total.lo - 0.1 <= grid.log_total <= seen.hi + 0.1:
        return None
    return "intervals show mass that the grids miss. The target is too narrow or rough"
