"""Dense columns that vanish outside a run of rows, and square matrices made of them."""

from dataclasses import dataclass

import numpy as np

from mcbound.numerics.arrays import Bools, Floats, Ints

WIDTH = 256
"""Columns in each slab of a matrix: wide enough for BLAS, narrow enough to follow a band."""


@dataclass(frozen=True, eq=False)
class Slab:
    """Some columns of a matrix, held only over the rows where they are not 0."""

    low: int
    """The row at which `values` begins."""
    values: Floats
    tally: Floats
    """One more row, which a product adds to and never reads."""

    @staticmethod
    def units(rows: Ints) -> "Slab":
        """The unit vectors at some ascending rows."""
        values = np.zeros((rows[-1] - rows[0] + 1, len(rows)))
        values[rows - rows[0], np.arange(len(rows))] = 1.0
        return Slab(int(rows[0]), values, np.zeros(len(rows)))

    @property
    def high(self) -> int:
        """The row after the last of `values`."""
        return self.low + len(self.values)

    @property
    def rows(self) -> slice:
        """The rows that `values` covers."""
        return slice(self.low, self.high)

    def padded(self, low: int, high: int) -> Floats:
        """A copy of the values over a wider run of rows."""
        values = np.zeros((high - low, self.values.shape[1]))
        values[self.low - low : self.high - low] = self.values
        return values

    def columns(self, keep: Bools) -> "Slab":
        """The marked columns alone."""
        return Slab(self.low, self.values[:, keep], self.tally[keep])

    def flushed(self, least: float) -> "Slab":
        """Without the entries below `least`, which would widen the band and slow the arithmetic."""
        kept = np.abs(self.values) >= least
        used = np.flatnonzero(kept.any(axis=1))
        rows = slice(int(used[0]), int(used[-1]) + 1) if len(used) else slice(0, 1)
        return Slab(self.low + rows.start, self.values[rows] * kept[rows], self.tally)

    def normalised(self) -> "Slab":
        """The columns scaled to sum to 1."""
        return Slab(self.low, self.values / self.values.sum(axis=0), self.tally)


@dataclass(frozen=True, eq=False)
class Banded:
    """A square matrix as a row of slabs."""

    slabs: list[Slab]
    """WIDTH columns each."""

    @property
    def entries(self) -> int:
        """The number of floats held."""
        return sum(slab.values.size for slab in self.slabs)

    def __matmul__(self, other: Slab) -> Slab:
        first = other.low // WIDTH
        parts = self.slabs[first : (other.high - 1) // WIDTH + 1]
        low, high = min(part.low for part in parts), max(part.high for part in parts)
        values, tally = np.zeros((high - low, other.values.shape[1])), other.tally.copy()
        for index, part in enumerate(parts, first):
            left = index * WIDTH
            begin, end = max(other.low, left), min(other.high, left + WIDTH)
            factor, columns = (other.values[begin - other.low : end - other.low], slice(begin - left, end - left))
            values[part.low - low : part.high - low] += part.values[:, columns] @ factor
            tally += part.tally[columns] @ factor
        return Slab(low, values, tally)
