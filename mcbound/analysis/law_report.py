"""The figures that come from a chain's listed states: the stationary law, and the warm-up."""

import math
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from mcbound.estimates.heaviest_states import confirmed_masses, masses
from mcbound.job import Job
from mcbound.results import Report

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
        from mcbound.analysis.warm_up_report import report_warm_up

        report_warm_up(report, spec, listing, job)


def _report_stationary(report: Report, listing: "Listing", job: Job) -> None:
    chain, narrower = listing.chain, listing.narrower
    report.stationary = confirmed_masses(chain, narrower().chain) if narrower else masses(chain)
    if not report.stationary:
        job.note("The stationary law is not listed: it still changes as the truncation grows.")
    elif report.chain.states == len(report.stationary):
        report.stationary_mass = 1.0
    else:
        report.stationary_mass = min(1.0, math.fsum(row.probability for row in report.stationary))
