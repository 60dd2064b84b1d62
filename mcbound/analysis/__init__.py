"""Spec -> Report: the only part that knows chains, bounds and truth together."""

from dataclasses import replace
from fractions import Fraction

from mcbound.errors import NOWHERE, McboundError
from mcbound.job import Job
from mcbound.results import Report
from mcbound.spec.model import Reals, Spec


def analyse(spec: Spec, job: Job) -> Report:
    """The report on a spec. A refusal names the spec's line."""
    steps = spec.steps and tuple(map(_as_printed, spec.steps))
    spec = replace(spec, epsilon=tuple(Fraction(_as_printed(epsilon)) for epsilon in spec.epsilon), steps=steps)
    try:
        report = _by_space(spec, job)
    except McboundError as error:
        error.location = spec.location if error.location == NOWHERE else error.location
        raise
    report.notes = list(dict.fromkeys([*spec.notes, *report.notes, *job.notes]))
    return report


def _as_printed(level: int | Fraction) -> int | Fraction:
    """An epsilon or a time, or the decimal that its float prints as if that is less: a bound must hold there too."""
    return level if isinstance(level, int) else min(level, Fraction(repr(float(level))))


def _by_space(spec: Spec, job: Job) -> Report:
    # Each kind of space has its own modules, and loading the others would slow a small report.
    if isinstance(getattr(spec.chain, "space", None), Reals):
        from mcbound.analysis.reals.report import analyse_reals

        return analyse_reals(spec, job)
    from mcbound.analysis.discrete import analyse_discrete

    return analyse_discrete(spec, job)
