"""The stationary mean, variance and autocorrelation time of a countable chain's observables, from truncations."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache

from mcbound.analysis.countable.enlargements import Enlargements
from mcbound.analysis.finite_analysis import observables
from mcbound.errors import InputError
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.limits import is_settled
from mcbound.job import Job
from mcbound.results import Observable
from mcbound.spec.model import Formula
from mcbound.truncations.far_mass import FarMass, far_mass

_FIGURES = ("mean", "variance", "autocorrelation_time")


def estimate_observables(series: Enlargements) -> dict[str, Observable]:
    """Each observable's figures, on truncations wide enough to hold its moments as well as pi's mass."""
    chain, widest, formulas = series.chain, series.windows[-1], series.chain.spec.observe
    far = {name: [far_mass(chain, widest, f.expr, power) for power in (1, 2)] for name, f in formulas.items()}
    found = _limits(series, {name: formulas[name] for name in formulas if not any(far[name])}, series.job)
    for name in (name for name in formulas if any(far[name])):
        found[name] = _beyond(series, name, *far[name])
    return {name: found[name] for name in formulas}


def _beyond(series: Enlargements, name: str, first: list[FarMass], second: list[FarMass]) -> Observable:
    """The figures of an observable with a first or second moment that lies beyond the default truncations."""
    job = series.job
    if signs := {mass.sign for mass in first if mass.diverges}:
        job.note(f"The mean of `{name}` is not finite: far out it grows faster than pi falls.")
        return Observable(signs.pop() * math.inf, math.inf) if signs in ({1}, {-1}) else Observable()
    diverges = any(mass.diverges for mass in second)
    if not diverges and (found := _widened(series, name, first + second, job)):
        return found
    # The mean's own mass may only just fit the widest truncation, which is too few to settle on.
    first = first or far_mass(series.chain, series.windows[0], series.chain.spec.observe[name].expr, 1)
    if (found := _widened(series, name, first, Job(effort=job.effort))) and found.mean is not None:
        reason = "is not finite" if diverges else "is not given: it comes from states too far out to include"
        job.note(f"The variance of `{name}` {reason}.")
        errors = {key: error for key, error in found.errors.items() if key == "mean"}
        return Observable(found.mean, math.inf if diverges else None, errors=errors)
    place = (first or second)[0].point
    job.note(f"The figures of `{name}` are not given: they come from states too far out to include, near {place}.")
    return Observable()


def _widened(series: Enlargements, name: str, masses: list[FarMass], job: Job) -> Observable | None:
    """The figures on truncations that hold these masses. None if those are too large, or the values there are."""
    wider = series.including([[(x, x) for x in mass.point] for mass in masses])
    with suppress(InputError):
        return None if wider is None else _limits(wider, {name: series.chain.spec.observe[name]}, job)[name]
    return None


def _limits(series: Enlargements, formulas: dict[str, Formula], job: Job) -> dict[str, Observable]:
    spec = replace(series.chain.spec, observe=formulas)
    on_truncation = cache(lambda window: observables(spec, window.chain, job))

    def limit(name: str, figure: str) -> Estimate | None:
        return series.limit(lambda window: getattr(on_truncation(window)[name], figure))

    def figures(name: str) -> Observable:
        mean, variance, time = estimates = [limit(name, figure) for figure in _FIGURES]
        kept = {figure: found for figure, found in zip(_FIGURES, estimates, strict=True) if found and is_settled(found)}
        # A mean of 0 never settles relative to itself.
        if mean and variance and is_settled(variance) and mean.error <= 1e-6 * math.sqrt(max(variance.value, 0.0)):
            kept["mean"] = mean
        if "mean" not in kept or "variance" not in kept or (time and not is_settled(time)):
            job.note(f"Some figures for `{name}` are not given: they have not settled, and may be infinite.")
        values = {figure: found.value for figure, found in kept.items()}
        return Observable(**values, errors={figure: found.error for figure, found in kept.items()})

    return {name: figures(name) for name in formulas}
