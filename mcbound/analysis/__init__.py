"""Spec -> Report: the only part that knows chains, bounds and truth together."""

from mcbound.errors import NOWHERE, McboundError
from mcbound.job import Job
from mcbound.results import Report
from mcbound.spec.model import Reals, Spec


def analyse(spec: Spec, job: Job) -> Report:
    try:
        report = _by_space(spec, job)
    except McboundError as error:
        error.location = spec.location if error.location == NOWHERE else error.location
        raise
    report.notes = list(dict.fromkeys([*spec.notes, *report.notes, *job.notes]))
    return report


def _by_space(spec: Spec, job: Job) -> Report:
    # Each kind of space has its own modules, and loading the others would slow a small report.
    if isinstance(getattr(spec.chain, "space", None), Reals):
        from mcbound.analysis.reals.report import analyse_reals

        return analyse_reals(spec, job)
    from mcbound.analysis.discrete import analyse_discrete

    return analyse_discrete(spec, job)
