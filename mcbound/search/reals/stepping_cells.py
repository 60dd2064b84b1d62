"""Cells of a line on which to step bounds on the law's density."""

import numpy as np

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover, log_mass_beyond
from mcbound.models.reals.pointwise import log_at, mean_at
from mcbound.models.reals.space_ends import PolarChart
from mcbound.numerics.arrays import Floats
from mcbound.truncations.reals.mass_partition import MassPartition
from mcbound.truncations.reals.partitioned_chain import PartitionedChain

_DEEPEST = 620.0
"""Of log density below the mode. Further down, the ratio of the law to the target would leave the floats."""
_NEGLIGIBLE = 1e-3
"""The share of epsilon that the time spent beyond the cells may come to."""
_PER_STEP = 4
"""The fewest cells to a standard deviation of the proposal."""


@np.errstate(all="ignore")
def stepping_cells(
    chain: PartitionedChain, start: Boxes | MassPartition, count: int, epsilon: float
) -> tuple[Cover, int] | None:
    """Return a cover that begins with about so many cells, and their number. None says that they would not do.

    A cell loses its width times the time spent there, times the slope of the log density of a move. The total is
    least if the number of cells per unit length goes as the root of the last two.
    """
    target, spread, mode = chain.target, float(chain.steps.spreads[0]), chain.partition.mode
    points = start.centres if isinstance(start, Boxes) else start.cells.boxes.centres[start.depths < 7]
    top, levels = float(log_at(target, mode)), log_at(target, points)
    if not len(points := points[levels > top - _DEEPEST]):
        return None
    lowest = float(log_at(target, points).min())
    if top - lowest > count / 2:
        return None
    whole = _reaching(chain, lowest - 30)
    first, last = min(points.min(), mode[0]), max(points.max(), mode[0])
    boxes = whole.boxes.split(np.where(_distance(whole.boxes, first, last) < 100 * spread, 64, 1)[:, None])[0]
    boxes = boxes[np.argsort(boxes.lo[:, 0])]
    x, widths = boxes.centres, boxes.widths[:, 0]
    logs = log_at(target, x)
    # The upper bound swells on the way down from a far start, and exits are charged at that bound.
    stay = 5 * np.exp((logs - top) / (1 + max(top - lowest, 0.0) / 100) + top - chain.partition.log_total)
    passing = np.minimum(logs - lowest, 0.0) - _distance(boxes, first, last) / spread
    stay += np.exp(passing) * min(1 + (top - lowest) / 2, 3.0) / max(spread, (last - first) / 30)
    stay[logs < top - _DEEPEST - 40] = 0.0
    slope = np.abs(log_at(target, x + widths[:, None] / 4) - log_at(target, x - widths[:, None] / 4)) * 2 / widths
    stretch = np.abs(mean_at(chain.steps, boxes.hi) - mean_at(chain.steps, boxes.lo))[:, 0] / widths
    need = np.sqrt(stay * np.nan_to_num(slope + (1 + stretch) / spread, nan=2 / spread, posinf=2 / spread))
    need[~np.isfinite(need)] = 0.0
    tails = np.minimum(np.cumsum(stay * widths), np.cumsum((stay * widths)[::-1])[::-1])
    need[tails < _NEGLIGIBLE * epsilon] = 0.0
    # A cell near the width of a step bounds no move. Heavy tails give up their share to the cells that remain.
    order = np.argsort(-need)
    useful = np.sort(order[need[order] * count * spread > _PER_STEP * np.cumsum((need * widths)[order])])
    if not len(useful):
        return None
    span = slice(useful[0], useful[-1] + 1)
    knots, below = (
        np.append(boxes.lo[span, 0], boxes.hi[useful[-1], 0]),
        np.append(0.0, np.cumsum((need * widths)[span])),
    )
    edges = _with_breaks(
        chain, np.append(np.interp(np.linspace(0, below[-1], count)[1:-1], below, knots), knots[[0, -1]])
    )
    lo, hi = whole.boxes.lo, whole.boxes.hi
    left, right = Boxes(lo, np.minimum(hi, edges[0])), Boxes(np.maximum(lo, edges[-1]), hi)
    outer = (side[side.widths[:, 0] > 0] for side in (left, right))
    return Cover(Boxes.join(Boxes.grid([edges]), *outer), whole.radius), len(edges) - 1


def _reaching(chain: PartitionedChain, log_mass: float) -> Cover:
    """The partition's cover, extended until so little mass lies beyond it."""
    polar, boxes, radius = PolarChart(chain.space), chain.partition.cells.boxes, chain.partition.radius
    for further in polar.radii[polar.radii > radius][:8].tolist():
        if log_mass_beyond(chain.target, radius) < log_mass:
            break
        boxes, radius = Boxes.join(boxes, polar.shells(radius, further).split(16)[0]), further
    return Cover(boxes, radius)


def _distance(boxes: Boxes, first: float, last: float) -> Floats:
    return np.asarray(np.maximum(np.maximum(boxes.lo[:, 0] - last, first - boxes.hi[:, 0]), 0.0))


def _with_breaks(chain: PartitionedChain, edges: Floats) -> Floats:
    """The edges in order, with those of the narrow cells in which the target jumps or comes to 0."""
    cells = chain.partition.cells
    rough = cells.boxes[~cells.empty & ~np.isfinite(cells.level.hi - cells.level.lo + cells.variation[:, 0])][:50]
    breaks = np.append(rough.lo, rough.hi)
    return np.union1d(edges, breaks[(breaks > edges.min()) & (breaks < edges.max())])
