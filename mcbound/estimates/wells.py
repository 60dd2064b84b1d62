"""Invert -L for a metastable reversible chain that is too well connected to eliminate.

Pin the heaviest state of each deep well. The inverse is then exactly G + F E^-1 F', where G is that of the
pinned chain, the columns of F span the harmonic functions, and E is their Dirichlet form. The pinned chain
is fast, so conjugate gradients solve it. Each column is a well's indicator plus a correction, kept apart so
that an energy of 1e-40 is not lost in the rounding of numbers near 1.
"""

import math

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.sparse.linalg import cg

from mcbound.estimates.inverse import Inverse
from mcbound.job import Job
from mcbound.models.reversal import Network
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.numerics.budget import allowance, fits, step_seconds
from mcbound.numerics.jit import kernel
from mcbound.numerics.logspace import log_sum

_DEEP, _HIDDEN = math.log(1e6), math.log(1e11)
"""Mass over exit conductance: past the first a well is pinned, and past the second it must be."""
_MOST = 64


def _merge(tails: Ints, heads: Ints, log_pi: Floats, bottoms: Ints, masses: Floats) -> None:
    """Join components along the edges in turn. Record the heaviest state and the mass of each lesser one."""
    parent, mass = np.arange(len(log_pi)), log_pi.copy()
    for edge in range(len(tails)):
        a, b = int(tails[edge]), int(heads[edge])
        while parent[a] != a or parent[b] != b:
            parent[a], parent[b] = parent[parent[a]], parent[parent[b]]
            a, b = parent[a], parent[b]
        if log_pi[a] < log_pi[b] or (log_pi[a] == log_pi[b] and a > b):
            a, b = b, a
        bottoms[edge], masses[edge] = b, mass[b]
        parent[b], mass[a] = a, np.logaddexp(mass[a], mass[b])


def _wells(tails: Ints, heads: Ints, conductances: Floats, log_pi: Floats, most: int) -> dict[int, Bools] | None:
    """Each deep well by its bottom. No edge out of a well beats the one that joins it to a deeper well."""
    size = len(log_pi)
    graph = csr_array((conductances.max() + 1 - conductances, (tails, heads)), shape=(size, size))
    tree = coo_array(minimum_spanning_tree(graph))
    order = np.argsort(tree.data)
    rows, columns = tree.row[order], tree.col[order]
    bottoms, masses = np.empty(size - 1, dtype=np.int64), np.empty(size - 1)
    kernel(_merge, 10 * size)(rows, columns, log_pi, bottoms, masses)
    depths = masses - (conductances.max() + 1 - tree.data[order])
    deepest = np.argsort(-depths, kind="stable")
    if np.any(depths[deepest[most:]] > _HIDDEN):
        return None
    wells = {}
    for edge in deepest[:most][depths[deepest[:most]] > _DEEP]:
        forest = csr_array((np.ones(edge), (rows[:edge], columns[:edge])), shape=(size, size))
        labels = connected_components(forest, directed=False)[1]
        wells[int(bottoms[edge])] = labels == labels[bottoms[edge]]
    return wells


class _Pinned:
    """Solves H w = source off the pinned states, where w is 0. Gives NaN once its allowance is spent."""

    def __init__(self, network: Network, pinned: list[int], job: Job) -> None:
        self._scale = 1 / np.sqrt(np.maximum(network.leaving, 1e-300))
        self._scale[pinned] = 0.0
        self._matrix = diags_array(self._scale) @ network.matrix @ diags_array(self._scale)
        self._steps = int(allowance(job) / step_seconds(len(self._scale), 1.5 * network.matrix.nnz))

    def _spend(self, _: Floats) -> None:
        self._steps -= 1

    def solve(self, source: Floats) -> Floats:
        most = max(min(self._steps, 20 * len(source)), 1)
        solution, failed = cg(self._matrix, source * self._scale, rtol=1e-11, maxiter=most, callback=self._spend)
        return np.asarray(solution * self._scale * (np.nan if failed else 1.0))


def inverse_by_wells(network: Network, job: Job) -> Inverse | None:
    """The inverse of a network's generator, or None if it has too many deep wells or costs too much."""
    edges, log_pi, root = network.edges, network.log_pi, network.root
    assert edges.reverse is not None
    count = len(edges.heads)
    if not fits(job, 3e-7 * count, 9e-8 * count):
        return None
    once = np.flatnonzero(edges.tails < edges.heads)
    tails, heads = edges.tails[once], edges.heads[once]
    log_out, log_back = (edges.log_rates[e] - network.log_unit for e in (once, edges.reverse[once]))
    conductances = log_pi[tails] + log_out
    most = int(min(_MOST, job.effort / job.effort_for(0.0, 3e-8 * count)))
    wells = _wells(tails, heads, conductances, log_pi, most)
    if wells is None:
        return None
    pinned = _Pinned(network, [int(np.argmax(log_pi)), *wells], job)
    out, back = np.exp(log_out / 2), np.exp(log_back / 2)

    # Each well's function is divided by the root of its indicator's energy.
    energies = [log_sum(conductances[inside[tails] != inside[heads]]) for inside in wells.values()]
    top = max([0.0] + [log_sum(log_pi[well]) - e for well, e in zip(wells.values(), energies, strict=True)])
    slopes, functions = np.empty((len(wells), len(once))), np.empty((len(wells), edges.size))
    for k, (inside, energy) in enumerate(zip(wells.values(), energies, strict=True)):
        jump = (1.0 * inside[tails] - inside[heads]) * np.exp(np.minimum(conductances - energy, 0.0) / 2)
        source = np.bincount(heads, back * jump, edges.size) - np.bincount(tails, out * jump, edges.size)
        correction = pinned.solve(source.astype(float))
        slopes[k] = jump + out * correction[tails] - back * correction[heads]
        functions[k] = np.exp(np.where(inside, log_pi - energy - top, -np.inf) / 2)
        functions[k] += correction * math.exp(-top / 2)
    if not np.all(np.isfinite(slopes)):
        return None
    if wells:
        functions = solve_triangular(np.linalg.qr(slopes.T, mode="r"), functions, trans="T")

    def apply(vector: Floats) -> Floats:
        vector = vector - (root @ vector) * root
        image = (functions @ vector) @ functions + math.exp(-top) * pinned.solve(vector)
        return np.asarray(image - (root @ image) * root)

    return Inverse(apply, top - network.log_unit)
