"""Grow a list of states where the chain leaves it, and prune it where the chain hardly goes. Floats only: no proof."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import splu

from mcbound.errors import LimitError
from mcbound.formula.floats import evaluate
from mcbound.job import Job
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.projection import Projection, project
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.numerics.budget import allowance
from mcbound.numerics.krylov import Krylov
from mcbound.numerics.sparse import NO_PIVOTING

MOST_STATES = 400_000
FINE, CHEAP = 1e-9, 12_000
"""A list is worth growing to this tolerance while it has no more than so many states."""
_MOST_EDGES = 4_000_000
_ROUNDS = 80
_THIN = 12
"""An axis with no more values than this adds little to the cost of a factorisation."""
_DISCOUNT = 2.0**-48
"""Keeps the equations regular where rounding hides the way out."""


@dataclass(frozen=True, eq=False)
class Traffic:
    """What would be lost at each listed state if it were dropped, and what is lost by the moves out of the list."""

    through: Floats
    out: Floats

    def __add__(self, other: "Traffic") -> "Traffic":
        return Traffic(self.through + other.through, self.out + other.out)

    @property
    def error(self) -> float:
        """All that is lost."""
        total = float(self.out.sum())
        return total if total >= 0 else math.inf


Measure: TypeAlias = Callable[[Projection], Traffic]


def visits(projection: Projection, live: Bools, sources: Floats, job: Job) -> Floats:
    """Return the expected visits to each state, the outside too, until the chain leaves the live ones.

    Each row of `sources` is a starting law.
    """
    edges, rows = projection.edges, np.flatnonzero(live)
    jumps = edges.matrix(np.exp(edges.log_rates - edges.log_leaving[edges.tails]))[rows]
    found = sources * live
    if len(rows):
        matrix = csr_array(eye_array(len(rows)) * (1 + _DISCOUNT) - jumps[:, rows].T)
        solve = _solver(matrix, projection, job)
        for row in found:
            row[rows] = np.nan_to_num(np.abs(solve(row[rows])), posinf=1e300)
    return np.where(live, found, sources + found[:, rows] @ jumps)


def _solver(matrix: "csr_array[np.float64]", projection: Projection, job: Job) -> Callable[[Floats], Floats]:
    """Sparse LU while the list is thin in all but two directions, and iteration after that."""
    size, counts = matrix.shape[0], np.sort(_value_counts(projection.points))
    if size < 2500 or size / counts[-1] <= 250 or np.prod(counts[:-2], dtype=float) <= _THIN:
        return splu(matrix.tocsc(), "MMD_AT_PLUS_A", **NO_PIVOTING).solve
    krylov = Krylov(size, matrix.nnz, allowance(job) / 3)

    def solve(source: Floats) -> Floats:
        first = krylov.solve(matrix, source, 1e-9)
        return first + krylov.solve(matrix, source - matrix @ first, 1e-6)

    return solve


def share_of_ends(seen: Floats, ends: Bools) -> Floats:
    """Return visits rescaled so that the runs end with probability 1, as they may not if an end is very rare."""
    return seen / max(float(seen[ends].sum()), 1e-290 * seen.max(), 1e-300)


def traffic(projection: Projection, seen: Floats, live: Bools, weight: Floats | float = 1.0) -> Traffic:
    """Return the traffic of these visits, where a loss at each state counts by its weight."""
    edges = projection.edges
    out, used = np.zeros(len(seen)), edges.heads == len(projection)
    rim = edges.tails[used]
    out[rim] = seen[rim] * live[rim] * np.exp(edges.log_rates[used] - edges.log_leaving[rim])
    return Traffic(np.nan_to_num(seen[:-1] * weight), np.nan_to_num(out[:-1] * weight))


@dataclass(frozen=True, eq=False)
class Grown:
    """The last projection of a growth, and its traffic."""

    projection: Projection
    traffic: Traffic

    def pruned(self, tolerance: float, kept: Ints, share: float = 0.0) -> Ints:
        """Return the `kept` points, and the listed states but those whose loss would add little to this tolerance.

        This `share` of the states goes too, as far as they are faint.
        """
        size, dimensions = self.projection.points.shape
        rim = max(np.count_nonzero(self.traffic.out) / 2 if dimensions > 1 else 1, size ** (1 - 1 / dimensions))
        through = self.traffic.through
        faint = min(np.quantile(through, share), 1e-5 * through.max()) if share and self.traffic.error else 0.0
        return np.vstack([kept, self.projection.points[through >= max(tolerance / (4 * rim), faint)]])


def grow(first: Projection, measure: Measure, tolerance: float, most: float, kept: Ints, job: Job) -> Grown:
    """Grow a projection until its error is within the tolerance, or it has `most` states. The `kept` points stay."""
    grown, share, before = Grown(first, measure(first)), 0.5, math.inf
    for _ in range(_ROUNDS):
        size, error = len(grown.projection), grown.traffic.error
        room = min(most, size * _MOST_EDGES * job.effort / max(1, len(grown.projection.edges.heads)))
        if error <= tolerance:
            break
        # A long list keeps only what matters at its present accuracy, which leaves room to grow where it leaks.
        points = grown.pruned(max(tolerance, min(error, 1.0) / 30) if size > CHEAP else tolerance, kept)
        if len(points) - len(kept) >= 0.75 * room or (size >= 0.75 * room and error > before / 2):
            break
        # The error tends to fall geometrically with the distance gained.
        needed = math.log(error / tolerance) / math.log(before / error) if 2 * error < before < math.inf else math.inf
        share, before = min(0.5, max(0.04, 1.15 * share * needed)), error
        points, share = _widened(grown, points, tolerance, share, min(room, 3 * len(points) + 2000))
        job.stage(f"a truncation of {len(points):,} states")
        try:
            projection = project(first.generator, points, job)
        except LimitError:
            break
        if np.array_equal(projection.points, grown.projection.points):
            break
        grown = Grown(projection, measure(projection))
    return grown


def _widened(grown: Grown, points: Ints, tolerance: float, share: float, room: float) -> tuple[Ints, float]:
    """Some points with the neighbourhoods of the busiest exits, and the radius of those as a share of the list's."""
    projection, out = grown.projection, grown.traffic.out
    level = max(tolerance / 4, min(grown.traffic.error / 5, 1e3 * out.max())) / np.count_nonzero(out)
    rim = projection.points[out >= min(level, out.max())]
    # A jump of any length may land anywhere beyond the list, however far its start is from the rim.
    has_long_jumps = any(move.over for move in projection.generator.moves)
    centres = np.vstack([projection.points if has_long_jumps else rim, _destinations(projection.generator, rim)])
    counts = _value_counts(projection.points)
    while True:
        radii = np.ceil(share * (counts + 4)).astype(np.int64) * (share > 1e-3)
        near = neighbourhood(projection.generator, centres, radii, 2 * room, points)
        if (near is not None and len(near) <= room) or not radii.any():
            return np.vstack([points, centres]) if near is None else near, share
        share /= 1.5 if radii.max() > 1 else 1e3


def _value_counts(points: Ints) -> Ints:
    return np.array([len(np.unique(column)) for column in points.T])


def _destinations(generator: FormulaGenerator, points: Ints) -> Ints:
    """Where the ordinary moves lead, so that a reset or a long step is followed."""
    columns = dict(zip(generator.box.names, points.T.astype(float), strict=True))
    found = [np.zeros((0, len(columns)))]
    for move in (move for move in generator.moves if move.over is None):
        to = columns | {name: evaluate(e, columns) + np.zeros(len(points)) for name, e in move.to}
        found.append(np.column_stack(list(to.values()))[evaluate(move.rate.expr, columns) + np.zeros(len(points)) > 0])
    ends, box = np.vstack(found), generator.box
    return ends[((ends >= box.lo) & (ends <= box.hi) & (np.abs(ends) < 2.0**50)).all(axis=1)].astype(np.int64)


def neighbourhood(generator: FormulaGenerator, centres: Ints, radii: Ints, most: float, also: Ints) -> Ints | None:
    """Return the points of the space's box within these radii of a centre, and `also`. None if there are too many."""
    both, box = np.vstack([centres, also]), generator.box
    lo = np.maximum(both.min(axis=0) - radii, box.lo).astype(np.int64)
    shape = (np.minimum(both.max(axis=0) + radii, box.hi).astype(np.int64) - lo + 1).tolist()
    if math.prod(shape) >= 2**62:
        return None
    keys = np.unique(np.ravel_multi_index(tuple((centres - lo).T), shape))
    for axis, radius in enumerate(radii.tolist()):
        stride, reach = math.prod(shape[axis + 1 :]), 0
        while reach < min(radius, shape[axis]):
            step, digits = min(2 * reach + 1, radius - reach), keys // stride % shape[axis]
            moved = [keys + (np.clip(digits + by, 0, shape[axis] - 1) - digits) * stride for by in (-step, step)]
            keys, reach = _distinct(np.concatenate([keys, *moved])), reach + step
            if len(keys) > most:
                return None
    keys = _distinct(np.append(keys, np.ravel_multi_index(tuple((also - lo).T), shape)))
    return np.asarray(lo + np.column_stack(np.unravel_index(keys, shape)))


def _distinct(keys: Ints) -> Ints:
    """The keys are a few sorted runs, which a stable sort merges quickly."""
    keys = np.sort(keys, kind="stable")
    return np.asarray(keys[np.diff(keys, prepend=-1) != 0])
