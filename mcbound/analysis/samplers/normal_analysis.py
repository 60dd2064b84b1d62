"""The report on a Gibbs sampler whose target is normal: proofs and truths by linear algebra, and the rest simulated."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import ChainAnalysis, GapProofs
from mcbound.analysis.samplers.normal_proofs import NormalProofs
from mcbound.analysis.samplers.sampler_analysis import SamplerAnalysis
from mcbound.estimates.samplers.normal_figures import NormalFigures
from mcbound.estimates.samplers.normal_moments import with_simulated
from mcbound.formula.exact import to_float
from mcbound.job import Job
from mcbound.models.samplers.normal_gibbs import NormalGibbs, normal_gibbs
from mcbound.numerics.arrays import Floats
from mcbound.results import ChainSummary, Gap, Observable, Report
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay


def normal_gibbs_analysis(spec: Spec, job: Job) -> ChainAnalysis | None:
    """Return the analysis, or None if the spec is no such sampler. An improper target is refused."""
    job.stage("the target's form")
    return NormalAnalysis(spec, chain, job) if (chain := normal_gibbs(spec)) else None


class NormalAnalysis(SamplerAnalysis):
    """The steps of the pipeline for such a sampler."""

    def __init__(self, spec: Spec, chain: NormalGibbs, job: Job) -> None:
        super().__init__(spec, job)
        self._normal, self._figures = NormalProofs(spec, chain), NormalFigures(chain)
        self._gibbs, self._cube = chain, float(len(chain.names)) ** 3

    @cached_property
    def _starts(self) -> list[Floats]:
        if self.spec.start and self.spec.start.point:
            return [np.array([to_float(coordinate) for coordinate in self.spec.start.point])]
        return [self._gibbs.centre / self._gibbs.scales.mid + 0.0]

    def prove_gap(self) -> GapProofs:
        """Return the bounds for a sweep or for a random scan."""
        return self._normal.prove(self._starts[0], self.job)

    def summary(self) -> ChainSummary:
        """Return the chain's structure. It is ergodic, since its target is positive on the whole space."""
        summary = replace(super().summary(), ergodic=True)
        return summary if self.spec.continuous_time else replace(summary, period=1, holding=float(self.spec.lazy))

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the figures that linear functions attain."""
        found = self._figures.spectrum()
        error = self._figures.rounding * (found.beta_gap or 0.0)
        return SpectrumEstimate(found, error, error)

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return the figures that have a closed form, and simulate the rest."""
        known = {name: self._figures.observable(formula.expr) for name, formula in self.spec.observe.items()}
        simulate = super().observables
        return with_simulated(known, lambda: simulate(gap))

    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return the true distances where the law stays normal, and otherwise simulated ones."""
        is_point = not self.spec.start or self.spec.start.point
        truths = self._figures.distances(self._starts[0]) if is_point else None
        if truths and self.job.affords("the true distances", 2e-8 * self._cube):
            return DistanceSources(truths)
        return super().distances(report, decay)
