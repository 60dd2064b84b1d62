"""Find shifts whose inertia encloses an eigenvalue closely, and the cheapest way to factor at them."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh

from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.band_inertia import band_blocks
from mcbound.numerics.budget import Budget
from mcbound.numerics.eigen import DENSE, lowest, norm_bound
from mcbound.numerics.inertia import WORTH_A_KERNEL, Shift, SymmetricMatrix
from mcbound.numerics.ordering import Ordering, Price

_CHECKED_LU = Price(2e-6, 2e-7, 8e-10, 70)
_CHECKED_HEAD = Price(2e-6, 3e-7, 3e-9, 100)
_TRIES = 6


def _dense_cost(size: Any) -> tuple[Any, Any]:
    return 8e-11 * size**3 + 6e-8 * size**2, 6e-8 * size**2


def _best_split(counts: Ints) -> tuple[int, tuple[float, float]]:
    """How many rows to eliminate before going dense, and the cost. On an expander the last third fills in."""
    heads, sizes = np.arange(1.0, len(counts)), counts[:-1].astype(float)
    sparse: Any = _CHECKED_HEAD.of(heads, np.cumsum(sizes), np.cumsum(sizes**2))  # type: ignore[arg-type]
    seconds, gigabytes = np.add(sparse, _dense_cost(len(counts) - heads))
    best = int(seconds.argmin())
    return best + 1, (float(seconds[best]), float(gigabytes[best]))


def _band_cost(matrix: SymmetricMatrix) -> tuple[float, float] | None:
    """The cost by dense blocks, if the matrix has a band so wide and full that no order could do better."""
    if not (matrix.sparse and matrix.size > DENSE and matrix.scaled.nnz > 40 * matrix.size):
        return None
    widths = np.diff(band_blocks(matrix.scaled)).astype(float)
    if len(widths) < 6 or (widths**2).sum() > matrix.scaled.nnz:
        return None
    return float((3e-10 * widths**3 + 5e-8 * widths**2).sum()), 1e-7 * float(widths.max()) ** 2


def _cheapest(matrix: SymmetricMatrix, job: Budget) -> Callable[[float], Shift] | None:
    """Makes shifts that ask for the cheapest factorisation, if the job affords it. Each shows in the progress line."""
    size = matrix.size
    what = f"the proof of an eigenvalue bound on {size:,} states"
    # Each plan is a cost, and the number of rows to factor densely.
    plans: list[tuple[tuple[float, float], int]] = [(_dense_cost(size), size)]
    if band := _band_cost(matrix):
        plans = [(band, size)]
    elif matrix.sparse and size > DENSE:
        ordering = Ordering(matrix.scaled)
        if job.effort_for(*ordering.least_cost(_CHECKED_LU)) < job.effort_for(*_dense_cost(size)):
            plans.append((ordering.cost(_CHECKED_LU, job), 0))
        if ordering.counts is not None and ordering.operations >= WORTH_A_KERNEL:
            head, cost = _best_split(ordering.counts)
            plans.append((cost, size - head))
    # The quickest of those that fit, or else the one that asks for the least effort.
    cost, dense_rows = min(plans, key=lambda plan: (max(job.effort_for(*plan[0]), job.effort), plan[0][0]))
    if not job.affords(what, *cost):
        return None
    template = Shift(0.0, banded=bool(band)) if dense_rows == size else Shift(0.0, ordering.order, dense_rows)
    tries = itertools.count(1)

    def shift_at(value: float) -> Shift:
        job.stage(f"{what}, factorisation {next(tries)} (about {math.ceil(cost[0])} s)")
        return replace(template, value=value * matrix.unit)

    return shift_at


def _estimate(matrix: SymmetricMatrix, index: int, job: Budget) -> float | None:
    if not matrix.sparse or matrix.size <= DENSE:
        return float(eigvalsh(matrix.scaled.toarray() if matrix.sparse else matrix.scaled)[index])
    known: list[Floats] = []
    while (pair := lowest(matrix.scaled, known, job)) is not None and len(known) < index:
        known.append(pair.vector)
    return None if pair is None else pair.value


def _one_side(
    matrix: SymmetricMatrix, shift_at: Callable[[float], Shift], index: int, estimate: float, margin: float, side: int
) -> Shift | None:
    """The best shift found above the eigenvalue (side 1) or below it (side -1). Numbers are in the matrix's unit.

    Too near the eigenvalue the count may be wrong, or a small pivot may swell δ: then stand further off.
    """
    best, distance = None, math.inf
    for _ in range(_TRIES):
        shift = shift_at(estimate + side * margin)
        negative, delta = matrix.inertia(shift)
        if (negative > index) == (side > 0) and math.isfinite(delta):
            if margin + delta < distance:
                best, distance = shift, margin + delta
            if delta <= max(10 * margin, 1e-6 * abs(estimate)):
                break
            margin = max(4 * margin, math.sqrt(margin * delta))
        else:
            margin *= 30
        if margin >= distance:
            break
    return best


@np.errstate(all="ignore")
def find_shifts(
    matrix: SymmetricMatrix, index: int, estimate: float | None, job: Budget, sides: tuple[bool, bool] = (True, True)
) -> tuple[Shift, ...]:
    """A shift just below the index-th lowest eigenvalue and one just above it, for `matrix.enclose`.

    `estimate` is only a hint. A shift is left out if none was found, or if `sides` does not ask for it: each costs
    a factorisation, which `matrix` remembers.
    """
    shift_at = _cheapest(matrix, job) if matrix.radius < math.inf and index < matrix.size else None
    if shift_at is None:
        return ()
    found: dict[int, Shift | None] = {side: None for side, wanted in zip((-1, 1), sides, strict=True) if wanted}
    # The dearer a factorisation, the further off the first try stands, so that one is enough.
    closeness = 1e-10 if matrix.size <= DENSE else 1e-7 if matrix.size <= 10_000 else 2e-6
    rounding = max(16 * EPS * norm_bound(matrix.scaled), 1e-200)
    hinted = estimate is not None and math.isfinite(estimate / matrix.unit)
    for hint in [estimate, None] if hinted else [None]:
        centre = _estimate(matrix, index, job) if hint is None else hint / matrix.unit
        if centre is not None:
            margin = max(abs(centre) * closeness, rounding)
            found = {side: found[side] or _one_side(matrix, shift_at, index, centre, margin, side) for side in found}
        if all(found.values()):
            break
    return tuple(filter(None, found.values()))
