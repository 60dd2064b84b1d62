"""The gap of a Metropolis chain on reals, from interval bounds on pairs of cells. The theorem is in gap.py.

Nothing is read at a point, so a spike between grid points weakens the bounds and cannot falsify them.
Masses are known only within [lo, hi]: flows take lo and norms take hi. A cell whose mass is too loosely
known, at a zero or an edge, is handled like the outside, with a ratio r of its own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import eigh, lu_factor, lu_solve
from scipy.sparse import csr_array, diags_array, vstack
from scipy.sparse.linalg import splu

from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.density import Cells
from mcbound.numerics.arrays import EPS, Bools, Floats
from mcbound.numerics.interval import Interval, down, up
from mcbound.search.reals.window import Window
from mcbound.search.shifts import enclose_eigenvalue

_DEEPEST = -1e5
"""Upper bounds on logs are raised to this, so that sums of them keep their digits."""
_MODES = 5
_ROWS = 64
_FAINT = 10.0
"""In a band, the lower bound leaves out proposals whose log density is this far below its peak."""


@dataclass(frozen=True, eq=False)
class CellForm:
    """The Dirichlet form on a partition of the window, without `lazy`."""

    window: Window
    cells: Cells
    goal: float
    """About what the gap is. It steers the choices that the theorem leaves free."""
    banded: bool
    """The cells are in order on a line, and only those within a step of each other are paired."""

    @cached_property
    def _means(self) -> Boxes:
        return self.window.step.steps.mean_boxes(self.cells.boxes)

    @cached_property
    def blocks(self) -> list[tuple[slice, slice]]:
        """Runs of cells, each with the run that it is paired with."""
        boxes, steps, size = self.cells.boxes, self.window.step.steps, len(self.cells)
        runs = [slice(first, min(first + _ROWS, size)) for first in range(0, size, _ROWS)]
        if not self.banded:
            return [(rows, slice(0, size)) for rows in runs]
        pull = max((boxes.lo - self._means.lo).max(), (self._means.hi - boxes.hi).max(), 0.0)
        reach = 1.001 * (pull + steps.scales.hi[0] * steps.pieces(2)[0][-1])
        lo, hi = boxes.lo[:, 0], boxes.hi[:, 0]
        firsts, lasts = np.searchsorted(hi, lo - reach), np.searchsorted(lo, hi + reach, "right")
        return [(rows, slice(int(firsts[rows.start]), int(lasts[rows.stop - 1]))) for rows in runs]

    def _both_ways(self, bound: Callable[[Boxes, Boxes], Floats], rows: slice, columns: slice) -> tuple[Floats, Floats]:
        """A bound on log q from the rows to the columns, and back."""
        forth = bound(self._means[rows], self.cells.boxes[columns])
        return forth, bound(self._means[columns], self.cells.boxes[rows]).T if self.window.step.steps.means else forth

    @cached_property
    def _mass(self) -> Interval:
        mass = self.cells.mass - float(self.window.survey.total.lo)
        return Interval(np.where(mass.lo > _DEEPEST, mass.lo, -np.inf), np.maximum(mass.hi, _DEEPEST))

    @cached_property
    def _top(self) -> Floats:
        return np.asarray(np.maximum((self.cells.level - float(self.window.survey.total.lo)).hi, _DEEPEST))

    @cached_property
    def _error(self) -> float:
        """The relative error of any exponential of a sum of logs here, and of a row's sum of them."""
        logs = np.concatenate([self._top, self._mass.hi, self.cells.boxes.log_volumes.hi])
        return float(EPS * (16 * (np.abs(logs[np.isfinite(logs)]).max() + 750) + 2 * len(self.cells)))

    @cached_property
    def tight(self) -> Bools:
        return np.asarray(self._mass.hi - self._mass.lo < 0.7)

    @cached_property
    def _edge(self) -> tuple[Floats, Floats]:
        return self.window.edge_terms(self.cells)

    @cached_property
    @np.errstate(all="ignore")
    def _lower(self) -> tuple[Any, Floats, Floats, Floats]:
        """Among the tight cells: the symmetrised flows, the rates out, and -W. Then each cell's own bound."""
        steps, mass, tight, size = self.window.step.steps, self._mass, self.tight, len(self.cells)
        least = np.where(tight, mass.lo, -np.inf)
        weights, owed = least - mass.hi / 2, self._edge[0] * (self.window.theta > 0)
        rates, ratios, extra = np.empty(size), np.zeros(size), np.zeros(size)
        parts: list[Any] = []
        for rows, columns in self.blocks:
            forth, back = self._both_ways(steps.log_least, rows, columns)
            logs = np.minimum(forth - self._top[columns], back - self._top[rows, None])
            if self.banded:
                logs[np.minimum(forth, back) < steps.log_peak.lo - _FAINT] = -np.inf
            rates[rows] = np.exp(logs + least[columns]).sum(axis=1) * (1 - self._error)
            loose = rows.start + np.flatnonzero(~tight[rows])
            ratios[loose] = np.clip(np.nan_to_num(1 - (self.goal + owed[loose]) / rates[loose], nan=1.0), 0.05, 1.0)
            extra[columns] += ((1 - ratios[loose]) / ratios[loose]) @ np.exp(logs[~tight[rows]] + mass.hi[loose, None])
            part = np.exp(logs + (weights[rows, None] + weights[columns]))[tight[rows]]
            parts.append(_placed(part, columns.start, size) if self.banded else part[:, tight])
        owed += tight * extra * (1 + self._error)
        flows = vstack(parts, "csr")[:, tight] if self.banded else np.vstack(parts)
        own = rates * (1 - ratios) * (1 - 8 * EPS) - owed * (1 + 8 * EPS)
        return flows, (rates * np.exp(mass.lo - mass.hi))[tight], owed[tight], own

    @property
    def own_bounds(self) -> Floats:
        """What each cell allows by itself: d + W."""
        return self._lower[3]

    def _matrix(self, sign: int) -> Any:
        """The form in (f(x) + sign f(y))^2, on cell means."""
        flows, rates, owed, _ = self._lower
        return _plus_diagonal(sign * flows, rates - owed)

    def _certify(self, matrix: Any, index: int, hint: float, job: Job) -> float:
        _, rates, owed, _ = self._lower
        # The flows' norm is at most the largest rate, since the form is nonnegative with either sign.
        radius = 3 * self._error * float(rates.max() + owed.max()) + 1e-290
        hint = min(hint, float(self.own_bounds.min()))
        if not hint > radius:
            return 0.0
        return float(down(enclose_eigenvalue(matrix, index, 0.997 * hint, radius, job, (True, False))[0]))

    @cached_property
    def modes(self) -> tuple[Floats, Floats]:
        return _lowest(self._matrix(-1), self.goal)

    @property
    def promise(self) -> float:
        """What `lower` can be expected to prove."""
        return min(float(self.modes[0][1]), float(self.own_bounds.min()))

    def lower(self, job: Job) -> float:
        """A proved lower bound on min(second eigenvalue, least d + W)."""
        return min(self._certify(self._matrix(-1), 1, self.promise, job), float(self.own_bounds.min()))

    def floor(self, enough: float, job: Job) -> float:
        """The same for the form of I + P, and its lowest eigenvalue. More than `enough` is not sought."""
        matrix = self._matrix(1)
        hint = min(float(_lowest(matrix, self.goal)[0][0]), 1.01 * enough)
        return min(self._certify(matrix, 0, hint, job), float(self.own_bounds.min()))

    @cached_property
    @np.errstate(all="ignore")
    def _most_flows(self) -> list[Floats]:
        """Block by block, upper bounds on the stationary flow between cells."""
        most, volumes, found = self._mass.hi, self.cells.boxes.log_volumes.hi, []
        for rows, columns in self.blocks:
            forth, back = self._both_ways(self.window.step.steps.log_most, rows, columns)
            logs = np.minimum(forth + most[rows, None] + volumes[columns], back + most[columns] + volumes[rows, None])
            found.append(np.exp(logs) + 1e-300)
        return found

    @cached_property
    def _exits(self) -> Floats:
        """The same to the outside; and twice past the band, since (a - b)^2 <= 2 a^2 + 2 b^2."""
        unpaired = 2 * self.window.step.steps.pieces(2)[2] * self.banded
        return np.asarray(np.exp(self._mass.hi) * (self._edge[1] + unpaired) + 1e-300)

    def _flow(self, f: Floats) -> Floats:
        pairs = zip(self.blocks, self._most_flows, strict=True)
        return np.concatenate([flows @ f[columns] for (_, columns), flows in pairs])

    def _energy(self, f: Floats) -> Floats:
        """Each cell's part of the Dirichlet form within the window."""
        pairs = zip(self.blocks, self._most_flows, strict=True)
        sums = [(flows * (f[rows, None] - f[columns]) ** 2).sum(axis=1) for (rows, columns), flows in pairs]
        return np.asarray(np.concatenate(sums) / 2)

    @np.errstate(all="ignore")
    def least_leaving(self) -> float:
        """An upper bound on the essential infimum of the chance of leaving: the least mean over a cell."""
        means = (self._flow(np.ones(len(self.cells))) + self._exits) / np.exp(self._mass.lo)
        return float(up(means.min(), 3 * self._error))

    @cached_property
    @np.errstate(all="ignore")
    def _functions(self) -> Floats:
        """Step functions that nearly minimise the form. Loose cells take the mean of their neighbours."""
        tight, vectors = self.tight, self.modes[1]
        functions = np.zeros((len(self.cells), vectors.shape[1]))
        functions[tight] = np.clip(np.nan_to_num(vectors / np.exp(self._mass.hi[tight, None] / 2)), -1e60, 1e60)
        means = self._flow(functions) / self._flow(tight.astype(float))[:, None]
        functions[~tight] = np.nan_to_num(means[~tight])
        return functions

    @np.errstate(all="ignore")
    def upper(self) -> float:
        """The least Rayleigh quotient among those step functions, which are 0 outside."""
        best = math.inf
        masses = Interval(np.exp(self._mass.lo) * (1 - self._error) * (self._mass.lo > -600))
        for f in self._functions.T[:3]:
            energy = self._energy(f).sum() + self._exits @ f**2 + 1e-290
            centred = Interval(f) - np.average(f, weights=masses.lo)
            variance = (masses * centred**2).sum() - (masses * centred).sum() ** 2 / masses.sum()
            if variance.lo > 0:
                best = min(best, float(up(energy / variance.lo, 4 * self._error)))
        return best

    @property
    def leak(self) -> float:
        """What the slowest step function pays, in its Rayleigh quotient, for being 0 outside."""
        return float(self._exits @ self._functions[:, 1] ** 2)

    @np.errstate(all="ignore")
    def blame(self) -> Floats:
        """How much each cell's width costs the bounds, roughly, as a share of the whole."""
        (values, vectors), masses = self.modes, np.exp(self._mass.hi)
        blame, f = masses / 2, self._functions[:, 1]
        energy = self._energy(f)
        blame += np.nan_to_num(energy / energy.sum())
        blame[self.tight] += vectors**2 @ (values < max(self.goal, values[1] * 1.001)) / 3
        short = self.own_bounds < self.goal
        return np.asarray(blame + short / max(short.sum(), 30))


def _placed(block: Floats, first: int, size: int) -> "csr_array[Any]":
    """Rows of a sparse matrix, from their entries in a run of columns."""
    rows = csr_array(block)
    return csr_array((rows.data, rows.indices + first, rows.indptr), shape=(len(block), size))


def _plus_diagonal(matrix: Any, values: Floats) -> Any:
    """A dense matrix is changed in place."""
    if not isinstance(matrix, np.ndarray):
        return matrix + diags_array(values)
    matrix[np.diag_indices_from(matrix)] += values
    return matrix


def _lowest(matrix: Any, scale: float) -> tuple[Floats, Floats]:
    """A few of the lowest eigenpairs, in floats, from a block Krylov space of the inverse."""
    size = matrix.shape[0]
    if size <= 400:
        return eigh(
            matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), subset_by_index=(0, min(_MODES, size) - 1)
        )
    # Long steps crowd the spectrum just above the gap, and only a shift close by tells those apart.
    shift = -max(scale, 1e-12) if scale < 1e-6 or not isinstance(matrix, np.ndarray) else 0.9 * scale
    raised = _plus_diagonal(matrix.copy(), np.full(size, -shift))
    solve: Callable[[Floats], Floats]
    if not isinstance(raised, np.ndarray):
        solve = splu(raised.tocsc(), "NATURAL", 0.0).solve
    else:
        solve = partial(lu_solve, lu_factor(raised.T, True, False), check_finite=False)
    basis = block = np.linalg.qr(np.random.default_rng(0).standard_normal((size, _MODES)))[0]
    for _ in range(14):
        block = solve(block)
        for _ in range(2):
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        basis = np.hstack([basis, block])
    # Where the space closes early, the later blocks are noise and not orthogonal to the rest.
    basis = np.linalg.qr(basis)[0]
    values, vectors = eigh(basis.T @ (matrix @ basis), subset_by_index=(0, _MODES - 1))
    return values, basis @ vectors
