"""Starts that a symmetry of the chain exchanges are equally far from pi, so one of each orbit is enough.

Candidates come from the coordinates: reflections, rotations and exchanges of axes or of values. Each is
checked on every state and every edge before it is used.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.arrays import Floats, Ints

TOLERANCE = 1e-12
"""How far rounding may part the logs of two rates, or of two masses, that a symmetry exchanges."""


@dataclass(frozen=True, eq=False)
class Orbits:
    """The sets of states that symmetries exchange."""

    starts: Ints
    """The first state of each orbit."""
    error: float = 0.0
    """A bound on how much a stored holding, log rate or log pi changes on the way round an orbit."""


def search_seconds(chain: FiniteChain) -> float:
    """Return about how long `find_orbits` takes."""
    axes = chain.states.points.shape[1]
    return 4e-8 * axes * (axes * chain.size + len(chain.edges.heads)) if chain.edges else 0.0


def find_orbits(chain: FiniteChain) -> Orbits:
    """Return the orbits of those candidate symmetries that the chain turns out to have."""
    from scipy.sparse.csgraph import connected_components

    size, mismatch = chain.size, 0.0
    first = np.arange(size)
    for image in _candidates(chain):
        if np.array_equal(first[image], first) or (error := _mismatch(chain, image)) > TOLERANCE:
            continue
        links = csr_array((np.ones(size, bool), (first, first[image])), shape=(size, size))
        labels = connected_components(links, directed=False)[1][first]
        _, earliest, orbit = np.unique(labels, return_index=True, return_inverse=True)
        first, mismatch = earliest[orbit], max(mismatch, error)
        if len(earliest) == 1:
            break
    starts, counts = np.unique(first, return_counts=True)
    return Orbits(starts, mismatch * int(counts.max()))


def _candidates(chain: FiniteChain) -> Iterator[Ints]:
    """Permutations of the states, as the index of each state's image."""
    if chain.edges is None:
        return
    ranks = np.array([_ranks(column) for column in chain.states.points.T])
    sizes = [int(row.max()) + 1 for row in ranks]
    if math.prod(sizes) >= 2**62:
        return
    keys = np.ravel_multi_index(tuple(ranks), sizes)
    for moved in _moves(list(ranks), sizes):
        wanted = np.ravel_multi_index(tuple(moved), sizes, mode="clip")
        image = np.minimum(np.searchsorted(keys, wanted), chain.size - 1)
        if np.array_equal(keys[image], wanted) and np.bincount(image).max() == 1:
            yield image


def _ranks(column: Ints | Floats) -> Ints:
    values = np.unique(column)
    return np.searchsorted(values, column).astype(np.min_scalar_type(-len(values) - 1))


def _moves(axes: list[Ints], sizes: list[int]) -> Iterator[list[Ints]]:
    count = len(axes)
    reflected = [size - 1 - axis for axis, size in zip(axes, sizes, strict=True)]
    rotated = [(axis + 1) % size for axis, size in zip(axes, sizes, strict=True)]
    for changed in (reflected, rotated)[: 2 if max(sizes) > 2 else 1]:
        yield changed
        if count > 1:
            yield from ([*axes[:k], changed[k], *axes[k + 1 :]] for k in range(count))
    if count > 1:
        yield [np.where(axis < 2, 1 - axis, axis) for axis in axes]
        yield axes[1:] + axes[:1]
        yield axes[::-1]
        yield from ([*axes[:k], axes[k + 1], axes[k], *axes[k + 2 :]] for k in range(count - 1))
    if (side := math.isqrt(count)) > 1 and side * side == count:
        grid = np.arange(count).reshape(side, side)
        for order in (np.roll(grid, 1, axis=1), grid.T, grid[::-1]):
            yield [axes[k] for k in order.ravel()]


def _mismatch(chain: FiniteChain, image: Ints) -> float:
    """The most that the permutation changes any stored number; inf if it breaks an edge."""
    edges = chain.edges
    assert edges is not None
    error = max(_change(values[image], values) for values in (chain.log_pi, chain.holding) if values is not None)
    if error > TOLERANCE:
        return error
    moved = csr_array((edges.log_rates, image[edges.heads], edges.indptr), shape=(chain.size, chain.size))
    moved = moved[np.argsort(image)]
    moved.sort_indices()
    if not (np.array_equal(moved.indptr, edges.indptr) and np.array_equal(moved.indices, edges.heads)):
        return math.inf
    return max(error, _change(moved.data.astype(float), edges.log_rates))


def _change(a: Floats, b: Floats) -> float:
    differ = a != b  # Two transient states agree in their log pi of -inf.
    return float(np.abs(a[differ] - b[differ]).max(initial=0.0))
