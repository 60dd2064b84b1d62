"""The observables of a chain on reals. A figure from grids stands only if they hold the mass that it comes from."""

import math
from dataclasses import dataclass, replace

from mcbound.estimates.estimate import Estimate
from mcbound.estimates.reals.extrapolation import SETTLED, Figure, Unsettled
from mcbound.estimates.reals.moments import Moments, is_constant, missed
from mcbound.estimates.reals.real_spectrum import SpectrumEstimator
from mcbound.estimates.reals.refinement import GROWING, Key, Refiner
from mcbound.estimates.reals.remote import delay_from
from mcbound.formula.expr import call
from mcbound.job import Job
from mcbound.results import Observable
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mass_partition import MassPartition

MEAN, VARIANCE, TIME = "mean", "variance", "autocorrelation time"
_POWERS = {MEAN: 1, VARIANCE: 2}
_MARGIN = 4
"""A moment may be off by this many times the share of its partition that the grids miss."""


@dataclass(frozen=True, eq=False)
class _Seen:
    """What one sequence of grids shows of an observable."""

    figures: dict[str, Figure]
    grids: list[RealGrid]

    @staticmethod
    def by(refiner: Refiner, found: dict[Key, Figure], name: str) -> "_Seen":
        figures = {part: figure for (part, owner), figure in found.items() if owner == name}
        return _Seen(figures, [grid for grid, _ in refiner.levels])

    def confirmed(self, part: str, weighted: MassPartition, spread: float) -> Figure:
        """Return a moment, with the share of its mass that the grids miss as a further error."""
        figure, share = self.figures[part], missed(self.grids, weighted)
        if isinstance(figure, Unsettled):
            return figure
        if not share <= SETTLED[len(weighted.density.space)] / 2:
            return Unsettled("intervals show that it gathers from places that the grids miss")
        return figure.widened(_MARGIN * share * (figure.value if part == VARIANCE else spread))


def estimate_observable(
    estimator: SpectrumEstimator, refiner: Refiner, found: dict[Key, Figure], name: str
) -> Observable:
    """Return an observable's figures, from what the usual grids found, or from grids that follow its moments."""
    grids, seen = estimator.grids, _Seen.by(refiner, found, name)
    formula = grids.observed[name].expr
    if is_constant(grids.chain, formula):
        return _recorded(name, {part: seen.figures[part] for part in _POWERS}, grids.job)
    moments = Moments.on(grids.pilot, formula)
    second = _second_moment(moments)
    if isinstance(second, MassPartition) and not _delayed(estimator, moments):
        variance = seen.confirmed(VARIANCE, second, moments.spread)
        # The variance vouches for the mean, unless most of it comes from rare values.
        typical = isinstance(variance, Estimate) and math.sqrt(variance.value) < 10 * moments.spread
        if typical and isinstance(mean := seen.figures[MEAN], Estimate):
            figures = {MEAN: mean.widened(_MARGIN * missed(seen.grids, second) * moments.spread), VARIANCE: variance}
            return _recorded(name, figures | _time(estimator, seen, variance, False), grids.job)
    return _recorded(name, _followed(estimator, seen, name, moments, second), grids.job)


def _followed(
    estimator: SpectrumEstimator, seen: _Seen, name: str, moments: Moments, second: MassPartition | Figure
) -> dict[str, Figure]:
    """The figures of an observable whose moments the usual grids do not vouch for."""
    sources = {MEAN: _first_moment(moments), VARIANCE: second}
    partitions = {part: source for part, source in sources.items() if isinstance(source, MassPartition)}

    def moments_by(one: _Seen) -> dict[str, Figure]:
        return {
            part: one.confirmed(part, source, moments.spread) if isinstance(source, MassPartition) else source
            for part, source in sources.items()
        }

    figures = moments_by(seen)
    if any(isinstance(figures[part], Unsettled) for part in partitions):
        seen = _look(estimator, name, list(partitions.values()))
        again = moments_by(seen)
        figures = {part: again[part] if isinstance(again[part], Estimate) else old for part, old in figures.items()}
    if (delayed := _delayed(estimator, moments)) and estimator.basins and VARIANCE in partitions:
        seen = _look(estimator, name, [*partitions.values(), *estimator.basins])
    return figures | _time(estimator, seen, figures[VARIANCE], delayed)


def _delayed(estimator: SpectrumEstimator, moments: Moments) -> bool:
    """Whether a slow place far out may add to the autocorrelation time more than the grids' own error."""
    sizes = [(delay_from(moments.chain, place), 1 + moments.size_at(place.point)) for place in estimator.places]
    return not sum(delay * size * size for delay, size in sizes) < SETTLED[len(moments.chain.space)] / 10


def _look(estimator: SpectrumEstimator, name: str, partitions: list[MassPartition]) -> _Seen:
    grids = estimator.grids
    alone = {name: grids.observed[name]}
    refiner = Refiner(grids.chain, alone, None, 0.0, grids.job)
    # A low spike is left whole by a partition, and cut only to pin down the mass.
    finer = [replace(partition, cells=partition.finer(400)) for partition in partitions]
    return _Seen.by(refiner, refiner.settle(grids.reaching(finer, alone)), name)


def _second_moment(moments: Moments) -> MassPartition | Figure:
    return Estimate(math.inf) if moments.infinite_signs(2) else moments.weighted(2)


def _first_moment(moments: Moments) -> MassPartition | Figure:
    """The partition of the mean's mass; or an infinite mean, if the part of the other sign is finite."""
    if not (signs := moments.infinite_signs(1)):
        return moments.weighted(1)
    if len(signs) == 1 and (sign := signs.pop()):
        other = Moments(moments.chain, call("max", -sign * moments.formula, 0), 0.0, 1.0)
        if isinstance(other.weighted(1), MassPartition):
            return Estimate(sign * math.inf)
    return Unsettled("the mean of its absolute value is infinite, so it may not exist")


def _time(estimator: SpectrumEstimator, seen: _Seen, variance: Figure, delayed: bool) -> dict[str, Figure]:
    """The autocorrelation time, where the variance is finite."""
    if isinstance(variance, Unsettled):
        return {TIME: Unsettled("it needs the variance")}
    if variance.value == math.inf or (time := seen.figures.get(TIME)) is None:
        return {}
    if delayed and (isinstance(time, Unsettled) or not estimator.basins):
        return {TIME: estimator.out_of_reach}
    # It is at most 2/gap, so only a chain with no gap can have an infinite one.
    return {TIME: Estimate(math.inf) if time is GROWING and estimator.essential.edge.value == 0 else time}


def _recorded(name: str, figures: dict[str, Figure], job: Job) -> Observable:
    found = Observable()
    for part, figure in figures.items():
        if isinstance(figure, Unsettled):
            job.note(f"The {part} of {name} is left out: {figure.reason}.")
            continue
        setattr(found, field := part.replace(" ", "_"), figure.value)
        if math.isfinite(figure.value):
            found.errors[field] = figure.error
        elif part == TIME:
            job.note(f"The {part} of {name} is shown as inf: it keeps growing as the grids reach further out.")
    return found
