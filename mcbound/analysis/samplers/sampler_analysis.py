"""The report on a sampler whose states are too many to list: theorems that need no list, and simulation."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property

import numpy as np

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import ChainAnalysis, Evidence, GapProofs, PathResults
from mcbound.analysis.record import time_of
from mcbound.enclosure.enclose import enclose
from mcbound.errors import InputError
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.samplers.burn_in import BurnIn
from mcbound.estimates.samplers.other_modes import nearest_mode
from mcbound.estimates.samplers.run_averages import means_over_time, run_averages
from mcbound.formula.logarithms import log_density
from mcbound.hypotheses.claims import REVERSIBLE
from mcbound.job import Job
from mcbound.models.lattice import count_states
from mcbound.models.transitions import by_construction
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.results import ChainSummary, Detail, Fact, Gap, Observable, Report, State
from mcbound.search.samplers.coupling_search import coupling_bounds
from mcbound.simulation.replicates import Replicates
from mcbound.simulation.simulator import StepFault
from mcbound.simulation.starts import extreme_states, given_start, legal_start
from mcbound.spec.model import DrawsSpec, Lattice, MetropolisSpec, Spec, space_of
from mcbound.theorems.decay import Decay


class SamplerAnalysis(ChainAnalysis):
    """The steps of the pipeline for such a sampler."""

    def __init__(self, spec: Spec, job: Job) -> None:
        self.spec, self.job, self._space = spec, job, space_of(spec.chain)
        self._count = count_states(self._space) if isinstance(self._space, Lattice) else math.inf
        start = spec.start
        self._is_worst = not (start.point or start.weight) if start else self._count < math.inf
        if start and self._is_worst and self._count == math.inf:
            raise InputError("this space has no worst start; give a state, or leave `start` out", start.location)
        unused = [key for key in ("reach", "lengths", "truncations", "window") if getattr(spec, key)]
        for key in unused + ["restrict"] * (spec.restrict not in (None, "start")):
            job.note(f"`{key}` is not used: it needs a chain whose states can be listed.")

    @cached_property
    def replicates(self) -> Replicates:
        """The compiled chain, with its seed."""
        # This loads numba, which a report with closed forms does not need.
        from mcbound.simulation.build import simulator_for

        self.job.stage("compiling the sampler")
        return Replicates(simulator_for(self.spec), self.spec.seed, self.spec.continuous_time, self.job)

    @cached_property
    def _starts(self) -> list[Floats]:
        spec, simulator = self.spec, self.replicates.simulator
        if self._is_worst:
            return extreme_states(spec, simulator)
        state = legal_start(spec, simulator)
        return [state if spec.start and spec.start.point else nearest_mode(spec, simulator, state, self.job.effort)]

    @cached_property
    def burn_in(self) -> BurnIn:
        """The simulated distances, with a note on anything that they lack."""
        from mcbound.estimates.draws.draws_burn_in import DrawsBurnIn

        kind = DrawsBurnIn if isinstance(self.spec.chain, DrawsSpec) else BurnIn
        found, note = kind(self.spec, self.replicates, self._starts, self._is_worst), self.job.note
        if found.unmixed:
            patience = " --effort allows longer runs." * found.unmixed.is_slow
            note(f"Simulation gives no burn-in and no means: {found.unmixed.why}.{patience}")
        elif why := found.no_coupling:
            note(f"Simulation gives only a lower side for the burn-in: {why}.")
        if self._is_worst and not found.unmixed:
            note("The simulated figures are from the slowest of the extreme states, which may not be the worst start.")
        return found

    def prove_gap(self) -> GapProofs:
        """Return the bounds from path coupling."""
        bounds, distances = coupling_bounds(self.spec, self.job)
        for bound in bounds:
            if bound.quantity == "contraction" and (fact := bound.obstacle) is not None:
                self.job.note(f"Path coupling proves no burn-in: {fact.reason}.")
        return GapProofs(bounds, [], distances)

    def summary(self) -> ChainSummary:
        """Return the kind of space and of time, and the count of states if the ranges alone give it."""
        spec, space = self.spec, self._space
        summary = ChainSummary(
            spec.kind, "continuous", time_of(spec), math.inf, self.reversible.verdict, simulated=True
        )
        if isinstance(space, Lattice):
            summary.space = "countable" if self._count == math.inf else "finite"
        if isinstance(space, Lattice) and self._count < math.inf:
            summary.states = self._count if self._count < 1e300 and _is_whole_box(spec, space) else None
        return summary

    def start(self) -> State:
        """Return the start. It is the worst on a finite space, and otherwise the mode, unless the spec names one."""
        if self.spec.start and self.spec.start.weight:
            return {"weight": self.spec.start.weight.text}
        if self._is_worst:
            return "worst"
        # The reader has checked a start for draws. Any other may lie outside the target, which the simulator checks.
        given = given_start(self.spec) if isinstance(self.spec.chain, DrawsSpec) else None
        state = self._starts[0] if given is None else given
        values = [int(x) if x.is_integer() and abs(x) < 2**53 else x for x in state.tolist()]
        return values if len(values) > 1 else values[0]

    def path_constants(self, gap: Gap) -> PathResults:
        """Return nothing, since paths need a list of states."""
        return PathResults()

    @property
    def reversible(self) -> Fact:
        """That a Metropolis sampler or a random scan is reversible."""
        if isinstance(self.spec.chain, MetropolisSpec) or getattr(self.spec.chain, "scan", None) == "random":
            return by_construction("each update has detailed balance")
        return Fact(REVERSIBLE, None, "its states are not listed")

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return nothing, since there is no matrix."""
        return None

    @cached_property
    def _averages(self) -> tuple[dict[str, Observable], Estimate | None]:
        spec = self.spec
        is_wanted = self.job.wants("observe") and (spec.observe or isinstance(spec.chain, MetropolisSpec))
        if is_wanted and (settled := self.burn_in.settled):
            with self._noting_overflow():
                return run_averages(self.replicates, settled, list(spec.observe))
        return {name: Observable() for name in spec.observe}, None

    def evidence(self, report: Report) -> Evidence:
        """Return the acceptance rate."""
        rate = self._averages[1] if isinstance(self.spec.chain, MetropolisSpec) else None
        return Evidence(rate, detail=Detail((), np.zeros((0, 0)), None, np.zeros(0)) if self.job.detail else None)

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return each observable's averages over long runs."""
        return self._averages[0]

    @property
    def _is_from_start(self) -> bool:
        return not (self.spec.start and self.spec.start.weight)

    def simulated_means(self, times: Sequence[int | Fraction]) -> tuple[Floats, Floats] | None:
        """Return the averages over independent runs from the start."""
        if not self._is_from_start or self._is_worst:
            return None
        with self._noting_overflow():
            return means_over_time(self.replicates, self._starts[0], np.array(times, dtype=float))
        return None

    @contextmanager
    def _noting_overflow(self) -> Iterator[None]:
        try:
            yield
        except StepFault as fault:
            if not fault.is_overflow:
                raise
            self.job.note("Simulation gives no means: a run left the range of floats.")

    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return the simulated ranges."""
        if not self._is_from_start:
            self.job.note("The burn-in is not simulated from a start that is a law; give a state as `start`.")
            return None
        return DistanceSources(simulated=self.burn_in)


def _is_whole_box(spec: Spec, space: Lattice) -> bool:
    """Whether one enclosure shows that every point of the ranges is a state."""
    if space.where or spec.restrict:
        return False
    if (target := getattr(spec.chain, "target", None)) is None:
        return True
    ranges = {axis.name: Interval(float(axis.low), float(axis.high)) for axis in space.axes}
    return bool(enclose(log_density(target.formula.expr, target.is_log, strict=True), ranges, ranges).defined)
