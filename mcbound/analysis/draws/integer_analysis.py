"""The report on a step of draws whose carried coordinates are integers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import ChainAnalysis, GapProofs, run
from mcbound.analysis.samplers.sampler_analysis import SamplerAnalysis
from mcbound.errors import LimitError
from mcbound.job import Job
from mcbound.models.draws.inlined_step import InlinedStep
from mcbound.models.draws.integer_transitions import IntegerStep, integer_step
from mcbound.models.draws.step_conditions import Unlisted
from mcbound.models.lattice import count_states
from mcbound.results import Bound, Gap, Observable, Report
from mcbound.spec.model import DrawsSpec, Spec
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import DistanceBound

_SMALL = 1500
"""Coordinates that are not carried are listed too, if that makes no more states than this."""


def integer_draws_analysis(spec: Spec, step: InlinedStep, job: Job) -> ChainAnalysis | None:
    """Return the analysis, or None, with a note if the step carries integers alone."""
    assert isinstance(spec.chain, DrawsSpec)
    axes = spec.chain.space.axes
    whole, carried = integer_step(step, axes, tuple(range(len(axes)))), integer_step(step, axes, step.carried)
    try:
        if whole and (len(step.carried) == len(axes) or not carried or count_states(whole.space) <= _SMALL):
            return _listed(spec, whole, job)
        return _with_uncarried(spec, carried, job) if carried else None
    except (Unlisted, LimitError) as why:
        job.note(f"Nothing is proved from the step's transitions: {getattr(why, 'message', why)}.")
        return None


def _listed(spec: Spec, chain: IntegerStep, job: Job) -> ChainAnalysis:
    if count_states(chain.space) < math.inf:
        from mcbound.analysis.finite_analysis import FiniteAnalysis

        return FiniteAnalysis(spec, chain.whole(job), job)
    if len(chain.kept) > 1 or chain.space.axes[0].values:
        raise Unlisted("it carries several integers, and not all have a finite range")
    from mcbound.analysis.draws.unbounded_integer import UnboundedIntegerAnalysis

    return UnboundedIntegerAnalysis(spec, chain, job)


def _with_uncarried(spec: Spec, chain: IntegerStep, job: Job) -> ChainAnalysis:
    assert isinstance(spec.chain, DrawsSpec)
    names, start = {axis.name for axis in chain.space.axes}, spec.start
    if not (start and start.point):
        raise Unlisted("its start is not one state, and some coordinates are not carried")
    start = replace(start, point=tuple(start.point[k] for k in chain.kept))
    reduced = Spec(
        spec.source,
        spec.name,
        spec.kind,
        replace(spec.chain, space=chain.space),
        spec.location,
        start=start,
        epsilon=spec.epsilon,
        observe={name: formula for name, formula in spec.observe.items() if formula.expr.variables <= names},
    )
    inner = _listed(reduced, chain, Job(job.only & {"proof", "observe"}, job.effort, progress=job.progress))
    if inner.no_single_law:
        raise Unlisted("the carried integers have several stationary laws; leave the others undeclared to see them")
    return _UncarriedAnalysis(spec, chain, inner, job)


class _UncarriedAnalysis(SamplerAnalysis):
    """The carried integers bound the whole state's distances from both sides. What they cannot give is simulated."""

    def __init__(self, spec: Spec, chain: IntegerStep, inner: ChainAnalysis, job: Job) -> None:
        super().__init__(spec, job)
        self._inner, self.stability = inner, inner.stability
        self._names = ", ".join(axis.name for axis in chain.space.axes)

    @cached_property
    def _report(self) -> Report:
        return run(self._inner)

    def prove_gap(self) -> GapProofs:
        """Return nothing, since the whole state's gap is not that of the carried integers."""
        return GapProofs()

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return the figures of the carried integers from their list, and simulate the rest."""
        is_plain = not (self.spec.lazy or self.spec.continuous_time)
        known = {
            name: Observable(x.mean, x.variance, x.autocorrelation_time if is_plain else None, x.errors)
            for name, x in self._report.observe.items()
        }
        simulated = super().observables(gap) if len(known) < len(self.spec.observe) else {}
        return {name: known.get(name) or simulated.get(name, Observable()) for name in self.spec.observe}

    def mean_bounds(self) -> dict[str, Bound]:
        """Return the ends of the means that need only the carried integers."""
        return self._inner.mean_bounds()

    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return the bounds, and no truth."""
        from mcbound.theorems.draws.uncarried_coordinates import least_like, one_step_later

        spec = self.spec
        inner = self._inner.distances(self._report, Decay()) if self.job.wants("proof") else None
        if inner is None or (truths := inner.truths) is None:
            return super().distances(report, decay)
        for epsilon in sorted(spec.epsilon, reverse=True):
            truths.mixing_time(epsilon)
            inner.tighten(epsilon)

        def bounds(count: int) -> Sequence[DistanceBound]:
            truths.distance(min(count, 1 << 40), False)
            return inner.bounds()

        stepping = [bound for bound in bounds(1) if bound.argument.proved and bound.argument.method == "stepping"]
        if not stepping:
            return super().distances(report, decay)
        self.job.note(
            f"Distances are those of all the declared coordinates, and lie between those of {self._names} alone at "
            "the same step and at the step before. For exact figures, leave the others undeclared."
        )
        curve = one_step_later(least_like(stepping[0], bounds), 1 - spec.lazy, spec.continuous_time)
        if spec.lazy or spec.continuous_time:
            return DistanceSources(bounds=lambda: [curve])
        return DistanceSources(bounds=lambda: [curve], lower_ends=inner.lower_ends, tighten_below=inner.tighten_below)
