"""Bounds on the moves between each pair of a window's cells, for the chain without `lazy`.

Nothing is read at a point, so a spike between grid points weakens the bounds and cannot falsify them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.density import Cells
from mcbound.models.reals.proposals import NormalSteps
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import EPS, Bools, Floats
from mcbound.numerics.interval import Interval
from mcbound.results import Fact
from mcbound.theorems.reals.mean_rates import MeanRates
from mcbound.theorems.reals.sharing import shared
from mcbound.theorems.reals.window import Window, outer_cells, outward_moves

_DEEPEST = -1e5
"""Upper bounds on logs are raised to this, so that sums of them keep their digits."""
_ROWS = 64
_FAINT = 10.0
"""In a band, c_ij is 0 where log q is this far below its peak. The band reaches 14 below it, so c stays symmetric."""


class LowerRates(NamedTuple):
    """What comes of c_ij <= f_x(y)/h(y), with each mass pi_i known to lie in [lo_i, hi_i]."""

    total: Floats
    """For every cell i, a lower bound on d_i: the sum of c_ij lo_j over the tight cells j."""
    shares: Floats
    """The share t_i of that which counts towards d + W."""
    raised: Floats
    """The same sum, with each c_ij raised as the shares allow."""
    symmetric: Any
    """Between tight cells: the raised c_ij, times lo_i lo_j / sqrt(hi_i hi_j)."""
    from_loose: Any
    """From each loose cell i to each tight cell j: c_ij hi_i."""


@dataclass(frozen=True, eq=False)
class CellPairs:
    """The enclosures that the theorems on cells share. None of them means anything unless `partition` holds."""

    chain: RealChain
    window: Window

    @cached_property
    def partition(self) -> Fact:
        """Whether the window's boxes tile the space, and its cells have a positive and finite mass."""
        claim = "the cells and the boxes outside them cover the space"
        if not self.window.tiles(self.chain):
            return Fact(claim, False, "their corners do not cancel")
        if not (-math.inf < self.cells.total.lo and self.cells.mass.hi.max() < math.inf):
            return Fact(claim, None, "intervals could not enclose the cells' mass")
        return Fact(claim, True, "exactly, since their signed corners cancel")

    @cached_property
    def cells(self) -> Cells:
        """The target on the cells where it is not 0."""
        return self._all[self.kept]

    @property
    def kept(self) -> Bools:
        """Which of the window's boxes those are."""
        return ~self._all.empty

    @cached_property
    def _all(self) -> Cells:
        return self.chain.target.on(self.window.inside)

    @cached_property
    def mass(self) -> Interval:
        """The log of each cell's mass. No bound depends on the scale of h, so the masses are made to sum to about 1."""
        mass = self.cells.mass - float(self.cells.total.lo)
        return Interval(np.where(mass.lo > _DEEPEST, mass.lo, -np.inf), np.maximum(mass.hi, _DEEPEST))

    @cached_property
    def _top(self) -> Floats:
        """An upper bound on log h in each cell, on the same scale."""
        return np.asarray(np.maximum((self.cells.level - float(self.cells.total.lo)).hi, _DEEPEST))

    @cached_property
    @np.errstate(all="ignore")
    def tight(self) -> Bools:
        """Which cells are not loose."""
        return np.asarray(self.mass.hi - self.mass.lo < self.window.looseness)

    @cached_property
    def error(self) -> float:
        """The relative error of any exponential of a sum of logs here, and of a row's sum of them.

        Let L be the greatest size of a log mass, level or volume. Unless the exponential is 0, no partial sum is larger
        than 4 (L + 750). There are at most 7 additions, each of which errs by EPS/2 of that; the rest is for `exp`.
        """
        logs = np.concatenate([self._top, self.mass.hi, self.mass.lo[self.tight], self.cells.boxes.log_volumes.hi])
        return float(EPS * (16 * (np.abs(logs[np.isfinite(logs)]).max() + 750) + 2 * len(self.cells)))

    @cached_property
    def _outer(self) -> Cells:
        return shared(outer_cells, self.chain, self.window.outside, self.window.radius)

    @cached_property
    def outward(self) -> tuple[Floats, Floats]:
        """For each cell, upper bounds on the chance of moving outside, and on -W."""
        return outward_moves(self.chain, self.window.v, self.cells, self._outer)

    @cached_property
    def _means(self) -> Boxes:
        return self.chain.steps.mean_boxes(self.cells.boxes)

    @cached_property
    def blocks(self) -> list[tuple[slice, slice]]:
        """Runs of cells, each with the run that it is paired with. A band holds every z in `steps.pieces(2)`."""
        boxes, steps, size = self.cells.boxes, self.chain.steps, len(self.cells)
        runs = [slice(first, min(first + _ROWS, size)) for first in range(0, size, _ROWS)]
        if not self.window.banded:
            return [(rows, slice(0, size)) for rows in runs]
        pull = max((boxes.lo - self._means.lo).max(), (self._means.hi - boxes.hi).max(), 0.0)
        # The factor covers rounding.
        reach = 1.001 * (pull + steps.scales.hi[0] * steps.pieces(2)[0][-1])
        lo, hi = boxes.lo[:, 0], boxes.hi[:, 0]
        firsts, lasts = np.searchsorted(hi, lo - reach), np.searchsorted(lo, hi + reach, "right")
        return [(rows, slice(int(firsts[rows.start]), int(lasts[rows.stop - 1]))) for rows in runs]

    @cached_property
    def _mean_rates(self) -> MeanRates | None:
        steps = self.chain.steps
        if self.window.enough < math.inf and isinstance(steps, NormalSteps) and not steps.means:
            return MeanRates(steps, self.cells, self._top)
        return None

    def _both_ways(self, bound: Callable[[Boxes, Boxes], Floats], rows: slice, columns: slice) -> tuple[Floats, Floats]:
        """A bound on log q from the rows to the columns, and back."""
        forth = bound(self._means[rows], self.cells.boxes[columns])
        return forth, bound(self._means[columns], self.cells.boxes[rows]).T if self.chain.steps.means else forth

    @cached_property
    @np.errstate(all="ignore")
    def lower(self) -> LowerRates:
        """The rates of the chain on cells, from f_x(y)/h(y) = min(q(x, y)/h(y), q(y, x)/h(x))."""
        mass, tight, banded = self.mass, self.tight, self.window.banded
        least = np.where(tight, mass.lo, -np.inf)
        weights, total, symmetric, from_loose = least - mass.hi / 2, np.empty(len(tight)), [], []

        ranks = np.cumsum(tight, dtype=np.int32) - np.int32(1)

        def widen(block: Floats, columns: slice) -> Any:
            if not banded:
                return block[:, tight]
            kept = (block != 0) & tight[columns]
            starts = np.append(0, np.cumsum(np.count_nonzero(kept, axis=1))).astype(np.int32)
            entries = block[kept], np.broadcast_to(ranks[columns], kept.shape)[kept], starts
            return csr_array(entries, shape=(len(block), ranks[-1] + 1))

        def sums(logs: Floats, columns: slice, factors: Floats | float = 1.0) -> Floats:
            return np.asarray((np.exp(logs + least[columns]) * factors).sum(axis=1) * (1 - self.error))

        shares, raised = np.ones(len(tight)), np.empty(len(tight)) if self._mean_rates else total
        if self._mean_rates:
            total[:] = np.concatenate([sums(self._log_rates(*block), block[1]) for block in self.blocks])
            shares[tight] = np.clip(np.nan_to_num((self.window.enough + self.outward[1]) / total, nan=1), 0, 1)[tight]
        for rows, columns in self.blocks:
            logs = self._log_rates(rows, columns)
            flows = np.exp(logs + (weights[rows, None] + weights[columns]))
            if self._mean_rates:
                factors = self._mean_rates.factors(rows, columns, shares)
                raised[rows] = sums(logs, columns, factors)
                flows *= factors
            else:
                total[rows] = sums(logs, columns)
            symmetric.append(widen(flows[tight[rows]], columns))
            from_loose.append(widen(np.exp(logs[~tight[rows]] + mass.hi[rows][~tight[rows], None]), columns))
        stacks = (vstack(parts, "csr") if banded else np.vstack(parts) for parts in (symmetric, from_loose))
        return LowerRates(total, shares, raised, *stacks)

    def _log_rates(self, rows: slice, columns: slice) -> Floats:
        steps = self.chain.steps
        forth, back = self._both_ways(steps.log_least, rows, columns)
        logs = np.minimum(forth - self._top[columns], back - self._top[rows, None])
        if self.window.banded:
            logs[np.minimum(forth, back) < steps.log_peak.lo - _FAINT] = -np.inf
        return np.asarray(logs)

    @cached_property
    @np.errstate(all="ignore")
    def upper(self) -> list[tuple[slice, slice, Floats]]:
        """Block by block, upper bounds on the integral of h(x) f_x(y) over cell i x cell j, but for `error`."""
        most, volumes, found = self.mass.hi, self.cells.boxes.log_volumes.hi, []
        for rows, columns in self.blocks:
            forth, back = self._both_ways(self.chain.steps.log_most, rows, columns)
            if self._mean_rates:
                forth = back = np.fmin(
                    forth, self._mean_rates.log_mean_shape(rows, columns) + self.chain.steps.log_peak.hi
                )
            logs = np.minimum(forth + most[rows, None] + volumes[columns], back + most[columns] + volumes[rows, None])
            found.append((rows, columns, np.exp(logs) + 1e-300))
        return found

    @cached_property
    def unpaired(self) -> Floats:
        """The same from each cell to the outside; and twice past the band, since (a - b)^2 <= 2 a^2 + 2 b^2."""
        past_the_band = 2 * self.chain.steps.pieces(2)[2] * self.window.banded
        return np.asarray(np.exp(self.mass.hi) * (self.outward[0] + past_the_band) + 1e-300)

    @property
    def numbers(self) -> tuple[tuple[str, float | int | str], ...]:
        """What --explain prints of the window."""
        rate, space = self.chain.proposal_rate, self.chain.space
        return (
            ("window", space.spell_box(self.cells.boxes.hull())),
            ("cells", len(self.cells)),
            *[("paired cells", "those within a step of each other")] * self.window.banded,
            *[("outer radius of the boxes outside", self.window.radius)] * bool(space.unbounded.any()),
            *[("t_i d_i + W_i is held to", self.window.enough)] * (self.window.enough < math.inf),
            *[("times the chance of a proposal", float(rate))] * (rate < 1),
        )

    @property
    def vectors(self) -> tuple[tuple[str, Floats], ...]:
        """The same for its arrays."""
        return (*self.cells.boxes.listed("the cells"), *self.window.outside.listed("the boxes outside"))
