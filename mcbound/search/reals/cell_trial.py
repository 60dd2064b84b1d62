"""One partition of the window, tried in floats: its slow modes, what it can prove, and where its cells are too wide."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, cho_solve_banded, cholesky_banded, eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from mcbound.job import Job
from mcbound.numerics.arrays import Floats
from mcbound.results import Bound
from mcbound.search.reals.window_choice import Region
from mcbound.search.shifts import find_shifts
from mcbound.theorems.reals import cell_comparison, cell_holding, step_function
from mcbound.theorems.reals.cell_form import CellForm
from mcbound.theorems.reals.cell_pairs import CellPairs
from mcbound.theorems.reals.sharing import shared

_MODES = 5


@dataclass(frozen=True, eq=False)
class CellTrial:
    """The choices that the theorems on cells leave free, for one partition. All is without `lazy`."""

    region: Region
    pairs: CellPairs
    goal: float
    """About what the gap is."""

    @cached_property
    def _loss(self) -> Floats:
        """With no drift there is no lower bound, and the modes serve only the upper ones, which do not pay this."""
        return self.pairs.outward[1] * (self.region.theta > 0)

    @cached_property
    @np.errstate(all="ignore")
    def _ratios(self) -> Floats:
        """For each loose cell, the greatest r with which its own bound reaches the goal."""
        ratios = 1 - (self.goal + self._loss) / self.pairs.lower.total
        return np.clip(np.nan_to_num(ratios[~self.pairs.tight], nan=1.0), 0.05, 1.0)

    @cached_property
    def _form(self) -> CellForm:
        return shared(CellForm, self.pairs, self._ratios, self._loss, -1)

    @cached_property
    def _plus_form(self) -> CellForm:
        return shared(CellForm, self.pairs, self._ratios, self._loss, 1)

    @cached_property
    def _modes(self) -> tuple[Floats, Floats]:
        return lowest_modes(self._form.entries(), self.goal)

    @property
    def least_cell_bound(self) -> float:
        """The least d + W."""
        return float(self._form.cell_bounds.min())

    @property
    def expected(self) -> float:
        """About what the comparison will prove, but for the drift."""
        return min(float(self._modes[0][1]), self.least_cell_bound)

    def gap_witness(self, job: Job) -> cell_comparison.Witness | None:
        """Return the witness of the comparison, or None if there is no hope of one."""
        return self._witness(self._form, 1, self.expected, job)

    def lowest_spectrum_witness(self, enough: float, job: Job) -> cell_comparison.Witness | None:
        """Return the same for the lowest spectrum. More than `enough` is not sought."""
        form = self._plus_form
        estimate = min(float(lowest_modes(form.entries(), self.goal)[0][0]), 1.01 * enough, self.least_cell_bound)
        return self._witness(form, 0, estimate, job)

    def _witness(self, form: CellForm, index: int, estimate: float, job: Job) -> cell_comparison.Witness | None:
        if not (estimate > 0 and estimate > form.matrix.radius):
            return None
        # The estimate may be a little high. Stand less far off where the matrix's own error is paid as well.
        aim = min(0.997 * estimate + form.matrix.radius, 0.999 * estimate)
        shifts = find_shifts(form.matrix, index, aim, job, (True, False))
        window, drift = self.pairs.window, self.region.drift_boxes
        return cell_comparison.Witness(window, drift, self._ratios, shifts[0]) if shifts else None

    @cached_property
    def upper_bounds(self) -> list[Bound]:
        """The bounds from the best of a few step functions, and from the cell that is hardest to leave."""
        chain, window = self.region.chain, self.pairs.window
        valid, hardest = chain.partition.valid, int(cell_holding.mean_leaving(self.pairs).argmin())
        functions = self._steps.T[:3] if len(chain.space) == 1 else (self._steps[:, 1], self._smooth_step())
        quotients = (step_function.verify(chain, valid, step_function.Witness(window, u)) for u in functions)
        holding = cell_holding.verify(chain, valid, cell_holding.Witness(window, hardest))
        return [min(quotients, key=lambda bound: bound.upper), holding]

    @cached_property
    @np.errstate(all="ignore")
    def _steps(self) -> Floats:
        """Step functions that nearly minimise the form, one a column. Loose cells take the mean of their neighbours."""
        pairs, tight, vectors = self.pairs, self.pairs.tight, self._modes[1]
        functions = np.zeros((len(tight), vectors.shape[1]))
        functions[tight] = np.clip(np.nan_to_num(vectors / np.exp(pairs.mass.hi[tight, None] / 2)), -1e60, 1e60)
        both = np.column_stack([functions, tight])
        sums = np.concatenate([flows[~tight[rows]] @ both[columns] for rows, columns, flows in pairs.upper])
        functions[~tight] = np.nan_to_num(sums[:, :-1] / sums[:, -1:])
        return functions

    def _smooth_step(self) -> Floats:
        """The best combination of the modes and of polynomials, since in the plane a mode may live on the rim alone."""
        pairs, centres = self.pairs, self.pairs.cells.boxes.centres
        masses = np.exp(pairs.mass.hi)
        x, y = ((centres - masses @ centres / masses.sum()) / pairs.cells.boxes.hull().widths).T
        basis = np.column_stack([*(x**j * y**k for j in range(6) for k in range(6 - j) if j + k), self._steps[:, 1:]])
        basis -= masses @ basis / masses.sum()
        basis /= np.sqrt(masses @ basis**2) + 1e-300
        sizes, axes = eigh(basis.T @ (masses[:, None] * basis))
        basis = basis @ (axes[:, sizes > 1e-9] / np.sqrt(sizes[sizes > 1e-9]))
        pulled = np.vstack(
            [f.sum(axis=1)[:, None] * basis[rows] - f @ basis[columns] for rows, columns, f in pairs.upper]
        )
        energy = basis.T @ (pulled + pairs.unpaired[:, None] * basis)
        return np.asarray(basis @ eigh(energy)[1][:, 0]) if energy.size and np.isfinite(energy).all() else x

    @property
    def cost_of_the_edge(self) -> float:
        """What the slowest step function pays, in its Rayleigh quotient, for being 0 outside."""
        return float(self.pairs.unpaired @ self._steps[:, 1] ** 2)

    @np.errstate(all="ignore")
    def error_indicators(self) -> Floats:
        """Return how much each cell's width costs the bounds, roughly, as a share of the whole."""
        (values, vectors), energy = self._modes, step_function.cell_energies(self.pairs, self._steps[:, 1])
        masses = np.exp(self.pairs.cells.mass.hi - self.region.chain.partition.cells.total.lo)
        shares = masses / 2 + np.nan_to_num(energy / energy.sum())
        shares[self.pairs.tight] += vectors**2 @ (values < max(self.goal, values[1] * 1.001)) / 3
        short = self._form.cell_bounds < self.goal
        return np.asarray(shares + short / max(short.sum(), 30))


def lowest_modes(matrix: Any, scale: float) -> tuple[Floats, Floats]:
    """Return a few of the lowest eigenpairs, roughly, in rising order. `scale` is about the second eigenvalue."""
    size, dense = matrix.shape[0], isinstance(matrix, np.ndarray)
    if size <= 400:
        return eigh(matrix if dense else matrix.toarray(), subset_by_index=(0, min(_MODES, size) - 1))
    # Long steps crowd the spectrum just above the gap, and only a shift close by tells those apart. But the shift must
    # be below the whole spectrum, or the negative modes that show where cells are too wide would be missed.
    shift = -max(scale / 10 if dense else scale, 1e-12)
    while (solve := _solver(matrix, shift)) is None:
        shift *= 8
    start, inverse = np.random.default_rng(0).standard_normal(size), LinearOperator(matrix.shape, solve, dtype=float)
    values, vectors = eigsh(matrix, _MODES, sigma=shift, v0=start, tol=1e-3, OPinv=inverse)
    order = np.argsort(values)
    return values[order], vectors[:, order]


def _solver(matrix: Any, shift: float) -> Callable[[Floats], Floats] | None:
    """Applies the inverse of matrix - shift; None unless that is positive definite."""
    try:
        if isinstance(matrix, np.ndarray):
            shifted = matrix.copy()
            shifted[np.diag_indices_from(shifted)] -= shift
            return partial(cho_solve, cho_factor(shifted.T, overwrite_a=True), check_finite=False)
        # By symmetry, a row up to its diagonal is a column of the band's upper half.
        own = np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))
        offsets = own - matrix.indices
        below, width = offsets >= 0, int(offsets.max())
        rows = np.zeros((width + 1, matrix.shape[0]), order="F")
        rows[width - offsets[below], own[below]] = matrix.data[below]
        rows[-1] -= shift
        return partial(cho_solve_banded, (cholesky_banded(rows, overwrite_ab=True), False), check_finite=False)
    except LinAlgError:
        return None
