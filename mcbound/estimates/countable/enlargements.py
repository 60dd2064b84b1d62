"""Figures on growing truncations of a countable chain, which Rosenthal (1996) calls enlargements, and their limits."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from mcbound.errors import LimitError
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.limits import is_settled, limit, limit_or_divergence
from mcbound.estimates.path_estimates import PathEstimates, estimate_paths, log_lengths
from mcbound.estimates.spectrum import poincare_gap
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.lattice import Ranges
from mcbound.paths.choose import path_system
from mcbound.results import TruncationRow
from mcbound.spec.model import Paths
from mcbound.truncations.placement import Placement, most_states, user_ranges
from mcbound.truncations.truncator import Truncator

_PRECISE = 1e-6
_FINAL = 1e-7
_CHEAP = 12_000
"""Truncations keep doubling up to this size for more digits, and past it only until the gap has settled."""
_MOST = 7
_COSTLY = 0.2
"""Seconds for one pass over a truncation's paths."""


@dataclass
class Enlargements:
    """A growing sequence of truncations, and what has been computed on each."""

    truncator: Truncator
    placement: Placement
    job: Job
    truncations: list[Truncation] = field(default_factory=list)
    """The default truncations, whose margins double."""
    _gaps: dict[Truncation, float | None] = field(default_factory=dict)
    _constants: dict[Truncation, PathEstimates] = field(default_factory=dict)

    @property
    def chain(self) -> CountableChain:
        """The chain that is truncated."""
        return self.truncator.chain

    def grow(self) -> None:
        """Add truncations until the gap has settled, or they become too large."""
        factor = 0.5
        while not self._enough(self.placement.size(factor)):
            try:
                self.truncations.append(self.truncator.truncate(self.placement.ranges(factor)))
            except LimitError:
                if self.truncations or factor > 1:
                    break
            factor *= 2
        if not self.truncations:
            self.truncations.append(self.truncator.truncate(self.placement.ranges()))

    def including(self, regions: Iterable[Ranges]) -> "Enlargements | None":
        """Truncations that hold these boxes too, or None if they would be too large."""
        placement = self.placement
        for region in regions:
            placement = placement.including(region)
        if placement == self.placement:
            return self
        if placement.size(2) > most_states(self.chain, self.job):
            return None
        wider = Enlargements(self.truncator, placement, self.job)
        wider.grow()
        return wider

    def _enough(self, size: int) -> bool:
        count = len(self.truncations)
        if count and (size > most_states(self.chain, self.job) or count >= _MOST):
            return True
        edges = self.truncations[-1].chain.edges if count else None
        size = max(size, len(edges.heads) // 2) if edges else size
        if count < 2 or (count < 3 and size <= _CHEAP):
            return False
        if not self.job.wants("spectrum"):
            return count >= 4 or size > _CHEAP
        gap = self.limit(self.gap, squares=True)
        if gap is None or (gap.error > 3 * abs(gap.value) and count >= 4 and size > _CHEAP):
            return True
        return gap.error <= _PRECISE * gap.value or (size > _CHEAP and is_settled(gap))

    def gap(self, truncation: Truncation) -> float | None:
        """The gap of one truncation."""
        if truncation not in self._gaps:
            hint = next(reversed(self._gaps.values()), None)
            self._gaps[truncation] = poincare_gap(truncation.chain, self.job, hint)
        return self._gaps[truncation]

    def limit(self, figure: Callable[[Truncation], float | None], squares: bool = False) -> Estimate | None:
        """The extrapolated limit of a figure. `squares` says that its error may fall as the width squared."""
        values = self.values(figure)
        return limit(values, squares) if values else None

    def costly_limit(self, figure: Callable[[Truncation], float | None], squares: bool = False) -> Estimate | None:
        """The same from the smallest truncations on which the figure stops changing."""
        values = self.values(figure, self._is_final)
        return limit(values, squares) if values else None

    def _is_final(self, values: list[float], truncation: Truncation) -> bool:
        """Whether the last two values agree, on truncations so wide that wider ones show no slower mode."""
        if len(values) < 2 or not abs(values[-1] - values[-2]) <= _FINAL * abs(values[-1]):
            return False
        gap, last = self._gaps.get(truncation), self._gaps.get(self.truncations[-1])
        return not (gap and last) or last > gap / 2

    def values(
        self,
        figure: Callable[[Truncation], float | None],
        is_final: Callable[[list[float], Truncation], bool] | None = None,
    ) -> list[float]:
        """A figure on the last few truncations, up to the first that does not give one."""
        found: list[float] = []
        for truncation in self.truncations[-4:]:
            if (value := figure(truncation)) is None and found:
                break
            found += [] if value is None else [value]
            if is_final and is_final(found, truncation):
                break
        return found

    def path_name(self) -> str | None:
        """The name of the path system. `auto` is settled once, so that every truncation takes the same paths."""
        wide_enough = next(
            (truncation for truncation in self.truncations if truncation.chain.size > 3), self.truncations[-1]
        )
        system = path_system(wide_enough.chain, self.chain.spec.paths, self.job)
        return system.name if system else None

    def constants(self, truncation: Truncation, name: str, asked: bool = False) -> PathEstimates:
        """The path constants of one truncation. One that the user asked for gets the whole budget."""
        if truncation not in self._constants:
            job = self.job if asked else Job(effort=self.job.effort / 15, detail=self.job.detail)
            spec = self.chain.spec
            system = path_system(truncation.chain, spec.paths if spec.paths.name != "auto" else Paths(name), job)
            if system and not asked and name == "geodesic" and system.seconds > _COSTLY and self._is_futile(truncation):
                system = None
            lengths = log_lengths(spec, truncation.chain)
            found = system and estimate_paths(system, job, lengths)
            self._constants[truncation] = found or PathEstimates()
        return self._constants[truncation]

    def _is_futile(self, truncation: Truncation) -> bool:
        """Whether these would be the second and last geodesic constants, and the first were still soaring.

        Each doubling multiplies their cost by 16, and two values that differ show neither a limit nor divergence.
        """
        if self.job.detail or len(self.truncations) < 5 or truncation is not self.truncations[-3]:
            return False
        before, first = (self.constants(each, "geodesic").values for each in self.truncations[-5:-3])
        return bool(first) and all(value > 2 * before.get(name, math.inf) for name, value in first.items())

    def constant(self, paths: str, name: str) -> Estimate | None:
        """The limit of a path constant, which may be infinite."""
        values = self.values(lambda truncation: self.constants(truncation, paths).values.get(name))
        return limit_or_divergence(values) if values else None

    def rows(self, paths: str | None) -> list[TruncationRow]:
        """The report's table of truncations: those that the spec lists, or else the last few."""
        sizes = self.chain.spec.truncations
        if sizes is None:
            return [self._row(max(b - a for a, b in w.ranges), w, paths, False) for w in self.truncations[-4:]]
        return [self._asked_row(size, paths) for size in sizes]

    def _asked_row(self, size: int, paths: str | None) -> TruncationRow:
        ranges = user_ranges(self.chain, size)
        try:
            return self._row(size, self.truncator.truncate(ranges), paths, True)
        except LimitError as error:
            self.job.note(f"Skipped the truncation at {size}: {error.message}.")
            return TruncationRow(size, math.prod(last - first + 1 for first, last in ranges))

    def _row(self, size: int, truncation: Truncation, paths: str | None, asked: bool) -> TruncationRow:
        row = TruncationRow(
            size, truncation.chain.size, dict(zip(truncation.chain.states.names, truncation.ranges, strict=True))
        )
        row.gap = self.gap(truncation) if self.job.wants("spectrum") else None
        if paths:
            values = self.constants(truncation, paths, asked).values
            row.eta, row.K, row.kappa = values.get("eta"), values.get("K"), values.get("kappa")
        return row
