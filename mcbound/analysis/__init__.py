"""Spec -> Report: the only part that knows chains, bounds and truth together."""

from mcbound.job import Job
from mcbound.results import Report
from mcbound.spec.model import Reals, Spec


def analyse(spec: Spec, job: Job) -> Report:
    # Each kind of space has its own modules, and loading the others would slow a small report.
    if isinstance(getattr(spec.chain, "space", None), Reals):
        from mcbound.analysis.reals import analyse_reals

        report = analyse_reals(spec, job)
    else:
        from mcbound.analysis.discrete import analyse_discrete

        report = analyse_discrete(spec, job)
    report.notes = list(dict.fromkeys([*spec.notes, *report.notes, *job.notes]))
    return report
