"""Arrays of intervals with outward rounding. One contract: the output encloses the truth.

A NaN end means "may be undefined". An infinite end means "unbounded, or past the floats", so 0 * inf is 0.
An exact interval has `lo is hi`, which saves half the work.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from mcbound.numerics.arrays import EPS, LIBM, TINY, Bools, Floats

HUGE = float(np.finfo(np.float64).max)
_NORMAL = 2.0**-1020

Operand: TypeAlias = "Interval | Floats | float"


def down(x: Any, rel: float = EPS) -> Any:
    """A float at or below any number that x approximates to within `rel`, underflow included."""
    x = np.minimum(x, HUGE)
    return x - (np.abs(x) * rel + _NORMAL)


def up(x: Any, rel: float = EPS) -> Any:
    """A float at or above any number that x approximates to within `rel`, underflow included."""
    x = np.maximum(x, -HUGE)
    return x + (np.abs(x) * rel + _NORMAL)


def _sum_down(a: Any, b: Any) -> Any:
    """Knuth's two-sum shows whether a + b was rounded up; exact sums stay exact."""
    total = a + b
    part = total - a
    rounded_up = (a - (total - part)) + (b - part) < 0
    return np.minimum(total - rounded_up * (np.minimum(np.abs(total), HUGE) * EPS), HUGE)


class Interval:
    """An array of closed intervals [lo, hi]. Each operation encloses its result for all operands within them."""

    __slots__ = ("hi", "lo")
    __array_ufunc__ = None

    def __init__(self, lo: Any, hi: Any = None) -> None:
        self.lo: Any = np.asarray(lo, dtype=np.float64)
        self.hi: Any = self.lo if hi is None or hi is lo else np.asarray(hi, dtype=np.float64)

    @staticmethod
    def of(value: "Operand | Fraction") -> "Interval":
        """An enclosure of a value. Floats are taken as exact; ints and fractions are rounded outward."""
        if isinstance(value, Interval):
            return value
        if not isinstance(value, int | Fraction):
            return Interval(value)
        if abs(value) > HUGE:
            return Interval(HUGE, math.inf) if value > 0 else Interval(-math.inf, -HUGE)
        near = float(value)
        if near == value:
            return Interval(near)
        other = math.nextafter(near, math.inf if near < value else -math.inf)
        return Interval(min(near, other), max(near, other))

    @staticmethod
    def around(centre: Any, radius: Any) -> "Interval":
        """The numbers within `radius` of `centre`."""
        return Interval(centre) + Interval(-np.asarray(radius), radius)

    def __repr__(self) -> str:
        return f"Interval({self.lo}, {self.hi})"

    def __getitem__(self, index: Any) -> "Interval":
        return Interval(self.lo[index], None if self.hi is self.lo else self.hi[index])

    def broadcast(self, shape: Any) -> "Interval":
        """The same intervals, repeated to fill this shape."""
        return Interval(np.broadcast_to(self.lo, shape), np.broadcast_to(self.hi, shape))

    @property
    def defined(self) -> Bools:
        """Where the value is known to exist."""
        return np.asarray(self.lo <= self.hi)

    @property
    def mid(self) -> Any:
        """About the midpoint. It encloses nothing."""
        return self.lo if self.hi is self.lo else self.lo / 2 + self.hi / 2

    def only(self, valid: Any) -> "Interval":
        """Undefined wherever `valid` is false."""
        if np.all(valid):
            return self
        return Interval(np.where(valid, self.lo, np.nan), np.where(valid, self.hi, np.nan))

    def clip(self, low: Any, high: Any) -> "Interval":
        """Use the knowledge that the value lies in [low, high]."""
        return Interval(np.clip(self.lo, low, high), np.clip(self.hi, low, high))

    def __neg__(self) -> "Interval":
        return Interval(-self.hi, None if self.hi is self.lo else -self.lo)

    @np.errstate(all="ignore")
    def __add__(self, other: Operand) -> "Interval":
        other = Interval.of(other)
        return Interval(_sum_down(self.lo, other.lo), -_sum_down(-self.hi, -other.hi))

    __radd__ = __add__

    def __sub__(self, other: Operand) -> "Interval":
        return self + -Interval.of(other)

    def __rsub__(self, other: Operand) -> "Interval":
        return -self + other

    def _corners(self, other: "Interval", operation: Callable[[Any, Any], Any]) -> "Interval":
        """A product or quotient, which is extreme at a corner and takes its sign from its operands."""
        ends = [(x.lo,) if x.hi is x.lo else (x.lo, x.hi) for x in (self, other)]
        first, *rest = (operation(a, b) for a in ends[0] for b in ends[1])
        lo = hi = first
        for corner in rest:
            lo, hi = np.fmin(lo, corner), np.fmax(hi, corner)
        lo, hi = down(lo), up(hi)
        if not np.all((lo > 0) | (hi < 0)):
            negative = ((self.lo < 0) & (other.hi > 0)) | ((self.hi > 0) & (other.lo < 0))
            positive = ((self.hi > 0) & (other.hi > 0)) | ((self.lo < 0) & (other.lo < 0))
            lo, hi = np.where(negative, lo, np.fmax(lo, 0.0)), np.where(positive, hi, np.fmin(hi, 0.0))
        return Interval(lo, hi).only(self.defined & other.defined)

    @np.errstate(all="ignore")
    def __mul__(self, other: Operand) -> "Interval":
        return self._corners(Interval.of(other), np.multiply)

    __rmul__ = __mul__

    @np.errstate(all="ignore")
    def __truediv__(self, other: Operand) -> "Interval":
        other = Interval.of(other)
        return self._corners(other, np.divide).only((other.lo > 0) | (other.hi < 0))

    def __rtruediv__(self, other: Operand) -> "Interval":
        return Interval.of(other) / self

    def __abs__(self) -> "Interval":
        if self.hi is self.lo:
            return Interval(np.abs(self.lo))
        return Interval(np.maximum(np.maximum(self.lo, -self.hi), 0.0), np.maximum(-self.lo, self.hi))

    @np.errstate(all="ignore")
    def rising(self, function: Callable[[Any], Any], rel: float = LIBM) -> "Interval":
        """Apply an increasing function that is computed to within `rel`."""
        lo = function(self.lo)
        return Interval(down(lo, rel), up(lo if self.hi is self.lo else function(self.hi), rel))

    def exp(self) -> "Interval":
        """e^x, which is kept on the right side of 1."""
        result = self.rising(np.exp)
        return Interval(np.maximum(result.lo, self.lo >= 0), np.minimum(result.hi, np.where(self.hi <= 0, 1.0, np.inf)))

    def log(self) -> "Interval":
        """log x, undefined where x may be negative. The lower end is -inf where x may be 0."""
        result = self.rising(np.log).only(self.lo >= 0)
        return Interval(np.where(self.lo == 1, 0.0, result.lo), np.where(self.hi == 1, 0.0, result.hi))

    def log1p(self) -> "Interval":
        """log(1 + x), undefined where x may be below -1."""
        return self.rising(np.log1p).only(self.lo >= -1)

    def expm1(self) -> "Interval":
        """e^x - 1."""
        return self.rising(np.expm1)

    def sqrt(self) -> "Interval":
        """The square root, undefined where x may be negative."""
        return self.rising(np.sqrt, EPS).clip(0.0, np.inf).only(self.lo >= 0)

    @np.errstate(all="ignore")
    def __pow__(self, n: int) -> "Interval":
        if n < 0:
            return (1.0 / self) ** -n
        if n <= 1:
            return self if n else Interval(np.ones(self.lo.shape)).only(self.defined)
        base = self if n % 2 else abs(self)
        result = base.rising(lambda x: np.power(x, float(n)))
        return Interval(np.where(base.lo >= 0, np.maximum(result.lo, 0.0), result.lo), result.hi)

    @np.errstate(all="ignore")
    def sum(self, axis: int | None = None) -> "Interval":
        """The sum along an axis, or of all entries. In any order, n terms err by under n EPS times their sizes."""
        slack = (np.size(self.lo) if axis is None else self.lo.shape[axis]) * EPS
        return Interval(
            down(self.lo.sum(axis) - slack * np.abs(self.lo).sum(axis)),
            up(self.hi.sum(axis) + slack * np.abs(self.hi).sum(axis)),
        )

    @np.errstate(all="ignore")
    def log_sum_exp(self, axis: int | None = None) -> "Interval":
        """The log of the sum of e^x along an axis, or over all entries."""
        top = np.nan_to_num(np.max(self.hi, axis, keepdims=True), posinf=0.0, neginf=0.0)
        shifted = (self - Interval(top)).exp().sum(axis).clip(0.0, np.inf).log()
        return shifted + Interval(np.squeeze(top, axis))


def minimum(a: Interval, b: Interval) -> Interval:
    """The lesser of two values."""
    return Interval(np.minimum(a.lo, b.lo), np.minimum(a.hi, b.hi))


def maximum(a: Interval, b: Interval) -> Interval:
    """The greater of two values."""
    return Interval(np.maximum(a.lo, b.lo), np.maximum(a.hi, b.hi))


def hull(a: Interval, b: Interval) -> Interval:
    """The least interval that holds both."""
    return Interval(np.minimum(a.lo, b.lo), np.maximum(a.hi, b.hi))


def meet(a: Interval, b: Interval) -> Interval:
    """Intersect two enclosures of one value. An undefined one says nothing."""
    a, b = a.only(a.defined), b.only(b.defined)
    return Interval(np.fmax(a.lo, b.lo), np.fmin(a.hi, b.hi))


def select(condition: Any, a: Interval, b: Interval) -> Interval:
    """a where the condition holds, and b elsewhere."""
    return Interval(np.where(condition, a.lo, b.lo), np.where(condition, a.hi, b.hi))


@np.errstate(all="ignore")
def log_add_exp(a: Interval, b: Interval) -> Interval:
    """log(e^a + e^b)."""
    lo, hi = np.logaddexp(a.lo, b.lo), np.logaddexp(a.hi, b.hi)
    return Interval(down(lo - 2 * LIBM, 2 * EPS), up(hi + 2 * LIBM, 2 * EPS))


def exp_down(log: float) -> float:
    """A float at or below e^log."""
    return float(Interval(log).exp().lo)


def exp_up(log: float) -> float:
    """A positive float at or above e^log, as small as the floats allow."""
    return TINY if log < -746 else float(Interval(log).exp().hi)
