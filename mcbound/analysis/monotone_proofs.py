"""What monotonicity adds to the proofs about a finite chain. It is tried only where the others fall short."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import GapProofs
from mcbound.estimates.spectrum import Spectrum
from mcbound.job import Job
from mcbound.models.finite_chain import WholeChain
from mcbound.theorems.envelope import DistanceBound
from mcbound.theorems.finite.monotone import Contraction

_LOOSE = 2
"""The ratio of the true gap to the proved one past which it is worth trying."""

_FEW_STEPS = 16
"""A bound this low is not worth trying to better."""


@dataclass(frozen=True, eq=False)
class MonotoneProofs:
    """The bounds of one chain, each worked out when it is first needed. The spectrum is a hint."""

    chain: WholeChain
    spectrum: Spectrum
    job: Job

    @cached_property
    def _contractions(self) -> list[Contraction]:
        from mcbound.search.monotone_search import contractions

        rate = self.spectrum.slem_gap or self.spectrum.gap
        return contractions(self.chain, rate, self.job) if rate else []

    @cached_property
    def _distances(self) -> list[DistanceBound]:
        from mcbound.search.monotone_search import separation_bounds

        return [*separation_bounds(self.chain, self.spectrum.gap, self.job)] or [c.distance for c in self._contractions]

    def gap_proofs(self, others: GapProofs) -> GapProofs:
        """Return the other proofs, with those of monotone coupling if they leave the gap loose."""
        best = max((bound.lower for bound in others.bounds if bound.quantity == "gap" and bound.proved), default=0.0)
        if _LOOSE * best >= (self.spectrum.gap or 0.0) or not self.chain.reversible.holds:
            return others
        found = self._contractions[:1]
        return others + GapProofs([c.gap for c in found if c.gap], [c.decay for c in found if c.decay])

    def distance_sources(self, others: DistanceSources) -> DistanceSources:
        """Return the sources, with these bounds once stepping has failed to pin down a mixing time."""
        found: list[DistanceBound] = []

        def tighten(epsilon: Fraction) -> None:
            others.tighten(epsilon)
            timed = self.chain.continuous_time
            times = (bound.mixing_time(epsilon, timed) for bound in others.bounds() if bound.argument.proved)
            best = min((time for time in times if time is not None), default=None)
            # Stepping has done well if it came as far as the bound, with an error well below epsilon.
            reached = (end.until for end in others.lower_ends() if end.least > epsilon / 2)
            is_pinned = best is not None and max(reached, default=0) + (0 if timed else 1) >= 0.9 * best
            if not is_pinned and (best is None or timed or best > _FEW_STEPS) and self.chain.period == 1:
                found[:] = self._distances

        return replace(others, bounds=lambda: [*others.bounds(), *found], tighten=tighten)
