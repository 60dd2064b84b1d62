"""The grids on which a chain on reals is estimated, and whether they can be trusted at all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.estimates.reals.refinement import ladder
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.mass_partition import MassPartition
from mcbound.models.reals.real_chain import Independent, RealChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.spec.model import Formula
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mesh import Ruler, rulers


@dataclass(frozen=True, eq=False)
class Grids:
    """Ladders of grids for one chain and its observables."""

    chain: RealChain
    observed: Mapping[str, Formula]
    job: Job

    @cached_property
    def rulers(self) -> list[Ruler]:
        """The usual rulers, which cover the target's mass."""
        return rulers(self.chain, [formula.expr for formula in self.observed.values()])

    @cached_property
    def pilot(self) -> RealGrid:
        """A grid of middling size, for searches and plots."""
        return ladder(self.chain, self.rulers, 0.5)[1]

    @cached_property
    def edges(self) -> list[Floats]:
        """Edges that resolve the target, for quadrature over one step."""
        return [self.rulers[0].edges(1000)] if len(self.rulers) == 1 else self.pilot.edges

    def usual(self) -> list[RealGrid]:
        """Return the ladder that covers the target's mass."""
        return ladder(self.chain, self.rulers, math.sqrt(self.job.effort))

    def reaching(self, surveys: Sequence[MassPartition], observed: Mapping[str, Formula]) -> list[RealGrid]:
        """Return a ladder that covers the mass of these surveys as well."""
        found = rulers(self.chain, [formula.expr for formula in observed.values()], also=surveys)
        return ladder(self.chain, found, math.sqrt(self.job.effort), also=tuple(one.density for one in surveys))

    def following(self, cells: Boxes) -> list[RealGrid]:
        """Return a ladder over these cells and the target's mass, finest where the cells are."""
        found = []
        for ruler, lo, hi in zip(self.rulers, cells.lo.T, cells.hi.T, strict=True):
            marks = np.union1d(lo, hi)
            knots = np.union1d(ruler.knots, marks)
            shares = np.interp(knots, marks, np.linspace(0, ruler.length, len(marks)))
            found.append(Ruler(knots, np.interp(knots, ruler.knots, ruler.units) + shares, ruler.jumps))
        return ladder(self.chain, found, math.sqrt(self.job.effort), math.inf)

    @cached_property
    def sound(self) -> bool:
        """Whether the pilot's mass is what intervals allow. If not, a note says that no estimate is given."""
        moves, pilot = self.chain.moves, self.pilot
        surveys = [self.chain.survey, *([moves.survey] if isinstance(moves, Independent) else [])]
        if fault := next(filter(None, map(_unbounded_mass, surveys)), None) or _missed_mass(pilot):
            self.job.note(f"No estimates are given: {fault}.")
            return False
        if (level := abs(pilot.log_total)) > 1e10:
            self.job.note(
                f"The estimates may be off by a share of {10 * EPS * level:.1g}, from rounding: the log target "
                f"is about {level:.1g} in size. Centre the coordinates, so that its terms do not cancel."
            )
        return True


def _unbounded_mass(survey: MassPartition) -> str | None:
    what = survey.density.what
    if not survey.contained:
        return f"{what}'s mass reaches past {survey.radius:.2g}, and may be infinite"
    if survey.pile is not None:
        return f"{what}'s mass piles up near {survey.density.space.spell(survey.pile)}, and may be infinite"
    return None


def _missed_mass(grid: RealGrid) -> str | None:
    cells = grid.chain.survey.finer(500)
    seen = cells[cells.mass.hi < cells.total.lo + 3].total
    if len(grid) > 1 and cells.total.lo - 0.1 <= grid.log_total <= seen.hi + 0.1:
        return None
    return "intervals show mass that the grids miss. The target is too narrow or rough"
