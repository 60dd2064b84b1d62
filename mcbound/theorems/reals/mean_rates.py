"""Rates between cells that are accurate to second order in their width, for a normal random walk.

On cell i x cell j let k(x, y) = f_x(y)/h(y) be at least c, and take means under h(x) h(y). Let g = u(x) - u(y) have
mean D and variance s. For any t in [0, 1], the Cauchy-Schwarz inequality applied to k - t c gives

    mean of k g^2  >=  t c (D^2 + s) + D^2 / mean of 1/(k - t c).

So a pair that keeps only the share t of its weight on s has nearly the harmonic mean of k as its weight on D^2.

Now k = q(x, y) / max(h(x), h(y)) is at least c e^l. Here l is what log q exceeds its least value by, plus what log h in
the higher cell falls short of its top by, but no more than the difference of the two tops. Let l lie in [0, R] and have
a mean of at least p R. As 1/(e^l - t) is convex and falls, it is below its chord. The weight on D^2 is then at least c
times 1 + (1 - t) p E / (1 - t + (1 - p) E), where E = e^R - 1.

If log h varies by r on a cell, its mean under h is at most log(mass/volume) + r^2/8, by Hoeffding's lemma.
In half-widths, a coordinate less the centre's has a mean within tanh(r/4) of 0, and a mean square below e^r/3.
The same lemma bounds the mean of q from above.
"""

import numpy as np

from mcbound.models.reals.density import Cells
from mcbound.models.reals.proposals import NormalSteps
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval

_SLACK = 1e-6
"""It covers all rounding, since each cell that counts is wider than 1e-8 of its distance from 0."""


class MeanRates:
    """Bounds on means over pairs of cells. `tops` are the bounds on log h that c_ij is made from."""

    @np.errstate(all="ignore")
    def __init__(self, steps: NormalSteps, cells: Cells, tops: Floats) -> None:
        boxes, ranges = cells.boxes, (Interval(cells.level.hi) - cells.level.lo).hi + _SLACK
        counts = (ranges < 50) & (boxes.widths > 1e-8 * np.maximum(-boxes.lo, boxes.hi)).all(axis=1)
        self.tops, self.counts, self.ranges = tops, counts, np.where(counts, ranges, 1.0)
        fall = (Interval(cells.level.hi) - cells.mass.hi + boxes.log_volumes).lo - self.ranges**2 / 8
        self.falls = np.clip(np.nan_to_num(fall / self.ranges), 0.0, 1.0)
        self.centres, self.halves = (
            np.ascontiguousarray((x / steps.scales.mid).T) for x in (boxes.centres, boxes.widths / 2)
        )
        offsets = self.halves * np.tanh(self.ranges / 4)
        self.clear = self.halves - offsets
        self.squares = self.halves**2 * np.minimum(np.exp(self.ranges) / 3, 1.0) + offsets**2

    @np.errstate(all="ignore")
    def factors(self, rows: slice, columns: slice, shares: Floats) -> Floats:
        """Return exactly symmetric factors for c_ij, with t the greater of the two cells' shares."""
        spares = np.where(self.counts, 1 - shares, 0.0)
        above = self.tops[rows, None] - self.tops[columns]
        first, second = np.clip(above, 0.0, self.ranges[rows, None]), np.clip(-above, 0.0, self.ranges[columns])
        most, mean = first + second, first * self.falls[rows, None] + second * self.falls[columns]
        for centres, halves, clear, squares in zip(self.centres, self.halves, self.clear, self.squares, strict=True):
            apart, reach = np.abs(centres[rows, None] - centres[columns]), halves[rows, None] + halves[columns]
            most += reach * (2 * apart + reach / 2)
            mean += apart * (clear[rows, None] + clear[columns])
            mean += (reach * reach - (squares[rows, None] + squares[columns])) / 2
        most = most * (1 + _SLACK) + _SLACK
        part = np.clip((mean - _SLACK) / most - _SLACK, 0.0, 0.99)
        # The factor rises with E, so a smaller one is safe.
        growth, spare = np.expm1(np.minimum(most, 50.0)), np.minimum(spares[rows, None], spares[columns])
        return np.asarray(1 + np.fmax(spare * part * growth / (spare + (1 - part) * growth) - _SLACK, 0.0))

    @np.errstate(all="ignore")
    def log_mean_shape(self, rows: slice, columns: slice) -> Floats:
        """Bound above the log of the mean of q over its peak, with x and y each uniform or weighted by h."""
        apart = np.abs(self.centres[:, rows, None] - self.centres[:, None, columns])
        total = (apart * apart).sum(axis=0) * ((_SLACK - 1) / 2) + _SLACK
        pulls = np.tanh(self.ranges / 4)
        for halves, pull in (
            (self.halves[:, rows, None], pulls[rows, None]),
            (self.halves[:, None, columns], pulls[columns]),
        ):
            tilt = (apart * halves).sum(axis=0)
            total += (tilt * (pull + tilt / 2) + _SLACK * (halves * halves).sum(axis=0)) * (1 + _SLACK) + _SLACK * tilt
        return np.where(self.counts[rows, None] & self.counts[columns], total, np.inf)
