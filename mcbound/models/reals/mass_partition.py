"""Find a density's mass, wherever it lies and whatever its scale, by branch and bound.

The space is cut into cells, and a cell is cut again while intervals allow it both mass and variation. So a
spike that no grid would meet is found, or else stays in the upper bound of its cell. The *depth* of a cell
is the log of the total mass over its own.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from mcbound.enclosure.sums import RADIUS
from mcbound.errors import InputError, LimitError
from mcbound.formula.expr import add, call, terms_of, var
from mcbound.models.reals.boxes import Boxes, product
from mcbound.models.reals.density import NOTHING, Cells, LogDensity
from mcbound.models.reals.space_ends import End, Horizon, enclose_far, ends_of
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.interval import Interval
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
_RADII = 2.0 ** np.array([0, 6, 14, 26, 58, 250])
"""Over the first radius, those to which cells may reach."""

_SPARE = Fraction(1, 64)


@dataclass(frozen=True, eq=False)
class MassPartition:
    density: LogDensity
    cells: Cells
    """They cover the space out to `radius`."""
    radius: float
    beyond: float
    """A bound on the log of the mass further out; NaN if the density may be undefined there."""

    @cached_property
    def depths(self) -> Floats:
        """Each cell is at least this deep."""
        return np.asarray(self.cells.total.lo - self.cells.mass.hi)

    @cached_property
    def total(self) -> Interval:
        """The log of the integral."""
        return self.with_rest(self.cells.total)

    def with_rest(self, mass: Interval) -> Interval:
        """A log mass, plus that beyond the cells."""
        rest = Interval(-math.inf, self.beyond if self.beyond < math.inf else math.inf)
        return iv.log_add_exp(mass, rest) if self.beyond != -math.inf else mass

    @cached_property
    def heavy(self) -> Cells:
        """The cells that are seen to hold mass. Intervals alone may overstate it."""
        cells, depth = self.cells, DEPTH[len(self.density.space)]
        seen = self.density.at(cells.boxes.centres) + cells.boxes.log_volumes.hi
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
        shares = np.exp(self.density.at(spikes.centres) + spikes.log_volumes.hi - self.cells.total.lo)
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
        seen = self.density.at(cells.boxes.centres) + cells.boxes.log_volumes.hi
        return float(np.logaddexp.reduce(np.clip(seen, cells.mass.lo, cells.mass.hi)))

    @cached_property
    def singular(self) -> bool:
        """Whether the density seems to be unbounded."""
        at, boxes = self.density.at, self.cells.boxes[self.cells.level.hi == math.inf]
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
        best = int(np.argmax(self.density.at(boxes.centres)))
        point, reach = boxes.centres[best], boxes.widths[best]
        digits = [6 - math.floor(math.log10(width)) for width in reach]
        pattern = product([np.array([0, *np.arange(-8, 9)]) / 4] * len(point))
        for _ in range(9):
            trials = np.clip(point + reach * pattern, self.density.space.low.hi, self.density.space.high.lo)
            point, reach = trials[np.argmax(self.density.at(trials))], reach / 6
        short = np.array([round(x, k) + 0.0 for x, k in zip(point.tolist(), digits, strict=True)])
        return short if self.density.at(short) > self.density.at(point) - 1e-6 else point

    @cached_property
    def valid(self) -> Fact:
        space, cells = self.density.space, self.cells
        claim = f"{self.density.what} is defined, nonnegative and integrable"
        if (doubtful := ~cells.defined | (cells.mass.hi == math.inf)).any():
            place = space.spell(cells.boxes.centres[np.argmax(doubtful)])
            return Fact(claim, None, f"intervals could not bound it near {place}")
        if not self.beyond < math.inf:
            return Fact(claim, None, "order arithmetic could not bound its tails")
        tails = f", and by order arithmetic beyond a distance of {self.radius:.3g}" * bool(space.unbounded.any())
        return Fact(claim, True, f"by intervals on {len(cells):,} cells{tails}")

    def finer(self, count: int) -> Cells:
        """About so many more cells, placed to pin down the mass."""
        cells, power = self.cells, 1 / len(self.density.space)
        with np.errstate(all="ignore"):
            doubt = np.exp(np.minimum(-self.depths, 0.0)) * np.fmin(cells.mass.hi - cells.mass.lo, 1.0)
        share = doubt ** (1 / (1 + 2 * power))
        counts = np.ceil((count * share / (share.sum() + 1e-300)) ** power)
        return cells[counts <= 1] + self.density.on(cells.boxes[counts > 1].split(counts[counts > 1, None])[0])


@np.errstate(all="ignore")
def survey(density: LogDensity) -> MassPartition:
    """Refuses a density that is negative or undefined somewhere, 0 everywhere, or not integrable."""
    space, horizon = density.space, Horizon(density.space)
    depth = DEPTH[len(space)]
    radii = 64 * 2.0 ** np.ceil(np.log2(max(1.0, *np.abs(horizon.origin) * space.unbounded))) * _RADII
    beyond = _far_masses(density, radii) if space.unbounded.any() else np.full(len(radii), -math.inf)
    cells, reach = _checked(density, horizon.shell(0.0, radii[0]).split(_PIECES[len(space)])[0]), 0
    for turn in range(_ROUNDS):
        if len(cells) > _MOST_CELLS:
            break
        fresh = []
        if beyond[-1] < math.inf:
            further = not beyond[reach] <= cells.total.lo - depth
        else:
            further = reach < 3 or _spills(density, cells, radii[reach], depth)
        if further and reach + 1 < len(radii):
            inner = 2.0 ** np.arange(math.log2(radii[reach]), math.log2(radii[reach + 1]), 2)
            fresh, reach = [horizon.shell(r, 4 * r) for r in inner], reach + 1
        chosen = _to_cut(density, cells, patient=turn < _PATIENCE)
        if not (fresh or chosen.any()):
            break
        boxes = Boxes.join(*fresh, cells.boxes[chosen].split(_counts(cells[chosen]))[0])
        cells = cells[~chosen] + _checked(density, boxes)
    found = MassPartition(density, cells, float(radii[reach]), float(beyond[reach]))
    if not cells.total.lo > NOTHING:
        location = density.written.formula.location
        if cells.empty.all() and found.beyond < NOTHING:
            raise InputError(f"{density.what} is 0 everywhere; it needs some mass", location)
        raise LimitError(f"found no region where {density.what} is positive; check it, or narrow the range", location)
    if not found.total.hi < math.inf:
        _refuse_if_infinite(found)
    return found


def _checked(density: LogDensity, boxes: Boxes) -> Cells:
    cells = density.on(boxes)
    if not cells.defined.all():
        points = boxes.centres[~cells.defined]
        density.refuse_if_undefined(points[np.argsort(np.abs(points).sum(axis=1))])
    return cells


def _to_cut(density: LogDensity, cells: Cells, patient: bool) -> Bools:
    """The heaviest of the rough cells, by both bounds, so that cells which never improve starve no others."""
    size, boxes = len(density.space), cells.boxes
    depths = np.nan_to_num(cells.total.lo - cells.mass.hi, nan=np.inf, posinf=np.inf, neginf=-np.inf)
    rough = cells.level.hi - cells.level.lo
    limit = np.where(np.isfinite(rough), DEPTH[size], _EDGE_DEPTH[size])
    wanted = (depths < limit) & (rough > size + np.maximum(depths, 0.0) / 4) & (cells.mass.hi > NOTHING)
    if not patient and (hopeless := cells.mass.hi == math.inf).sum() > 8**size:
        wanted &= ~hopeless | (cells.mass.lo > cells.total.lo - DEPTH[size])
    rows = np.flatnonzero(wanted & (boxes.most_pieces >= 2).any(axis=1))
    chosen = np.zeros(len(cells), dtype=bool)
    chosen[rows[np.argsort(depths[rows], kind="stable")[: _BATCH[size]]]] = True
    if len(rows) > _BATCH[size]:
        seen = density.at(boxes.centres[rows]) + boxes[rows].log_volumes.hi
        chosen[rows[np.argsort(-seen, kind="stable")[: _BATCH[size]]]] = True
    return chosen


def _counts(cells: Cells) -> Floats:
    """Cut across the axes along which the density moves most."""
    swing, most = cells.swing, _PIECES[cells.swing.shape[1]]
    top = np.where(cells.boxes.most_pieces >= 2, swing, 0.0).max(axis=1, keepdims=True)
    share = np.where(np.isinf(top), np.where(np.isinf(swing), 1.0, 0.5 * (swing > 1)), swing / top)
    return np.asarray(np.ceil(np.nan_to_num(share, nan=1.0) * np.clip(np.ceil(top), 2, most)))


def _spills(density: LogDensity, cells: Cells, radius: float, depth: float) -> bool:
    """Whether the outermost cells are seen to hold mass."""
    boxes, space = cells.boxes, density.space
    far = np.abs(boxes.centres - Horizon(space).origin)[:, space.unbounded] > radius / 4
    outer = np.flatnonzero(far.any(axis=1))
    seen = density.at(boxes.centres[outer]) + boxes[outer].log_volumes.hi
    return bool((seen >= cells.total.lo - depth).any())


def _far_masses(density: LogDensity, radii: Floats) -> Floats:
    """For each radius, a bound on the log mass beyond it, from one on h r^(k + spare) with k unbounded axes."""
    space, horizon = density.space, Horizon(density.space)
    weight = (int(space.unbounded.sum()) + _SPARE) * call("log", var(RADIUS))
    joint = add(*(term for term in terms_of(density.log) if len(term.variables) > 1))
    priors = add(*(term for term in terms_of(density.log) if len(term.variables) <= 1))
    # Half of each radius, since the cells' outer edges are rounded.
    near = radii[:, None] / 2
    directions, worst = horizon.directions(16), np.full(len(radii), -math.inf)
    extent = Interval(np.where(directions.widths > 0, directions.widths, 1.0).prod(axis=1).sum() * 1.01)
    for last in (False, False, True):
        far = partial(enclose_far, radius=near, others=space.ranges(directions.lo, directions.hi))
        found = far(horizon.chart(density.log) + weight).hi
        if joint.variables and not (found < math.inf).all():
            # A likelihood whose leading order may vanish would hide the priors.
            found = np.fmin(found, (far(horizon.chart(joint)) + far(horizon.chart(priors) + weight)).hi)
        found = np.where(far(horizon.chart(density.support)).hi == 0, -math.inf, found)
        again = ~(found[-1] < math.inf) & (len(space) > 1) & (not last)
        worst = np.maximum(worst, found[:, ~again].max(axis=1, initial=-math.inf))
        if not again.any():
            break
        directions = directions[again].split(8)[0]
    spare = Interval.of(_SPARE)
    return np.asarray((worst - spare * Interval(near[:, 0]).log() + (extent / spare).log()).hi)


def diverges(density: LogDensity, end: End, strips: Boxes) -> Bools:
    """Return, for each strip, whether the integral along it towards an end is shown to be infinite.

    It is if the density is at least c/r there, or c r at a finite end.
    """
    return np.asarray(end.enclose(density.log, end.beyond(strips), -1 if end.finite else 1).lo > -math.inf)


def _refuse_if_infinite(found: MassPartition) -> None:
    density = found.density
    for end in ends_of(density.space):
        if diverges(density, end, found.strips).any():
            remedy = (
                "end the range short of that, or make it grow more slowly"
                if end.finite
                else ("bound the range, or make it fall faster")
            )
            raise InputError(
                f"{density.what} is not integrable: its mass grows without limit as {end}, so it is no "
                f"distribution; {remedy} there",
                density.written.formula.location,
            )
