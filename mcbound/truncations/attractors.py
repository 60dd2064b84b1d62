"""Where a chain on an infinite lattice settles: follow its drift, or its target's slope, from probes far and near."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mcbound.enclosure.thresholds import directions
from mcbound.formula.expr import Expr, add, var
from mcbound.formula.floats import evaluate
from mcbound.formula.logarithms import log_density
from mcbound.models.countable.mean_change import first_moves, mean_change
from mcbound.models.countable.region import box_of, constraints
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.spec.model import Density, Lattice, Move
from mcbound.truncations.jump_law import destination, running_rates

_PROBES = 600
_ROUNDS = 160
_SHORTEST, _REACH = 0.6, 1e9
_CLIMBS = 20
_SLIDES = 40
_JUMPS = 40


def mean_drift(space: Lattice, moves: Sequence[Move], name: str) -> Expr:
    """The mean change of one coordinate in a unit of time, as a formula of the state."""
    terms = []
    for move in (move for move in moves if name in dict(move.to)):
        # Where the mean jump is not known, the shorter jumps stand in for it.
        whole = mean_change(space, move, var(name))
        parts = [whole] if whole else [mean_change(space, m, var(name)) for m in first_moves(move, _JUMPS)[0]]
        terms += [part[0] for part in parts if part]
    return add(*terms)


def _probes(lo: Floats, hi: Floats) -> Floats:
    sizes = np.concatenate([[0.0], np.rint(np.geomspace(2, 2**22, max(1, int(_PROBES ** (1 / len(lo))) // 2)))])
    origin = np.clip(0.0, lo, hi)
    axes = [np.unique(np.clip(o + np.append(sizes, -sizes), a, b)) for o, a, b in zip(origin, lo, hi, strict=True)]
    if np.prod([float(len(axis)) for axis in axes]) <= 10 * _PROBES:
        return np.array(list(itertools.product(*axes)))
    rng = np.random.default_rng(0)
    return np.vstack([origin, np.column_stack([rng.choice(axis, _PROBES) for axis in axes])])


def _settle(field: Callable[[Floats], Floats], points: Floats, lo: Floats, hi: Floats) -> Floats:
    """Step each coordinate along the field's sign, lengthening steps that agree and halving those that turn."""
    steps, previous = np.full_like(points, 4.0), np.zeros_like(points)
    for _ in range(_ROUNDS):
        pull = np.sign(np.nan_to_num(field(points)))
        pull[((points <= lo) & (pull < 0)) | ((points >= hi) & (pull > 0))] = 0
        steps = np.clip(steps * np.where(pull * previous > 0, 1.4, 0.5), _SHORTEST, _REACH)
        points, previous = np.clip(points + pull * np.rint(steps), lo, hi), pull
        if steps.max() == _SHORTEST:
            break
    return points


def _slide(field: Callable[[Floats], Floats], points: Floats, lo: Floats, hi: Floats) -> Floats:
    """Follow the field along diagonals, then settle again.

    On a slanted kink the field points back along every axis, and may still carry the chain along the kink.
    """
    diagonals = [np.array(way, float) for way in directions(len(lo)) if sum(map(abs, way)) > 1]
    for _ in range(_SLIDES):
        points = np.unique(points, axis=0)
        moved = points
        for way in diagonals:
            behind, pull = (np.sign(field(np.clip(moved + by * way, lo, hi)) @ way) for by in (-3, 3))
            going, origin = behind * pull > 0, moved
            for length in 3 * 2.0 ** np.arange(30):
                ahead = origin + length * pull[:, None] * way
                going &= ((ahead >= lo) & (ahead <= hi)).all(axis=1)
                going &= np.sign(field(np.clip(ahead, lo, hi)) @ way) == pull
                if not going.any():
                    break
                moved = np.where(going[:, None], ahead, moved)
        if not (slid := (moved != points).any(axis=1)).any():
            break
        points = np.vstack([points[~slid], _settle(field, moved[slid], lo, hi)])
    return points


def _rests(field: Callable[[Floats], Floats], points: Floats, lo: Floats, hi: Floats) -> Bools:
    """Whether the field points back from two steps away, along every axis."""
    found = np.ones(len(points), dtype=bool)
    for k, way in itertools.product(range(len(lo)), (-2, 2)):
        moved = points + way * (np.arange(len(lo)) == k)
        found &= (moved[:, k] < lo[k]) | (moved[:, k] > hi[k]) | (way * field(np.clip(moved, lo, hi))[:, k] < 0)
    return found


def attractors(space: Lattice, target: Density | None, moves: Sequence[Move]) -> Ints:
    """Distinct resting points, heaviest first where there is a target, and otherwise nearest first.

    Then come the places where long jumps from them land, which a small truncation would never see.
    """
    rests = resting_points(space, target, moves)
    landings = [
        destination(space, move, state, int(np.searchsorted(sums, share * sums[-1])))
        for state in rests[:4].tolist()
        for move in moves
        if move.over and (sums := running_rates(space, move, state))[-1] > 0
        for share in (0.5, 0.9)
    ]
    return np.array([*rests, *(x for x in dict.fromkeys(landings) if max(map(abs, x)) < _REACH)], dtype=np.int64)


@np.errstate(all="ignore")
def resting_points(space: Lattice, target: Density | None, moves: Sequence[Move], slides: bool = True) -> Ints:
    """The resting points alone. Without `slides` they are found sooner, but some may lie on a slanted kink."""
    box = box_of(space)
    lo, hi = np.array(box.lo, float), np.array(box.hi, float)

    def at(e: Expr, points: Floats) -> Any:
        return np.broadcast_to(evaluate(e, dict(zip(box.names, points.T, strict=True))), len(points))

    if target is None:
        drifts = [mean_drift(space, moves, name) for name in box.names]

        def field(x: Floats) -> Floats:
            return np.column_stack([at(drift, x) for drift in drifts])

        points = _settle(field, _probes(lo, hi), lo, hi)
        points = _slide(field, points, lo, hi) if slides else points
        rank, rests = np.abs(points).sum(axis=1), _rests(field, points, lo, hi)
    else:
        log_f = log_density(target.formula.expr, target.is_log)

        def around(x: Floats, offsets: Floats) -> Floats:
            moved = np.clip(x + offsets[:, None], lo, hi).reshape(-1, len(lo))
            return np.asarray(np.nan_to_num(at(log_f, moved), nan=-np.inf)).reshape(len(offsets), len(x))

        units = np.eye(len(lo))
        points = _settle(lambda x: (around(x, units) - around(x, -units)).T, _probes(lo, hi), lo, hi)
        # A point on a narrow ridge is a peak along each axis, but not among these.
        near = (
            np.array(list(itertools.product(range(-3, 4), repeat=len(lo))))
            if len(lo) <= 3
            else np.vstack([units, -units])
        )
        for _ in range(_CLIMBS):
            points = np.unique(points, axis=0)
            rises = around(points, near) - around(points, 0 * units[:1])
            if not (climbing := rises.max(axis=0) > 1e-9).any():
                break
            points = np.clip(points + near[rises.argmax(axis=0)] * climbing[:, None], lo, hi)
        rank = -around(points, 0 * units[:1])[0]
        rests = (around(points, near).max(axis=0) <= 1e-9 - rank) & (rank < 1e300)
        rests[rank.argmin()] = True
    kept = rests & (at(constraints(space), points) == 1) & (np.abs(points) < _REACH).all(axis=1)
    if not kept.any():
        return np.array([np.clip(0, lo, hi)], dtype=np.int64)
    points = points[kept][np.argsort(rank[kept], kind="stable")]
    found: list[Floats] = []
    while len(points) and len(found) < 50:
        found.append(points[0])
        points = points[np.abs(points - points[0]).max(axis=1) > 4]
    return np.array(found, dtype=np.int64)
