"""The report on a step that carries one real: a proof by contraction, truths from grids, and simulation."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import ChainAnalysis, GapProofs
from mcbound.analysis.samplers.sampler_analysis import SamplerAnalysis
from mcbound.estimates.draws.grid_truths import GridTruths
from mcbound.estimates.draws.step_grid import StepGrids
from mcbound.estimates.samplers.normal_moments import with_simulated
from mcbound.estimates.spectrum import Spectrum
from mcbound.formula.exact import to_float
from mcbound.formula.laws import LAWS
from mcbound.job import Job
from mcbound.models.draws.inlined_step import InlinedStep
from mcbound.numerics.arrays import Floats
from mcbound.results import ChainSummary, Gap, Observable, Report
from mcbound.search.draws.contraction_search import contraction_bounds
from mcbound.spec.model import DrawsSpec, RealAxis, Spec
from mcbound.spec.space import float_range
from mcbound.theorems.decay import Decay

_MOST_DRAWS = 3


def carried_real_analysis(spec: Spec, chain: DrawsSpec, step: InlinedStep, job: Job) -> ChainAnalysis | None:
    """Return the analysis, or None unless the step reads exactly one coordinate, which is a real."""
    axis = chain.space.axes[step.carried[0]] if len(step.carried) == 1 else None
    return CarriedRealAnalysis(spec, step, axis, job) if isinstance(axis, RealAxis) and not axis.whole else None


class CarriedRealAnalysis(SamplerAnalysis):
    """The steps of the pipeline for such a chain."""

    def __init__(self, spec: Spec, step: InlinedStep, axis: RealAxis, job: Job) -> None:
        super().__init__(spec, job)
        self._step, self._axis = step, axis

    def prove_gap(self) -> GapProofs:
        """Return the rate of contraction, and the distances that follow from it."""
        bounds, distances = contraction_bounds(self.spec, self._step, self.job)
        for bound in bounds if not distances else ():
            if (fact := bound.obstacle) is not None:
                self.job.note(f"The burn-in is not proved: {fact.reason}.")
        return GapProofs(bounds, [], distances)

    @property
    def _is_proved(self) -> bool:
        return any(bound.quantity == "contraction" and bound.proved for bound in self.proofs.bounds)

    def summary(self) -> ChainSummary:
        """Return the chain's structure."""
        return replace(super().summary(), ergodic=self._is_proved or None)

    @cached_property
    def _truths(self) -> GridTruths | None:
        """A grid has a stationary law whether or not the chain does. So a proof, or else runs from afar, must agree."""
        spec, step = self.spec, self._step
        has_density = any(not LAWS[draw.law or ""].family.is_whole for draw in step.draws)
        if not has_density or len(step.draws) > _MOST_DRAWS or not (self._is_proved or self.burn_in.settled):
            return None
        assert spec.start and spec.start.point
        self.job.stage("the chain on grids")
        grids = StepGrids(step, self._axis.name, *float_range(self._axis), to_float(spec.start.point[step.carried[0]]))
        if (coarse := grids.grid(1)) is None or (fine := grids.grid(2)) is None:
            return None
        try:
            return GridTruths(coarse, fine, self._axis.name, float(1 - spec.lazy), spec.continuous_time)
        except np.linalg.LinAlgError:  # The cells fall into several closed classes.
            return None

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the slowest eigenvalue."""
        slem = self._truths.slem() if self._truths and not self.spec.continuous_time else None
        return SpectrumEstimate(Spectrum(slem=slem.value, slem_gap=1 - slem.value)) if slem else None

    @cached_property
    def _on_grids(self) -> dict[str, Observable | None]:
        """Each observable's figures, if it is a function of the carried real and they have settled."""
        return {
            name: self._truths.observable(f.expr) if f.expr.variables == {self._axis.name} and self._truths else None
            for name, f in self.spec.observe.items()
        }

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return the grids' figures for functions of the carried real, and simulate the rest."""
        simulate = super().observables
        return with_simulated(self._on_grids, lambda: simulate(gap))

    def simulated_means(self, times: Sequence[int | Fraction]) -> tuple[Floats, Floats] | None:
        """Return the means over time, from the grids if they have every observable."""
        if self._truths and all(self._on_grids.values()):
            return self._truths.means([formula.expr for formula in self.spec.observe.values()], times)
        return super().simulated_means(times)

    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return the grids' distances if the real is the whole state, and simulate any that they lack."""
        truths = self._truths if len(self._step.results) == 1 else None
        if truths and all(truths.mixing_time(epsilon) for epsilon in self.spec.epsilon):
            return DistanceSources(truths)
        return replace(super().distances(report, decay) or DistanceSources(), truths=truths)
