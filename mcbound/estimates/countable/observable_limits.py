"""The stationary mean, variance and autocorrelation time of a countable chain's observables, from truncations."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache

from mcbound.errors import InputError
from mcbound.estimates.countable.enlargements import Enlargements
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.limits import is_settled
from mcbound.estimates.observables import observables
from mcbound.job import Job
from mcbound.results import Observable
from mcbound.spec.model import Formula
from mcbound.truncations.far_mass import FarMass, far_mass

FIGURES = ("mean", "variance", "autocorrelation_time")


def estimate_observables(enlargements: Enlargements) -> dict[str, Observable]:
    """Each observable's figures, on truncations wide enough to hold its moments as well as pi's mass."""
    chain, widest, formulas = enlargements.chain, enlargements.truncations[-1], enlargements.chain.spec.observe
    far = {name: [far_mass(chain, widest, f.expr, power) for power in (1, 2)] for name, f in formulas.items()}
    found = _limits(enlargements, {name: formulas[name] for name in formulas if not any(far[name])}, enlargements.job)
    for name in (name for name in formulas if any(far[name])):
        found[name] = _beyond(enlargements, name, *far[name])
    return {name: found[name] for name in formulas}


def _beyond(enlargements: Enlargements, name: str, first: list[FarMass], second: list[FarMass]) -> Observable:
    """The figures of an observable with a first or second moment that lies beyond the default truncations."""
    job = enlargements.job
    if signs := {mass.sign for mass in first if mass.diverges}:
        job.note(f"The mean of `{name}` is not finite: far out it grows faster than pi falls.")
        return Observable(signs.pop() * math.inf, math.inf) if signs in ({1}, {-1}) else Observable()
    diverges = any(mass.diverges for mass in second)
    if not diverges and (found := _widened(enlargements, name, first + second, job)):
        return found
    # The mean's own mass may only just fit the widest truncation, which is too few to settle on.
    first = first or far_mass(
        enlargements.chain, enlargements.truncations[0], enlargements.chain.spec.observe[name].expr, 1
    )
    if (found := _widened(enlargements, name, first, Job(effort=job.effort))) and found.mean is not None:
        reason = "is not finite" if diverges else "is not given: it comes from states too far out to include"
        job.note(f"The variance of `{name}` {reason}.")
        errors = {key: error for key, error in found.errors.items() if key == "mean"}
        return Observable(found.mean, math.inf if diverges else None, errors=errors)
    place = (first or second)[0].point
    job.note(f"The figures of `{name}` are not given: they come from states too far out to include, near {place}.")
    return Observable()


def _widened(enlargements: Enlargements, name: str, masses: list[FarMass], job: Job) -> Observable | None:
    """The figures on truncations that hold these masses. None if those are too large, or the values there are."""
    wider = enlargements.including([[(x, x) for x in mass.point] for mass in masses])
    with suppress(InputError):
        return None if wider is None else _limits(wider, {name: enlargements.chain.spec.observe[name]}, job)[name]
    return None


def _limits(enlargements: Enlargements, formulas: dict[str, Formula], job: Job) -> dict[str, Observable]:
    spec = replace(enlargements.chain.spec, observe=formulas)
    on_truncation = cache(lambda truncation, times: observables(spec, truncation.chain, job, times))

    def limit(name: str, figure: str) -> Estimate | None:
        times = figure == "autocorrelation_time"
        over = enlargements.costly_limit if times else enlargements.limit
        return over(lambda truncation: getattr(on_truncation(truncation, times)[name], figure))

    return {name: settled_figures(name, [limit(name, figure) for figure in FIGURES], job) for name in formulas}


def settled_figures(name: str, estimates: list[Estimate | None], job: Job) -> Observable:
    """Those of an observable's FIGURES that have settled, with a note if some have not."""
    mean, variance, time = estimates
    kept = {figure: found for figure, found in zip(FIGURES, estimates, strict=True) if found and is_settled(found)}
    # A mean of 0 never settles relative to itself.
    if mean and variance and is_settled(variance) and mean.error <= 1e-6 * math.sqrt(max(variance.value, 0.0)):
        kept["mean"] = mean
    if "variance" not in kept:
        # This is a ratio to the variance, and can settle though both of its parts diverge.
        kept.pop("autocorrelation_time", None)
    if "mean" not in kept or "variance" not in kept or (time and not is_settled(time)):
        job.note(f"Some figures for `{name}` are not given: they have not settled, and may be infinite.")
    values = [kept[figure].value if figure in kept else None for figure in FIGURES]
    return Observable(values[0], values[1], values[2], {figure: found.error for figure, found in kept.items()})
