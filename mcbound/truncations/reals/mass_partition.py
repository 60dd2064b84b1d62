"""Find a density's mass, wherever it lies and whatever its scale, by branch and bound.

The space is cut into cells, and a cell is cut again while intervals allow it both mass and variation. So a
spike that no grid would meet is found, or else stays in the upper bound of its cell. The *depth* of a cell
is the log of the total mass over its own. No proof trusts this search: each encloses the boxes again.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mcbound.errors import InputError, LimitError
from mcbound.hypotheses.reals.refusals import refuse_if_infinite, refuse_if_undefined
from mcbound.hypotheses.reals.valid_density import valid_density
from mcbound.models.reals.boxes import Boxes, product
from mcbound.models.reals.cover import Cover, log_mass_beyond
from mcbound.models.reals.density import NOTHING, Cells, LogDensity
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.space_ends import PolarChart, ends_of
from mcbound.numerics.arrays import Bools, Floats
from mcbound.results import Fact

DEPTH = {1: 100.0, 2: 18.0}
"""By dimension: how far down the mass is followed."""

_EDGE_DEPTH = {1: 25.0, 2: 8.0}
"""The same for cells that touch a zero or a jump, which never get smooth."""
_PILE = {1: 2e-3, 2: 2e-2}
"""The share of the mass that may lie in cells with no bound."""
_PIECES = {1: 8, 2: 4}
_BATCH = {1: 128, 2: 400}
_ROUNDS = 80
_PATIENCE = 8
"""Rounds for which cells with no bound at all are cut, even if there are many."""
_MOST_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class MassPartition:
    """Cells that are finest where a density has its mass, and what they suggest about it."""

    density: LogDensity
    cells: Cells
    """They cover the space out to `radius`."""
    radius: float

    @property
    def beyond(self) -> float:
        """A bound on the log of the mass further out."""
        return log_mass_beyond(self.density, self.radius)

    @cached_property
    def depths(self) -> Floats:
        """A lower bound on the depth of each cell."""
        return np.asarray(self.cells.total.lo - self.cells.mass.hi)

    @cached_property
    def heavy(self) -> Cells:
        """The cells that are seen to hold mass. Intervals alone may overstate it."""
        cells, depth = self.cells, DEPTH[len(self.density.space)]
        seen = log_at(self.density, cells.boxes.centres) + cells.boxes.log_volumes.hi
        vague = cells.mass.hi > cells.total.lo + 1
        depths = cells.total.lo - np.where(vague, seen, cells.mass.hi)
        return cells[depths <= max(depth, depths.min())]

    @cached_property
    def contained(self) -> bool:
        """Whether the mass is seen to end within the radius."""
        return self.beyond < self.cells.total.lo - 12 or not _spills(self.density, self.cells, self.radius, 12.0)

    @cached_property
    def pile(self) -> Floats | None:
        """A point at which cells with no bound on their mass hold a share that matters, if there is one."""
        spikes = self.cells.boxes[self.cells.mass.hi == math.inf]
        shares = np.exp(log_at(self.density, spikes.centres) + spikes.log_volumes.hi - self.cells.total.lo)
        matters = shares.sum() > _PILE[len(self.density.space)]
        return spikes.centres[shares.argmax()] if matters and self.singular else None

    @cached_property
    def log_total(self) -> float:
        """An estimate of the log of the integral."""
        return self._log_total(1.0)

    @cached_property
    def log_total_error(self) -> float:
        """How far `log_total` may be off, from what a quarter of the cells give."""
        return abs(self.log_total - self._log_total(0.25))

    def _log_total(self, share: float) -> float:
        cells = self.finer(int(share * min(4000 * len(self.density.space) ** 2, 20_000_000 // self.density.size)))
        # Cells stay wide where intervals already have their mass, and there the midpoint rule is poor.
        seen = log_at(self.density, cells.boxes.centres) + cells.boxes.log_volumes.hi
        return float(np.logaddexp.reduce(np.clip(seen, cells.mass.lo, cells.mass.hi)))

    @cached_property
    def singular(self) -> bool:
        """Whether the density seems to be unbounded."""
        at, boxes = partial(log_at, self.density), self.cells.boxes[self.cells.level.hi == math.inf]
        if not len(boxes) or self.valid.holds:
            return bool(len(boxes))
        top = np.argmax(at(boxes.centres))
        point, reach = boxes.centres[top], 1e6 * boxes.widths[top]
        # A logarithm never gets high in floats, but it still climbs where a bounded density is flat.
        near = (reach < 1e-4 * self.strips.widths[0]).all()
        climbs = near and at(point) > at(np.array([point - reach, point + reach])).max() + 0.02
        return bool(at(point) > np.median(at(self.strips.centres)) + (0 if climbs else 10))

    @cached_property
    def strips(self) -> Boxes:
        """A few of the heaviest cells, along which to look towards the ends."""
        return self.cells.boxes[np.argsort(-self.cells.mass.lo)[:8]]

    @cached_property
    def mode(self) -> Floats:
        """A highest point; if there is none, the middle of the heaviest cell."""
        if self.singular:
            return np.array(self.strips.centres[0])
        boxes = self.heavy.boxes
        best = int(np.argmax(log_at(self.density, boxes.centres)))
        point, reach = boxes.centres[best], boxes.widths[best]
        digits = [6 - math.floor(math.log10(width)) for width in reach]
        pattern = product([np.array([0, *np.arange(-8, 9)]) / 4] * len(point))
        for _ in range(9):
            trials = np.clip(point + reach * pattern, self.density.space.low.hi, self.density.space.high.lo)
            point, reach = trials[np.argmax(log_at(self.density, trials))], reach / 6
        short = np.array([round(x, k) + 0.0 for x, k in zip(point.tolist(), digits, strict=True)])
        return short if log_at(self.density, short) > log_at(self.density, point) - 1e-6 else point

    @cached_property
    def valid(self) -> Fact:
        """Whether these cells prove that the formula is a density."""
        return valid_density(self.density, Cover(self.cells.boxes, self.radius))

    def cover(self, count: int) -> Cover:
        """Return a cover with about so many more boxes, placed to pin down the mass."""
        kept, pieces = self._cut(count)
        return Cover(Boxes.join(kept.boxes, pieces), self.radius)

    def finer(self, count: int) -> Cells:
        """Return the cells of that cover."""
        kept, pieces = self._cut(count)
        return kept + self.density.on(pieces)

    def _cut(self, count: int) -> tuple[Cells, Boxes]:
        cells, power = self.cells, 1 / len(self.density.space)
        with np.errstate(all="ignore"):
            doubt = np.exp(np.minimum(-self.depths, 0.0)) * np.fmin(cells.mass.hi - cells.mass.lo, 1.0)
        share = doubt ** (1 / (1 + 2 * power))
        counts = np.ceil((count * share / (share.sum() + 1e-300)) ** power)
        return cells[counts <= 1], cells.boxes[counts > 1].split(counts[counts > 1, None])[0]


@np.errstate(all="ignore")
def partition_mass(density: LogDensity, depth: float = 0.0) -> MassPartition:
    """Return cells that show where a density's mass is. Refuses one that is seen to be no density.

    The mass is followed down to `depth`, if that is more than usual.
    """
    depth = max(depth, DEPTH[len(density.space)])
    polar = PolarChart(density.space)
    radii, reach = polar.radii.tolist(), 0
    cells = _checked(density, polar.shell(0.0, radii[0]).split(_PIECES[len(density.space)])[0])
    # The region grows while its cells are cut, since how far to go depends on the mass found so far.
    for turn in range(_ROUNDS):
        if len(cells) > _MOST_CELLS:
            break
        further = reach + 1 < len(radii) and _may_lie_beyond(density, cells, radii, reach, depth)
        chosen = _to_cut(density, cells, depth, patient=turn < _PATIENCE)
        if not (further or chosen.any()):
            break
        pieces = cells.boxes[chosen].split(_counts(cells[chosen]))[0]
        boxes, reach = Boxes.join(polar.shells(radii[reach], radii[reach + further]), pieces), reach + further
        cells = cells[~chosen] + _checked(density, boxes)
    found = MassPartition(density, cells, radii[reach])
    if not cells.total.lo > NOTHING:
        location = density.written.formula.location
        if cells.empty.all() and found.beyond < NOTHING:
            raise InputError(f"{density.what} is 0 everywhere; it needs some mass", location)
        raise LimitError(f"found no region where {density.what} is positive; check it, or narrow the range", location)
    if not (cells.total.hi < math.inf and found.beyond < math.inf):
        refuse_if_infinite(density, found.strips)
    return found


def _may_lie_beyond(density: LogDensity, cells: Cells, radii: list[float], reach: int, depth: float) -> bool:
    """Whether mass that matters may lie past radii[reach]: by order arithmetic if that works at all, else by sight."""
    if log_mass_beyond(density, radii[-1]) < math.inf:
        return not log_mass_beyond(density, radii[reach]) <= cells.total.lo - depth
    return reach < 3 or _spills(density, cells, radii[reach], depth)


def _checked(density: LogDensity, boxes: Boxes) -> Cells:
    cells = density.on(boxes)
    for end in (end for end in ends_of(density.space) if end.finite and len(density.space) > 1):
        # Order arithmetic works only this near to a singular end, and even cuts would take long to get there.
        wide = ~cells.defined & end.touches(cells.boxes) & (cells.boxes.widths[:, end.axis] > 0.3)
        if wide.any() and abs(end.outermost) < 1e9:
            near, rest = end.beyond(cells.boxes[wide], 4.0), cells.boxes[wide]
            (rest.hi if end.side > 0 else rest.lo)[:, end.axis] = (near.lo if end.side > 0 else near.hi)[:, end.axis]
            cells = cells[~wide] + density.on(Boxes.join(near, rest))
    boxes = cells.boxes
    if not cells.defined.all():
        points = boxes.centres[~cells.defined]
        refuse_if_undefined(density, points[np.argsort(np.abs(points).sum(axis=1))])
    return cells


def _to_cut(density: LogDensity, cells: Cells, depth: float, patient: bool) -> Bools:
    """The heaviest of the rough cells, by both bounds, so that cells which never improve starve no others."""
    size, boxes = len(density.space), cells.boxes
    depths = np.nan_to_num(cells.total.lo - cells.mass.hi, nan=np.inf, posinf=np.inf, neginf=-np.inf)
    rough = cells.level.hi - cells.level.lo
    limit = np.where(np.isfinite(rough), depth, _EDGE_DEPTH[size] + depth - DEPTH[size])
    wanted = (depths < limit) & (rough > size + np.maximum(depths, 0.0) / 4) & (cells.mass.hi > NOTHING)
    if not patient and (hopeless := cells.mass.hi == math.inf).sum() > 8**size:
        wanted &= ~hopeless | (cells.mass.lo > cells.total.lo - DEPTH[size])
    rows = np.flatnonzero(wanted & (boxes.most_pieces >= 2).any(axis=1))
    chosen = np.zeros(len(cells), dtype=bool)
    chosen[rows[np.argsort(depths[rows], kind="stable")[: _BATCH[size]]]] = True
    if len(rows) > _BATCH[size]:
        seen = log_at(density, boxes.centres[rows]) + boxes[rows].log_volumes.hi
        chosen[rows[np.argsort(-seen, kind="stable")[: _BATCH[size]]]] = True
    return chosen


def _counts(cells: Cells) -> Floats:
    """Cut across the axes along which the density moves most."""
    variation, most = cells.variation, _PIECES[cells.variation.shape[1]]
    top = np.where(cells.boxes.most_pieces >= 2, variation, 0.0).max(axis=1, keepdims=True)
    share = np.where(np.isinf(top), np.where(np.isinf(variation), 1.0, 0.5 * (variation > 1)), variation / top)
    return np.asarray(np.ceil(np.nan_to_num(share, nan=1.0) * np.clip(np.ceil(top), 2, most)))


def _spills(density: LogDensity, cells: Cells, radius: float, depth: float) -> bool:
    """Whether the outermost cells are seen to hold mass."""
    boxes, space = cells.boxes, density.space
    far = np.abs(boxes.centres - PolarChart(space).origin)[:, space.unbounded] > radius / 4
    outer = np.flatnonzero(far.any(axis=1))
    seen = log_at(density, boxes.centres[outer]) + boxes[outer].log_volumes.hi
    return bool((seen >= cells.total.lo - depth).any())
