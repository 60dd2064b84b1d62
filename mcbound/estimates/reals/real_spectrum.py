"""The estimated gap, beta and holding of a chain on reals: what grids show, and what lies beyond them."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mcbound.estimates.estimate import Estimate
from mcbound.estimates.reals.correlation import deep_slack, gibbs_spectrum, slow_mode
from mcbound.estimates.reals.essential import Essential, essential_spectrum, extreme_leaving, has_flat_tail
from mcbound.estimates.reals.extrapolation import SETTLED, Figure, Unsettled
from mcbound.estimates.reals.grid_families import Grids
from mcbound.estimates.reals.modes import level_points
from mcbound.estimates.reals.refinement import GAP, MARGIN, SLACK, SLEM, Key, Refiner
from mcbound.estimates.reals.remote import RESOLUTION, SlowPlace, basin, slow_places
from mcbound.estimates.reals.weight_extremes import independence_gap, most_leaving
from mcbound.estimates.spectrum import Spectrum
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.real_chain import Gibbs
from mcbound.numerics.arrays import Floats
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mass_partition import MassPartition
from mcbound.truncations.reals.partitioned_chain import PartitionedChain, PartitionedProposal
from mcbound.truncations.reals.weight_partition import WeightPartition

_NEVER = 1e-9
"""A rate of escape below this is not told from 0."""


@dataclass(eq=False)
class SpectrumEstimator:
    """Estimates the spectrum, and keeps the slow places that it finds on the way."""

    grids: Grids
    places: list[SlowPlace] = field(default_factory=list)

    @property
    def chain(self) -> PartitionedChain:
        """The chain whose spectrum is estimated."""
        return self.grids.chain

    @cached_property
    def weight(self) -> WeightPartition:
        """An independence sampler's importance weight."""
        assert isinstance(self.chain.moves, PartitionedProposal)
        return WeightPartition(self.chain.partition, self.chain.moves.partition)

    @cached_property
    def hardest(self) -> tuple[Estimate, Floats]:
        """A walk's least chance of leaving a point, and the point."""
        steps, mode = self.chain.moves, self.chain.partition.mode
        assert isinstance(steps, Steps)
        if not len(self.grids.pilot):
            return Estimate(math.inf), mode
        return extreme_leaving(self.grids.pilot, steps, self.grids.edges, -1, mode[None])

    @cached_property
    def essential(self) -> Essential:
        """What is seen of the essential spectrum, without `lazy`."""
        moves = self.chain.moves
        if isinstance(moves, PartitionedProposal):
            return Essential(independence_gap(self.weight))
        if isinstance(moves, Gibbs) or not len(self.grids.pilot):
            return Essential(Estimate(math.inf))
        return essential_spectrum(self.grids.pilot, moves, self.hardest)

    @cached_property
    def holding(self) -> float:
        """The least chance that a step does not move, to the digits that its quadrature has."""
        chain, moves = self.chain, self.chain.moves
        if isinstance(moves, PartitionedProposal):
            leaving = most_leaving(self.weight, self.grids.edges)
        elif isinstance(moves, Gibbs) or has_flat_tail(chain, moves):
            leaving = Estimate(1.0)
        else:
            # Every proposal from the floor of a valley is accepted, however far out it lies.
            valleys = level_points(chain, np.zeros(len(chain.space))).centres[:16]
            leaving = extreme_leaving(self.grids.pilot, moves, self.grids.edges, 1, valleys)[0]
        digits = min(6, max(2, -math.ceil(math.log10(leaving.error + 1e-300))))
        return round(1 - float(chain.proposal_rate) * round(leaving.value, digits), 9)

    def refiner(self, spectral: bool, observe: bool) -> Refiner:
        """Return a refiner for the chain. It finds the gap if `spectral`, and the observables if `observe`."""
        ceiling = self.essential.edge.value * float(self.chain.proposal_rate) if spectral else None
        holding = self.holding if spectral and not self.chain.continuous_time else 0.0
        return Refiner(self.chain, self.grids.observed if observe else {}, ceiling, holding, self.grids.job)

    def spectrum(self, refiner: Refiner, found: dict[Key, Figure]) -> dict[Key, Figure]:
        """Return the gap and its relatives on the whole space, from what a refiner found on the target's mass."""
        moves, edge = self.chain.moves, self.essential.edge.times(float(self.chain.proposal_rate))
        if isinstance(moves, Gibbs):
            return self._gibbs(found[SLACK])
        if isinstance(moves, PartitionedProposal) or edge.value == 0:
            return {GAP: self._held_to_the_edge(edge)}
        if self.grids.pilot.parted:
            return {GAP: Estimate(0.0, 1e-300)}
        gaps = [figures[GAP] for figures in (refiner.narrow, refiner.levels[-1][1]) if figures[GAP] > 0]
        self.find_slow_places(max(gaps, default=0.0))
        return self._with_slow_places() if self.places else self._checked(found)

    def on(self, grids: list[RealGrid]) -> dict[Key, Figure]:
        """Return a walk's gap and 1 - beta from other grids."""
        return self._checked(self.refiner(True, False).settle(grids))

    def find_slow_places(self, gap: float) -> None:
        """Look beyond the bulk for places that are left at a lower rate than `gap`."""
        chain, moves = self.chain, self.chain.moves
        if isinstance(moves, Steps):
            self.places = slow_places(chain, moves, gap / float(chain.proposal_rate))
        elif isinstance(moves, Gibbs):
            self.places = list(filter(None, [slow_mode(chain, self._table_edges, gap or RESOLUTION[2])]))

    @cached_property
    def basins(self) -> list[MassPartition]:
        """The mass around the slow places. Only on a line can a grid reach them, so in the plane there is none."""
        reachable = len(self.chain.space) == 1 and all(place.rate >= 0 for place in self.places)
        return [basin(self.chain, place) for place in self.places] if reachable else []

    @property
    def out_of_reach(self) -> Unsettled:
        """Why a figure that the slow places decide is left out."""
        return Unsettled(f"{self._slow_place}, and grids that reach so far do not settle")

    @property
    def _slow_place(self) -> str:
        place = self.chain.space.spell(self.places[0].point)
        return f"the chain is slow to leave the region around {place}, though it holds next to no mass"

    @property
    def _table_edges(self) -> list[Floats]:
        return [mesh.edges(int(min(max(mesh.length, 32), 100))) for mesh in self.grids.meshes]

    def _with_slow_places(self) -> dict[Key, Figure]:
        """From grids that reach the slow places; failing that, 0 if the chain all but never escapes from one."""
        rate, size = self.places[0].rate * float(self.chain.proposal_rate), len(self.chain.space)
        found = self.on(self.grids.reaching(self.basins, {})) if self.basins else {}
        if not (isinstance(gap := found.get(GAP), Estimate) and gap.value < 1.1 * rate + RESOLUTION[size]):
            found = {GAP: Estimate(0.0, rate + RESOLUTION[size]) if rate < _NEVER else self.out_of_reach}
        if isinstance(gap := found[GAP], Estimate):
            size_of = f"below {2 * gap.error:.1g}" if gap.value == 0 else "set far out"
            self.grids.job.note(f"The gap is {size_of}: {self._slow_place}.")
        return found

    def _gibbs(self, usual: Figure) -> dict[Key, Figure]:
        slack = deep_slack(self.chain, self._table_edges, usual, self.grids.job.effort)
        self.find_slow_places(slack.value if isinstance(slack, Estimate) else 0.0)
        if self.places:
            return self._with_slow_places()
        if isinstance(slack, Unsettled):
            return {GAP: slack}
        values, lowest = (gibbs_spectrum(self.chain, slack.value - k * slack.error) for k in (0, 1))
        return {key: Estimate(a, abs(a - b)) for key, a, b in zip((GAP, MARGIN, SLEM), values, lowest, strict=True)}

    def _checked(self, found: dict[Key, Figure]) -> dict[Key, Figure]:
        gap = self._held_to_the_edge(seen) if isinstance(seen := found[GAP], Estimate) else seen
        return {GAP: gap} | {key: found[key] for key in (MARGIN,) if key in found}

    def _held_to_the_edge(self, gap: Estimate) -> Figure:
        """The gap, with the error of the essential spectrum's edge as far as that may lie below it."""
        rate, share = float(self.chain.proposal_rate), 3 * SETTLED[len(self.chain.space)]
        edge = self.essential.edge.times(rate)
        doubt = max(min(gap.value, edge.value) - (edge.value - edge.error), 0.0)
        if doubt > share * gap.value or gap.value - gap.error > rate * self.essential.most:
            return Unsettled("it is set by a limit at an end of the space, which is approached too slowly")
        return Estimate(min(gap.value, edge.value), max(gap.error, doubt))


def as_spectrum(grids: Grids, found: dict[Key, Figure]) -> tuple[Spectrum, float, float] | None:
    """Return the spectrum with the errors of the gap and of 1 - beta, or None with a note on why it is left out."""
    job, timed = grids.job, grids.chain.continuous_time
    for key, figure in found.items():
        if isinstance(figure, Unsettled):
            job.note(f"The true {key[0]} is left out: {figure.reason}.")
    if not isinstance(gap := found[GAP], Estimate):
        return None
    if gap == Estimate(0.0):
        job.note("The gap is 0: the chain is slow far out or at an end, so it does not converge at a geometric rate.")
    margin = margin_of(found, timed)
    margins = [one.value if isinstance(one, Estimate) else None for one in (margin, found.get(SLEM, margin))]
    rates = [m and -math.log1p(-m) if timed else m for m in margins]
    beta, slem = (None if m is None else 1 - m for m in margins)
    told = gap.value > 0 or gap.error == 0
    spectrum = Spectrum(gap.value, beta, rates[0], slem, rates[1] if told else None)
    return spectrum, gap.error, margin.error if isinstance(margin, Estimate) else 0.0


def margin_of(found: dict[Key, Figure], continuous_time: bool) -> Figure:
    """Return the estimate of 1 - beta. The gap gives it, unless the refinement found it apart."""
    if MARGIN in found or not isinstance(gap := found[GAP], Estimate):
        return found.get(MARGIN, found[GAP])
    return Estimate(-math.expm1(-gap.value) if continuous_time else min(gap.value, 1.0), gap.error)
