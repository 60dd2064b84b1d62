"""Build the path system that a spec names, or the natural one for the chain's structure."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mcbound.errors import InputError
from mcbound.job import Job
from mcbound.models.finite_chain import Edges, FiniteChain
from mcbound.paths.coordinate import Coordinate, axis_values
from mcbound.paths.coordinate_symmetric import CoordinateSymmetric
from mcbound.paths.explicit import Explicit
from mcbound.paths.geodesic import Geodesic
from mcbound.paths.hub import Hub
from mcbound.paths.linear import Linear
from mcbound.paths.system import PathSystem
from mcbound.spec.model import Paths

_NAMED: dict[str, Callable[[FiniteChain, Edges], PathSystem]] = {
    system.name: system for system in (Linear, Hub, Coordinate, CoordinateSymmetric, Geodesic)
}

_BYTES_PER_EDGE = 80
_QUICK_SECONDS = 2.0


def path_system(chain: FiniteChain, paths: Paths, job: Job) -> PathSystem | None:
    """None, with a note, where the constants would cost too much or the chain lists no edges."""
    edges = chain.edges
    if edges is None:
        job.note("No path bounds: this chain has too many transitions to list them.")
        return None
    gigabytes = _BYTES_PER_EDGE * len(edges.heads) / 1e9
    if not job.affords("the path constants", 2e-7 * len(edges.heads), gigabytes):
        return None
    try:
        system = _build(chain, edges, paths)
    except InputError as error:
        raise InputError(error.message, paths.location) from None
    # One pass serves eta and K, and another kappa.
    return system if job.affords(f"the {system.name} path constants", 2 * system.seconds, gigabytes) else None


def _build(chain: FiniteChain, edges: Edges, paths: Paths) -> PathSystem:
    if paths.step != 1:
        raise InputError("on a discrete space linear paths visit every state on the way; remove `step`")
    if paths.name == "auto":
        return _natural(chain, edges)
    if paths.name == "explicit":
        return Explicit(chain, edges, paths.explicit)
    return _NAMED[paths.name](chain, edges)


def _natural(chain: FiniteChain, edges: Edges) -> PathSystem:
    """The system that uses every edge of a line, a star or a grid; otherwise geodesics, unless slow."""
    n, m = chain.size, len(edges.heads)
    if edges.line is not None:
        return Linear(chain, edges)
    fitting: list[tuple[Callable[[FiniteChain, Edges], PathSystem], int]] = []
    if np.diff(edges.indptr).max() == n - 1:
        fitting.append((Hub, 2 * (n - 1)))
    shape = [len(values) for values in axis_values(chain.states)]
    if math.prod(shape) == n:
        grid_edges = sum(2 * (n - n // size) for size in shape)
        fitting.append((Linear if max(shape) == n else Coordinate, grid_edges))
    geodesic = Geodesic(chain, edges)
    for system, edges_used in fitting:
        if edges_used == m or (edges_used < m and geodesic.seconds > _QUICK_SECONDS):
            with suppress(InputError):
                return system(chain, edges)
    return geodesic
