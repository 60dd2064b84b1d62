"""A lemma: the chance of each cell of a standard draw, and the moments of the cells at the ends of its range.

In such a cell the draw is u Z, u/Z or u + log Z in size, with Z >= 1. If the density of log Z falls at a rate of at
least s, then Z is at most a Pareto variable in law, and E Z^b <= s/(s - b) for 0 <= b < s.
"""

import math
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.power_bounds import SLIGHT, UNIT, PowerBounds, Size, sized
from mcbound.formula.calculus import derivative
from mcbound.formula.expr import INF, ONE, Expr, call, substitute, var
from mcbound.formula.floats import evaluate
from mcbound.models.draws.noise_shifts import Noise
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.interval import Interval, select, up

BOUNDED, LARGE, SMALL, LOGARITHMIC, NEAR_ONE = range(5)
"""The kinds of cell: z is in an interval, or is u Z, u/Z, u + log Z in size, or 1 - u/Z."""
_MODEST = 60
"""At larger shapes Arb's distribution functions are slow."""


@dataclass(frozen=True, eq=False)
class NoiseCells:
    """Some cells of one draw."""

    noise: Noise
    lo: Floats
    hi: Floats
    kinds: Ints
    masses: Floats
    """Upper bounds."""
    rates: Floats
    """Lower bounds on s, which is infinite in a bounded cell."""

    def __len__(self) -> int:
        return len(self.lo)

    def __getitem__(self, index: Any) -> "NoiseCells":
        return NoiseCells(self.noise, *(a[index] for a in (self.lo, self.hi, self.kinds, self.masses, self.rates)))

    def moments(self, powers: Any) -> Floats:
        """Return a bound on the mean of Z^(power/UNIT) times the indicator of each cell."""
        b = np.broadcast_to(np.ravel(powers), len(self))
        factor = (1.0 / (1.0 - Interval(np.maximum(b, 0.0)) / UNIT / self.rates)).clip(-1.0, np.inf)
        finite = np.where(factor.lo > 0, (factor * self.masses).hi, np.inf)
        return np.where((b > 0) & (self.kinds != BOUNDED), finite, self.masses)

    def sizes(self, axis: int, axes: int) -> tuple[dict[str, Size], dict[str, tuple[int, Interval, Any]]]:
        """Return the arguments that PowerBounds needs for this draw, laid along one axis."""
        lo, hi, kinds = (along(a, axis, axes) for a in (self.lo, self.hi, self.kinds))
        plain, logs = Interval(lo, hi), kinds == LOGARITHMIC
        outer, inner = np.where(hi > 0, hi, lo), np.where(hi > 0, lo, hi)
        near = select(kinds == SMALL, Interval(outer), select((kinds == LARGE) | logs, Interval(inner), plain))
        sign = np.sign(outer) * logs

        def monomial(powers: Any) -> tuple[Any, ...]:
            return tuple(powers * UNIT if j == axis else 0.0 for j in range(axes))

        powers = 1.0 * (kinds == LARGE) - (kinds == SMALL)
        coefficient = select(logs, (near + sign * (SLIGHT / 2)) * Interval(0.0, 1.0), near)
        sizes = {
            self.noise.name: sized(plain, coefficient, monomial(powers + logs / SLIGHT), abs(near).lo, monomial(powers))
        }
        if self.noise.support[1] is ONE:
            rest, falls = (
                select(kinds == NEAR_ONE, 1.0 - Interval(lo), 1.0 - plain),
                monomial(-1.0 * (kinds == NEAR_ONE)),
            )
            sizes[self.noise.rest] = sized(1.0 - plain, rest, falls, rest.lo, falls)
        return sizes, {self.noise.name: (axis, select(logs, near, plain), sign)} if np.any(logs) else {}


def along(values: Any, axis: int, axes: int) -> Any:
    """Return a vector laid along one of so many axes."""
    return np.reshape(values, [-1 if j == axis else 1 for j in range(axes)])


@lru_cache(maxsize=32)
def noise_cells(noise: Noise, cuts: tuple[float, ...]) -> NoiseCells | None:
    """Return the cells that these cuts make of the draw's range, or None if they are unfit.

    If 0 is a cut, the cells beside it are end cells too.
    """
    low, high = (float(evaluate(end, {})) for end in noise.support)
    edges = np.array([low, *cuts, high])
    if len(cuts) < 2 or not np.all(edges[:-1] < edges[1:]) or cuts[-1] <= 0 or (low < 0 <= cuts[0]):
        return None
    lo, hi = edges[:-1], edges[1:]
    kinds, rates = np.where((lo == 0) | (hi == 0), SMALL, BOUNDED), np.full(len(lo), np.inf)
    kinds[np.isinf(lo) | np.isinf(hi)] = LARGE
    kinds[-1] = NEAR_ONE if high == 1 else kinds[-1]
    cells = NoiseCells(noise, lo, hi, kinds, np.ones(len(lo)), rates)
    z = var(noise.name)
    score = derivative(noise.family.log_density(z, *noise.shapes), noise.name)
    for k in np.flatnonzero(kinds):
        outward = enclose(score, {noise.name: Interval(lo[k], hi[k])}) * (1.0 if hi[k] > 0 else -1.0)
        if kinds[k] == LARGE and outward.hi < -0.25:
            kinds[k], rates[k] = LOGARITHMIC, -outward.hi
            continue
        rest = var(noise.rest)
        rate = 1 - rest * substitute(score, {noise.name: 1 - rest}) if kinds[k] == NEAR_ONE else 1 + z * score
        found = PowerBounds(cells[k : k + 1].sizes(1, 2)[0], 2, {})(-rate if kinds[k] == LARGE else rate).range.lo
        rates[k] = np.fmax(np.min(found), 0.0)
    masses = _by_density(cells, score)
    if all(evaluate(shape, {}) <= _MODEST for shape in noise.shapes):
        masses = np.fmin(masses, _by_distribution(noise, cuts))
    return replace(cells, masses=np.fmin(masses, 1.0))


def _by_distribution(noise: Noise, cuts: tuple[float, ...]) -> Floats:
    assert noise.family.cdf
    with ctx.workprec(128):
        shapes = [_ball(shape) for shape in noise.shapes]
        below = [arb(0), *(noise.family.cdf(arb(cut), *shapes) for cut in cuts), arb(1)]
        return np.asarray(up(np.array([float((b - a).upper()) for a, b in pairwise(below)])))


@np.errstate(all="ignore")
def _by_density(cells: NoiseCells, score: Expr) -> Floats:
    """On each piece of a cell the density is below an exponential from its lower end, and so below that one's chord.

    An end cell has at most the density of log Z at 0, over s.
    """
    name, kinds = cells.noise.name, cells.kinds
    density = call("exp", cells.noise.family.log_density(var(name), *cells.noise.shapes))
    points = np.linspace(cells.lo, cells.hi, 65)
    lo, hi = points[:-1], points[1:]
    widths, slopes = Interval(hi) - lo, enclose(score, {name: Interval(lo, hi)}).hi
    pieces = enclose(density, {name: Interval(lo)}) * widths * (1.0 + (widths * slopes).exp()) / 2.0
    inner = pieces.only(lo <= hi).sum(axis=0).hi
    edge = Interval(np.where((cells.hi > 0) == (kinds == SMALL), cells.hi, cells.lo))
    stretch = select(kinds == LOGARITHMIC, Interval(1.0), select(kinds == NEAR_ONE, 1.0 - edge, abs(edge)))
    outer = (enclose(density, {name: edge}) * stretch / cells.rates).hi
    return np.asarray(np.where(kinds == BOUNDED, inner, outer))


def _ball(e: Expr) -> Any:
    if e.rational is not None:
        return arb(fmpq(*e.rational.as_integer_ratio()))
    value = enclose(e, {})
    return arb(float(value.lo)).union(arb(float(value.hi)))


@cache
def variations(noise: Noise) -> tuple[float, float]:
    """Return bounds on half the total variation of the density p, and of z p(z), as functions on the whole line."""
    first, second = noise.family.peaks(*noise.shapes)
    sides = 2 if noise.support[0] is -INF else 1
    at_first, at_second = (call("exp", noise.family.log_density(z, *noise.shapes)) for z in (first, second))
    shift, scale = (float(enclose(e, {}).hi) for e in (at_first, sides * second * at_second))
    return (shift if shift > 0 else math.inf), (scale if scale > 0 else math.inf)
