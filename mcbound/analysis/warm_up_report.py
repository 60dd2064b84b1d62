"""What a simulation needs to know of each observable: its mean over time, and how long a run must be."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from mcbound.errors import InputError
from mcbound.estimates.heaviest_states import SETTLED
from mcbound.estimates.transient_means import TransientMeans
from mcbound.estimates.truncated_distance import steps_in_phase
from mcbound.evolution.semigroup import TooCostly
from mcbound.evolution.uniformisation import RATES
from mcbound.job import GIGABYTES, SECONDS, Job
from mcbound.models.finite_chain import States
from mcbound.models.starting_law import point_law
from mcbound.models.state_values import Evaluator
from mcbound.numerics.arrays import Floats
from mcbound.results import Observable, Report, State
from mcbound.spec.model import Spec

if TYPE_CHECKING:
    from mcbound.analysis.pipeline import Listing

_WHAT = "some means over time"
_UNASKED_SHARE = 0.1
"""The share of the budget for times that the spec does not list."""
_CURVE_POINTS = 60
_DEFAULT_PRECISION = 0.01


def report_warm_up(
    report: Report, spec: Spec, listing: "Listing | None", job: Job, usual: Sequence[int | Fraction]
) -> None:
    """Enter each observable's run length and, on listed states, its means at `steps` or else at the `usual` times."""
    values = _values(spec, listing.chain.states, job if report.chain.space == "finite" else None) if listing else None
    for k, name in enumerate(spec.observe):
        may_cancel = values is not None and values[k].min() < 0 < values[k].max()
        _record_run_length(report.observe[name], spec.precision.get(name), may_cancel, spec.continuous_time)
    times = spec.steps or usual
    if not times:
        return
    if listing and listing.start is None and report.worst_start is not None:
        listing = replace(listing, start=point_law(listing.chain.size, _row(listing.chain.states, report.worst_start)))
    if listing and listing.start and values is not None:
        _record_means(report, spec, listing, values, times, job)
    elif spec.steps and listing and not listing.start:
        job.note("The means over time are not given, since the worst start is not known; name a `start`.")


def report_simulated_means(
    report: Report,
    spec: Spec,
    times: Sequence[int | Fraction],
    simulate: Callable[[Sequence[int | Fraction]], tuple[Floats, Floats] | None],
) -> None:
    """Enter each observable's means at these times, from a simulation that takes the plot's times too."""
    rising = sorted({*times, *_curve_times(max(times), spec.continuous_time)})
    if (found := simulate(rising)) is None:
        return
    rows = [rising.index(time) for time in times]
    for name, means, errors in zip(spec.observe, found[0].T, found[1].T, strict=True):
        figures = report.observe[name]
        figures.steps = [float(time) if spec.continuous_time else int(time) for time in times]
        figures.transient = [mean if math.isfinite(mean) else None for mean in means[rows].tolist()]
        figures.errors |= {f"transient.{k}": float(errors[row]) for k, row in enumerate(rows) if errors[row] < math.inf}
        if report.detail:
            report.detail.warm_up[name] = np.column_stack([np.array(rising, dtype=float), means])


def _curve_times(last: int | Fraction, continuous_time: bool) -> list[int | Fraction]:
    """Evenly spaced times, and times spaced by ratio."""
    shares = np.union1d(np.linspace(0, 1, _CURVE_POINTS + 1), np.geomspace(1e-3, 0.1, _CURVE_POINTS // 4))
    times = (float(min(last, 10**280)) * shares).tolist()
    return sorted({Fraction(time) if continuous_time else round(time) for time in times})


def _values(spec: Spec, states: States, job: Job | None = None) -> Floats | None:
    """A row for each observable, or None if one has no value at some state, of which `job` is told.

    That may be a transient state, or the rim of a truncation.
    """
    try:
        return np.array([np.broadcast_to(Evaluator(states).values(f).mid, len(states)) for f in spec.observe.values()])
    except InputError as error:
        if job:
            job.note(f"The means over time are not given: {error.message}.")
        return None


def _row(states: States, state: State) -> int:
    if states.labels is not None:
        return states.labels.index(state)
    return int(np.flatnonzero((states.points == np.array(state)).all(axis=1))[0])


def _record_run_length(figures: Observable, asked: Fraction | None, may_cancel: bool, continuous_time: bool) -> None:
    mean, variance, time = figures.mean, figures.variance, figures.autocorrelation_time
    if mean is None or time is None or not variance or not math.isfinite(mean + variance):
        return
    # A rare event's mean is far below its standard deviation too, but there the relative error is what matters.
    deviation = math.sqrt(variance)
    about_zero = abs(mean) <= max(3 * figures.errors.get("mean", 0.0), 1e-3 * deviation * may_cancel)
    if precision := float(asked or _DEFAULT_PRECISION * (deviation if about_zero else abs(mean))):
        length = variance / precision * time / precision
        is_whole = not continuous_time and length < 1e12
        figures.precision = precision
        figures.run_length = max(1, math.ceil(length * (1 - 1e-12))) if is_whole else length


def _record_means(
    report: Report, spec: Spec, listing: "Listing", values: Floats, times: Sequence[int | Fraction], job: Job
) -> None:
    rising = sorted(set(times))
    if (stepper := _stepper(listing, values, spec, job)) is None:
        return
    means = _stepped(stepper, rising, spec, job)
    errors = None
    if listing.narrower:
        checks, narrow = np.full_like(means, np.nan), listing.narrower()
        if (theirs := _values(spec, narrow.chain.states)) is not None and (
            check := _stepper(narrow, theirs, spec, job)
        ):
            checks = _stepped(check, rising, spec, job)
        errors = np.abs(means - checks)
        if (unsettled := errors > SETTLED * np.abs(means) + _noise(listing, values)).any():
            job.note("Some means over time are left out: they still change as the truncation grows.")
        means[unsettled | np.isnan(checks)] = np.nan
        if report.chain.period != 1 and (late := bisect_right(rising, steps_in_phase(listing.chain))) < len(rising):
            job.note("Some means over time are left out: the chain may be periodic, and a truncation is not.")
            means[late:] = np.nan
    rows = [rising.index(time) for time in times]
    for k, name in enumerate(spec.observe):
        figures = report.observe[name]
        figures.steps = [float(time) if spec.continuous_time else int(time) for time in times]
        figures.transient = [None if math.isnan(mean) else mean for mean in means[rows, k].tolist()]
        for index, row in enumerate(rows):
            if errors is not None and figures.transient[index] is not None:
                figures.errors[f"transient.{index}"] = float(errors[row, k])
    known = np.flatnonzero(~np.isnan(means).any(axis=1))
    if report.detail and known.size and (stepper := _stepper(listing, values, spec, job)):
        report.detail.warm_up = _curves(stepper, rising[known[-1]], spec)


def _noise(listing: "Listing", values: Floats) -> Floats:
    """A mean that cancels never settles relative to itself."""
    signed = (values.min(axis=1) < 0) & (values.max(axis=1) > 0)
    return np.asarray(1e-9 * signed * (np.abs(values) @ listing.chain.pi))


def _stepper(listing: "Listing", values: Floats, spec: Spec, job: Job) -> TransientMeans | None:
    chain, edges = listing.chain, listing.chain.edges
    if chain.continuous_time and edges and not RATES[0] < edges.leaving.max() < RATES[1] / 2:
        job.note("Skipped the means over time: the rates are past the range of floats; change the unit of time.")
        return None
    gigabytes = 4e-8 * (len(edges.heads) if edges else 0) + 5e-8 * chain.size
    if listing.start is None or not job.affords("the means over time", 0.0, gigabytes):
        return None
    seconds = job.effort * SECONDS * (1 if spec.steps else _UNASKED_SHARE)
    return TransientMeans(chain, listing.start, values, seconds, job.effort * GIGABYTES / 3)


def _stepped(stepper: TransientMeans, times: Sequence[int | Fraction], spec: Spec, job: Job) -> Floats:
    """A row for each time, with NaN and a note for whatever is out of reach."""
    means = np.full((len(times), len(spec.observe)), np.nan)
    try:
        for row, found in stepper.at(times):
            means[row] = found
        if np.isnan(means).any():
            job.note("Some means over time are left out: they are too small for stepping to resolve.")
    except TooCostly as cost:
        if cost.seconds == math.inf:
            job.note(f"Skipped {_WHAT}: the time is past the range of floats.")
        elif spec.steps:
            job.affords(_WHAT, max(cost.seconds, 1.5 * job.effort * SECONDS), 3 * cost.gigabytes)
        else:
            job.note(f"Skipped {_WHAT}, which would be slow; list their times under `steps` to ask for them.")
    return means


def _curves(stepper: TransientMeans, last: int | Fraction, spec: Spec) -> dict[str, Floats]:
    """Each mean at the times of a plot, as far as the budget goes."""
    times = _curve_times(last, spec.continuous_time)
    rows = []
    with suppress(TooCostly):
        for place, means in stepper.at(times, careful=False):
            rows.append([float(times[place]), *means])
    return {name: np.array(rows)[:, [0, k]] for k, name in enumerate(spec.observe, 1)}
