"""The figures that come from a chain's listed states: the stationary law, and the means over time."""

from typing import TYPE_CHECKING

import numpy as np

from mcbound.results import Mass, Report

if TYPE_CHECKING:
    from mcbound.analysis.pipeline import ChainAnalysis


def report_laws(report: Report, analysis: "ChainAnalysis") -> None:
    """Enter the heaviest states of the stationary law."""
    if analysis.job.wants("observe") and (listing := analysis.listing()):
        chain = listing.chain
        rows = np.argsort(-chain.log_pi, kind="stable")[:200]
        report.stationary = [Mass(chain.states.show(row), float(chain.pi[row])) for row in rows]
