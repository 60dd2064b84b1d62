"""Local maxima of a target on reals, and Laplace's estimate of the mass about them, from its values alone."""

import numpy as np

from mcbound.estimates.samplers.landscape import Landscape
from mcbound.numerics.arrays import Floats

_LENGTHS = np.concatenate([[0.0], 8.0 ** np.arange(-7, 0), [0.5, 1, 2, 4, 16, 64]])
_MEMORY = 8
_STEPS = 80
_STENCIL = 0.1
"""The step of a second difference, in standard deviations."""


def climb_cost(size: int) -> int:
    """Return about the evaluations that one ascent takes."""
    return 20 * (2 * size + len(_LENGTHS))


def climb(land: Landscape, starts: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """Return the points that L-BFGS reaches from all these starts at once, and their heights.

    A line search stops at its first maximum, so that an ascent stays in its own basin.
    """
    points, heights = starts.copy(), land.height(starts)
    scales, slopes = np.tile(spread, (len(points), 1)), np.zeros_like(points)
    moves, changes = np.zeros((2, _MEMORY, *points.shape))
    live = np.flatnonzero(heights > -np.inf)
    for step in range(_STEPS):
        if not len(live) or not land.affords(2 * land.size * len(live)):
            break
        slope, scales[live] = _slopes(land, points[live], heights[live], scales[live])
        changes[(step - 1) % _MEMORY, live], slopes[live] = slopes[live] - slope, slope
        order = [(step - 1 - back) % _MEMORY for back in range(min(step, _MEMORY))]
        way = _direction(slope, scales[live], moves[order][:, live], changes[order][:, live])
        along = land.height(points[live, None] + _LENGTHS[:, None] * way[:, None])
        falls = np.diff(along, append=-np.inf) < -1e-13 * (1 + np.abs(along))
        best = np.argmax(falls, axis=1)
        reached = along[np.arange(len(live)), best]
        rises = reached > heights[live] + 1e-7
        live, move = live[rises], (_LENGTHS[best, None] * way)[rises]
        points[live] += move
        moves[step % _MEMORY, live], heights[live] = move, reached[rises]
    return points, heights


def _slopes(land: Landscape, points: Floats, heights: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """The gradients, with no part that leads through a wall, and each axis's scale by its curvature."""
    steps = np.maximum(1e-3 * scales, 1e-12 * np.abs(points))
    offsets = steps[:, None] * np.eye(land.size)
    ahead, behind = (land.height(points[:, None] + sign * offsets) - heights[:, None] for sign in (1, -1))
    inside = np.isfinite(ahead + behind)
    slope = np.where(inside, (ahead - behind) / 2, np.maximum(ahead, 0) - np.maximum(behind, 0)) / steps
    curved = np.clip(steps / np.sqrt(np.abs(ahead + behind)), scales / 1e3, scales * 4)
    return slope, np.where(inside, curved, scales)


def _direction(slope: Floats, scales: Floats, moves: Floats, changes: Floats) -> Floats:
    """The two-loop recursion, newest pair first. Pairs that show no downward curvature are left out."""
    curvatures = (moves * changes).sum(-1, keepdims=True)
    weights, way, shares = np.where(curvatures > 0, 1 / curvatures, 0.0), slope.copy(), []
    for move, change, weight in zip(moves, changes, weights, strict=True):
        shares.append(weight * (move * way).sum(-1, keepdims=True))
        way -= shares[-1] * change
    way *= scales**2
    for move, change, weight, share in zip(moves[::-1], changes[::-1], weights[::-1], shares[::-1], strict=True):
        way += move * (share - weight * (change * way).sum(-1, keepdims=True))
    return np.nan_to_num(way)


def axis_widths(land: Landscape, point: Floats, spread: Floats) -> Floats:
    """Return, for each axis, the mean of the two distances at which the height has fallen by 1/2."""
    height, axes = land.height(point), np.concatenate([np.eye(land.size), -np.eye(land.size)])
    logs = np.log(np.tile(spread, 2))
    near, far = logs - 30, logs + 30
    for _ in range(12):
        fall = height - land.height(point + np.exp(logs)[:, None] * axes)
        near, far = np.where(fall < 0.5, logs, near), np.where(fall < 0.5, far, logs)
        if np.all(found := np.abs(fall - 0.5) < 1e-3):
            break
        normal = logs - np.log(2 * fall) / 2
        logs = np.where(found, logs, np.where((near < normal) & (normal < far), normal, (near + far) / 2))
    widths: Floats = np.exp(logs).reshape(2, -1).mean(axis=0)
    return widths


def curvature_cost(size: int) -> int:
    """Return the evaluations that `curvature` takes on so many directions."""
    return size * (size + 1) + 1


def curvature(land: Landscape, point: Floats, frame: Floats) -> tuple[Floats, Floats] | None:
    """Return the gradient and minus the Hessian along the rows of `frame`, or None if a wall is too near."""
    size, steps = len(frame), _STENCIL * frame
    first, second = np.triu_indices(size, 1)
    offsets = np.concatenate([steps, steps[first] + steps[second]])
    values = land.height(point + np.concatenate([offsets, -offsets, np.zeros((1, land.size))]))
    if not np.isfinite(values).all():
        return None
    ahead, behind = (values[:-1] - values[-1]).reshape(2, -1)
    bends = -(ahead + behind) / _STENCIL**2
    hessian = np.diag(bends[:size])
    hessian[first, second] = hessian[second, first] = (bends[size:] - bends[first] - bends[second]) / 2
    return (ahead - behind)[:size] / (2 * _STENCIL), hessian


def newton(land: Landscape, point: Floats, frame: Floats, limits: Floats) -> tuple[Floats, Floats | None]:
    """Return where Newton's method leads within the span of `frame`, and if that is a peak, its standard directions.

    Along those the density is about standard normal. No width may pass `limits`, so a flat direction is a wide one.
    """
    for _ in range(20):
        if not land.affords(curvature_cost(len(frame))):
            break
        if (found := curvature(land, point, frame)) is None:
            frame = frame / 8
            continue
        hessian = found[1] + (frame / limits) @ (frame / limits).T
        if not np.isfinite(hessian).all():
            break
        land.left -= 2e-9 * land.size**3
        values, vectors = np.linalg.eigh(hessian)
        whitening = vectors.T / np.sqrt(np.maximum(np.abs(values), 1e-4))[:, None]
        frame, slope = whitening @ frame, whitening @ found[0]
        trials = point + _LENGTHS[:-2, None] * (slope @ frame)
        point = trials[np.argmax(land.height(trials))]
        if values[0] > 0.5 and values[-1] < 2 and slope @ slope < 1e-2:
            return point, frame
    return point, None


def log_mass(land: Landscape, point: Floats, spread: Floats, correlated: bool) -> float:
    """Return Laplace's estimate of the log mass about a point, up to a constant. Correlations are dear to find."""
    widths = axis_widths(land, point, spread)
    mass = float(land.height(point) + np.log(widths).sum())
    if correlated and (found := curvature(land, point, np.diag(widths))) and (np.diag(found[1]) > 0).all():
        roots = np.sqrt(np.diag(found[1]))
        values = np.linalg.eigvalsh(found[1] / np.outer(roots, roots))
        mass -= float(np.log(values).sum()) / 2 if values[0] > 0 else 0.0
    return mass
