"""The modes of a target on reals, by ascent from dispersed starts."""

import numpy as np

from mcbound.estimates.samplers.ascent import axis_widths, climb, climb_cost, curvature_cost, log_mass, newton
from mcbound.estimates.samplers.landmarks import landmarks
from mcbound.estimates.samplers.landscape import Landscape, brief
from mcbound.numerics.arrays import Bools, Floats

_HALF = np.array([1e-3, 0.01, 0.05, 0.15, 0.3])
_ALONG = np.concatenate([[0.0], _HALF, [0.5], 1 - _HALF[::-1], [1.0]])
_ASCENTS = 120
_WEIGHED = 12


def real_optima(land: Landscape, rng: np.random.Generator) -> list[tuple[Floats, float, str]]:
    """Return each other mode's state, the log of its mass over that of the settled one, and a phrase for it."""
    rows = land.points(land.settled)
    # Farther out, terms that should cancel leave rounding errors that look like peaks.
    land.farthest = 1e11 * np.maximum(np.abs(land.settled).max(axis=0), 1.0)
    spread, budget = land.spread(rows), land.left
    typical = rows[np.argsort(-land.height(rows))[:1]]
    land.left = budget / 5
    home = climb(land, typical, spread)[0][0]
    # Screening and weighing have their shares too, whatever the ascents would take.
    starts = _starts(land, home, spread, rng, int(budget / 5 / land.each / len(_ALONG)))
    land.left = budget * 2 / 5
    points, heights = _ascents(land, starts, spread)
    land.left = budget / 2
    ends, order = [home], np.argsort(-heights)
    for point in points[order[heights[order] > -np.inf]]:
        if (land.left > budget / 3 or len(ends) < 4) and _valleys(land, np.array(ends), point, 0.05).all():
            ends.append(point)

    def weigh(point: Floats, correlated: bool) -> float:
        return log_mass(land, point, spread, correlated) if land.left > -budget else np.inf

    peaks = [home]
    # By mass and not by height, since the highest points of a funnel hold next to nothing.
    for point in sorted(ends[1:], key=lambda end: -weigh(end, False) if len(ends) > 4 else 0.0)[:_WEIGHED]:
        peak = _polished(land, point, spread)
        if peak is not None and _valleys(land, np.array(peaks), peak, 0.05).all():
            peaks.append(peak)
    if len(peaks) == 1:
        return []
    correlated = land.affords((len(peaks) + 1) * curvature_cost(land.size))
    own = max(log_mass(land, point, spread, correlated) for point in (home, typical[0]))
    return [(state := land.states(p), weigh(p, correlated) - own, f"a mode near {brief(state)}") for p in peaks[1:]]


def _polished(land: Landscape, point: Floats, spread: Floats) -> Floats | None:
    """The peak that Newton's method finds, since an ascent may stall on a narrow curved ridge.

    A ridge that lies among the settled states and keeps rising is the neck of their own funnel, and gives None.
    """
    if not land.affords(20 * curvature_cost(land.size)):
        return point
    widths = axis_widths(land, point, spread)
    peak, frame = newton(land, point, np.diag(widths), 100 * np.maximum(spread, widths))
    is_among = (np.abs(land.states(peak) - land.settled.mean(axis=0)) < 5 * land.spread(land.settled)).all()
    return None if frame is None and is_among and land.height(peak) > land.height(point) + 1 else peak


def _ascents(land: Landscape, starts: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """The ends of ascents from the first starts, in batches, for as long as the budget lasts."""
    points, heights, done = [starts[:0]], [np.zeros(0)], 0
    while done < min(len(starts), _ASCENTS) and (land.left > 0 or not done):
        room = land.left / land.each / climb_cost(land.size) / 2
        batch = starts[done : done + max(1, int(min(room, _ASCENTS, 2e6 / land.size**2)))]
        reached = climb(land, batch, spread)
        points, heights, done = [*points, reached[0]], [*heights, reached[1]], done + len(batch)
        land.left -= land.each * land.size
    return np.concatenate(points), np.concatenate(heights)


def _valleys(land: Landscape, points: Floats, other: Floats, depth: float) -> Bools:
    """Whether the height dips on the way from each point to the other one."""
    return _beyond_valleys(land, other, points, depth)[1] > -np.inf


def _beyond_valleys(land: Landscape, home: Floats, ends: Floats, depth: float) -> tuple[Floats, Floats]:
    """On each segment from home, the highest point past a dip and its height, or else its end and -inf."""
    path = home + _ALONG[:, None] * (ends - home)[:, None]
    heights = land.height(path)
    dips = np.maximum.accumulate(heights, axis=1) - heights > depth
    lowest = np.minimum.accumulate(np.where(dips, heights, np.inf), axis=1)
    beyond = np.where(heights > lowest + depth + 1e-9 * np.abs(heights), heights, -np.inf)
    best = len(_ALONG) - 1 - np.argmax(beyond[:, ::-1], axis=1)
    return path[np.arange(len(ends)), best], beyond.max(axis=1)


def _starts(land: Landscape, home: Floats, spread: Floats, rng: np.random.Generator, count: int) -> Floats:
    """Starts with a finite height. Those beyond a valley come first, by turns the highest and any other."""
    state, size = land.states(home), land.size
    marks = land.points(landmarks(land, state, rng))
    shape = (400, size)
    noise = np.where(rng.random((400, 1)) < 0.8, rng.standard_normal(shape), rng.standard_normal((400, 1)))
    noise *= np.where(rng.random((400, 1)) < 0.7, 1.0, rng.random(shape) < 1.5 / size)
    absolute = np.where(land.unbounded, 10 ** rng.uniform(-0.5, 4, (400, 1)), rng.uniform(1, 6, (400, 1)))
    kinds = [
        marks,
        land.points(_images(land, state, rng)),
        home + noise * spread * 10 ** rng.uniform(0.3, 3, (400, 1)),
        noise[::-1] * absolute,
        # A constant is often where a wall stands, or a saddle.
        marks + 0.3 * spread * rng.standard_normal(marks.shape),
    ]
    turn = np.argsort(np.concatenate([np.arange(len(kind)) for kind in kinds]), kind="stable")
    ends = np.concatenate(kinds)[turn[: max(count, 20)]]
    batches = [_beyond_valleys(land, home, part, 0.05) for part in np.array_split(ends, 1 + ends.size // 100_000)]
    points, heights = (np.concatenate(column) for column in zip(*batches, strict=True))
    beyond = np.flatnonzero(heights > -np.inf)
    highest = beyond[np.argsort(-heights[beyond])]
    first = list(dict.fromkeys(np.column_stack([highest, beyond]).ravel().tolist()))
    rest = np.flatnonzero((heights == -np.inf) & (land.height(points) > -np.inf))
    return np.asarray(points[[*first[: _ASCENTS * 2 // 3], *rest, *first[_ASCENTS * 2 // 3 :]]])


def _images(land: Landscape, state: Floats, rng: np.random.Generator) -> Floats:
    """The state under changes of sign and exchanges of coordinates, which often leave a posterior as it is."""
    size, vectors = land.size, dict[str, list[int]]()
    for k, name in enumerate(land.names):
        vectors.setdefault(name.partition("[")[0], []).append(k)
    mirror = np.where(np.isfinite(land.low + land.high), land.low + land.high - state, -state)
    mirror = np.where((land.low < mirror) & (mirror < land.high), mirror, state)
    images = [mirror, state[::-1]]
    for _ in range(40):
        together, pair, (i, j) = state.copy(), state.copy(), rng.integers(size, size=2)
        orders = {length: rng.permutation(length) for length in sorted({len(axes) for axes in vectors.values()})}
        for axes in vectors.values():
            together[axes] = state[axes][orders[len(axes)]]
        pair[[i, j]] = state[[j, i]]
        some = rng.random(size) < 0.5
        images += [together, pair, np.where(np.arange(size) == i, mirror, state), np.where(some, mirror, state)]
        images.append(np.where(some, mirror, rng.permutation(state)))
    return np.array(list({image.tobytes(): image for image in images}.values()))
