"""First passage and absorption in the report: each proved interval beside its truth."""

import math
from dataclasses import dataclass, field

import numpy as np

from mcbound.analysis.comparison import Comparison
from mcbound.analysis.record import shown_error
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.first_passage import PassageEstimate
from mcbound.job import Job
from mcbound.models.finite_chain import States
from mcbound.numerics.arrays import Floats
from mcbound.results import Absorption, Bound, Detail, Enclosed, Reach, Report, State

_SOLVER_ERROR = 1e-6


@dataclass(frozen=True, eq=False)
class Passage:
    """The first passage to one set: the theorems' bounds, and the estimates."""

    time: Bound | None = None
    probability: Bound | None = None
    truth: PassageEstimate = field(default_factory=PassageEstimate)
    states: States | None = None
    """Those over which the quasi-stationary law runs. Any further entries of that law are dropped."""


Figure = tuple[Bound, Estimate | None]


@dataclass(frozen=True, eq=False)
class Absorbed:
    """From each of some starts, the time to absorption and the chance of each of some closed classes."""

    classes: list[list[State]]
    starts: list[State]
    time: list[Figure]
    probability: list[list[Figure]]
    explained: int = 0
    """The place of the start whose arguments --explain prints."""


def report_reach(report: Report, passages: dict[str, Passage], job: Job) -> None:
    """Fill `reach`, and the quasi-stationary laws."""
    for name, passage in passages.items():
        truth = passage.truth
        time = _enclosed(report, passage.time, truth.time, job)
        probability = _enclosed(report, passage.probability, truth.probability, job)
        report.reach[name] = Reach(time, probability, list(truth.steps), list(truth.by), truth.decay)
        report.proofs += [bound for bound in (passage.time, passage.probability) if bound]
        if job.detail and truth.quasi_stationary is not None and passage.states is not None:
            _record_law(report, name, passage.states, truth.quasi_stationary)


def report_absorption(report: Report, absorbed: Absorbed | None, job: Job) -> None:
    """Fill `absorption`."""
    if absorbed is not None:
        time = [_enclosed(report, *figure, job) for figure in absorbed.time]
        probability = [[_enclosed(report, *figure, job) for figure in row] for row in absorbed.probability]
        report.absorption = Absorption(absorbed.classes, absorbed.starts, time, probability)
        row = absorbed.explained
        report.proofs += [bound for bound, _ in (absorbed.time[row], *absorbed.probability[row])]


def _enclosed(report: Report, bound: Bound | None, truth: Estimate | None, job: Job) -> Enclosed:
    figure = Enclosed() if truth is None else Enclosed(truth=truth.value, error=shown_error(report, truth))
    if bound and bound.proved:
        figure.lower, figure.upper = bound.lower, bound.upper
        if truth:
            error = truth.error + _SOLVER_ERROR * truth.value if truth.value < math.inf else 0.0
            Comparison(f"the {bound.quantity}", truth.value, error, bound.lower, bound.upper).require()
    elif bound and (fact := bound.obstacle) is not None:
        job.note(f"The {bound.quantity} is not proved: the hypothesis that {fact.claim} stayed open: {fact.reason}.")
    return figure


def _record_law(report: Report, name: str, states: States, law: Floats) -> None:
    points, law = np.asarray(states.points, float), law[: len(states)]
    if report.detail is None:
        report.detail = Detail(states.names, points, states.labels, np.full(len(points), -np.inf))
    if not np.array_equal(points, report.detail.points):
        masses = dict(zip(map(tuple, points.tolist()), law.tolist(), strict=True))
        law = np.array([masses.get(tuple(point), 0.0) for point in report.detail.points.tolist()])
    report.detail.quasi_stationary[name] = law
