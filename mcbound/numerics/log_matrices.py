"""Sparse nonnegative matrices held as logarithms. No entry underflows, and one that is absent is exactly 0."""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.numerics.arrays import EPS, LIBM, Floats, Ints
from mcbound.numerics.logspace import log_add, log_error, log_sum_by, magnitude

_BLOCK = 64
_SPREAD = 690.0
"""Products of numbers from e^-690 to 1 are normal floats."""
_MOST_TERMS = 6_000_000


def numbered(keys: Ints) -> tuple[Ints, Ints]:
    """Return where each distinct key stands, in rising order of key, and the rank of each key. None is negative."""
    if not len(keys) or (size := int(keys.max()) + 1) > 4 * len(keys):
        _, places, ranks = np.unique(keys, return_index=True, return_inverse=True)
        return places, ranks
    table = np.full(size, -1)
    table[keys] = np.arange(len(keys))
    return table[table >= 0], (np.cumsum(table >= 0) - 1)[keys]


@dataclass(frozen=True, eq=False)
class LogMatrix:
    """The positive entries in order of row and then column. Each log is within `error`."""

    shape: tuple[int, int]
    rows: Ints
    columns: Ints
    logs: Floats
    error: float

    @staticmethod
    def summed(shape: tuple[int, int], rows: Ints, columns: Ints, logs: Floats, error: float) -> "LogMatrix":
        """Return the matrix of these terms, in any order. Those at one place are added up."""
        places, ranks = numbered(rows.astype(np.int64) * shape[1] + columns)
        if len(places) == len(logs):
            return LogMatrix(shape, rows[places], columns[places], logs[places], error)
        error += log_error(4, magnitude(logs) + 40) + log_error(np.bincount(ranks).max(), 40)
        return LogMatrix(shape, rows[places], columns[places], log_sum_by(ranks, logs, len(places)), error)

    def _terms(self, other: "LogMatrix") -> Ints:
        return np.bincount(other.rows, minlength=other.shape[0])[self.columns]

    def seconds(self, other: "LogMatrix") -> float:
        """Return about how long the product takes."""
        terms = int(self._terms(other).sum())
        if terms <= _MOST_TERMS:
            return 1e-7 * terms
        (n, k), m = self.shape, other.shape[1]
        return 6e-10 * n * k * m + 3e-7 * (n * k + k * m + n * m)

    def __matmul__(self, other: "LogMatrix") -> "LogMatrix":
        shape, counts = (self.shape[0], other.shape[1]), self._terms(other)
        error = self.error + other.error + EPS * (magnitude(self.logs) + magnitude(other.logs))
        if counts.sum() <= _MOST_TERMS:
            left = np.repeat(np.arange(len(counts)), counts)
            firsts = np.searchsorted(other.rows, np.arange(other.shape[0]))[self.columns]
            right = np.arange(len(left)) + (firsts - np.cumsum(counts) + counts)[left]
            logs = self.logs[left] + other.logs[right]
            return LogMatrix.summed(shape, self.rows[left], other.columns[right], logs, error)
        total, blocks = _product(self._dense(), other._dense())
        rows, columns = np.nonzero(total > -np.inf)
        # A term passes through two shifts, two exps, a sum within its block and a log, and then sums of blocks.
        largest = magnitude(self.logs) + magnitude(other.logs) + _SPREAD + math.log(self.shape[1])
        error += (2 * _SPREAD + _BLOCK) * EPS + (2 + _SPREAD) * LIBM + log_error(blocks + 2, largest)
        return LogMatrix(shape, rows, columns, total[rows, columns], error)

    def _dense(self) -> Floats:
        logs = np.full(self.shape, -np.inf)
        logs[self.rows, self.columns] = self.logs
        return logs


def _scaled(block: Floats) -> tuple[slice, Floats, Floats]:
    """The run of rows that are not all 0, the largest log in each, and the logs less that."""
    top = block.max(axis=1, keepdims=True)
    used = np.flatnonzero(top > -np.inf)
    run = slice(used[0], used[-1] + 1) if len(used) else slice(0)
    top = np.where(top > -np.inf, top, 0.0)[run]
    return run, top, block[run] - top


@np.errstate(divide="ignore")
def _product(a: Floats, b: Floats) -> tuple[Floats, int]:
    """The product, by blocks of the inner index in which nothing underflows, and their number."""
    total, blocks = np.full((len(a), b.shape[1]), -np.inf), 0
    waiting = [(start, min(start + _BLOCK, len(b))) for start in range(0, len(b), _BLOCK)]
    while waiting:
        start, stop = waiting.pop()
        (rows, above, left), (columns, beside, right) = _scaled(a[:, start:stop]), _scaled(b[start:stop].T)
        if magnitude(left) + magnitude(right) > _SPREAD:
            waiting += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
            continue
        total[rows, columns] = log_add(total[rows, columns], np.log(np.exp(left) @ np.exp(right).T) + above + beside.T)
        blocks += 1
    return total, blocks
