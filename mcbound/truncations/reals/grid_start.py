"""A start on a grid. A point is no cell: until it has moved, the chain is at distance 1 from the target."""

import math
from dataclasses import replace

import numpy as np

from mcbound.models.finite_chain import FiniteChain, Law
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.real_chain import Gibbs
from mcbound.numerics.arrays import Floats
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mass_partition import MassPartition
from mcbound.truncations.reals.partitioned_chain import PartitionedChain, PartitionedProposal, log_proposal, subdivided
from mcbound.truncations.reals.quadrature import leaving


def depth_of(chain: PartitionedChain, start: Floats | MassPartition) -> float:
    """Return how far below its mode the log target is at the start."""
    points = start.cells.boxes.centres[start.depths < 14] if isinstance(start, MassPartition) else start[None]
    logs = log_at(chain.target, points)
    return float(
        log_at(chain.target, chain.partition.mode) - logs[logs > -math.inf].min(initial=math.inf).clip(max=1e300)
    )


@np.errstate(all="ignore")
def started(grid: RealGrid, start: Floats | MassPartition) -> tuple[FiniteChain, Law] | None:
    """None if the grid falls apart or misses the start."""
    moves = grid.chain.moves
    if isinstance(start, MassPartition):
        finite, logs = grid.finite(), log_at(start.density, grid.boxes.centres) + grid.log_volumes
        total = np.logaddexp.reduce(logs)
        return (finite, Law(logs - total)) if finite and total > start.cells.total.lo - 0.1 else None
    if isinstance(moves, Gibbs):
        # Cells of next to no width through the start hold the law while one coordinate has yet to move.
        grid = replace(
            grid,
            edges=[_with_sliver(axis, x) for axis, x in zip(grid.edges, start, strict=True)],
            depth=grid.depth + 30,
        )
        finite, apart = (grid.finite(), np.abs((grid.boxes.centres - start) / grid.boxes.hull().widths).sum(axis=1))
        here = int(apart.argmin())
    else:
        total = grid.log_total
        grid = replace(grid, edges=[_centred(axis, x) for axis, x in zip(grid.edges, start, strict=True)])
        if grid.log_total > total + 0.1:
            return None  # The start is on a peak that is far narrower than its cell.
        finite, here = grid.finite((start, _first_moves(grid, start))), len(grid)
    return (finite, Law(np.where(np.arange(finite.size) == here, 0.0, -math.inf))) if finite else None


def _with_sliver(edges: Floats, x: float) -> Floats:
    reach = 1e-6 * np.diff(edges).min()
    return np.unique(
        np.append(edges[np.abs(edges - x) > 2 * reach], np.clip([x - reach, x + reach], edges[0], edges[-1]))
    )


def _centred(edges: Floats, x: float) -> Floats:
    """Shift the cell that holds x so that x is its middle."""
    k = int(np.searchsorted(edges, x))
    if not 1 < k < len(edges) - 1:
        return edges
    half = min(edges[k] - edges[k - 1], x - edges[k - 2], edges[k + 1] - x) / 2
    return np.concatenate([edges[: k - 1], [x - half, x + half], edges[k + 1 :]])


def _first_moves(grid: RealGrid, start: Floats) -> Floats:
    """The log chance of moving from the start into each cell."""
    chain, moves, points = grid.chain, grid.chain.moves, grid.boxes.centres
    assert not isinstance(moves, Gibbs)
    logs = log_proposal(moves, start[None], points)
    ratios = grid.table[grid.kept] - log_at(chain.target, start)
    if isinstance(moves, PartitionedProposal) or moves.means:
        ratios += log_proposal(moves, points, start[None]) - logs
        logs = logs + grid.log_volumes
    else:
        # Chances of whole cells, which may be wider than a step.
        marks, chances, _ = moves.pieces(4096)
        below = np.append(0.0, np.cumsum(chances.mid))
        shares = (
            np.diff(np.interp((axis - x) / s, marks, below))
            for axis, x, s in zip(grid.edges, start, moves.scales.mid, strict=True)
        )
        logs = np.sum([np.log(share)[place] for share, place in zip(shares, grid.places, strict=True)], axis=0)
    logs = np.nan_to_num(logs + np.minimum(ratios, 0.0), nan=-math.inf, neginf=-math.inf)
    # The chance of staying is raised to the power of the time, so it needs more digits than the rest.
    finer = [subdivided(axis, 16 // len(start) ** 2) for axis in grid.edges]
    return np.asarray(logs - np.logaddexp.reduce(logs) + np.log(leaving(chain, start[None], finer)))
