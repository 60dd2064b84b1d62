"""The gap of a Metropolis chain on reals, from interval bounds on pairs of cells. The theorem is in reals.py.

Nothing is read at a point, so a spike between grid points weakens the bounds and cannot falsify them.
Masses are known only within [lo, hi]: flows take lo and norms take hi. A cell whose mass is too loosely
known, at a zero or an edge, is handled like the outside, with a ratio r of its own.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh, lu_factor, lu_solve

from mcbound.bounds.reals_window import Window
from mcbound.chains.reals.density import Cells
from mcbound.job import Job
from mcbound.numerics.arrays import EPS, Bools, Floats
from mcbound.numerics.inertia import enclose_eigenvalue
from mcbound.numerics.interval import Interval, down, up

_DEEPEST = -1e5
"""Upper bounds on logs are raised to this, so that sums of them keep their digits."""
_MODES = 5


@dataclass(frozen=True, eq=False)
class CellForm:
    """The Dirichlet form on a partition of the window, without `lazy`."""

    window: Window
    cells: Cells
    goal: float
    """About what the gap is. It steers the choices that the theorem leaves free."""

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
    def _lower(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Among the tight cells: the symmetrised flows, the rates out, and -W. Then each cell's own bound."""
        steps, boxes, mass, tight = self.window.step.steps, self.cells.boxes, self._mass, self.tight
        logs = steps.log_least(steps.mean_boxes(boxes), boxes) - self._top
        logs = np.minimum(logs, logs.T)[:, tight]
        rates = np.exp(logs + mass.lo[tight]).sum(axis=1) * (1 - self._error)
        owed = self._edge[0] * (self.window.theta > 0)
        ratios = np.clip(np.nan_to_num(1 - (self.goal + owed) / rates, nan=1.0), 0.05, 1.0)[~tight]
        extra = ((1 - ratios) / ratios) @ np.exp(logs[~tight] + mass.hi[~tight, None]) * (1 + self._error)
        owed[tight] += extra
        own = rates.copy()
        own[~tight] *= 1 - ratios
        weights = (mass.lo - mass.hi / 2)[tight]
        flows = np.exp(logs[tight] + (weights[:, None] + weights))
        return (
            flows,
            (rates * np.exp(mass.lo - mass.hi))[tight],
            owed[tight],
            own * (1 - 8 * EPS) - owed * (1 + 8 * EPS),
        )

    @property
    def own_bounds(self) -> Floats:
        """What each cell allows by itself: d + W."""
        return self._lower[3]

    def _matrix(self, sign: int) -> Floats:
        """The form in (f(x) + sign f(y))^2, on cell means."""
        flows, rates, owed, _ = self._lower
        matrix = sign * flows
        matrix[np.diag_indices_from(matrix)] += rates - owed
        return matrix

    def _certify(self, matrix: Floats, index: int, hint: float, job: Job) -> float:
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
    def _most_flows(self) -> tuple[Floats, Floats]:
        """Upper bounds on the stationary flow between cells, and from each cell to the outside."""
        steps, boxes = self.window.step.steps, self.cells.boxes
        logs = steps.log_most(steps.mean_boxes(boxes), boxes) + self._mass.hi[:, None] + boxes.log_volumes.hi
        return np.exp(np.minimum(logs, logs.T)) + 1e-300, np.exp(self._mass.hi) * self._edge[1] + 1e-300

    @np.errstate(all="ignore")
    def least_leaving(self) -> float:
        """An upper bound on the essential infimum of the chance of leaving: the least mean over a cell."""
        flows, exits = self._most_flows
        return float(up(np.min((flows.sum(axis=1) + exits) / np.exp(self._mass.lo)), 3 * self._error))

    @cached_property
    @np.errstate(all="ignore")
    def _functions(self) -> Floats:
        """Step functions that nearly minimise the form. Loose cells take the mean of their neighbours."""
        functions, tight, flows = (
            np.zeros((len(self.cells), self.modes[1].shape[1])),
            self.tight,
            self._most_flows[0],
        )
        functions[tight] = np.clip(
            np.nan_to_num(self.modes[1] / np.exp(self._mass.hi[tight, None] / 2)), -1e60, 1e60
        )
        functions[~tight] = flows[~tight] @ functions / (flows[~tight] @ tight)[:, None]
        return functions

    @np.errstate(all="ignore")
    def upper(self) -> float:
        """The least Rayleigh quotient among those step functions, which are 0 outside."""
        (flows, exits), best = self._most_flows, math.inf
        masses = Interval(np.exp(self._mass.lo) * (1 - self._error) * (self._mass.lo > -600))
        for f in self._functions.T[:3]:
            energy = np.einsum("ij,ij->i", flows, (f[:, None] - f) ** 2).sum() / 2 + exits @ f**2 + 1e-290
            centred = Interval(f) - np.average(f, weights=masses.lo)
            variance = (masses * centred**2).sum() - (masses * centred).sum() ** 2 / masses.sum()
            if variance.lo > 0:
                best = min(best, float(up(energy / variance.lo, 4 * self._error)))
        return best

    @property
    def leak(self) -> float:
        """What the slowest step function pays, in its Rayleigh quotient, for being 0 outside."""
        return float(self._most_flows[1] @ self._functions[:, 1] ** 2)

    @np.errstate(all="ignore")
    def blame(self) -> Floats:
        """How much each cell's width costs the bounds, roughly, as a share of the whole."""
        (values, vectors), masses = self.modes, np.exp(self._mass.hi)
        blame, f = masses / 2, self._functions[:, 1]
        energy = np.einsum("ij,ij->i", self._most_flows[0], (f[:, None] - f) ** 2)
        blame += np.nan_to_num(energy / energy.sum())
        blame[self.tight] += vectors**2 @ (values < max(self.goal, values[1] * 1.001)) / 3
        short = self.own_bounds < self.goal
        return np.asarray(blame + short / max(short.sum(), 30))


def _lowest(matrix: Floats, scale: float) -> tuple[Floats, Floats]:
    """A few of the lowest eigenpairs, in floats: on a large matrix, from a block Krylov space of its inverse."""
    size = len(matrix)
    if size <= 400:
        return eigh(matrix, subset_by_index=(0, min(_MODES, size) - 1))
    factors = lu_factor(matrix + max(scale, 1e-12) * np.eye(size), overwrite_a=True, check_finite=False)
    basis = block = np.linalg.qr(np.random.default_rng(0).standard_normal((size, _MODES)))[0]
    for _ in range(20):
        block = lu_solve(factors, block, check_finite=False)
        for _ in range(2):
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        basis = np.hstack([basis, block])
    values, vectors = eigh(basis.T @ matrix @ basis, subset_by_index=(0, _MODES - 1))
    return values, basis @ vectors
