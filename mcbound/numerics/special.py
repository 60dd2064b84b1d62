"""Intervals for the functions that are not simply increasing. Trigonometric ones aside, from series."""

import math
from typing import Any

import numpy as np

from mcbound.numerics.arrays import EPS, LIBM
from mcbound.numerics.interval import HUGE, Interval, down, hull, select, up

_SHIFT = 20
_STIRLING = (12, -360, 1260, -1680, 1188)
_LEAST_AT = (1.4616, 1.4617)
_LEAST = -0.1214863


def _log_gamma_at(x: Any) -> Interval:
    """Stirling's series from x + 20 down. Its error is below its first omitted term, 0.002 / y^11."""
    small = x < _SHIFT
    y = Interval(x) + Interval(small * float(_SHIFT))
    series = sum((1.0 / (y ** (2 * k + 1) * float(d)) for k, d in enumerate(_STIRLING)), Interval(-1e-17, 1e-17))
    half_log_2pi = math.log(2 * math.pi) / 2
    result = (y - 0.5) * (y.log() - 1.0) + series + (Interval.around(half_log_2pi, 2 * LIBM) - 0.5)
    if np.any(small):
        rising = np.prod([np.minimum(x, _SHIFT) + k for k in range(_SHIFT)], axis=0)
        product = Interval(down(rising, 2 * _SHIFT * EPS), up(rising, 2 * _SHIFT * EPS)).clip(0.0, np.inf)
        result = select(small, result - product.log(), result)
    return result


@np.errstate(all="ignore")
def log_gamma(x: Interval) -> Interval:
    """Defined for positive arguments only."""
    result = _log_gamma_at(x.lo)
    if x.hi is not x.lo:
        result = hull(result, _log_gamma_at(np.minimum(x.hi, HUGE)))
        result = Interval(np.where((x.lo <= _LEAST_AT[1]) & (x.hi >= _LEAST_AT[0]), _LEAST, result.lo), result.hi)
    return result.only(x.lo > 0)


@np.errstate(all="ignore")
def wave(x: Interval, name: str) -> Interval:
    """sin or cos: the values at the ends, and 1 or -1 where a crest or trough may lie between them."""
    function, crest = (np.sin, 0.25) if name == "sin" else (np.cos, 0.0)
    turns = x / Interval(2 * math.pi, math.nextafter(2 * math.pi, 7)) - crest
    ends = function(x.lo), function(x.hi)
    lo, hi = down(np.minimum(*ends) - LIBM), up(np.maximum(*ends) + LIBM)
    troughs = turns - 0.5
    lo = np.where(np.floor(troughs.hi) >= troughs.lo, -1.0, lo)
    hi = np.where(np.floor(turns.hi) >= turns.lo, 1.0, hi)
    return Interval(lo, hi).clip(-1.0, 1.0).only(x.defined)


@np.errstate(all="ignore")
def real_power(base: Interval, exponent: Interval) -> Interval:
    """For a base that is not negative, or a whole exponent. 0^0 is 1."""
    size = abs(base)
    pairs = [np.power(b, p) for b in (size.lo, size.hi) for p in (exponent.lo, exponent.hi)]
    pairs = np.broadcast_arrays(*pairs)  # type: ignore[assignment]
    result = Interval(np.maximum(down(np.min(pairs, axis=0), LIBM), 0.0), up(np.max(pairs, axis=0), LIBM))
    result = select((size.hi == 0) & (exponent.lo > 0), Interval(0.0), result)
    if np.any(size.hi <= 1) or np.any(size.lo >= 1):
        shrinks = ((size.hi <= 1) & (exponent.lo >= 0)) | ((size.lo >= 1) & (exponent.hi <= 0))
        grows = ((size.hi <= 1) & (exponent.hi <= 0)) | ((size.lo >= 1) & (exponent.lo >= 0))
        result = result.clip(np.where(grows, 1.0, 0.0), np.where(shrinks, 1.0, np.inf))
    whole = (exponent.lo == exponent.hi) & (exponent.lo == np.floor(exponent.lo))
    if np.any(odd := whole & (exponent.lo % 2 == 1) & (base.lo < 0)):
        result = select(odd, select(base.hi <= 0, -result, hull(-result, result)), result)
    valid = ((base.lo >= 0) | whole) & ((size.lo > 0) | (exponent.lo >= 0))
    return result.only(valid & base.defined & exponent.defined)
