"""Whether runs from dispersed starts come back, and meet the settled runs. That they all do is no proof.

A run that is still on its way back, or that wanders far out, says nothing: a sound sampler may be slow from an absurd
start. One that escapes shows that there may be no stationary law, and one that settles elsewhere has found a mode.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mcbound.estimates.draws.dispersed_starts import Dispersed, Spread
from mcbound.estimates.samplers.burn_in import Unmixed
from mcbound.estimates.samplers.other_modes import Mode
from mcbound.numerics.arrays import Floats
from mcbound.simulation.replicates import Replicates
from mcbound.simulation.simulator import StepFault

_RECORDS, _FIRST_STEPS, _MOST_MODES = 64, 8, 8
_ESCAPE = 20.0
"""A run has escaped if it gets further out than it began by a factor with this logarithm."""
_OUTLYING, _NEAR = 6.0, 12.0
"""In widths: a coordinate that has not come back, and a run that must."""


@dataclass(eq=False)
class _Run:
    start: Dispersed
    state: Floats
    reach: float
    """How far out it began. One far coordinate may throw another further, so its first steps count too."""
    course: Literal["new", "done", "settled", "outward", "unsettled"] = "new"


def stranded_runs(replicates: Replicates, spread: Spread, lag: float, seconds: float) -> list[Mode]:
    """Return the states at which runs stayed without meeting the others. It raises Unmixed if one escapes."""
    starts = spread.starts(replicates.stream("dispersed starts"))
    runs = [_Run(start, start.state.copy(), float(spread.reach(start.state).max())) for start in starts]
    left, span = replicates.longest(seconds, 1), max(lag, _RECORDS / spread.simulator.rate)
    active = runs
    while active and left > 0:

        def follow(k: int, rng: np.random.Generator, runs: list[_Run] = active, span: float = span) -> None:
            _follow(runs[k], spread, span, lag, rng)

        replicates.each(f"dispersed runs of length {span:,.0f}", len(active), follow)
        left -= len(active) * span
        active = [run for run in active if run.course not in ("done", "settled")]
        span = min(3 * span, max(left / max(len(active), 1), span))
        left -= 5 * lag * len(active)
    for run in active:
        if run.course == "outward":
            raise Unmixed(f"a run from {run.start.description} drifted steadily away, to {spread.where(run.state)}")
    stranded = [run for run in runs if run.course == "settled"]
    stranded += [run for run in active if np.abs(spread.deviations(run.state)).max() < _NEAR]
    return [Mode(run.state, math.inf, _words(run, spread)) for run in _distinct(stranded, spread)]


def _words(run: _Run, spread: Spread) -> str:
    return f"{run.start.description}, which stayed near {spread.where(run.state)},"


def _follow(run: _Run, spread: Spread, span: float, lag: float, rng: np.random.Generator) -> None:
    simulator = spread.simulator
    try:
        if run.course == "new":
            first = simulator.run(run.state, np.arange(1.0, _FIRST_STEPS + 1) / simulator.rate, rng).states
            run.state, run.reach = first[-1], max(run.reach, float(spread.reach(first).max()))
        states = simulator.run(run.state, np.arange(1.0, _RECORDS + 1) * span / _RECORDS, rng).states
        run.state, reaches = states[-1].copy(), spread.reach(states).max(axis=1)
        if reaches.max() > run.reach + _ESCAPE:
            raise _escape(run, spread.where(states[reaches.argmax()]))
        partner = spread.settled[rng.integers(len(spread.settled))].copy()
        has_met = simulator.meet(run.state.copy(), partner, 2 * lag, rng) < math.inf
        run.course = "done" if has_met else _course(spread, states[_RECORDS // 4 :])
    except StepFault as fault:
        if fault.is_overflow and spread.reach(fault.state).max() > run.reach + _ESCAPE:
            raise _escape(run, spread.where(fault.state)) from None
        run.course = "done"  # the chain may never reach such a state


def _escape(run: _Run, where: str) -> Unmixed:
    return Unmixed(f"a run from {run.start.description} escaped to {where}, so there may be no stationary law")


@np.errstate(all="ignore")
def _course(spread: Spread, states: Floats) -> Literal["settled", "outward", "unsettled"]:
    """What a stretch of a run shows of the coordinates that are far out."""
    away = spread.deviations(states)
    is_out = np.abs(away).mean(axis=0) > _OUTLYING
    away = away[:, is_out]
    # Von Neumann's ratio is 2 for independent records, and near 0 for a trend or a random walk.
    ratios = (np.diff(away, axis=0) ** 2).mean(axis=0) / (away - away[0]).var(axis=0)
    # A real that never moves has only had its proposals rejected.
    if np.where(np.isnan(ratios), spread.simulator.is_whole[is_out], ratios > 0.9).all():
        return "settled"
    steps = np.diff(np.linalg.norm(away, axis=1))
    drift = steps.mean() / steps.std() * math.sqrt(len(steps))
    return "outward" if drift > 6 else "unsettled"


def _distinct(runs: list[_Run], spread: Spread) -> list[_Run]:
    """A few of the runs, each the farthest from the centre and from those before it."""
    points = np.array([spread.deviations(run.state) for run in runs]).reshape(len(runs), len(spread.centre))
    gaps, chosen = np.linalg.norm(points, axis=1), []
    for _ in range(min(_MOST_MODES, len(runs))):
        chosen.append(runs[k := int(gaps.argmax())])
        gaps = np.minimum(gaps, np.linalg.norm(points - points[k], axis=1))
    return chosen
