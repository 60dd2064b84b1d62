"""Where to cut the range of a carried real, and the ranges of the draws."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.formula.expr import INF, ONE
from mcbound.formula.floats import evaluate
from mcbound.models.draws.random_map import Noise, RandomMap
from mcbound.numerics.arrays import Floats

_FAR = 1e7
_SCORES = (4.0, 5.0, 6.5, 9.0)


@lru_cache(maxsize=16)
def _law(noise: Noise) -> Any:
    import scipy.stats

    return getattr(scipy.stats, noise.family.name)(*(float(evaluate(shape, {})) for shape in noise.shapes))


def noise_cuts(noise: Noise, count: int, at_zero: bool) -> tuple[float, ...]:
    """Return about so many cuts, spaced more widely than quantiles are in the tails."""
    from scipy.special import ndtr, ndtri

    half, is_flat = max(count // 2, 2), noise.support[1] is ONE
    scores = -ndtri(np.arange(1, half + 1) / (2 * half + 1)) * (1.25 if is_flat else 1.55)
    tails = ndtr(-np.array([*scores, *(score for score in _SCORES if score > scores[0] + 0.4)]))
    cuts = np.concatenate([_law(noise).ppf(tails), _law(noise).isf(tails)])
    cuts = cuts[(np.abs(cuts) > 1e-60) & (np.abs(cuts) < (1 - 1e-13 if is_flat else 1e60))]
    return tuple(np.unique([*cuts, *([0.0] if at_zero and noise.support[0] is -INF else [])]).tolist())


@dataclass(frozen=True)
class Bulk:
    """Where simulated runs settle."""

    centre: float
    scale: float
    quantiles: Floats


def bulk(step: RandomMap, start: float) -> Bulk | None:
    """Return where runs from the start settle, or None if they overflow or are undefined."""
    rng, runs = np.random.default_rng(0), 200
    pools = {z.name: _law(z).rvs(size=8192, random_state=rng) for z in step.noises}
    chances = np.nan_to_num([float(evaluate(branch.chance, {})) for branch in step.branches])
    x, before = np.full(runs, start), math.inf
    for _ in range(20):
        for _ in range(100):
            values = {name: pool[rng.integers(len(pool), size=runs)] for name, pool in pools.items()}
            moved = [np.broadcast_to(evaluate(b.value, values | {step.axis.name: x}), runs) for b in step.branches]
            x = np.array(moved)[rng.choice(len(moved), runs, p=chances / chances.sum()), np.arange(runs)]
        quantiles = np.quantile(x, [0.1, 0.3, 0.5, 0.7, 0.9])
        if not np.all(np.abs(quantiles) < 1e100):
            return None
        centre, scale = float(quantiles[2]), float(quantiles[3] - quantiles[1] or np.std(x))
        if abs(centre - before) < scale / 4:
            break
        before = centre
    return Bulk(centre, max(scale, 1e-12 * abs(centre), 1e-100), quantiles)


def first_edges(step: RandomMap, found: Bulk, start: float, closed: tuple[bool, bool], spacing: float) -> Floats:
    """Return edges that are even in the bulk, and geometric towards each end."""
    far = _FAR * max(found.scale, abs(found.centre), abs(start) / 1e4)
    ends = [None if end is None else enclose(end, {}) for end in step.ends]
    far = max([far, *(10 * float(abs(end).hi) for end in ends if end is not None)])
    limits, anchors = [], []
    for side, end in enumerate(ends):
        inward = -1 if side else 1
        if end is None or closed[side]:
            limits.append(-inward * far if end is None else float(end.hi if side else end.lo))
            continue
        at = float(end.mid)
        gap = min(max(abs(found.centre - at), found.scale / 1e6) / _FAR, abs(start - at) / 1e3 or math.inf)
        limits.append(at + inward * max(gap, 1e-12 * abs(at), 1e-150))
        anchors.append((at, inward))

    def position(x: Floats) -> Floats:
        t = np.arcsinh((x - found.centre) / found.scale)
        for at, inward in anchors:
            t = t - inward * np.log1p(min(found.scale, abs(found.centre - at) + 1e-150) / np.abs(x - at))
        # Far out, fewer cells will do.
        return np.asarray(np.where(np.abs(t) < 4, t, np.sign(t) * (4 + (np.abs(t) - 4) / 2)))

    steps = np.exp(np.arange(-350, 350, 0.01))
    points = np.concatenate([found.centre - steps, found.centre + steps, *(at + k * steps for at, k in anchors)])
    points = np.unique([*limits, *points[(points > limits[0]) & (points < limits[1])]])
    t = position(points)
    count = int(np.clip((t[-1] - t[0]) / spacing, 30, 100 / spacing))
    return np.unique([*limits, *np.interp(np.linspace(t[0], t[-1], count + 1)[1:-1], t, points)])


def split(edges: Floats, shares: Floats, count: int) -> Floats:
    """Return the edges with about so many added, in proportion to the cells' shares."""
    pieces = 1 + np.floor(shares / shares.sum() * count + 0.5).astype(np.int64)
    return np.unique(np.concatenate([np.linspace(edges[k], edges[k + 1], n + 1) for k, n in enumerate(pieces)]))
