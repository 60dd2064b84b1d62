"""A witness that a step which carries one real contracts on average."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.errors import InputError, Unsuited
from mcbound.job import Job
from mcbound.models.draws.inlined_step import InlinedStep
from mcbound.models.draws.random_map import RandomMap, random_map
from mcbound.numerics.interval import Interval
from mcbound.results import Bound
from mcbound.search.draws.contraction_cells import Bulk, bulk, first_edges, split
from mcbound.search.draws.contraction_trial import Trial, cell_shares, cell_visits, finer_cuts, guessed_cuts, trial_on
from mcbound.spec.model import DrawsSpec, RealAxis, Spec
from mcbound.theorems.draws.mean_contraction import (
    CONTRACTS,
    MOVES,
    SMOOTHS,
    STARTS,
    VALID,
    Witness,
    open_claim,
    verify,
)
from mcbound.theorems.draws.slope_operator import (
    SlopeOperator,
    Unbounded,
    coupling_rate,
    first_step,
    invalid,
    slope_operator,
)
from mcbound.theorems.draws.state_cells import Grid
from mcbound.theorems.envelope import Curve, DistanceBound

_FORM = "the step is a random function of one real"
_INFINITE = tuple(map(Fraction, ("0", "1", "-1/4", "-1/2", "-3/4", "3")))
_FINITE = tuple(map(Fraction, ("0", "1/2", "1", "3/2", "2", "3")))
_MOMENTS = tuple(map(Fraction, ("1", "9/10", "2/5")))
_ROUNDS = {
    0: ((0, 0),),
    1: ((0, 50), (200, 250), (700, 800), (2200, 2000)),
    2: ((0, 18), (100, 70), (220, 130)),
    3: ((0, 7), (30, 20), (70, 30)),
}
"""By the count of draws, the cells of the state that each round adds, and the cells of each draw."""


class _Open(Exception):
    """A hypothesis, and why it stayed open."""


def contraction_bounds(spec: Spec, step: InlinedStep, job: Job) -> tuple[list[Bound], list[DistanceBound]]:
    """Return the bound on the contraction, or why there is none, and bounds on the distance from the spec's start."""
    assert isinstance(spec.chain, DrawsSpec)
    job.stage("the contraction of the step")
    bound, curves = _attempt(spec, step, job, False)
    axis = spec.chain.space.axes[step.carried[0]] if step.carried else None
    # A precision's step is often far simpler as a variance's.
    is_positive = isinstance(axis, RealAxis) and axis.low is not None and axis.high is None
    if is_positive and bound.obstacle is not None and bound.obstacle.claim not in (_FORM, VALID, STARTS):
        other = _attempt(spec, step, job, True)
        bound, curves = other if other[0].proved else (bound, curves)
    return [bound], list(curves)


def _attempt(spec: Spec, step: InlinedStep, job: Job, is_reciprocal: bool) -> tuple[Bound, list[Curve]]:
    assert isinstance(spec.chain, DrawsSpec)
    try:
        found = random_map(spec.chain, step, is_reciprocal)
        point = spec.start.point[step.carried[0]] if spec.start and spec.start.point else None
        if point is not None and is_reciprocal:
            point = 1 / (point - (spec.chain.space.axes[step.carried[0]].low or 0))  # type: ignore[operator]
        start = None if point is None or not (value := enclose(point, {})).defined else value
        with np.errstate(all="ignore"):
            witness = find_witness(found, start, job.effort)
        return verify(witness, start, 1 - spec.lazy, spec.continuous_time)
    except (Unsuited, InputError) as error:
        return open_claim(_FORM, str(error)), []
    except _Open as error:
        return open_claim(*error.args), []
    finally:
        slope_operator.cache_clear()


def find_witness(step: RandomMap, start: Interval | None, effort: float = 1.0) -> Witness:
    """Return cells and weights, refined while that still lowers rho."""
    low, high = (None if end is None else float(enclose(end, {}).mid) for end in step.ends)
    inside = (0.0 if high is None else high - 1) if low is None else low + 1 if high is None else (low + high) / 2
    point = inside if start is None else float(start.mid)
    if (found := bulk(step, inside if point in (low, high) else point)) is None:
        raise _Open(CONTRACTS, "simulated runs overflow, or reach a state where the step has no value")
    draws = max(len(step.noises_in(branch.value)) for branch in step.branches)
    rounds = _ROUNDS[draws]
    for moment in _MOMENTS:
        try:
            check, best = _first_trial(step, found, point, draws, moment)
            break
        except _Open as error:
            if error.args[0] != MOVES or step.squared or moment == _MOMENTS[-1]:
                raise
    scale = (effort / max(1, len(step.branches) / 2)) ** (1 / (draws + 1))
    trial = best
    for added, cells in rounds[1:]:
        visits = cell_visits(trial, found, point)
        # A slow chain's count of steps is the most sensitive to rho.
        size = min(scale * (1.25 if draws == 1 and trial.rho > 0.98 else 1.0), 1.5)
        edges = split(trial.grid.edges, cell_shares(trial, visits, found), int(added * size))
        cuts = finer_cuts(trial, visits, int(cells * size))
        try:
            trial, before = trial_on(replace(trial.grid, edges=edges, cuts=cuts)), trial.rho
        except Unbounded:
            break
        best = trial if trial.rho <= 1.02 * best.rho and (trial.rho < 1 or best.rho >= 1) else best
        gain = before - trial.rho
        if (trial.rho < 1 and gain < 0.04 * (1 - trial.rho)) or trial.rho - 3 * max(gain, 0.05) > 1:
            break
    edges = best.grid.edges
    centres = tuple(float(c) for c in dict.fromkeys([*found.quantiles[1:-1], point]) if edges[0] < c < edges[-1])
    low, high = np.clip(found.quantiles[[0, -1]] + np.array([-0.2, 0.2]) * found.scale, edges[0], edges[-1])
    centres = tuple(c for c in centres if np.all(first_step(best.grid, Interval(c), moment) < np.inf))
    return Witness(
        best.grid, best.weights, centres or (float(np.median(edges)),), (low, high), best.count, moment, check
    )


def _first_trial(step: RandomMap, found: Bulk, point: float, draws: int, moment: Fraction) -> tuple[Grid, Trial]:
    """Coarse cells, with the best powers at the ends. An end is closed if the step allows it."""
    failure, cells = _Open(), _ROUNDS[draws][0][1]
    for low, high in product(*((False,) if end is None else (True, False) for end in step.ends)):
        edges = first_edges(step, found, point, (low, high), (0.1, 0.1, 0.15, 0.3)[draws])
        check = Grid(step, edges, (None if low else Fraction(0), None if high else Fraction(0)), ())
        check = replace(check, cuts=guessed_cuts(check, found, cells))
        if reason := invalid(check) if check.is_proper else "floats cannot resolve the range of the state or a draw":
            failure = _Open(VALID, reason) if failure.args[:1] in ((), (VALID,)) else failure
            continue
        try:
            return check, _best_powers(check, found, cells, moment)
        except _Open as error:
            failure = error
    raise failure


def _best_powers(grid: Grid, found: Bulk, cells: int, moment: Fraction) -> Trial:
    """Other powers are tried only while the end cells' own factor is what holds rho up."""
    step, best, failure = grid.step, None, None
    options = [
        (None,) if g is None else _FINITE if end else _INFINITE for g, end in zip(grid.powers, step.ends, strict=True)
    ]
    pairs = zip(*options, strict=True) if step.ends == (None, None) else product(*options)
    held, seen = math.inf, set[float]()
    for low, high in sorted(pairs, key=lambda pair: sum(o.index(g) for o, g in zip(options, pair, strict=True))):
        tried = replace(grid, powers=(low, high))
        try:
            if (rough := _own_factor(tried)) in seen or (min(low or 0, high or 0) >= 0 and rough > 1.5 * held):
                continue
            own = _own_factor(tried := replace(tried, cuts=guessed_cuts(tried, found, 2 * cells)))
            seen |= {rough} if best else set()
            if best and own > held - 0.15 * abs(1 - held):
                continue
            centre = Interval(np.clip(found.centre, *grid.edges[[0, -1]]))
            if not np.all(first_step(tried, centre, moment) < np.inf):
                raise _Open(MOVES, "the tails of the draws are too heavy")
            trial = trial_on(tried)
        except (Unbounded, _Open) as error:
            failure = failure or (error if isinstance(error, _Open) else _Open(CONTRACTS, str(error)))
            continue
        if best is None or held >= 0.999 or trial.rho < best.rho:
            best, held = trial, own
        if held < min(0.7 * best.rho, 0.9) or best.rho < 0.2:
            break
    if best is None:
        raise failure or _Open()
    return best


def _own_factor(grid: Grid) -> float:
    """The greatest factor by which the weight on an end cell returns to it."""
    ends = replace(grid, edges=np.unique(grid.edges[[0, 1, len(grid) // 2, -2, -1]]))
    operator = SlopeOperator(ends, inner=False)
    if not np.all(coupling_rate(ends, inner=False) < np.inf):
        raise _Open(SMOOTHS, "no bound was found on that rate towards an end of the range")
    weights = np.zeros(len(ends))
    weights[[0, -1]] = 1.0
    return float(np.max(operator(weights)[[0, -1]]))
