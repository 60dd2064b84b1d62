"""The part of a walk's spectrum that no grid shows, and its least holding, by search in floats.

The range of the holding probability belongs to the spectrum, so the gap is at most the least chance of
leaving. On the line, the chain far out looks the same from every point, and its spectrum there starts at
the integral of f_x(y) - sqrt(f_x(y) f_y(x)) over y. Where the log target has slope s, and the steps z are
symmetric, that is E (1 - e^(-|s z|/2))^2 / 2.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.estimates.estimate import Estimate
from mcbound.estimates.reals.extrapolation import least, limit_of
from mcbound.estimates.reals.far_points import directions, rays_to
from mcbound.formula.floats import evaluate
from mcbound.models.reals.boxes import product
from mcbound.models.reals.pointwise import log_at, mean_at
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.space_ends import End, ends_of
from mcbound.numerics.arrays import Floats
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.partitioned_chain import PartitionedChain, subdivided
from mcbound.truncations.reals.quadrature import leaving, proposals, usual_pieces

NIL = 1e-12
"""A far value below this is lost in rounding, or on its way to 0."""


@dataclass(frozen=True, eq=False)
class Essential:
    """What is seen of the essential spectrum, without `lazy`."""

    edge: Estimate
    """Its lowest point. The gap is the lesser of this and the first eigenvalue."""
    most: float = math.inf
    """The tails put the edge no higher than this, though they do not tell where."""


def far_points(grid: RealGrid, steps: Steps, distances: list[float]) -> Floats:
    """Return points of the space, in several directions, at these multiples of the grid's width."""
    space, hull = grid.chain.space, grid.boxes.hull()
    offsets = directions(len(space)) * np.maximum(hull.widths, steps.spreads)
    points = space.clip(np.concatenate([hull.centres + offsets * distance for distance in distances]))
    return np.asarray(points[log_at(grid.chain.target, points) > -math.inf])


def extreme_leaving(
    grid: RealGrid, steps: Steps, edges: list[Floats], side: int, others: Floats
) -> tuple[Estimate, Floats]:
    """Return the greatest (side 1) or least (side -1) chance of leaving, and where it is. `others` are tried too."""
    chain, boxes, space = grid.chain, grid.boxes, grid.chain.space
    lean = chain.target.size > 1000 and len(space) > 1
    edges = [np.append(axis[:-1:3], axis[-1]) for axis in edges] if lean else edges
    rows = np.append(np.argsort(-side * grid.leaving)[:2], np.linspace(0, len(grid) - 1, 24).astype(int))
    far = far_points(grid, steps, [100] if lean else [1, 10, 100, 1e4])
    points = np.vstack([boxes.centres[rows], chain.partition.mode, far, others])
    pattern = product([np.linspace(-1, 1, 9 if len(space) == 1 else 3)] * len(space))
    best, point, reach = -math.inf, points[0], None
    for _ in range(6 if lean else 12):
        values = np.nan_to_num(side * leaving(chain, points, edges), nan=-math.inf)
        if values.max() > best:
            best, point = float(values.max()), points[values.argmax()]
        if reach is None:
            reach = 2 * boxes.widths[np.abs((boxes.centres - point) / boxes.widths).sum(axis=1).argmin()]
            reach = np.maximum(reach, boxes.hull().widths[0] / 16) if side > 0 else reach
        points = space.clip(point + reach * pattern)
        reach = reach / (3 if len(space) == 1 else 2)
    finer = float(leaving(chain, point[None], [subdivided(axis, 3) for axis in edges], 3 * usual_pieces(chain))[0])
    return Estimate(finer, abs(finer - side * best)), point


def essential_spectrum(grid: RealGrid, steps: Steps, hardest: tuple[Estimate, Floats]) -> Essential:
    """Return what the tails and the point hardest to leave show of the essential spectrum."""
    chain, hull, (chance, point) = grid.chain, grid.boxes.hull(), hardest
    outside = bool(((point < hull.lo) | (point > hull.hi)).any())
    if (outside and chance.value < NIL) or chain.partition.singular:
        return Essential(Estimate(0.0))
    edges, most = [chance], math.inf
    for end in (end for end in ends_of(chain.space) if not end.finite):
        slope, steady = far_slope(chain, steps, end)
        if slope.value == 0:
            return Essential(Estimate(0.0))
        if steps.means:
            edges += [_edge_by_quadrature(grid, steps, end)] if len(chain.space) == 1 else []
        elif slope.value < math.inf:
            edge = edge_at_slope(steps, end.axis, slope.value)
            lowest = edge_at_slope(steps, end.axis, max(slope.value - slope.error, 0.0))
            if steady and len(chain.space) == 1:
                edges.append(Estimate(edge, edge - lowest + 1e-5 * edge))
            else:
                most = min(most, edge)
    return Essential(least(edges), most)


@np.errstate(all="ignore")
def far_slope(chain: PartitionedChain, steps: Steps, end: End) -> tuple[Estimate, bool]:
    """Return the greatest size of the log target's slope along an axis at its infinite end, and if that is a limit.

    It is inf where there is no telling, and where the proposal's mean strays ever further from the state.
    """
    found = []
    for ray in rays_to(chain.partition, end):
        slopes = np.abs(evaluate(chain.target.slopes[end.axis], chain.space.columns(ray)) + np.zeros(len(ray)))
        levels = log_at(chain.target, ray)
        rows = np.flatnonzero((levels > -math.inf) & (slopes > 1e-280) & (slopes < math.inf))[-12:]
        if len(rows) < 12:
            continue
        pull = np.abs(mean_at(steps, ray[rows]) - ray[rows])[:, end.axis]
        # A slope of a smooth formula may be far below the mean slope, if the target falls by jumps.
        mean = np.abs(np.diff(levels[rows]) / np.diff(ray[rows, end.axis]))
        if not pull.max() < 1e3 * steps.spreads[end.axis] or mean[-1] > 1e3 * slopes[rows].max():
            return Estimate(math.inf), False
        changes = np.diff(logs := np.log(slopes[rows]))
        steady = bool((changes < 1e-7).all() or (changes > -1e-7).all())
        found.append((limit_of(logs) if steady else Estimate(float(slopes[rows].max())), steady))
    return max(found, key=lambda pair: pair[0].value, default=(Estimate(math.inf), False))


def has_flat_tail(chain: PartitionedChain, steps: Steps) -> bool:
    """Return whether a symmetric walk on a line has a tail in which its proposals come to be always accepted."""
    ends = [end for end in ends_of(chain.space) if not end.finite and len(chain.space) == 1 and not steps.means]
    return any(far_slope(chain, steps, end)[0].value == 0 for end in ends)


def edge_at_slope(steps: Steps, axis: int, slope: float) -> float:
    """Return the bottom of the spectrum of a symmetric walk along one axis, where the log target has this slope."""
    marks, chances, _ = steps.pieces(4096)
    sizes = np.abs(marks[1:] + marks[:-1]) / 2 * steps.scales.mid[axis]
    return float(np.average(np.expm1(-slope * sizes / 2) ** 2, weights=chances.mid)) / 2


@np.errstate(all="ignore")
def _edge_by_quadrature(grid: RealGrid, steps: Steps, end: End) -> Estimate:
    """On a line; inf unless four far points agree on it."""
    far = far_points(grid, steps, [1e4, 1.37e4, 1.91e4, 2.6e4])
    far = far[end.side * (far[:, 0] - grid.boxes.hull().centres[0, 0]) > 0]
    if len(far) < 4:
        return Estimate(math.inf)
    found = proposals(grid.chain, far, [np.empty(0)])
    both_ways = np.nan_to_num(np.exp(np.minimum(found.log_ratios, 0.0) - found.rises / 2), nan=0.0)
    edges = (found.moves - found.chances * both_ways).sum(axis=1)
    if edges.min() > NIL and np.ptp(edges) < 1e-3 * edges.min():
        return Estimate(float(edges[-1]), float(np.ptp(edges) + 1e-5 * edges[-1]))
    return Estimate(math.inf)
