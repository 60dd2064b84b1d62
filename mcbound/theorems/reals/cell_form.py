"""The matrix W - G and the numbers d + W of the comparison with a chain on cells. See cell_comparison.py."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import diags_array

from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.inertia import SymmetricMatrix
from mcbound.theorems.reals.cell_pairs import CellPairs


@dataclass(frozen=True, eq=False)
class CellForm:
    """W - G and d + W, given each loose cell's r and an upper bound on what leaving the window takes from W."""

    pairs: CellPairs
    ratios: Floats
    outward_loss: Floats
    sign: int
    """-1 for the form in u(x) - u(y), and 1 for that in u(x) + u(y)."""

    @cached_property
    def _loss(self) -> Floats:
        """An upper bound on -W."""
        loss, pairs = self.outward_loss.copy(), self.pairs
        loss[pairs.tight] += ((1 - self.ratios) / self.ratios) @ pairs.lower.from_loose * (1 + pairs.error)
        return loss

    @cached_property
    def cell_bounds(self) -> Floats:
        """A lower bound on d + W for each cell. The factors cover the roundings here, and 1e-290 all underflow."""
        rates = self.pairs.lower.total * self.pairs.lower.shares
        rates[~self.pairs.tight] *= 1 - self.ratios
        return np.asarray(rates * (1 - 8 * EPS) - self._loss * (1 + 8 * EPS) - 1e-290)

    @cached_property
    def _diagonal(self) -> tuple[Floats, Floats]:
        pairs, tight = self.pairs, self.pairs.tight
        return pairs.lower.raised[tight] * np.exp(pairs.mass.lo[tight] - pairs.mass.hi[tight]), self._loss[tight]

    def entries(self) -> Any:
        """Return W - G in floats, in the coordinates sqrt(hi_i) m_i, in which it is symmetric."""
        (rates, loss), flows = self._diagonal, self.pairs.lower.symmetric
        if not isinstance(flows, np.ndarray):
            diagonal = diags_array(rates - loss, format="csr")
            return diagonal + flows if self.sign > 0 else diagonal - flows
        matrix = self.sign * flows
        matrix[np.diag_indices_from(matrix)] += rates - loss
        return matrix

    @cached_property
    def matrix(self) -> SymmetricMatrix:
        """The same with its error. The flows' norm is at most the largest rate, as both forms are nonnegative."""
        rates, loss = self._diagonal
        return SymmetricMatrix(self.entries(), 3 * self.pairs.error * float(rates.max() + loss.max()) + 1e-290)
