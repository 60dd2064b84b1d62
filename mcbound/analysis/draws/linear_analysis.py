"""The report on a linear step with normal noise: proofs and truths by linear algebra, and the rest simulated."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import ChainAnalysis, GapProofs
from mcbound.analysis.samplers.sampler_analysis import SamplerAnalysis
from mcbound.errors import NoStationaryLaw
from mcbound.estimates.draws.linear_law import LinearLaw, linear_law, spectral_radius
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.samplers.linear_distances import LinearDistances
from mcbound.estimates.samplers.normal_moments import NormalMoments, with_simulated
from mcbound.estimates.spectrum import Spectrum
from mcbound.formula.exact import intervals
from mcbound.hypotheses.draws.linear_facts import LINEAR, ONE_DIMENSION
from mcbound.job import Job
from mcbound.models.draws.inlined_step import carried_axes
from mcbound.models.draws.linear_step import linear_chain
from mcbound.models.samplers.linear_chain import LinearChain
from mcbound.models.samplers.quadratic_form import quadratic_of
from mcbound.numerics.arrays import Floats
from mcbound.results import ChainSummary, Fact, Gap, Observable, Report
from mcbound.search.samplers.normal_search import linear_witness
from mcbound.spec.model import DrawsSpec, Spec
from mcbound.theorems.decay import Decay
from mcbound.theorems.draws.uncarried_coordinates import one_step_later
from mcbound.theorems.samplers import linear_contraction


def linear_analysis(spec: Spec, draws: DrawsSpec, job: Job) -> ChainAnalysis | None:
    """Return the analysis, or None for a step of another form. One that does not contract is refused."""
    chain = linear_chain(draws, spec.lazy, spec.continuous_time)
    if chain is None or not job.affords("the proof for a linear step", 1e-8 * len(draws.names) ** 3):
        return None
    modulus = spectral_radius(chain)
    if (radius := modulus.value) > 1 - 1e-13:
        is_above = radius - 10 * modulus.error > 1 + 1e-13
        if not is_above and modulus.error > 1e-5:
            job.note("The step is linear, but rounding hides whether its eigenvalues are all below 1 in size.")
            return None
        raise NoStationaryLaw(
            f"the step is linear, and its matrix has an eigenvalue of size {radius:.6g}, so the chain never forgets "
            f"its start{'' if is_above else ', or too slowly for floats to show'}; make the coefficients smaller",
            spec.location,
        )
    axes = list(range(len(draws.names)))
    if not (law := linear_law(chain, radius)) and chain.rate == 1 and not chain.continuous_time:
        # Some coordinates are functions of others, and the carried ones alone may have a density.
        block = np.ix_(axes := list(carried_axes(draws)), axes)
        chain = LinearChain(chain.matrix[block], chain.offset[np.array(axes, int)], chain.covariance[block])
        law = linear_law(chain, radius) if axes else None
    return LinearAnalysis(spec, chain, law, modulus, axes, job) if law else None


class LinearAnalysis(SamplerAnalysis):
    """The steps of the pipeline for a chain that is linear on these axes, which hold all that are carried."""

    def __init__(
        self, spec: Spec, chain: LinearChain, law: LinearLaw, radius: Estimate, axes: list[int], job: Job
    ) -> None:
        super().__init__(spec, job)
        assert spec.start and spec.start.point and isinstance(spec.chain, DrawsSpec)
        self._point = intervals(spec.start.point)
        self._chain, self._law, self._radius, self._axes = chain, law, radius, np.array(axes)
        self._names, self._is_whole = spec.chain.names, len(axes) == len(spec.start.point)
        self._is_normal = self._is_whole and chain.rate == 1 and not chain.continuous_time
        """Whether the law of the state is normal at each step."""

    def prove_gap(self) -> GapProofs:
        """Return the bounds of the theorem on linear chains."""
        witness = linear_witness(self._chain, self._law.root, self._law.centre)
        bounds, curves = linear_contraction.verify(self._chain, (LINEAR,), self._point[self._axes], witness)
        if self._is_whole:
            return GapProofs(bounds, [], list(curves))
        return GapProofs([b for b in bounds if b.quantity == "contraction"], [], list(map(one_step_later, curves)))

    @property
    def reversible(self) -> Fact:
        """That an autoregression of one real is reversible."""
        return ONE_DIMENSION if len(self._names) == 1 else super().reversible

    def summary(self) -> ChainSummary:
        """Return the chain's structure."""
        return replace(super().summary(), ergodic=True if self.proofs.distances else None)

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the figures that polynomials attain."""
        if not self._is_normal:
            return None
        beta, slope = float(np.linalg.norm(self._law.step, 2)), float(self._law.step[0, 0])
        found = Spectrum(1 - max(slope, slope**2) if len(self._names) == 1 else None, beta, 1 - beta)
        if self._radius.error <= 1e-3 * min(radius := self._radius.value, 1 - radius):
            found = replace(found, slem=radius, slem_gap=1 - radius)
        return SpectrumEstimate(found, self._law.rounding, self._law.rounding)

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return the figures that have a closed form, and simulate the rest."""
        law, rate, simulate = self._law, float(self._chain.rate), super().observables
        if not self._is_whole:
            return simulate(gap)
        moments = NormalMoments(
            self._names, law.centre, law.root, law.step, rate, self.spec.continuous_time, law.rounding
        )
        known = {name: moments.observable(formula.expr) for name, formula in self.spec.observe.items()}
        return with_simulated(known, lambda: simulate(gap))

    def simulated_means(self, times: Sequence[int | Fraction]) -> tuple[Floats, Floats] | None:
        """Return the means over time, exactly if the observables are linear."""
        forms = [quadratic_of(formula.expr, self._names) for formula in self.spec.observe.values()]
        weights = [form.matrix(len(self._names)).mid[-1] for form in forms if form and not form.products]
        if not self._is_normal or len(weights) < len(forms) or len(self._names) > 100:
            return super().simulated_means(times)
        matrix, centre = self._chain.matrix.mid, self._law.centre
        states = [[*centre + np.linalg.matrix_power(matrix, int(k)) @ (self._point.mid - centre), 0.5] for k in times]
        means = np.array(states) @ np.transpose(weights)
        return means, self._law.rounding * (np.abs(means) + np.abs(means).max(axis=0))

    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return the true distances where the law stays normal, and otherwise simulated ones."""
        if not self._is_normal:
            return super().distances(report, decay)
        start, centre = (np.linalg.solve(self._law.root, x) for x in (self._point.mid, self._law.centre))
        doubt = self._law.rounding * float(np.linalg.norm(start) + np.linalg.norm(centre))
        return DistanceSources(LinearDistances(self._law.step, start - centre, doubt))
