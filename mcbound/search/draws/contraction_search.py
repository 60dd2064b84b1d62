"""A witness that a step which carries one real contracts on average."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.errors import InputError
from mcbound.job import Job
from mcbound.models.draws.inlined_step import InlinedStep
from mcbound.models.draws.random_map import RandomMap, Unsuited, random_map
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.results import Bound
from mcbound.search.draws.contraction_cells import Bulk, bulk, first_edges, noise_cuts, split
from mcbound.spec.model import DrawsSpec, Spec
from mcbound.theorems.draws.mean_contraction import CONTRACTS, MOVES, SMOOTHS, VALID, Witness, open_claim, verify
from mcbound.theorems.draws.slope_operator import (
    SlopeOperator,
    Unbounded,
    coupling_rate,
    first_step,
    invalid,
    slope_operator,
)
from mcbound.theorems.draws.state_cells import Grid
from mcbound.theorems.envelope import DistanceBound

_FORM = "the step is a random function of one real"
_INFINITE = tuple(map(Fraction, ("0", "1", "-1/4", "-1/2", "-3/4", "3")))
_FINITE = tuple(map(Fraction, ("0", "1/2", "1", "3/2", "2", "3")))
_ROUNDS = {
    0: ((0, 0),),
    1: ((0, 40), (200, 200), (600, 700), (1700, 1800)),
    2: ((0, 14), (100, 44), (250, 90)),
    3: ((0, 6), (30, 16), (80, 24)),
}
"""By the count of draws, the cells of the state that each round adds, and the cells of each draw."""


class _Open(Exception):
    """A hypothesis, and why it stayed open."""


@dataclass(frozen=True, eq=False)
class _Trial:
    grid: Grid
    weights: Floats
    rho: float
    count: int


def contraction_bounds(spec: Spec, step: InlinedStep, job: Job) -> tuple[list[Bound], list[DistanceBound]]:
    """Return the bound on the contraction, or why there is none, and bounds on the distance from the spec's start."""
    assert isinstance(spec.chain, DrawsSpec)
    job.stage("the contraction of the step")
    try:
        with np.errstate(all="ignore"):
            found = random_map(spec.chain, step)
            start = enclose(spec.start.point[step.carried[0]], {}) if spec.start and spec.start.point else None
            witness = find_witness(found, start, job.effort)
        bound, curves = verify(witness, start, 1 - spec.lazy, spec.continuous_time)
    except (Unsuited, InputError) as error:
        return [open_claim(_FORM, str(error))], []
    except _Open as error:
        return [open_claim(*error.args)], []
    finally:
        slope_operator.cache_clear()
    return [bound], list(curves)


def find_witness(step: RandomMap, start: Interval | None, effort: float = 1.0) -> Witness:
    """Return cells and weights, refined while that still lowers rho."""
    low, high = (None if end is None else float(enclose(end, {}).mid) for end in step.ends)
    inside = (0.0 if high is None else high - 1) if low is None else low + 1 if high is None else (low + high) / 2
    point = inside if start is None else float(start.mid)
    if (found := bulk(step, inside if point in (low, high) else point)) is None:
        raise _Open(CONTRACTS, "simulated runs overflow, or reach a state where the step has no value")
    draws = max(len(step.noises_in(branch.value)) for branch in step.branches)
    rounds = _ROUNDS[draws]
    check, best = _first_trial(step, found, point, draws)
    scale = (effort / max(1, len(step.branches) / 2)) ** (1 / (draws + 1))
    trial, at_zero = best, any(0.0 in cuts for cuts in best.grid.cuts)
    for added, cells in rounds[1:]:
        edges = split(trial.grid.edges, _shares(trial, found, point), int(added * min(scale, 2)))
        cuts = tuple(noise_cuts(z, int(cells * min(scale, 2)), at_zero) for z in step.noises)
        try:
            trial, before = _trial(replace(trial.grid, edges=edges, cuts=cuts)), trial.rho
        except Unbounded:
            break
        best = trial if trial.rho <= 1.02 * best.rho and (trial.rho < 1 or best.rho >= 1) else best
        gain = before - trial.rho
        if (trial.rho < 1 and gain < 0.04 * (1 - trial.rho)) or trial.rho - 3 * max(gain, 0.05) > 1:
            break
    grid = best.grid
    centres = [c for c in dict.fromkeys([*found.quantiles, point]) if grid.edges[0] < c < grid.edges[-1]]
    centres = [float(c) for c in centres if np.all(first_step(grid, Interval(c)) < np.inf)]
    return Witness(grid, best.weights, tuple(centres) or (float(np.median(grid.edges)),), best.count, check)


def _first_trial(step: RandomMap, found: Bulk, point: float, draws: int) -> tuple[Grid, _Trial]:
    """Coarse cells, with the best powers at the ends. An end is closed if the step allows it."""
    failures, spacing = list[tuple[str, str]](), 0.1 if draws < 2 else 0.15 if draws < 3 else 0.3
    cells = _ROUNDS[draws][0][1]
    best: tuple[Grid, _Trial] | None = None
    for closed in product(*((False,) if end is None else (True, False) for end in step.ends)):
        edges = first_edges(step, found, point, (closed[0], closed[1]), spacing)
        options = [
            (None,) if shut else _INFINITE if end is None else _FINITE
            for shut, end in zip(closed, step.ends, strict=True)
        ]
        check = Grid(
            step, edges, (options[0][0], options[1][0]), tuple(noise_cuts(z, cells, True) for z in step.noises)
        )
        if reason := invalid(check) if check.is_proper else "floats cannot resolve the range of the state or of a draw":
            failures.append((VALID, reason))
            continue
        pairs = zip(*options, strict=True) if step.ends == (None, None) else product(*options)
        reasons = list[tuple[str, str]]()
        for powers in sorted(pairs, key=lambda pair: sum(o.index(g) for o, g in zip(options, pair, strict=True))):
            grid = replace(check, powers=(powers[0], powers[1]))
            if (trial := _attempt(grid, found, best[1].rho if best else math.inf, reasons)) is None:
                continue
            if best is None or trial.rho < best[1].rho - 0.1 * abs(1 - best[1].rho):
                best = check, trial
        if best and best[1].rho < 1.3:
            break
        failures += reasons[:1]
    if best is None:
        raise _Open(*max(reversed(failures), key=lambda failure: failure[0] != VALID))
    return best


def _attempt(grid: Grid, found: Bulk, rival: float, reasons: list[tuple[str, str]]) -> _Trial | None:
    """A trial, unless a few cells show that it must fail or lose."""
    few = np.unique(grid.edges[[0, 1, len(grid) // 2, -2, -1]])
    try:
        ends = replace(grid, edges=few)
        if not np.all(coupling_rate(ends, inner=False) < np.inf):
            reasons.append((SMOOTHS, "no bound was found on that rate towards an end of the range"))
            return None
        operator = SlopeOperator(ends, inner=False)
        own = max((operator(np.eye(len(ends))[-side])[-side] for side in grid.sides), default=0.0)
        if own > rival - 0.1 * abs(1 - rival) and rival < math.inf:
            return None
        if not np.all(first_step(grid, Interval(np.clip(found.centre, few[0], few[-1]))) < np.inf):
            reasons.append((MOVES, "the tails of the draws are too heavy"))
            return None
        if rival < 1 and (rival < 0.3 or _ends_are_slack(reasons)):
            return None
        trial = _trial(grid)
    except Unbounded as error:
        reasons.append((CONTRACTS, str(error)))
        return None
    if own < 0.8 * trial.rho and trial.rho < 1:
        reasons.append(_SLACK)
    return trial


_SLACK = ("", "")


def _ends_are_slack(reasons: list[tuple[str, str]]) -> bool:
    return _SLACK in reasons


def _trial(grid: Grid) -> _Trial:
    """The weight comes from the power method, started at l. A sum of its iterates evens out any oscillation."""
    operator, v = slope_operator(grid), coupling_rate(grid)
    if not np.all(v < np.inf):
        k = int(np.clip(np.argmax(v), 1, len(grid) - 2))
        raise Unbounded(
            f"the law of the next value may move infinitely fast near {grid.step.axis.name} = {grid.edges[k]:.6g}"
        )
    count = int(np.clip(2e8 / (operator.matrix.nnz + 8 * len(operator.lo) + 3e5), 100, 400))
    used = slice(int(grid.powers[0] is None), len(grid) - (grid.powers[1] is None))
    total, best = np.zeros(len(grid)), (math.inf, v)
    for k in range(count + 1):
        v = np.maximum(v / v.max(), 1e-200) if k < count else total
        total = total + v * (k >= count // 2)
        following = operator(v)
        rho = float(np.max((following / v)[used]))
        best = (rho, v) if rho <= best[0] * (1 + 1e-6) else best
        v = following
    return _Trial(grid, best[1], best[0], count)


def _shares(trial: _Trial, found: Bulk, point: float) -> Floats:
    """How much each inner cell deserves to be split: the root of its part in the bound times the change across it."""
    operator, w, size = slope_operator(trial.grid), trial.weights, len(trial.grid)
    lo, hi = operator.lo % size, operator.hi % size
    tops = np.where(w[lo] > w[hi], lo, hi)
    edges, scale = trial.grid.edges, operator.matrix @ w[tops] + 1e-300
    flow: Any = np.zeros(size)
    flow[np.searchsorted(edges, [point, *found.quantiles])] = 1 / 6
    flow[np.argmax(operator(w) / w)] += 0.2
    visits = np.zeros(size)
    for k in range(40):
        visits += flow / (k + 3)
        flow = np.bincount(tops, (flow / scale) @ operator.matrix * w[tops], size)
    visits = np.convolve(visits, [1, 2, 1], "same")[1:-1]
    logs = np.log(w)
    change = np.clip(np.maximum(np.abs(np.diff(logs))[:-1], np.abs(np.diff(logs))[1:]), 0.0, 1.0)
    widths = np.diff(edges) / (np.abs(edges[1:] - found.centre) + found.scale)
    return np.asarray(np.sqrt((visits + visits.mean() / 300) * (change + np.minimum(widths, 1) / 3)))
