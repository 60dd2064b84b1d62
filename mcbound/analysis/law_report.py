"""The figures that come from a chain's listed states: the stationary law, and the warm-up."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING

from mcbound.analysis.distance_report import default_steps
from mcbound.estimates.heaviest_states import confirmed_masses, masses
from mcbound.job import Job
from mcbound.results import Observable, Report

if TYPE_CHECKING:
    from mcbound.analysis.pipeline import ChainAnalysis, Listing


def report_laws(report: Report, analysis: "ChainAnalysis") -> None:
    """Enter the stationary law, each observable's means over time, and its run length."""
    spec, job = analysis.spec, analysis.job
    if not job.wants("observe"):
        return
    if listing := analysis.listing():
        listing = replace(listing, narrower=listing.narrower and cache(listing.narrower))
        _report_stationary(report, listing, job)
    if report.observe:
        from mcbound.analysis.warm_up_report import report_simulated_means, report_warm_up

        usual = [Fraction(repr(row.steps)) for row in report.distance]
        report_warm_up(report, spec, listing, job, usual)
        if not listing and (times := spec.steps or usual):
            report_simulated_means(report, spec, times, analysis.simulated_means)


def report_means_alone(report: Report, analysis: "ChainAnalysis") -> None:
    """Enter the means over time of a chain with several closed classes. The default times are about its absorption."""
    spec, job, absorbed = analysis.spec, analysis.job, report.absorption
    if not (spec.observe and job.wants("observe")):
        return
    if report.start == "worst":
        job.note("The means over time need a `start`, since no start is the worst; name one.")
        return
    from mcbound.analysis.warm_up_report import report_warm_up

    wait = None
    if absorbed and report.start in absorbed.starts:
        wait = absorbed.time[absorbed.starts.index(report.start)].truth
    times = default_steps([wait / 2, 2 * wait] if wait else [], spec.continuous_time)
    report.observe = {name: Observable() for name in spec.observe}
    report_warm_up(report, spec, analysis.listing(), job, times)


def _report_stationary(report: Report, listing: "Listing", job: Job) -> None:
    chain, narrower = listing.chain, listing.narrower
    report.stationary = confirmed_masses(chain, narrower().chain) if narrower else masses(chain)
    if not report.stationary:
        job.note("The stationary law is not listed: it still changes as the truncation grows.")
    elif report.chain.states == len(report.stationary):
        report.stationary_mass = 1.0
    else:
        report.stationary_mass = min(1.0, math.fsum(row.probability for row in report.stationary))
