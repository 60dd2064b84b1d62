"""The sources of distances on a chain whose states are listed: a finite one, or a truncation."""

import math
from dataclasses import replace
from fractions import Fraction

from mcbound.analysis.distance_report import DistanceSources, default_steps
from mcbound.estimates.budgeted_distance import Budget, BudgetedDistances
from mcbound.job import Job
from mcbound.results import Report, Status
from mcbound.search.stepping_times import SteppingSearch
from mcbound.theorems import chi_square
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay, decay_from_gap
from mcbound.theorems.envelope import DistanceBound, Envelope, Time, uniform_envelope


def budget_for(report: Report, job: Job) -> Budget:
    """Return the budget for stepping a chain, with what its report so far says of the cost."""
    return Budget(job, report.chain.period or 1, report.gap.upper if report.gap.truth is None else report.gap.truth)


def listed_sources(
    report: Report, listed: ListedChain, decay: Decay, least_holding: float, job: Job
) -> DistanceSources:
    """Return the bounds by stepping and by Proposition 1, and the truths from the same steps."""
    exits = listed.exterior.exits if listed.exterior else None
    stepped = replace(budget_for(report, job), slow_modes=True).distances(listed.chain, listed.start, exits)
    fixed: list[DistanceBound] = [chi_square.verify(listed, decay if decay.proved else Decay())]
    applies = all(fact.holds for fact in listed.hypotheses)
    if decay.proved and decay.uniform:
        fixed.append(uniform_envelope(decay))
    # Without a decay the theorem says only that TV <= 1. It is kept if it names a hypothesis that is open.
    if not job.wants("proof") or (applies and not decay.proved):
        fixed = []
    sources = DistanceSources(stepped, None, lambda: fixed)
    if paths := _by_paths(report, listed, least_holding, job):
        sources = replace(sources, paths=paths[0], paths_status=paths[1])
    if stepped is None:
        return sources
    sources = replace(
        sources,
        worst_start=lambda: None if stepped.worst_start is None else listed.chain.states.show(stepped.worst_start),
        cheap_times=lambda times: _cheap_times(stepped, times),
    )
    if not (applies and job.wants("proof")):
        return sources
    search = SteppingSearch(listed, stepped.laws, decay)

    def tighten(epsilon: Fraction) -> None:
        found = stepped.mixing_times.get(epsilon)
        if not found or found.value < math.inf:
            stepped.attempt(lambda: search.tighten(epsilon, found is not None), found is not None)

    def tighten_below(epsilon: Fraction) -> None:
        if (found := stepped.mixing_times.get(epsilon)) and found.value < math.inf:
            stepped.attempt(lambda: search.tighten_below(epsilon), True)

    sources = replace(sources, lower_ends=search.lower_ends, tighten_below=tighten_below)
    return replace(sources, bounds=lambda: [*fixed, *search.bounds()], tighten=tighten)


def _cheap_times(stepped: BudgetedDistances, mixing_times: list[int | float]) -> list[Time] | None:
    laws = stepped.laws
    if stepped.is_costly and not laws.chain.continuous_time:  # The distances at the mixing times are known already.
        return sorted({int(min(mixing_times)) // 2, *map(int, mixing_times)})
    if len(mixing_times) == 1:
        onset = float(laws.onset / laws.semigroup.kernel.rate)
        return default_steps([*mixing_times, onset], laws.chain.continuous_time)
    return None


def _by_paths(report: Report, listed: ListedChain, least_holding: float, job: Job) -> tuple[Envelope, Status] | None:
    """Proposition 1 with the best of eta, K and kappa, and whether that is proved."""
    found = [bound for name in ("eta", "K", "kappa") if (bound := report.bounds.get(name))]
    if not found:
        return None
    best = max(found, key=lambda bound: (bound.gap, bound.status == "proved"))
    holding_proved = least_holding > 0 or not report.chain.holding or report.chain.space == "finite"
    holding = least_holding if holding_proved else report.chain.holding or 0.0
    if best.gap > 0 and holding == 0 and report.chain.period == 1:
        job.note("The paths give no mixing time: that needs every state to hold, as `lazy` would ensure.")
    decay = decay_from_gap(best.gap, holding, report.chain.reversible is True, listed.chain.continuous_time, ())
    envelope = chi_square.verify(listed, decay)
    return envelope, best.status if envelope.argument.proved and holding_proved else "estimated"
