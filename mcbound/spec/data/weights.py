"""What makes a matrix or a graph a chain: row sums, generators, and the symmetry of undirected edges."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from mcbound.errors import InputError
from mcbound.numerics.arrays import Bools, Floats
from mcbound.spec.data.entries import Entries
from mcbound.spec.data.numbers import hidden_by_rounding, relative_rounding
from mcbound.spec.model import MatrixSpec

MOST_RESCALED = 0.02


def is_graph(entries: Entries) -> bool:
    """Returns whether a file with no spec is a graph. Weights that sum to 1 out of each node are a matrix instead."""
    if entries.form == "edges":
        return entries.numbers.written is None or not _near(entries.row_sums(), 1)
    return entries.form == "pattern"


def _near(sums: Floats, target: float) -> bool:
    return bool(np.all(np.abs(sums - target) <= MOST_RESCALED * max(target, 1) + 1e-9))


def transition_matrix(entries: Entries) -> tuple[MatrixSpec, tuple[str, ...]]:
    """Returns the chain with these probabilities, and notes on it.

    A row that misses 1 by what its digits explain is rescaled, and any other is refused.
    """
    _check_signs(entries, entries.values < 0)
    entries = entries.canonical()
    misses = entries.row_sums() - 1
    for row in np.flatnonzero(_unexplained(entries, misses, np.ones(entries.size)))[:1]:
        message = f"row {entries.name(row)} sums to {misses[row] + 1:.12g}, not 1; {_remedy(entries)}"
        raise InputError(message, entries.row_at(row))
    if rescaled := int(np.sum(np.abs(misses) > entries.noise)):
        entries = entries.noting(
            f"Rescaled {rescaled} of {entries.size} rows, which missed 1 by up to "
            f"{np.abs(misses).max():.2g}, as their rounding explains. Results are for the rescaled matrix."
        )
    return _finish(entries, normalize=True, rounded=bool(rescaled))


def generator(entries: Entries) -> tuple[MatrixSpec, tuple[str, ...]]:
    """Returns the chain whose rates are the off-diagonals, and notes. A negative diagonal is checked against them."""
    _check_signs(entries, (entries.values < 0) & (entries.rows != entries.columns))
    entries = entries.canonical()
    diagonal, sums = entries.rows == entries.columns, entries.row_sums()
    rates = entries[~diagonal]
    rounded = False
    if np.any(entries.values < 0):
        for row in np.flatnonzero(_unexplained(entries, sums, rates.row_sums()))[:1]:
            flipped = _is_generator(entries.transposed())
            remedy = "the columns do, so add `transpose: true`" if flipped else "correct it, or zero the diagonal"
            message = f"row {entries.name(row)} of the generator sums to {sums[row]:.12g}, not 0; {remedy}"
            raise InputError(message, entries.row_at(row))
        if rounded := bool(np.any(np.abs(sums) > entries.noise * rates.row_sums())):
            rates = rates.noting("Rows miss 0 by their rounding. The rates are the off-diagonal entries.")
    elif np.any(entries.values[diagonal]) and not _near(sums, 1):
        rates = rates.noting("Ignored the diagonal: in continuous time the rates are the other entries.")
    return _finish(rates, normalize=False, rounded=rounded)


def random_walk(entries: Entries, restricted: bool) -> tuple[MatrixSpec, tuple[str, ...]]:
    """Returns the chain that divides each row by its sum, and notes on it.

    States with no way out stay put. That needs no note where `restrict` is to drop them.
    """
    _check_signs(entries, entries.values < 0)
    entries = entries.canonical()
    empty = np.flatnonzero(entries.row_sums() == 0)
    if len(empty) and not restricted:
        others = f" and {len(empty) - 1:,} more have" if len(empty) > 1 else " has"
        entries = entries.noting(
            f"State {entries.name(empty[0])}{others} no weight out, so the chain stays there for good. To leave such "
            "states out, keep the largest strongly connected set with `restrict: connected`."
        )
    return _finish(entries.with_loops(empty).canonical(), normalize=True)


def undirected(entries: Entries) -> Entries:
    """Returns the entries with each edge in both directions.

    Repeats in one direction add up. An edge listed in both directions is one edge, and so is a loop.
    """
    _check_signs(entries, entries.values < 0, "make every weight positive")
    entries = entries[entries.values != 0]
    listed = len(entries.rows)
    entries = entries.canonical()
    if repeats := listed - len(entries.rows):
        entries = entries.noting(f"Added the weights of repeated edges ({repeats} repeats).")
    if not listed:
        return entries
    keys, reverse_keys = entries.keys(), entries.transposed().keys()
    reverse = np.minimum(np.searchsorted(keys, reverse_keys), len(keys) - 1)
    paired = keys[reverse] == reverse_keys
    back = np.where(paired, entries.values[reverse], 0.0)
    differ = np.abs(entries.values - back) > entries.noise * entries.values
    for k in np.flatnonzero(paired & entries.numbers.subnormal()).tolist():
        there, again = entries.numbers.exact(k), entries.numbers.exact(reverse[k])
        differ[k] = there is None or again is None or abs(again / there - 1) > entries.noise
    upward, downward = entries.rows < entries.columns, entries.rows > entries.columns
    if entries.form == "edges" or not (upward.any() and downward.any()):
        differ &= paired
    for k in np.flatnonzero(differ)[:1]:
        u, v = entries.name(entries.rows[k]), entries.name(entries.columns[k])
        weighs = f"weighs {entries.values[k]:.15g} and its reverse {back[k]:.15g}"
        raise InputError(
            f"the edge from {u} to {v} {'differs from its reverse' if entries.values[k] == back[k] else weighs}; "
            "make them equal, or add `directed: true`",
            entries.at(k),
        )
    if np.any(paired & upward) and not paired.all():
        entries = entries.noting(
            "Edges listed in both directions count once; if direction matters, add `directed: true`."
        )
    once = np.flatnonzero(~(paired & downward))
    mirrored = once[(upward | downward)[once]]
    both = entries[np.concatenate([once, mirrored])]
    rows = np.concatenate([entries.rows[once], entries.columns[mirrored]])
    columns = np.concatenate([entries.columns[once], entries.rows[mirrored]])
    return replace(both, rows=rows, columns=columns)


def _unexplained(entries: Entries, misses: Floats, scale: Floats) -> Bools:
    """The rows whose sums miss by more than rounding explains."""
    noise = entries.noise * scale
    suspect = np.abs(misses) > noise
    if not suspect.any():
        return suspect
    listed = entries[suspect[entries.rows] & (entries.values != 0)]
    moved, in_a_zero = hidden_by_rounding(listed.numbers, listed.rows, entries.size)
    if entries.form == "dense":
        moved += (misses < 0) * in_a_zero * (entries.size - np.bincount(listed.rows, minlength=entries.size))
    return np.abs(misses) > np.minimum(moved, MOST_RESCALED * scale) + noise


def _is_generator(entries: Entries) -> bool:
    sizes = np.bincount(entries.rows, np.abs(entries.values), entries.size)
    return bool(np.all(np.abs(entries.row_sums()) <= MOST_RESCALED * sizes / 2))


def _remedy(entries: Entries) -> str:
    sums = entries.row_sums()
    columns = np.abs(entries.transposed().row_sums() - 1).max()
    if columns <= MOST_RESCALED and columns < np.abs(sums - 1).max() / 2:
        return "the columns sum to 1, so add `transpose: true`"
    if _near(sums, 100):
        return "the entries look like percentages, so add `normalize: true`"
    if entries.numbers.are_whole():
        return "the entries look like counts, so add `normalize: true` (for rates, `time: continuous`)"
    return "correct it, or add `normalize: true` for weights or `time: continuous` for rates"


def _check_signs(entries: Entries, negative: Bools, remedy: str = "correct it") -> None:
    if np.abs(entries.values).max(initial=0) > 1e300:
        raise InputError("entries above 1e300 are too large to add; rescale them", entries.location)
    for k in np.flatnonzero(negative)[:1]:
        on_diagonal = np.all(entries.rows[negative] == entries.columns[negative])
        if on_diagonal and (_is_generator(entries) or _is_generator(entries.transposed())):
            remedy = "this looks like a generator, so use a matrix with `time: continuous`, not normalized"
        u, v = entries.name(entries.rows[k]), entries.name(entries.columns[k])
        message = f"the entry from {u} to {v} is negative ({entries.values[k]:.6g}); {remedy}"
        raise InputError(message, entries.at(k))


def _finish(entries: Entries, normalize: bool, rounded: bool = False) -> tuple[MatrixSpec, tuple[str, ...]]:
    entries = entries[entries.values > 0]
    numbers = entries.numbers
    indptr = np.searchsorted(entries.rows, np.arange(entries.size + 1)).astype(np.int32)
    weights = csr_array((numbers.values, entries.columns.astype(np.int32), indptr), shape=(entries.size,) * 2)
    if numbers.are_whole():
        return MatrixSpec(weights, normalize, labels=entries.labels), entries.notes
    rounding = relative_rounding(numbers, rounded)
    return MatrixSpec(weights, normalize, numbers.exact, entries.labels, rounding), entries.notes
