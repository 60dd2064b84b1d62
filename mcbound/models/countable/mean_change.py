"""One move's term of LV, as formulas of the state alone.

For a move with an index k, the first values of k are written out, and the rest start at K. Put j = k - K. If those
moves all arrive or all fail, and V at their destination is a polynomial in j, their sum is a combination of the
moments of the rate in j. Otherwise |V(destination) - V(x)| is bounded by such a polynomial, which gives a radius.
"""

from collections.abc import Callable
from functools import lru_cache, partial, reduce

from mcbound.enclosure.regions import on_box
from mcbound.formula.algebra import cancel
from mcbound.formula.exact import to_float
from mcbound.formula.expr import COMPARISONS, ONE, ZERO, Expr, add, call, choose, shifted, substitute, terms_of
from mcbound.formula.polynomials import Polynomial, coefficients, plus, times
from mcbound.models.countable.region import arrival, box_of
from mcbound.models.jumps.closed_sums import Sum
from mcbound.models.jumps.indexed_moves import JumpTail, first_moves, tail_of, terms_until_plain
from mcbound.models.jumps.series_sums import series_sum
from mcbound.spec.model import Lattice, Move

__all__ = ["first_moves", "mean_change"]

_COUNTS = (4, 8, 12, 16, 24, 32, 40)
_SMALL = 1e-6


def mean_change(space: Lattice, move: Move, v: Expr, terms: int = 0) -> tuple[Expr, Expr] | None:
    """A centre and a radius for the sum of rate * (v(destination) - v(x)) over the destinations that are states.

    They hold at every state x, before `lazy`, and the sum converges absolutely. At least `terms` values of the index
    are written out, unless fewer leave nothing to bound. None if a moment that is needed is infinite or unknown.
    """
    if move.over is None:
        return choose(arrival(space, move, None), move.rate.expr * (substitute(v, dict(move.to)) - v), 0), ZERO
    plain = terms_until_plain(space, move, max(terms, _COUNTS[-1]))
    to = {} if plain is None else tail_of(space, move, plain).to
    smooth = [x for x in terms_of(v) if plain is not None and coefficients(substitute(x, to), move.over.name)]
    rough = add(*(x for x in terms_of(v) if x not in smooth))
    total = Sum(ZERO)
    for part, count in ((add(*smooth), plain), (rough, None)):
        if part.variables.isdisjoint(name for name, _ in move.to):
            continue
        count = max(terms, _enough_terms(space, move), plain or 0) if count is None else count
        if (rest := _tail_change(tail_of(space, move, count), part)) is None:
            return None
        total += rest + Sum(add(*(_change(space, first, part) for first in first_moves(move, count)[0])))
    return total.centre, total.radius


def _change(space: Lattice, move: Move, v: Expr) -> Expr:
    return choose(_arrives(space, move), move.rate.expr * (substitute(v, dict(move.to)) - v), 0)


@lru_cache(maxsize=1 << 14)
def _arrives(space: Lattice, move: Move) -> Expr:
    return on_box(arrival(space, move, None), box_of(space))


@lru_cache(maxsize=256)
def _enough_terms(space: Lattice, move: Move) -> int:
    """A count past which the tail is a small part of the series. Any count is sound."""
    whole = tail_of(space, move, 0)
    for count in _COUNTS[:-1]:
        sums = [[series_sum(w, whole.index, whole.start + by) for by in (0, count)] for _, w in whole.terms or ()]
        if sums and all(a and b and to_float(b.centre) <= _SMALL * to_float(a.centre) for a, b in sums):
            return count
    return _COUNTS[-1]


def _tail_change(tail: JumpTail, v: Expr) -> Sum | None:
    if tail.terms == []:
        return Sum(ZERO)
    there = shifted(substitute(v, tail.to), {tail.index: tail.start})
    first = cancel(substitute(there, {tail.index: 0}) - v)
    if tail.made and (polynomial := coefficients(there, tail.index)):
        total, where = _sum_of([first, *map(cancel, polynomial[1:])], tail.moment), tail.made
    elif (growth := _growth(there, tail.index)) is None:
        return None
    else:
        # If the first of these moves stands for all, its change is no part of the doubt.
        known = _sum_of([first], tail.moment) if tail.made else Sum(ZERO)
        doubt = _sum_of(growth if tail.made else plus(growth, [call("abs", first)]), partial(_size, tail))
        total, where = known and doubt and known + Sum(ZERO, doubt.centre), tail.made or tail.may_arrive
    return total and Sum(*(x if x is ZERO else choose(where, x, 0) for x in (total.centre, total.radius)))


def _sum_of(p: Polynomial, moment: Callable[[int], Sum | None]) -> Sum | None:
    total = Sum(ZERO)
    for power, c in enumerate(p):
        if c is not ZERO:
            if (found := moment(power)) is None:
                return None
            total += found.times(c)
    return total


def _size(tail: JumpTail, power: int) -> Sum | None:
    """An upper bound on the sum of j^power |rate| over the moves that arrive. A bound on j can spare a moment."""
    if found := tail.absolute_moment(power):
        return Sum(found)
    lower = _size(tail, power - 1) if power and tail.room else None
    return Sum(lower.centre * tail.room) if lower and tail.room else None


def _growth(e: Expr, name: str) -> Polynomial | None:
    """A polynomial in j that is at least |e(j) - e(0)| for j >= 0. Its coefficients are not negative."""
    if name not in e.variables:
        return [ZERO]
    if e.op == "var":
        return [ZERO, ONE]
    if e.op in COMPARISONS:
        return [ONE]
    parts = [part for arg in e.args if (part := _growth(arg, name))]
    if len(parts) < len(e.args):
        return None
    first = [substitute(arg, {name: 0}) for arg in e.args]
    match e.op:
        case "add" | "min" | "max" | "abs":
            return plus(*parts)
        case "floor":
            return plus(*parts, [ONE])
        case "if":
            switch = call("abs", cancel(first[1] - first[2])) if name in e.args[0].variables else ZERO
            return plus(*parts[1:], [switch])
        case "div" if name not in e.args[1].variables:
            return [c / call("abs", e.args[1]) for c in parts[0]]
        case "mul":
            return _product_growth(first, parts)
        case "pow" if 0 < (power := e.args[1].integer or 0) <= 40:
            return _product_growth(first[:1] * power, parts[:1] * power)
    return None


def _product_growth(first: list[Expr], growths: list[Polynomial]) -> Polynomial:
    """The product of (|u| + d) less the product of |u|, for factors that start at u and change by at most d."""

    def both(a: tuple[Expr, Polynomial], b: tuple[Expr, Polynomial]) -> tuple[Expr, Polynomial]:
        return a[0] * b[0], plus(times([a[0]], b[1]), times(a[1], [b[0]]), times(a[1], b[1]))

    return reduce(both, zip((call("abs", u) for u in first), growths, strict=True))[1]
