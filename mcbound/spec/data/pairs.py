"""The edges of a graph as pairs of positions, as data for a param."""

import re
from fractions import Fraction

import numpy as np

from mcbound.errors import InputError
from mcbound.numerics.arrays import Ints
from mcbound.spec.data.entries import Entries
from mcbound.spec.data.settings import AmbiguousError
from mcbound.spec.document import brief

_SHOWN = 4


def read_pairs(entries: Entries, numbering: str | None, weighted: bool) -> tuple[list[list[int | Fraction]], list[str]]:
    """Returns each edge once as [i, j] with i < j, in order, and notes. With `weighted` an edge is [i, j, weight]."""
    file, notes = entries.location.file, list(entries.notes)
    positions = _positions(entries, numbering, notes)
    entries = entries[entries.values != 0]
    if loops := int(np.sum(entries.rows == entries.columns)):
        notes.append(f"Left out the edges from a node to itself in {file} ({loops:,} of them).")
        entries = entries[entries.rows != entries.columns]
    if not len(entries.rows):
        raise InputError("the file has no edge between two nodes; check that it is the right one", entries.location)
    ends = np.sort(positions[np.column_stack([entries.rows, entries.columns])], axis=1)
    pairs, first, which = np.unique(ends, axis=0, return_index=True, return_inverse=True)
    if not weighted:
        if np.any(entries.values != 1):
            notes.append(f"Ignored the weights in {file}; to loop over i, j and the weight, add `weighted: true`.")
        return pairs.tolist(), notes
    earlier = entries.values[first][which.ravel()]
    for k in np.flatnonzero(np.abs(entries.values - earlier) > entries.noise * np.abs(earlier))[:1]:
        raise InputError(
            f"the edge between {entries.name(entries.rows[k])} and {entries.name(entries.columns[k])} weighs both "
            f"{earlier[k]:.15g} and {entries.values[k]:.15g}; list it once, or give it one weight",
            entries.at(k),
        )
    return [[*pair, entries.numbers.exact(k) or 0] for pair, k in zip(pairs.tolist(), first, strict=True)], notes


def _positions(entries: Entries, numbering: str | None, notes: list[str]) -> Ints:
    """Each node's position. An edge list does not name a node that has no edge, so gaps in its numbers are in doubt."""
    file, labels = entries.location.file, entries.labels if entries.form == "edges" else None
    if labels is None or not all(re.fullmatch(r"-?[0-9]{1,18}", label) for label in labels):
        if numbering not in (None, "in-order"):
            raise InputError("'numbering' needs a list of edges between numbered nodes; remove it", entries.location)
        if labels and numbering is None:
            order = ", ".join(f"{brief(label)} is {k}" for k, label in enumerate(labels[:_SHOWN]))
            notes.append(
                f"Numbered the nodes of {file} as they first appear: {order}{', ...' * (len(labels) > _SHOWN)}."
            )
        return np.arange(entries.size)
    numbers: Ints = np.array(list(map(int, labels)))
    least, most = int(numbers.min()), int(numbers.max())
    if numbering is None:
        if least not in (0, 1) or most - least + 1 != entries.size:
            raise AmbiguousError(
                f"the {entries.size:,} nodes are numbered from {least} to {most}, which does not tell their positions; "
                "if the other numbers are nodes with no edge, add `numbering: from-0` or `numbering: from-1`, "
                "and if they are not nodes, `numbering: in-order`",
                entries.location,
            )
        if least:
            notes.append(f"The nodes of {file} start at 1, so node 1 is position 0; if not, add `numbering: from-0`.")
        return numbers - least
    if numbering == "in-order":
        return np.argsort(np.argsort(numbers))
    if least < (first := int(numbering[-1])):
        raise InputError(
            f"there is a node {least}, so they do not start at {first}; change 'numbering'", entries.location
        )
    return numbers - first
