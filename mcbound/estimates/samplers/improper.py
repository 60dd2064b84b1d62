"""Signs that a target has no finite integral. Each is a mass per unit of log distance that does not fall far out.

That mass is taken in three ways: over a cone of directions, over parallel lines through typical states, and over all
the other coordinates, by Laplace's method, as one coordinate goes to an end of its range.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from mcbound.estimates.samplers.ascent import axis_widths, climb, curvature_cost, newton
from mcbound.estimates.samplers.landscape import Landscape, brief
from mcbound.numerics.arrays import Bools, Floats
from mcbound.simulation.simulator import Simulator
from mcbound.spec.model import GibbsSpec, MetropolisSpec, Spec

_FAR = 10.0 ** np.arange(9, 13)
"""Distances beyond any prior's scale, at which floats still tell the terms of a formula apart."""
_LEVEL = -5e-4
"""The least slope of log mass against log distance that counts as level. A gamma(0.001) prior falls twice as fast."""
_STRIDE = 8.0


def improper_sign(
    spec: Spec, simulator: Simulator, settled: Floats, rng: np.random.Generator, seconds: float
) -> str | None:
    """Return a clause that says why the target may have no finite integral, or None if nothing shows that."""
    if not isinstance(spec.chain, MetropolisSpec | GibbsSpec):
        return None
    with np.errstate(all="ignore"):
        land = Landscape(spec, simulator, settled, seconds)
        if land.whole and np.isfinite(land.high - land.low).all():
            return None
        rows = settled[rng.permutation(len(settled))[:8]]
        if sign := _on_lines(land, rows) or _on_cones(land, rows, rng):
            return sign
        return None if land.whole else _by_laplace(land, rows)


def _level(masses: Floats, stride: float = 10.0) -> Bools:
    """Whether the log masses along the last axis, at distances in this ratio, never fall."""
    return np.asarray((np.diff(masses) > _LEVEL * np.log(stride)).all(axis=-1) & np.isfinite(masses).all(axis=-1))


def _toward(land: Landscape, axis: int, side: float) -> str:
    end = (land.high if side > 0 else land.low)[axis]
    return f"as {land.names[axis]} goes to {end:g}"


def _scale(land: Landscape) -> Floats:
    return np.asarray(np.maximum(np.abs(land.settled).max(axis=0), 1.0))


def _on_lines(land: Landscape, rows: Floats) -> str | None:
    """Look along parallel lines through typical states: each axis, each whole vector, and sums and differences."""
    scale, ends = _scale(land), [(axis, side) for axis in range(land.size) for side in (1.0, -1.0)]
    floor = land.left * 0.7

    def is_level(base: Floats, axis: int, side: float) -> bool:
        end, states = (land.high if side > 0 else land.low)[axis], np.tile(base, (len(_FAR), 1))
        if np.isinf(end):
            states[:, axis] += side * (distances := scale[axis] * _FAR)
        else:
            states[:, axis] = end - side * max(abs(end), abs(base[axis] - end) * 1e-6) / _FAR
            distances = np.abs(states[:, axis] - end)
        return bool(_level(land.log_target(states) + np.log(distances)))

    for axis, side in ends:
        is_open = not land.whole or np.isinf((land.high if side > 0 else land.low)[axis])
        if is_open and land.left > floor and all(is_level(base, axis, side) for base in rows[:3]):
            return f"the target's mass does not fall off {_toward(land, axis, side)}"
    floor = land.left * 0.8
    for way in _directions(land):
        if land.left < floor:
            break
        # Nearer than on an axis, since a sum of two large coordinates loses the digits of both.
        steps = np.outer(np.round(scale[way != 0].max()) * _FAR / 1e3, way)
        if all(_level(land.log_target(base + steps) + np.log(_FAR)) for base in rows[:3]):
            return f"the target does not fall off along the direction {brief(way)}"
    return None


def _directions(land: Landscape) -> Iterator[Floats]:
    axes, vectors = np.flatnonzero(np.isinf(land.high - land.low)).tolist(), dict[str, list[int]]()
    for k in axes:
        vectors.setdefault(land.names[k].partition("[")[0], []).append(k)
    members = [np.isin(np.arange(land.size), group).astype(float) for group in list(vectors.values())[:12]]
    for way in [sum(members, np.zeros(land.size)), *members] if members else []:
        yield from (way, -way)
    for first, second in combinations(members, 2):
        yield from (first - second, second - first)
    for pair in combinations(axes[:12] if land.whole else [], 2):
        for signs in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            way = np.zeros(land.size)
            way[list(pair)] = signs
            yield way


def _on_cones(land: Landscape, rows: Floats, rng: np.random.Generator) -> str | None:
    """Look along rays in general position: at random, and where the runs and an ascent have drifted."""
    free, scale = np.isinf(land.high - land.low), _scale(land)
    if not free.any():
        return None
    leads, rest = rows, land.left * 0.8
    if not land.whole:
        land.left -= rest
        points = land.points(land.settled)
        leads = np.concatenate([rows, land.states(climb(land, points[-1:], land.spread(points))[0])])
        land.left += rest
    leads = leads + 1e-4 * np.abs(leads).max(axis=1, keepdims=True) * rng.standard_normal(leads.shape)
    # Only some coordinates may have run away, and those are the greatest.
    ranks = np.argsort(np.argsort(-np.abs(leads[-2:]), axis=1), axis=1)
    parts = [leads[-2:] * (ranks < count) for count in np.unique(np.geomspace(1, land.size, 16).astype(int))]
    ways = np.concatenate([leads, *parts, scale * rng.standard_normal((24, land.size))]) * free
    ways = ways[ways.any(axis=1)]
    ways = np.where(land.unbounded, ways, np.where(np.isinf(land.high), 1, -1) * np.abs(ways))
    ways /= np.abs(ways / scale).max(axis=1, keepdims=True)
    states = rows[0] + _FAR[:, None] * ways[:, None]
    volumes = np.outer(np.count_nonzero(ways, axis=1), np.log(_FAR))
    level = _level(land.log_target(np.round(states) if land.whole else states) + volumes)
    if not level.any():
        return None
    way = ways[np.argmax(level)]
    return f"the target falls too slowly, or not at all, far out in the direction {brief(way / np.abs(way).max())}"


def _by_laplace(land: Landscape, rows: Floats) -> str | None:
    """Follow each coordinate's marginal density to both ends. Finite ends and wide spreads are the likeliest."""
    if land.size == 1 or not land.affords(12 * curvature_cost(land.size)):
        return None
    points = land.points(land.settled)
    spread, start = land.spread(points), land.points(rows[0])
    widths = axis_widths(land, start, spread)
    axes = np.lexsort((-spread / widths, land.unbounded))
    for axis, side in ((int(axis), side) for axis in axes for side in (-1.0, 1.0)):
        if land.left > 0 and _has_level_marginal(land, start, widths, spread, axis, side):
            mirrored = np.isinf(land.low[axis]) and np.isfinite(land.high[axis])
            where = _toward(land, axis, -side if mirrored else side)
            return f"the target's mass, summed over the other coordinates, does not fall off {where}"
    return None


def _has_level_marginal(land: Landscape, start: Floats, widths: Floats, spread: Floats, axis: int, side: float) -> bool:
    others, is_line = np.arange(land.size) != axis, bool(land.unbounded[axis])
    point, change, frame = start, np.zeros(land.size), np.diag(widths)[others]
    masses, normal = list[float](), list[bool]()
    farther = np.log(max(1.0, 1 / spread[axis])) / np.log(_STRIDE) if is_line else 0
    for step in range(10 + int(min(farther, 8))):
        reach = _STRIDE**step
        trials = point + np.array([0.0, 1 / _STRIDE, 1.0, _STRIDE, _STRIDE**2])[:, None] * change
        trials[:, axis] = start[axis] + side * (spread[axis] * reach if is_line else np.log(reach))
        limits = np.where(land.unbounded, 100 * spread * reach, 10.0)
        peak, found = newton(land, trials[np.argmax(land.height(trials))], frame, limits)
        normal.append(found is not None)
        if found is None:
            # A plateau or a wall is nothing like a normal law. The widths along the axes understate its mass.
            found = np.diag(np.minimum(axis_widths(land, peak, widths), limits))[others]
        change, point, frame = (peak - point) * (step > 0), peak, found
        masses.append(float(land.height(peak) + np.linalg.slogdet(frame[:, others])[1] + is_line * np.log(reach)))
        if step >= 6 and all(normal[-4:-1]) and not normal[-1]:
            # The floats have run out of digits.
            del masses[-1], normal[-1]
            break
        if not masses[-1] > masses[0] - (1000 if normal[-1] else 100) or land.left < 0:
            return False
    # A slight fall may be the error of Laplace's method. It is forgiven only where that end holds much of the mass.
    last = np.array(masses[-3:])
    is_heavy = last[-1] > max(masses) - 5 and np.diff(last).min() > -0.02
    return len(masses) > 6 and bool(is_heavy or (all(normal[-3:]) and _level(last, _STRIDE)))
