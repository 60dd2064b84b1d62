"""That a polynomial is nonnegative on a box, by the inequality of arithmetic and geometric means.

Each variable is first made to range over [0, inf). If the exponents of a monomial are t u + (1 - t) v, then it is at
most t r^(1 - t) x^u + (1 - t) r^-t x^v there, for any r > 0. So each negative term can be paid for from positive ones.
That settles at once what would take branch and bound thousands of cells, such as a quadratic form in three variables.
"""

import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import TypeAlias

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.rays import greatest, least, ray
from mcbound.formula.algebra import cancel, is_polynomial
from mcbound.formula.expr import Expr, factors_of, mul, split_coefficient, substitute, terms_of, var
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.interval import Interval

Polynomial: TypeAlias = dict[tuple[int, ...], Fraction]
"""The coefficient of each list of exponents."""

_MOST_TRIPLES = 3_000_000
_ROUNDS = 150
_SPARE = 1e-6
"""Each positive term keeps this share of itself. The payments are sums of under 1e7 positive floats, each from a few
logarithms below 2000, so their relative rounding is below 1e-8."""


def is_nonnegative(e: Expr, sides: dict[str, tuple[float, float]]) -> bool:
    """Return whether e >= 0 is shown at the integer points of these ranges, wherever it has a value.

    A factor that is no polynomial counts as its enclosure on the box.
    """
    names = [name for name in sides if name in e.variables]
    halves = [
        [(-math.inf, 0), (0, math.inf)] if sides[name] == (-math.inf, math.inf) else [sides[name]] for name in names
    ]
    return len(names) <= 8 and all(_on_box(e, names, box) for box in itertools.product(*halves))


def _on_box(e: Expr, names: Sequence[str], box: Sequence[tuple[float, float]]) -> bool:
    ranges = {name: Interval(*ends) for name, ends in zip(names, box, strict=True)}
    moved = {
        name: int(lo) + var(name) if lo > -math.inf else int(hi) - var(name)
        for name, (lo, hi) in zip(names, box, strict=True)
    }
    below: Polynomial = defaultdict(Fraction)
    for term in terms_of(e):
        others = [_range(x, ranges) for x in factors_of(term) if not is_polynomial(x)]
        factor = reduce(operator.mul, others) if others else Interval(1.0)
        monomials = _monomials(cancel(substitute(mul(*filter(is_polynomial, factors_of(term))), moved)), names)
        if monomials is None or not np.isfinite(factor.hi - factor.lo):
            return False
        for exponents, c in monomials.items():
            below[exponents] += c * Fraction(float(factor.lo if c > 0 else factor.hi))
    for k, (lo, hi) in enumerate(box):
        below = _stretched(below, k, int(hi - lo)) if hi - lo < math.inf else below
    return _is_paid_for({exponents: c for exponents, c in below.items() if c})


def _range(e: Expr, ranges: dict[str, Interval]) -> Interval:
    """An enclosure at the integer points. Plain intervals see a Hill function as inf/inf, and a mesh does not."""
    found = enclose(e, ranges, ranges)
    if np.isfinite(found.hi - found.lo) or len(e.variables) != 1:
        return found
    (name,) = e.variables
    line = ray(name, float(ranges[name].lo), float(ranges[name].hi))
    return Interval(least(e, line, 0.1, boxes=0), greatest(e, line, 0.1, 0))


def _monomials(e: Expr, names: Sequence[str]) -> Polynomial | None:
    """The terms of a polynomial that has been multiplied out, or None if it was too large for that."""
    found: Polynomial = defaultdict(Fraction)
    for term in terms_of(e):
        c, body = split_coefficient(term)
        exponents = [0] * len(names)
        for x in factors_of(body) if body.variables else ():
            base, power = (x.args[0], x.args[1].integer or 0) if x.op == "pow" else (x, 1)
            if base.op != "var" or power < 1:
                return None
            exponents[names.index(base.value)] += power
        if not body.variables and body.rational != 1:
            return None
        found[tuple(exponents)] += c
    return found


def _stretched(p: Polynomial, k: int, length: int) -> Polynomial:
    """p at x_k = length u/(1 + u), times a power of 1 + u. The end x_k = length follows by continuity."""
    degree, found = max((exponents[k] for exponents in p), default=0), defaultdict[tuple[int, ...], Fraction](Fraction)
    for exponents, c in p.items():
        own = exponents[k]
        for more in range(degree - own + 1):
            found[*exponents[:k], own + more, *exponents[k + 1 :]] += c * length**own * math.comb(degree - own, more)
    return found


def _log(c: Fraction) -> float:
    return math.log(abs(c.numerator)) - math.log(c.denominator)


def _is_paid_for(p: Polynomial) -> bool:
    """Whether the positive terms can pay for the negative ones. Prices rise on those that are overdrawn."""
    owed, held = ([exponents for exponents, c in p.items() if side * c > 0] for side in (-1, 1))
    if not owed:
        return True
    if not 0 < len(owed) * len(held) ** 2 <= _MOST_TRIPLES or any(
        max(abs(c.numerator), c.denominator) > 2**2800 for c in p.values()
    ):
        return False
    debtor, u, v, t = _segments(np.array(owed), np.array(held))
    if len(np.unique(debtor)) < len(owed):
        return False
    funds, debts = np.array([_log(p[x]) for x in held]), np.array([_log(p[x]) for x in owed])
    base, prices, mean = debts[debtor] - t * funds[u] - (1 - t) * funds[v], np.zeros(len(held)), np.zeros(len(held))
    for count in range(1, _ROUNDS):
        with np.errstate(all="ignore"):
            costs = base + t * prices[u] + (1 - t) * prices[v]
            least = np.full(len(owed), np.inf)
            np.minimum.at(least, debtor, costs)
            shares = np.exp(4 * (least[debtor] - costs))
            shares /= np.bincount(debtor, shares)[debtor]
            # The share of each positive term that is spent. Any prices are sound, and so is any mean of such payments.
            spent = np.bincount(u, shares * t * np.exp(costs - prices[u]), len(held))
            spent += np.bincount(v, shares * (1 - t) * np.exp(costs - prices[v]), len(held))
        mean += (spent - mean) * 2 / (count + 1)
        if min(spent.max(), mean.max()) <= 1 - _SPARE:
            return True
        prices += np.log(np.nan_to_num(spent, nan=1.0).clip(0.05, 1e4)) / 4
    return False


def _segments(owed: Ints, held: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    """Each way to write a row of `owed` as t times one row of `held` plus 1 - t times another, with 0 < t < 1."""
    offsets = held[None] - owed[:, None]
    lengths = np.gcd.reduce(offsets, axis=2)
    ways = offsets // lengths[..., None]
    debtor, u, v = np.nonzero(np.triu((ways[:, :, None] == -ways[:, None, :]).all(axis=3)))
    return debtor, u, v, lengths[debtor, v] / (lengths[debtor, u] + lengths[debtor, v])
