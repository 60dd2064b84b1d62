"""Where a chain on an infinite lattice settles: follow its drift, or its target's slope, from probes far and near."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mcbound.chains.countable.region import box_of, constraints
from mcbound.chains.countable.validity import arrival
from mcbound.formula.calculus import log_of, stable
from mcbound.formula.expr import ZERO, Expr, add, choose, var
from mcbound.formula.floats import evaluate
from mcbound.numerics.arrays import Floats, Ints
from mcbound.spec.model import Density, Lattice, Move

_PROBES = 600
_ROUNDS = 160
_REACH = 1e9


def mean_drift(space: Lattice, moves: Sequence[Move], name: str) -> Expr:
    terms = [
        choose(arrival(space, move, None), move.rate.expr * (to - var(name)), 0)
        for move in moves
        for axis, to in move.to
        if axis == name
    ]
    return add(*terms) if terms else ZERO


def _probes(lo: Floats, hi: Floats) -> Floats:
    sizes = np.concatenate(
        [[0.0], np.rint(np.geomspace(2, 2**22, max(1, int(_PROBES ** (1 / len(lo))) // 2)))]
    )
    origin = np.clip(0.0, lo, hi)
    axes = [
        np.unique(np.clip(o + np.append(sizes, -sizes), a, b)) for o, a, b in zip(origin, lo, hi, strict=True)
    ]
    if np.prod([float(len(axis)) for axis in axes]) <= 10 * _PROBES:
        return np.array(list(itertools.product(*axes)))
    rng = np.random.default_rng(0)
    return np.vstack([origin, np.column_stack([rng.choice(axis, _PROBES) for axis in axes])])


def _settle(field: Callable[[Floats], Floats], lo: Floats, hi: Floats) -> Floats:
    """Step each coordinate along the field's sign, lengthening steps that agree and halving those that turn."""
    points = _probes(lo, hi)
    steps, previous = np.ones_like(points), np.zeros_like(points)
    for _ in range(_ROUNDS):
        pull = np.sign(np.nan_to_num(field(points)))
        pull[((points <= lo) & (pull < 0)) | ((points >= hi) & (pull > 0))] = 0
        steps = np.clip(steps * np.where(pull * previous > 0, 1.4, 0.5), 0.6, _REACH)
        points, previous = np.clip(points + pull * np.rint(steps), lo, hi), pull
        if steps.max() < 1:
            break
    rested = (steps < 2).all(axis=1) & (np.abs(points) < _REACH).all(axis=1)
    return points[rested] if rested.any() else np.clip(0.0, lo, hi)[None]


@np.errstate(all="ignore")
def attractors(space: Lattice, target: Density | None, moves: Sequence[Move]) -> Ints:
    """Distinct resting points, heaviest first where there is a target, and otherwise nearest first."""
    box = box_of(space)
    lo, hi = np.array(box.lo, float), np.array(box.hi, float)

    def at(e: Expr, points: Floats) -> Any:
        return np.broadcast_to(evaluate(e, dict(zip(box.names, points.T, strict=True))), len(points))

    if target is None:
        drifts = [mean_drift(space, moves, name) for name in box.names]
        points = _settle(lambda x: np.column_stack([at(drift, x) for drift in drifts]), lo, hi)
        rank = np.abs(points).sum(axis=1)
    else:
        log_f = stable(target.formula.expr) if target.is_log else log_of(target.formula.expr)
        units = np.eye(len(lo))

        def slope(x: Floats) -> Floats:
            around = np.clip(x + np.concatenate([units, -units])[:, None], lo, hi).reshape(-1, len(lo))
            values = at(log_f, around).reshape(2, len(lo), len(x))
            return np.asarray((values[0] - values[1]).T)

        points = _settle(slope, lo, hi)
        rank = -np.nan_to_num(at(log_f, points), nan=-np.inf)
    allowed = at(constraints(space), points) == 1
    points = points[np.lexsort((rank, ~allowed))[: max(1, allowed.sum())]]
    found = []
    while len(points) and len(found) < 50:
        found.append(points[0])
        points = points[np.abs(points - points[0]).max(axis=1) > 4]
    return np.array(found, dtype=np.int64)
