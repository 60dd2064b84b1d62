"""The part of the spectrum that no grid shows, and the least holding, by search in floats.

The range of the holding probability belongs to the spectrum, so the gap is at most the least chance of
leaving. On the line, the chain far out looks the same from every point, and its spectrum there starts at
the integral of f_x(y) - sqrt(f_x(y) f_y(x)) over y.
"""

import math

import numpy as np

from mcbound.chains.reals.boxes import product
from mcbound.chains.reals.grid import Grid
from mcbound.chains.reals.kernel import RealChain
from mcbound.chains.reals.leaving import leaving, proposals
from mcbound.chains.reals.steps import Steps
from mcbound.numerics.arrays import Floats

NIL = 1e-12
"""A far value below this is lost in rounding, or on its way to 0."""


def far_points(grid: Grid, distances: list[float]) -> Floats:
    """Points of the space, in several directions, at these multiples of the grid's width."""
    space, hull = grid.chain.space, grid.boxes.hull()
    directions = product([np.linspace(-1, 1, 5)] * len(space))
    directions = directions[np.abs(directions).max(axis=1) == 1]
    moves = grid.chain.moves
    unit = np.maximum(hull.widths, moves.spreads) if isinstance(moves, Steps) else hull.widths
    points = np.concatenate([hull.centres + directions * unit * distance for distance in distances])
    points = np.clip(points, space.low.hi, space.high.lo)
    return np.asarray(points[grid.chain.target.at(points) > -math.inf])


def extreme_leaving(grid: Grid, edges: list[Floats], side: int) -> tuple[float, Floats]:
    """The greatest (side 1) or least (side -1) chance of leaving, and where it is."""
    chain, boxes, space = grid.chain, grid.boxes, grid.chain.space
    lean = chain.target.size > 1000 and len(space) > 1
    edges = [np.append(axis[:-1:3], axis[-1]) for axis in edges] if lean else edges
    rows = np.append(np.argsort(-side * grid.leaving)[:2], np.linspace(0, len(grid) - 1, 24).astype(int))
    points = np.vstack([boxes.centres[rows], chain.survey.mode, far_points(grid, [100] if lean else [1, 10, 100, 1e4])])
    pattern = product([np.linspace(-1, 1, 9 if len(space) == 1 else 3)] * len(space))
    best, point, reach = -math.inf, points[0], None
    for _ in range(6 if lean else 12):
        values = np.nan_to_num(side * leaving(chain, points, edges), nan=-math.inf)
        if values.max() > best:
            best, point = float(values.max()), points[values.argmax()]
        if reach is None:
            reach = 2 * boxes.widths[np.abs((boxes.centres - point) / boxes.widths).sum(axis=1).argmin()]
            reach = np.maximum(reach, boxes.hull().widths[0] / 16) if side > 0 else reach
        points = np.clip(point + reach * pattern, space.low.hi, space.high.lo)
        reach = reach / (3 if len(space) == 1 else 2)
    return side * best, point


def essential_edge(grid: Grid, edges: list[Floats]) -> tuple[float, Floats]:
    """What the essential spectrum allows the gap to be, without `lazy`, and the point hardest to leave."""
    chain = grid.chain
    least, point = extreme_leaving(grid, edges, -1)
    hull = grid.boxes.hull()
    outside = bool(((point < hull.lo) | (point > hull.hi)).any())
    if (outside and least < NIL) or (chain.survey.singular and isinstance(chain.moves, Steps)):
        return 0.0, point
    if isinstance(chain.moves, Steps) and len(chain.space) == 1:
        far = far_points(grid, [1e4, 1.37e4, 1.91e4, 2.6e4])
        for side in (far[far[:, 0] < hull.lo[0, 0]], far[far[:, 0] > hull.hi[0, 0]]):
            if len(np.unique(side)) == 4:
                least = min(least, _edge_at(chain, side))
    return least, point


@np.errstate(all="ignore")
def _edge_at(chain: RealChain, points: Floats) -> float:
    """inf unless the points agree on it."""
    found = proposals(chain, points, [np.empty(0)])
    both_ways = np.exp(np.minimum(found.log_ratios, 0.0) - found.rises / 2)
    edges = found.accepted - (found.chances * np.nan_to_num(both_ways, nan=0.0)).sum(axis=1)
    return float(edges[-1]) if edges.min() > NIL and np.ptp(edges) < 1e-3 * edges.min() else math.inf
