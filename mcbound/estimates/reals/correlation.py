"""The spectrum of a Gibbs sampler on two reals, from the maximal correlation of its coordinates.

Each update is a projection, so all follows from that number, a singular value of the table of masses. It may be
set where there is next to no mass: in a cusp, a heavy tail or a far mode. So beside the usual grids there is one
that follows the mass down, and cuts each row and column to which two updates are likely to return.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigvalsh, expm

from mcbound.estimates.estimate import Estimate
from mcbound.estimates.reals.extrapolation import SETTLED, Figure, Unsettled, extrapolate
from mcbound.estimates.reals.far_points import directions
from mcbound.estimates.reals.modes import is_peak, level_points
from mcbound.estimates.reals.remote import SlowPlace, box_around
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.real_chain import Gibbs
from mcbound.numerics.arrays import Bools, Floats
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.partitioned_chain import PartitionedChain, subdivided

_DEPTHS = 4 * 1.5 ** np.arange(9)
"""The table is resolved in turn on all but e^-these of the mass."""
_RETURN = 0.25
"""A row or column is cut if two updates return to it with a greater chance."""
_POINTS = 3e7
"""The readings of a short formula that the search may take."""
_MOST_CELLS = 600_000


@dataclass(frozen=True, eq=False)
class Table:
    """The target's mass in each cell of a grid."""

    chain: PartitionedChain
    edges: list[Floats]

    @cached_property
    def _logs(self) -> Floats:
        grid = RealGrid(self.chain, self.edges, math.inf)
        return grid.table.reshape(grid.shape) + np.add.outer(*(np.log(np.diff(axis)) for axis in self.edges))

    @cached_property
    def _marginals(self) -> list[Floats]:
        return [np.logaddexp.reduce(self._logs, axis=1 - k) for k in range(2)]

    @cached_property
    def normalised(self) -> Floats:
        """Each mass over the roots of its two marginals. The singular values are 1 and the correlations."""
        return np.nan_to_num(np.exp(self._logs - np.add.outer(*self._marginals) / 2))

    @cached_property
    def _shares(self) -> list[Floats]:
        return [logs - np.logaddexp.reduce(logs) for logs in self._marginals]

    @property
    def size(self) -> int:
        """The number of cells."""
        return math.prod(len(axis) - 1 for axis in self.edges)

    @property
    def cost(self) -> float:
        """The readings of a short formula that filling the table takes."""
        target = self.chain.target
        samples = len(RealGrid(self.chain, [axis[:2] for axis in self.edges], math.inf).samples(target.log))
        return self.size * max(samples, 4) * max(1.0, target.size / 40)

    def heavy(self, axis: int, depth: float) -> Bools:
        """Return which rows or columns are left when the lightest, which hold e^-depth of the mass, are not."""
        order = np.argsort(self._shares[axis])
        return np.asarray(np.logaddexp.accumulate(self._shares[axis][order]) > -depth)[np.argsort(order)]

    def returns(self, axis: int) -> Floats:
        """Return the chance that two updates from each row or column end in it."""
        return np.asarray((self.normalised**2).sum(axis=1 - axis))

    def slack(self, depth: float) -> float:
        """Return 1 less the greatest correlation between functions that are constant below this depth."""
        centred = self.normalised - np.exp(np.add.outer(*self._shares) / 2)
        return 1 - _norm(centred[np.ix_(self.heavy(0, depth), self.heavy(1, depth))])

    def refined(self, depth: float) -> "Table":
        """Return the table with its unresolved rows and columns cut, and more at any end that the mass reaches."""
        return Table(self.chain, [self._refined(axis, depth) for axis in range(2)])

    def _refined(self, axis: int, depth: float) -> Floats:
        edges, heavy, space = self.edges[axis], self.heavy(axis, depth), self.chain.space
        widths = np.diff(edges)
        # A cell much wider than a heavy neighbour may hide mass between its points.
        beside = np.pad(np.where(heavy, widths, math.inf), 1, constant_values=math.inf)
        cut = (heavy & (self.returns(axis) > _RETURN)) | (widths > 3 * np.minimum(beside[:-2], beside[2:]))
        cut &= widths > 1e-12 * np.abs(edges[1:])
        further = np.cumsum(1.5 ** np.arange(1, 9))
        ends = [edges[0] - widths[0] * further] * bool(heavy[:2].any())
        ends += [edges[-1] + widths[-1] * further] * bool(heavy[-2:].any())
        marks = np.concatenate([edges, (edges[:-1] + widths / 2)[cut], *ends])
        return np.unique(np.clip(marks, space.low.hi[axis], space.high.lo[axis]))

    def stickiest(self, depth: float) -> Floats:
        """Return the middle of the cell that two updates are likeliest to return to, down to a depth."""
        shown = self.normalised * np.outer(self.heavy(0, depth), self.heavy(1, depth))
        places = np.unravel_index(shown.argmax(), shown.shape)
        return np.array([axis[k] / 2 + axis[k + 1] / 2 for axis, k in zip(self.edges, places, strict=True)])


def _norm(matrix: Floats) -> float:
    if not matrix.size:
        return 0.0
    gram = matrix @ matrix.T if len(matrix) < matrix.shape[1] else matrix.T @ matrix
    return math.sqrt(max(float(eigvalsh(gram, subset_by_index=(len(gram) - 1,) * 2)[0]), 0.0))


def grid_slack(grid: RealGrid) -> float:
    """Return 1 less the maximal correlation on a grid's cells; NaN if the grid falls apart."""
    table = np.zeros(grid.shape)
    table[grid.places] = np.exp(grid.log_pi)
    table = table[np.ix_(table.any(axis=1), table.any(axis=0))]
    roots = np.outer(np.sqrt(table.sum(axis=1)), np.sqrt(table.sum(axis=0)))
    slack = 1 - _norm(table / roots - roots)
    return slack if slack > 1e-12 and min(table.shape) > 1 else math.nan


@np.errstate(all="ignore")
def deep_slack(chain: PartitionedChain, edges: list[Floats], usual: Figure, effort: float) -> Figure:
    """Return 1 less the maximal correlation: the `usual` grids' figure, unless following the mass down changes it."""
    table, depths, place = _resolved(Table(chain, edges), effort)
    unsettled = Unsettled(
        f"near {chain.space.spell(place)} each update moves the chain so little that the grids cannot follow it, "
        "and the gap may be 0"
    )
    if len(depths) < 3:
        return unsettled
    deepest = table.slack(depths[-1])
    change = table.slack(min(depths[-2], _DEPTHS[3])) - deepest
    if isinstance(usual, Estimate) and change < 5e-3 * deepest and abs(deepest - usual.value) < 0.05 * deepest:
        return usual.widened(table.slack(depths[-2]) - deepest)
    multiples = (1, 2, 3) if 9 * table.cost < _POINTS * effort / 3 else (1, 2)
    tables = [Table(chain, [subdivided(axis, multiple) for axis in table.edges]) for multiple in multiples]
    found = extrapolate([finer.slack(depths[-1]) for finer in tables], multiples)
    before, last = -np.diff([tables[-1].slack(depth) for depth in depths[-3:]])
    # At an edge of the essential spectrum the excess falls as 1/depth^2, so about as much again is left.
    rest = 0.9 * last if last > 0.25 * before else 0.0
    value, error = found.value - rest, found.error + last / 2
    if error > SETTLED[2] * value or last > max(0.75 * before, 1e-3 * value):
        return unsettled
    return Estimate(min(value, 1.0), 2 * error)


def _resolved(table: Table, effort: float) -> tuple[Table, list[float], Floats]:
    """The table resolved as far down as the budget goes, the depths that it passed, and its stickiest place."""
    best, budget = table, _POINTS * effort
    depths: list[float] = []
    for depth in _DEPTHS.tolist():
        while (finer := table.refined(depth)).size > table.size:
            budget -= finer.cost
            if budget < 0 or finer.size > _MOST_CELLS * effort:
                return best, depths, table.stickiest(depth)
            table = finer
        best = table
        depths.append(depth)
    return best, depths, table.stickiest(depths[-1])


@np.errstate(all="ignore")
def slow_mode(chain: PartitionedChain, edges: list[Floats], slack: float) -> SlowPlace | None:
    """Return a mode beyond the bulk whose rows and columns are correlated more closely than by 1 - slack."""
    boxes = level_points(chain, np.zeros(2))
    boxes = boxes[is_peak(chain, boxes.centres, 4 * boxes.widths, 0.1)]
    # Every point of a wall may be a peak along the axes, so those come last.
    walled = (log_at(chain.target, boxes.centres + 4 * directions(2)[:, None] * boxes.widths) == -math.inf).any(axis=0)
    points = boxes.centres[np.lexsort((-log_at(chain.target, boxes.centres), walled))]
    for _ in range(4):
        if not len(points):
            break
        box = box_around(chain, points[0], 40.0, 4.0)
        if (rate := _escape(chain, edges, box)) < 0.9 * slack:
            return SlowPlace(points[0], rate)
        points = points[((points < box.lo) | (points > box.hi)).any(axis=1)]
    return None


def _escape(chain: PartitionedChain, edges: list[Floats], box: Boxes) -> float:
    """1 less the norm of the table's block in a box. The grid reaches across the bulk; inf if it is too coarse."""
    marks, inside = [], []
    for axis, lo, hi in zip(edges, box.lo[0], box.hi[0], strict=True):
        across = np.linspace(min(axis[0], lo), max(axis[-1], hi), 120)
        marks.append(np.unique(np.concatenate([axis, across, np.linspace(lo, hi, 41)])))
        inside.append((marks[-1][:-1] >= lo) & (marks[-1][1:] <= hi))
    block = Table(chain, marks).normalised[np.ix_(*inside)]
    resolved = max((block**2).sum(axis=axis).max() for axis in range(2)) < 2 * _RETURN
    return max(1 - _norm(block), 0.0) if resolved else math.inf


def gibbs_spectrum(chain: PartitionedChain, slack: float) -> tuple[float, float, float]:
    """Return the gap, 1 - beta and 1 less the eigenvalue modulus, for a maximal correlation of 1 - slack."""
    assert isinstance(chain.moves, Gibbs)
    rho, proposal_rate = 1 - slack, float(chain.proposal_rate)
    if chain.moves.scan == "random":
        gap = proposal_rate * slack / 2
        margin = -math.expm1(-gap) if chain.continuous_time else gap
        return gap, margin, margin
    # On the plane of the two singular functions a sweep acts as this matrix, and elsewhere it does less.
    sweep = proposal_rate * (np.array([[rho**2, rho * math.sqrt(1 - rho**2)], [0.0, 0.0]]) - np.eye(2))
    step = expm(sweep) if chain.continuous_time else np.eye(2) + sweep
    modulus = proposal_rate * (1 - rho**2)
    return (
        proposal_rate * (1 - rho * (1 + rho) / 2),
        1 - float(np.linalg.norm(step, 2)),
        -math.expm1(-modulus) if chain.continuous_time else modulus,
    )
