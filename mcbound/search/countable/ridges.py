"""Corrections to V = pi^(-1/2) beside a ray of a plane: along an edge of the lattice, a kink or a valley.

There pi^(-1/2) may drift too little. Far out the chain looks the same all along the ray, so a factor phi that
depends only on the distance across it can even the drift out: the least phi >= 1 whose drift is at least theta.
It is fitted in floats and trusted for nothing, since the V that results is checked like any other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import LinAlgError, solve_banded

from mcbound.enclosure.cones import Vector
from mcbound.enclosure.linear_forms import STEEPEST
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift
from mcbound.models.lattice import Ranges
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.interval import Interval

Span: TypeAlias = Callable[[Vector], Interval]
"""The range of a linear form on each of some sets of states."""
Local: TypeAlias = Callable[[Floats], tuple[Floats, dict[Shift, Floats]]]
"""From states to the drift of pi^(-1/2), and each move's sqrt(q q')."""

_NEAR, _FAR = (0, 0.1, 0.3, 1, 3, 10), (40, 300, 10_000)
"""Where the ray is sampled, in box widths past the box."""
_WIDEST = 1500


@dataclass(frozen=True, eq=False)
class Ridge:
    """log phi(x) is logs[across . x - first] where ray . x >= start and the table reaches, and 0 elsewhere."""

    ray: Vector
    start: int
    first: int
    logs: Floats

    @property
    def across(self) -> Vector:
        return -self.ray[1], self.ray[0]

    def change(self, span: Span, shift: Shift) -> Interval:
        """log phi(x + shift) - log phi(x)."""
        by, ahead = int(np.dot(self.across, shift)), int(np.dot(self.ray, shift))
        table = np.pad(self.logs, abs(by) + 2)
        steps = Interval(np.roll(table, -by)) - table
        place, along = span(self.across) - float(self.first - abs(by) - 2), span(self.ray)
        ends = np.clip([place.lo, place.hi], 0, len(table) - 2).astype(int) + np.array([[0], [1]])

        def over(values: Interval) -> Interval:
            pairs = ends.T.ravel()
            return Interval(np.minimum.reduceat(values.lo, pairs)[::2], np.maximum.reduceat(values.hi, pairs)[::2])

        on, off = along.lo + min(ahead, 0) >= self.start, along.hi + max(ahead, 0) < self.start
        crossing = over(iv.hull(iv.hull(steps, Interval(0.0)), Interval(-table, np.roll(table, -by))))
        return iv.select(on, over(steps), iv.select(off, Interval(0.0), crossing))


@dataclass(frozen=True)
class _Section:
    """The drift across a ray: a row for each sample along it, and a column for each distance across."""

    drift: Floats
    links: dict[int, Floats]
    """sqrt(q q'), summed over the moves that go so far across."""
    free: Bools

    def excess(self, bump: Floats, theta: float) -> Floats:
        """(drift - theta) phi, for phi = 1 + bump."""
        reach, size = max(map(abs, self.links)), len(bump)
        padded = np.pad(bump, reach)
        pulls = sum(h * (padded[reach + by :][:size] - bump) for by, h in self.links.items())
        return np.asarray(np.nan_to_num((self.drift - theta) * (1 + bump) - pulls, nan=np.inf))

    def solve(self, theta: float, bump: Floats) -> Floats | None:
        """Policy iteration, up from a bump that is too small."""
        reach, columns = max(map(abs, self.links)), np.arange(len(bump))
        for _ in range(200):
            excess = self.excess(bump, theta)
            worst = excess.argmin(axis=0)
            short = excess[worst, columns] < -1e-4 * theta * (1 + bump)
            if not short.any():
                return bump
            if (short & ~self.free).any():
                return None
            active, bands = short | (bump > 0), np.zeros((2 * reach + 1, len(bump)))
            need = np.where(active, theta - self.drift[worst, columns], 0.0)
            bands[reach] = np.where(active, -need, 1.0)
            for by, h in self.links.items():
                link = np.where(active, h[worst, columns], 0.0)
                bands[reach] += link
                bands[reach - by] -= np.roll(link, by)
            try:
                bump = solve_banded((reach, reach), bands, need, check_finite=False) * active
            except LinAlgError:
                return None
            if not (bump >= 0).all():
                return None
        return None

    def best(self, cap: float) -> Floats:
        """The bump for `cap`, or for nearly the largest theta that has one."""
        low, high, bump = 0.0, cap, np.zeros(len(self.free))
        if (found := self.solve(cap, bump)) is not None:
            return found
        for _ in range(8):
            theta = (low + high) / 2
            found = self.solve(theta, bump)
            low, high, bump = (low, theta, bump) if found is None else (theta, high, found)
        return bump


@np.errstate(all="ignore")
def fit(
    walk: LatticeWalk, local: Local, ray: Vector, ranges: Ranges, cap: float, share: float, fading: bool
) -> Ridge | None:
    """The ridge that lifts the drift outside the ranges towards `cap`, within a share of their width.

    With `fading`, it also serves a slanted valley whose drift is poor only near the ranges.
    """
    g, across, (first, last) = np.array(ray), np.array([-ray[1], ray[0]]), np.array(ranges).T
    lo, hi = np.array(walk.box.lo), np.array(walk.box.hi)
    centre = np.where(first == lo, first, np.where(last == hi, last, (first + last) // 2))
    corners = np.array([first * across, last * across])
    middle = centre @ across
    low, high = (int(middle + share * (end.sum() - middle)) for end in np.sort(corners, axis=0))
    offsets = np.arange(low, high + 1)
    moves = {shift: by for shift in walk.moves if (by := int(across @ shift))}
    if not moves or not 2 <= len(offsets) <= _WIDEST:
        return None
    unit = next(e for e in np.argwhere(np.ones((2 * STEEPEST + 1,) * 2)) - STEEPEST if e @ across == 1)
    base = centre + (offsets - middle)[:, None] * unit
    leaves = np.floor(np.where(g != 0, (np.where(g > 0, last, first) - base) / g, np.inf).min(axis=1)) + 1
    times = leaves + np.ceil(np.array([*_NEAR, *_FAR]) * (last - first + 8).max() / np.abs(g).max())[:, None]
    points = base + times[..., None] * g
    drift, pulls = local(points.reshape(-1, 2))
    drift = np.where(((points >= lo) & (points <= hi)).all(axis=2), drift.reshape(times.shape), np.nan)
    links = {
        by: np.sum([pulls[s].reshape(times.shape) for s in moves if moves[s] == by], axis=0)
        for by in set(moves.values())
    }
    # The bump must end inside the table, unless the lattice ends there too.
    beyond = points[-1, [0, -1]] + [-unit, unit]
    free, reach = np.ones(len(offsets), dtype=bool), max(map(abs, links))
    free[:reach], free[-reach:] = ((beyond < lo) | (beyond > hi)).any(axis=1)
    far = slice(len(_NEAR), None)
    bump = _Section(drift[far], {by: h[far] for by, h in links.items()}, free).best(cap)
    if bump.any() or not (fading and all(ray)):
        # Nearer in, other ridges cross the table: those samples count only where this one is.
        drift[: len(_NEAR), np.convolve(bump, np.ones(9))[4:-4] == 0] = np.nan
    logs = np.log1p(_Section(drift, links, free).best(cap))
    rows = np.flatnonzero(logs)
    start = int(centre @ g) - (10**6 if ((centre - 10**6 * g < lo) | (centre - 10**6 * g > hi)).any() else 0)
    return Ridge(ray, start, low + int(rows[0]), logs[rows[0] : rows[-1] + 1]) if len(rows) else None
