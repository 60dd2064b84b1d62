"""A square matrix as a file lists it, before the rules of a chain's kind apply."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from scipy.sparse import coo_array, issparse

from mcbound.errors import InputError, Location
from mcbound.numerics.arrays import Floats, Ints
from mcbound.spec.data.lines import MAX_CELLS
from mcbound.spec.data.numbers import Numbers
from mcbound.spec.document import brief

MAX_STATES = 20_000_000


@dataclass(frozen=True)
class Entries:
    """A square matrix as a list of entries: the k-th is `numbers[k]`, at `rows[k]` and `columns[k]`."""

    size: int
    rows: Ints
    columns: Ints
    numbers: Numbers
    location: Location
    form: Literal["dense", "sparse", "pattern", "edges"]
    """A pattern is a matrix of ones. A dense matrix lists its whole diagonal, so each row has a line."""
    lines: Ints | None = None
    labels: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    noise: float = 1e-12
    """What the arithmetic that made the matrix may have added to a row's sum, relative to its size."""
    continuous_time: bool = False
    """The file says that it holds rates."""

    @property
    def values(self) -> Floats:
        """Returns the entries as floats."""
        return self.numbers.values

    def __getitem__(self, index: Any) -> "Entries":
        lines = None if self.lines is None else self.lines[index]
        rows, columns = self.rows[index], self.columns[index]
        return replace(self, rows=rows, columns=columns, numbers=self.numbers[index], lines=lines)

    def noting(self, note: str) -> "Entries":
        """Returns the entries with one more note."""
        return replace(self, notes=(*self.notes, note))

    def transposed(self) -> "Entries":
        """Returns the entries with rows and columns exchanged."""
        return replace(self, rows=self.columns, columns=self.rows)

    def at(self, index: Any) -> Location:
        """Returns the place of an entry in its file."""
        return self.location if self.lines is None else Location(self.location.file, int(self.lines[index]))

    def row_at(self, row: Any) -> Location:
        """Returns the place of a row's first entry."""
        listed = np.flatnonzero(self.rows == row)
        return self.at(listed[0]) if len(listed) else self.location

    def name(self, state: Any) -> str:
        """Returns a state's label, or its number, for a message."""
        return str(state) if self.labels is None else brief(self.labels[state])

    def row_sums(self) -> Floats:
        """Returns the sum of each row."""
        return np.bincount(self.rows, self.values, self.size).astype(float)

    def keys(self) -> Ints:
        """Returns each entry's position, counted row by row."""
        return self.rows.astype(np.int64) * self.size + self.columns

    def with_loops(self, states: Ints) -> "Entries":
        """Returns the nonzero entries, and a weight of 1 from each of these states to itself."""
        if not len(states):
            return self
        kept, ones = self[self.values != 0], np.ones(len(states))
        written = kept.numbers.written
        numbers = Numbers(
            np.append(kept.values, ones), None if written is None else np.append(written, ["1"] * len(ones))
        )
        rows, columns = np.append(kept.rows, states), np.append(kept.columns, states)
        return replace(self, rows=rows, columns=columns, numbers=numbers, lines=None)

    def canonical(self) -> "Entries":
        """Returns the entries sorted by row, then column. Repeated entries add up, exactly."""
        keys = self.keys()
        if np.all(keys[1:] > keys[:-1]):
            return self
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        merged = self[order[starts]]
        if len(starts) == len(keys):
            return merged
        return replace(merged, numbers=_add(self.numbers[order], starts, self.location))


def _add(numbers: Numbers, starts: Ints, location: Location) -> Numbers:
    with np.errstate(over="ignore"):
        values = np.add.reduceat(numbers.values, starts)
    if numbers.are_whole():
        return Numbers(values)
    if np.abs(values).max() > 1e308:
        raise InputError("repeated entries add up to more than a float holds; rescale them", location)
    written = np.array([numbers.exact(k) for k in starts]) if numbers.written is None else numbers.written[starts]
    ends = np.append(starts[1:], len(numbers.values))
    for group in np.flatnonzero(ends - starts > 1):
        terms = [numbers.exact(k) for k in range(starts[group], ends[group])]
        if None in terms:
            raise InputError("an edge with an irrational weight is repeated; list it once", location)
        written[group] = sum(filter(None, terms), Fraction(0))
        values[group] = float(written[group])
    return Numbers(values, written)


def check_shape(shape: tuple[int, ...], count: int, location: Location) -> None:
    """Refuses a matrix that is not square or is past the limits."""
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        size = " x ".join(map(str, shape)) or "a single value"
        raise InputError(f"the array is {size}; a chain needs a square matrix", location)
    if shape[0] > MAX_STATES or count > MAX_CELLS:
        raise InputError(
            f"the matrix has {shape[0]:,} rows and {count:,} entries, and the limits are "
            f"{MAX_STATES:,} and {MAX_CELLS:,}; write the chain by its moves",
            location,
        )


def from_square(numbers: Numbers, size: int, location: Location, lines: Ints | None = None) -> Entries:
    """Returns the entries of a matrix from all its numbers, row by row."""
    listed = numbers.values != 0
    listed[:: size + 1] = True
    counts = listed.reshape(size, size).sum(axis=1)
    check_shape((size, size), int(counts.sum()), location)
    # A dense table can have tens of millions of entries, so each takes as few bytes as it can.
    states: Any = np.arange(size, dtype=np.int32)
    rows, columns = np.repeat(states, counts), np.tile(states, size)[listed]
    if numbers.written is not None and numbers.are_whole():
        numbers = Numbers(numbers.values)
    places: Any = None if lines is None else np.repeat(lines.astype(np.int32), counts)
    return Entries(size, rows, columns, numbers[listed], location, "dense", places)


def from_array(array: Any, location: Location) -> Entries:
    """Returns the entries of a NumPy array or a SciPy sparse matrix."""
    check_shape(array.shape, getattr(array, "nnz", 0), location)
    if array.dtype.kind not in "biuf":
        raise InputError(f"the array holds {array.dtype.name} values; a chain needs real numbers", location)
    if issparse(array):
        sparse = _coordinates(array)
        entries = Entries(sparse.shape[0], sparse.row, sparse.col, Numbers(sparse.data), location, "sparse")
    else:
        entries = from_square(Numbers(np.asarray(array).ravel()), len(array), location)
    for k in np.flatnonzero(~np.isfinite(entries.values))[:1]:
        place = f"row {entries.rows[k]}, column {entries.columns[k]}"
        raise InputError(f"{place} is {entries.values[k]}; every entry must be a finite number", location)
    underflows = array.dtype.itemsize > 8 and entries.numbers.subnormal().any()
    for k in np.flatnonzero((entries.values != 0) & (entries.values.astype(float) == 0))[:1] if underflows else ():
        place = f"row {entries.rows[k]}, column {entries.columns[k]}"
        raise InputError(f"{place} is too small for a float; rescale, or make it 0", location)
    if array.dtype.kind == "f" and (array.dtype.itemsize < 8 or underflows):
        # Short floats stand for the decimals that they print as, which widening would blur. So do tiny long ones.
        distinct, index = np.unique(entries.values, return_inverse=True)
        written = distinct.astype(str).astype(object)
        noise = max(16 * float(np.finfo(array.dtype).eps), entries.noise)
        return replace(entries, numbers=Numbers(written.astype(float), written)[index], noise=noise)
    form = "pattern" if array.dtype.kind == "b" else entries.form
    return replace(entries, numbers=Numbers(entries.values.astype(float)), form=form)


def _coordinates(matrix: Any) -> Any:
    if hasattr(matrix, "check_format"):
        # SciPy's conversions trust the indices, which a damaged file can put out of range.
        matrix.check_format()
    return coo_array(matrix)
