"""The report on a sampler whose states are too many to list: theorems that need no list, and simulation."""

import math

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import ChainAnalysis, Evidence, GapProofs, PathResults
from mcbound.analysis.record import time_of
from mcbound.job import Job
from mcbound.results import ChainSummary, Fact, Gap, Observable, Report, State
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay


class SamplerAnalysis(ChainAnalysis):
    """The steps of the pipeline for such a sampler."""

    def __init__(self, spec: Spec, job: Job) -> None:
        self.spec, self.job = spec, job

    def prove_gap(self) -> GapProofs:
        """Return nothing."""
        return GapProofs()

    def summary(self) -> ChainSummary:
        """Return the kind of space and of time."""
        return ChainSummary(self.spec.kind, "continuous", time_of(self.spec), math.inf, simulated=True)

    def start(self) -> State:
        """Return the start."""
        return None

    def path_constants(self, gap: Gap) -> PathResults:
        """Return nothing, since paths need a list of states."""
        return PathResults()

    @property
    def reversible(self) -> Fact:
        """Whether the chain is reversible."""
        return Fact("the chain is reversible", None, "its states are not listed")

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return nothing."""
        return None

    def evidence(self, report: Report) -> Evidence:
        """Return nothing."""
        return Evidence()

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return nothing."""
        return {}

    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return nothing."""
        return None
