"""Where to cut the range of a carried real, and the ranges of the draws."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from mcbound.enclosure.enclose import Encloser, enclose
from mcbound.formula.expr import INF, ONE
from mcbound.formula.floats import evaluate
from mcbound.formula.merged_powers import merged
from mcbound.models.draws.noise_shifts import Noise
from mcbound.models.draws.random_map import RandomMap
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval

_FAR = 1e4

Cuts: TypeAlias = tuple[tuple[float, ...], ...]


@lru_cache(maxsize=16)
def _law(noise: Noise) -> Any:
    import scipy.stats

    return getattr(scipy.stats, noise.family.name)(*(float(evaluate(shape, {})) for shape in noise.shapes))


@lru_cache(maxsize=16)
def _nodes(noise: Noise) -> tuple[Floats, Floats]:
    """Many quantiles of a draw, closer together about 0 and in the tails, with their normal scores."""
    from scipy.special import ndtr

    scores = np.concatenate([np.linspace(5e-4, 3, 3000), np.linspace(3.01, 8, 240)])
    tails = ndtr(-scores)
    values = np.concatenate([_law(noise).ppf(tails)[::-1], _law(noise).isf(tails)])
    kept = (np.abs(values) > 1e-40) & (np.abs(values) < (1 - 1e-13 if noise.support[1] is ONE else 1e40))
    values, first = np.unique(values[kept], return_index=True)
    return values, np.concatenate([-scores[::-1], scores])[kept][first]


def noise_cuts(
    step: RandomMap, count: int, states: Floats, log_weight: Callable[[Any], Floats], old: Cuts = ()
) -> Cuts:
    """Return about so many cuts for each draw: the old ones, and more where the weighted slope varies most."""
    from scipy.special import ndtr

    rng, name = np.random.default_rng(0), step.axis.name
    sample = {z.name: Interval(_law(z).rvs(size=(len(states), 1), random_state=rng)) for z in step.noises}
    sample[name], own = Interval(states[:, None]), log_weight(states[:, None])

    def excess(z: Noise, cells: Interval) -> Any:
        """How far the enclosure of the weighted slope is from tight on each cell, on average."""
        enclosed, total = Encloser(sample | {z.name: cells}), 0.0
        for branch in (branch for branch in step.branches if z.name in branch.value.variables):
            slope, value = abs(enclosed(merged(branch.slope))), enclosed(branch.value)
            logs = np.array([log_weight(a) - own for a in (value.lo, value.hi, np.clip(centre, value.lo, value.hi))])
            widths = slope.hi * np.exp(logs.max(axis=0)) - slope.lo * np.exp(logs.min(axis=0))
            total += np.mean(np.nan_to_num(widths, nan=1e30, posinf=1e30), axis=0)
        return total

    found, centre = [], np.median(states)
    for k, z in enumerate(step.noises):
        values, scores = _nodes(z)
        is_signed, middle = z.support[0] is -INF, np.searchsorted(scores, 0.0)
        spread = np.sinh(scores / 1.5) + (np.sign(values) * np.abs(values) ** 0.9 if is_signed else 0.0)
        kept = np.unique([0, *([middle - 1, middle] if is_signed else []), len(values) - 1])
        kept = np.union1d(kept, np.searchsorted(values, old[k])) if old else kept
        while len(kept) < count:
            a, b = kept[:-1], kept[1:]
            masses = np.where(scores[a] < 0, ndtr(scores[b]) - ndtr(scores[a]), ndtr(-scores[a]) - ndtr(-scores[b]))
            # The second term keeps some cells everywhere, for l and for the first step.
            errors = masses * (excess(z, Interval(values[a], values[b])) + 0.02 * np.diff(spread[kept]))
            worst = np.argsort(errors * (b > a + 1))[-1 - len(kept) // 5 :]
            if len(kept) == len(kept := np.union1d(kept, (a[worst] + b[worst]) // 2)):
                break
        found.append(tuple(np.unique([*values[kept], *([0.0] if is_signed else [])]).tolist()))
    return tuple(found)


@dataclass(frozen=True, eq=False)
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
        quantiles = np.quantile(x, [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0])
        if not np.all(np.abs(quantiles) < 1e100):
            return None
        centre, scale = float(quantiles[3]), float(quantiles[4] - quantiles[2] or np.std(x))
        if abs(centre - before) < scale / 4:
            break
        before = centre
    return Bulk(centre, max(scale, 1e-12 * abs(centre), 1e-100), quantiles)


def first_edges(step: RandomMap, found: Bulk, start: float, closed: tuple[bool, bool], spacing: float) -> Floats:
    """Return edges that are even in the bulk, and geometric towards each end."""
    far = _FAR * max(found.scale, abs(found.centre), abs(start) / 100)
    ends = [None if end is None else enclose(end, {}) for end in step.ends]
    far = max([far, *(10 * float(abs(end).hi) for end in ends if end is not None)])
    limits, anchors = [], []
    for side, end in enumerate(ends):
        inward = -1 if side else 1
        if end is None or closed[side]:
            limits.append(-inward * far if end is None else float(end.hi if side else end.lo))
            continue
        at = float(end.mid)
        gap = min(max(abs(found.centre - at), found.scale / 1e6) / _FAR, abs(start - at) / 100 or math.inf)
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
