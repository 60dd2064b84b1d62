"""Fit corrections to V = pi^(-1/2) beside an edge of a plane, a kink or a valley, where it may drift too little.

Far out the chain looks the same all along such a line. So a factor phi that depends only on the distance across it
can even the drift out. We want the least phi >= 1 with a drift of at least theta, which is an obstacle problem.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError, solve_banded

from mcbound.enclosure.cones import Vector
from mcbound.enclosure.linear_forms import STEEPEST
from mcbound.formula.expr import Expr, choose
from mcbound.formula.floats import evaluate
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.models.countable.weight_ratios import valley_directions
from mcbound.models.lattice import Ranges
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.theorems.countable.inverse_root_drift import move_terms
from mcbound.theorems.countable.line_correction import LineCorrection
from mcbound.theorems.countable.lyapunov_function import InverseRoot, drift_of

_NEAR, _FAR = (0, 0.1, 0.3, 1, 3, 10), (40, 300, 10_000)
"""Where each line is sampled, in box widths past the box."""
_MOST_LINES = 1500
_STYLES = ((1.0, False), (0.45, False), (0.45, True))
"""The `share` and `fading` to try. Slanted corrections may need to keep clear of each other."""


def corrected_functions(walk: LatticeWalk, box: Ranges, goal: float) -> Iterator[InverseRoot]:
    """Yield pi^(-1/2), and then versions of it whose corrections aim at a drift of `goal` outside the box."""
    yield InverseRoot()
    directions = valley_directions(walk)
    for style in _STYLES if any(map(all, directions)) else _STYLES[:1]:
        if corrections := tuple(phi for g in directions if (phi := _fit(walk, g, box, goal, *style))):
            yield InverseRoot(corrections)


@dataclass(frozen=True)
class _CrossSection:
    """The drift of pi^(-1/2) on parallel lines: a column for each line, and a row for each sample along them."""

    drift: Floats
    couplings: dict[int, Floats]
    """sqrt(q(x, y) q(y, x)), summed over the moves that cross so many lines."""
    free: Bools
    """The lines on which phi may be above 1."""

    def excess(self, bump: Floats, theta: float) -> Floats:
        """Return (drift - theta) phi, for phi = 1 + bump."""
        reach, size = max(map(abs, self.couplings)), len(bump)
        padded = np.pad(bump, reach)
        pulls = sum(h * (padded[reach + by :][:size] - bump) for by, h in self.couplings.items())
        return np.asarray(np.nan_to_num((self.drift - theta) * (1 + bump) - pulls, nan=np.inf))

    def solve(self, theta: float, bump: Floats) -> Floats | None:
        """Return the least phi - 1 with drift theta, by policy iteration from one that is too small."""
        reach, columns = max(map(abs, self.couplings)), np.arange(len(bump))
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
            for by, h in self.couplings.items():
                coupling = np.where(active, h[worst, columns], 0.0)
                bands[reach] += coupling
                bands[reach - by] -= np.roll(coupling, by)
            try:
                bump = solve_banded((reach, reach), bands, need, check_finite=False) * active
            except LinAlgError:
                return None
            if not (bump >= 0).all():
                return None
        return None

    def best(self, goal: float) -> Floats:
        """Return phi - 1 for a drift of `goal`, or for nearly the largest drift that can be had."""
        low, high, bump = 0.0, goal, np.zeros(len(self.free))
        if (found := self.solve(goal, bump)) is not None:
            return found
        for _ in range(8):
            theta = (low + high) / 2
            found = self.solve(theta, bump)
            low, high, bump = (low, theta, bump) if found is None else (theta, high, found)
        return bump


def _are_states(walk: LatticeWalk, points: Floats | Ints) -> Bools:
    return np.asarray(((points >= walk.box.lo) & (points <= walk.box.hi)).all(axis=-1))


def _sample(walk: LatticeWalk, direction: Vector, box: Ranges, centre: Ints, offsets: Ints) -> _CrossSection | None:
    """Sample the lines at these offsets from the centre, from where each leaves the box."""
    g, normal, (first, last) = np.array(direction), np.array([-direction[1], direction[0]]), np.array(box).T
    crossed = {shift: by for shift in walk.moves if (by := int(normal @ shift))}
    if not crossed:
        return None
    next_line = next(e for e in np.argwhere(np.ones((2 * STEEPEST + 1,) * 2)) - STEEPEST if e @ normal == 1)
    origins = centre + offsets[:, None] * next_line
    exits = np.floor(np.where(g != 0, (np.where(g > 0, last, first) - origins) / g, np.inf).min(axis=1)) + 1
    times = exits + np.ceil(np.array([*_NEAR, *_FAR]) * (last - first + 8).max() / np.abs(g).max())[:, None]
    points = origins + times[..., None] * g
    coordinates = dict(zip(walk.box.names, points.reshape(-1, 2).T, strict=True))

    def sampled(e: Expr) -> Floats:
        return np.asarray(np.broadcast_to(evaluate(e, coordinates), times.size).reshape(times.shape))

    drift = np.where(_are_states(walk, points), sampled(drift_of(walk, InverseRoot()).total), np.nan)
    means = {s: sampled(choose(walk.lands(s), mean, 0)) for s, mean in move_terms(walk)[1].items() if s in crossed}
    couplings = {by: np.sum([means[s] for s in crossed if crossed[s] == by], axis=0) for by in set(crossed.values())}
    # phi must return to 1 within these lines, unless the lattice ends there too.
    free, reach = np.ones(len(offsets), dtype=bool), max(map(abs, couplings))
    free[:reach], free[-reach:] = ~_are_states(walk, points[-1, [0, -1]] + [-next_line, next_line])
    return _CrossSection(drift, couplings, free)


def centre_of(walk: LatticeWalk, box: Ranges) -> Floats:
    """Return the middle of the box, or on each axis the end that it shares with the lattice."""
    first, last = np.array(box, float).T
    return np.asarray(np.select([first == walk.box.lo, last == walk.box.hi], [first, last], (first + last) / 2))


@np.errstate(all="ignore")
def _fit(
    walk: LatticeWalk, direction: Vector, box: Ranges, goal: float, share: float, fading: bool
) -> LineCorrection | None:
    """Return the correction that lifts the drift outside the box towards `goal`, within a share of the box's width.

    With `fading`, it also serves a slanted valley whose drift is poor only near the box.
    """
    g, normal = np.array(direction), np.array([-direction[1], direction[0]])
    centre = np.floor(centre_of(walk, box)).astype(int)
    middle = centre @ normal
    low, high = (int(middle + share * (end.sum() - middle)) for end in np.sort(np.array(box).T * normal, axis=0))
    if not 2 <= high - low + 1 <= _MOST_LINES:
        return None
    if (section := _sample(walk, direction, box, centre, np.arange(low, high + 1) - middle)) is None:
        return None
    far = slice(len(_NEAR), None)
    bump = _CrossSection(section.drift[far], {by: h[far] for by, h in section.couplings.items()}, section.free).best(
        goal
    )
    if bump.any() or not (fading and all(direction)):
        # Nearer in, other corrections cross these lines, so those samples count only where this one is needed.
        section.drift[: len(_NEAR), np.convolve(bump, np.ones(9))[4:-4] == 0] = np.nan
    logs = np.log1p(section.best(goal))
    if not len(used := np.flatnonzero(logs)):
        return None
    # Where the lattice ends behind the centre, the lines start at its edge.
    start = int(centre @ g) - (0 if _are_states(walk, centre - 10**6 * g) else 10**6)
    return LineCorrection(direction, start, low + int(used[0]), tuple(logs[used[0] : used[-1] + 1].tolist()))
