"""Each observable's figures in the report: the estimates, and the proved ends of the mean."""

import math
from typing import TYPE_CHECKING

from mcbound.analysis.comparison import mean_comparison
from mcbound.results import Bound, Report

if TYPE_CHECKING:
    from mcbound.analysis.pipeline import ChainAnalysis


def report_observables(report: Report, analysis: "ChainAnalysis") -> None:
    """Enter each observable's stationary figures, and hold its mean against what is proved."""
    job = analysis.job
    report.observe = analysis.observables(report.gap)
    bounds = analysis.mean_bounds() if analysis.spec.observe and job.wants("proof") else {}
    for name, bound in bounds.items():
        report.proofs.append(bound)
        if bound.proved and (figures := report.observe.get(name)):
            figures.lower, figures.upper = bound.lower, bound.upper
            if comparison := mean_comparison(name, figures):
                comparison.require()
            if report.chain.space != "finite" and _is_wide(bound, figures.variance):
                job.note(f"The proved ends of the mean of {name} are far apart; --effort allows a larger truncation.")
        elif (fact := bound.obstacle) is not None:
            job.note(f"The mean of {name} is not proved: {fact.reason}.")


def _is_wide(bound: Bound, variance: float | None) -> bool:
    """A mean near 0 is judged against the standard deviation."""
    size = max(abs(bound.lower), abs(bound.upper), math.sqrt(variance or 0.0) * (bound.lower < 0 < bound.upper))
    return bound.upper - bound.lower > 2e-4 * size + 1e-290
