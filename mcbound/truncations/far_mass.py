"""What lies along rays that run far past any truncation, such as an observable's moments. Floats only: no proof."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mcbound.enclosure.extent import FARTHEST
from mcbound.enclosure.regions import Box
from mcbound.enclosure.thresholds import directions, thresholds
from mcbound.errors import McboundError
from mcbound.formula.exact import exact, log_interval
from mcbound.formula.expr import Expr, call, meet, substitute, var
from mcbound.formula.floats import evaluate
from mcbound.formula.logarithms import log_density, log_of
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.region import box_of, constraints
from mcbound.numerics.arrays import Floats
from mcbound.numerics.logspace import log_sum, log_sum_by

_MESH = np.unique(np.rint(2.0 ** np.arange(0, 50, 1 / 16)))
_MOST_EXACT = 2000
_NEGLIGIBLE = math.log(1e-6)


@dataclass(frozen=True)
class FarMass:
    """A part of a moment that a truncation misses."""

    point: list[int]
    """The last state along the ray that matters."""
    diverges: bool
    sign: float
    """That of the function there; NaN if it varies or is not known."""


@np.errstate(all="ignore")
def far_mass(chain: CountableChain, truncation: Truncation, f: Expr, power: int) -> list[FarMass]:
    """The rays along which |f|^power pi has more than a millionth of its sum beyond the truncation."""
    finite, box = truncation.chain, box_of(chain.space)
    inside = power * _log_sizes(f, finite.states.columns()) + finite.log_pi
    floor, found = log_sum(inside[inside > -np.inf]) + _NEGLIGIBLE, []
    for origin, way, rim, length in _rays(truncation, box):
        along = {name: int(x) + int(by) * var("#t") for name, x, by in zip(box.names, origin, way, strict=True)}
        marks = [x + by for x in thresholds(substitute(f, along), Box(["#t"], [0], [length]), 0) for by in (-1, 0, 1)]
        steps = np.unique(np.concatenate([_MESH, rim + _MESH, [0, rim], marks]).clip(0, length))
        points = dict(zip(box.names, (origin + steps[:, None] * way).T, strict=True))
        terms = power * _log_sizes(f, points) + _log_pi_along(chain, truncation, origin, way, steps, rim)
        terms = np.where(evaluate(constraints(chain.space), points) == 1, terms + np.log1p(steps), np.nan)
        # Weighted by the distance, a term stands for the sum over its octave.
        near = np.fmax.reduce(terms[(steps >= rim / 2) & (steps <= rim)], initial=-np.inf)
        rows = np.flatnonzero((steps > rim) & (terms > floor))
        # A tail that falls as slowly as a power is left to extrapolation.
        if len(rows) and (terms[rows].max() >= near or steps[rows[-1]] < 4 * rim):
            last = np.flatnonzero(terms >= max(floor, terms[rows].max() + _NEGLIGIBLE))[-1]
            signs = np.sign(np.broadcast_to(evaluate(f, points), steps.shape)[rows[-32:]])
            sign = signs[0] if np.all(signs == signs[0]) else math.nan
            diverges = length == FARTHEST and terms[-1] >= terms[-17] > floor
            found.append(FarMass([int(column[last]) for column in points.values()], bool(diverges), float(sign)))
    return found


def _log_sizes(f: Expr, columns: dict[str, Floats]) -> Floats:
    """log |f| at these points, from Arb where floats overflow. NaN where that fails too."""
    size = len(next(iter(columns.values())))
    logs = evaluate(meet(log_of(f), log_of(-f), call("log", call("abs", f))), columns) + np.zeros(size)
    for row in np.flatnonzero(~(logs < np.inf))[-_MOST_EXACT:]:
        with suppress(ArithmeticError, ValueError, McboundError):
            point = {name: int(column[row]) for name, column in columns.items()}
            logs[row] = log_interval(exact(call("abs", f), point)).mid
    return np.where(logs < np.inf, logs, np.nan)


def _rays(truncation: Truncation, box: Box) -> Iterator[tuple[Floats, Floats, float, float]]:
    """From the heaviest state, each way that leaves the truncation: the steps to its rim, and to the space's end."""
    origin = truncation.chain.states.points[truncation.chain.log_pi.argmax()].astype(float)
    for way in (side * np.array(way, float) for way in directions(len(origin)) for side in (1, -1)):
        rim, length = (
            min(FARTHEST, ((np.where(way > 0, hi, lo) - origin) / way)[way != 0].min())
            for lo, hi in (np.array(truncation.ranges, float).T, (box.lo, box.hi))
        )
        if rim < length:
            yield origin, way, rim, length


def _log_pi_along(
    chain: CountableChain, truncation: Truncation, origin: Floats, way: Floats, steps: Floats, rim: float
) -> Floats:
    """log pi at these steps from the heaviest state: by formula where there is one, or else by extrapolation."""
    finite, points = truncation.chain, origin + steps[:, None] * way
    columns = dict(zip(finite.states.names, points.T, strict=True))
    if chain.star:
        logs = evaluate(log_of(chain.star.law.density.formula.expr), columns)
        return np.asarray(logs + finite.log_pi[0])
    if chain.target:
        logs = evaluate(log_density(chain.target.formula.expr, chain.target.is_log), columns) + 0 * steps
    elif chain.factors:
        logs = np.zeros(len(steps))
        for line, x, by in zip(chain.factors, origin, way, strict=True):
            if by:
                side = line if by > 0 else line.mirrored
                middles = np.floor(by * x + (steps[1:] + steps[:-1] - 1) / 2)
                gains = evaluate(side.series(side.low).log_ratio, {line.name: middles})
                logs[1:] += np.cumsum(gains * np.diff(steps))
    else:
        # The marginal law along the ray goes on falling as it does halfway to the rim.
        reach = ((finite.states.points - origin) * way)[:, way != 0].min(axis=1).clip(0, rim).astype(np.int64)
        marginal = log_sum_by(reach, finite.log_pi, int(rim) + 1)
        known = np.flatnonzero(marginal > -np.inf)
        first, last = known[len(known) // 2], known[3 * len(known) // 4]
        beyond = marginal[last] + (steps - last) * (marginal[last] - marginal[first]) / max(1, last - first)
        return np.asarray(np.where(steps <= last, np.interp(steps, known, marginal[known]), beyond))
    return np.asarray(logs - logs[0] + finite.log_pi.max())


@np.errstate(all="ignore")
def stickiest_state(chain: CountableChain, truncation: Truncation) -> list[int] | None:
    """For an independence sampler, a state along those rays at which proposal/target is below all in the truncation."""
    assert chain.proposal and chain.target
    box, (q, f) = box_of(chain.space), (log_density(d.formula.expr, d.is_log) for d in (chain.proposal, chain.target))

    def log_ratios(points: Floats) -> Floats:
        columns = dict(zip(box.names, points.T, strict=True))
        logs = np.array([evaluate(e, columns) + np.zeros(len(points)) for e in (q, f)])
        found = logs[0] - logs[1] + 1e-12 * np.abs(logs).sum(axis=0)
        return np.where((evaluate(constraints(chain.space), columns) == 1) & np.isfinite(found), found, np.inf)

    least = log_ratios(truncation.chain.states.points.astype(float)).min()
    rays = [x + np.minimum(rim + _MESH, length)[:, None] * way for x, way, rim, length in _rays(truncation, box)]
    points = np.vstack(rays)
    worst = int((ratios := log_ratios(points)).argmin())
    return list(map(int, points[worst])) if ratios[worst] < least - 1e-3 else None
