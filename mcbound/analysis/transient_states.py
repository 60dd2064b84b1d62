"""What transient states change in the report on a finite chain that has one closed class."""

import math
from dataclasses import replace

from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.listed_distance import listed_sources
from mcbound.estimates.norm import Modulus
from mcbound.estimates.spectrum import Spectrum
from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.results import Report
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay
from mcbound.theorems.finite import absorption_tail
from mcbound.theorems.finite.hitting import Enclosure


def explanation(whole: FiniteChain, closed: FiniteChain) -> str:
    """Return the note that says which figures are whose."""
    if closed.size == 1:
        return (
            f"The chain is reducible: every start ends in the absorbing state {closed.states.show(0)}. "
            "So the distance is the chance of not being there yet, and there is no gap to report."
        )
    return (
        f"The chain is reducible, with one closed class, which holds {closed.size:,} of its {whole.size:,} states. "
        "Reversibility, the period, the gap, beta and the path bounds are those of that class, and give no bound from "
        "a start outside it. Distances, mixing times and the relaxation time are the whole chain's."
    )


def spectrum(found: Spectrum, closed: FiniteChain, decay: float | None) -> Spectrum:
    """Return the closed class's spectrum with the whole chain's second modulus, given the transient states' decay."""
    inner = math.inf if closed.size == 1 else found.slem_gap
    if inner is None or decay is None:
        return replace(found, slem=None, slem_gap=None, leading=None)
    slem, slem_gap = Modulus.of(min(inner, decay), closed.continuous_time)
    return replace(found, slem=slem, slem_gap=slem_gap, leading=None)


def sources(report: Report, listed: ListedChain, times: Enclosure | None, job: Job) -> DistanceSources:
    """Return the distances by stepping, and by the `times` to the absorbing state if there is one.

    The closed class's decay and paths are left out, as Proposition 1 says nothing of a start that pi misses.
    """
    offsets = [share * float(times.values.hi.max()) for share in (0, 0.01, 0.1, 0.3)] if times else []
    fixed = [e for c in offsets if times for e in absorption_tail.verify(listed, times, absorption_tail.Witness(c))]
    stepping = listed_sources(replace(report, bounds={}), listed, Decay(), 0.0, job)
    return replace(stepping, bounds=lambda: [*fixed, *stepping.bounds()])
