"""A move with an index k that runs to infinity: its first values as ordinary moves, and the series that is left."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product as pairs
from typing import Any

from mcbound.enclosure.rays import ray
from mcbound.enclosure.regions import Box, on_box
from mcbound.formula.algebra import cancel
from mcbound.formula.differences import term_step
from mcbound.formula.expr import (
    COMPARISONS,
    ONE,
    ZERO,
    Expr,
    add,
    call,
    choose,
    compare,
    const,
    every,
    given,
    nodes,
    rewrite,
    shifted,
    substitute,
    var,
)
from mcbound.formula.polynomials import coefficients
from mcbound.models.countable.region import against_zero, arrival, box_of, finite_only, is_positive
from mcbound.models.jumps.closed_sums import Sum, product, signed_factors
from mcbound.models.jumps.finite_sums import FiniteSum, finite_sum, trials_of
from mcbound.models.jumps.series_sums import series_sum
from mcbound.spec.model import Axis, Density, Formula, Lattice, Move

Terms = list[tuple[Expr, Expr]]
"""A sum of products a(x) w(k), of a formula of the state and a formula of the index."""

_MOST_TERMS = 200
_MOST_SPLITS = 6
_FEW_WRITTEN, _MOST_WRITTEN = 4, 16


def first_moves(move: Move, count: int) -> tuple[list[Move], Axis | None]:
    """The ordinary moves for the first `count` values of the index, and the range of the index that is left.

    A move that has no index comes back as it is.
    """
    if (over := move.over) is None:
        return [move], None
    moves = [at_index(move, int(over.low) + k) for k in range(count)]
    return moves, replace(over, low=over.low + count)


def at_index(move: Move, k: int) -> Move:
    """The ordinary move for one value of the index."""
    assert move.over
    value = {move.over.name: k}
    return Move(
        tuple((name, substitute(e, value)) for name, e in move.to),
        replace(move.rate, expr=substitute(move.rate.expr, value)),
    )


@dataclass(frozen=True)
class JumpTail:
    """The moves whose index is `start` or more, with the branches taken that are decided for all of them."""

    space: Lattice
    move: Move
    start: int

    @property
    def index(self) -> str:
        """The index's name."""
        assert self.move.over
        return self.move.over.name

    @cached_property
    def box(self) -> Box:
        """The states and the values of the index."""
        box = box_of(self.space)
        return Box([*box.names, self.index], [*box.lo, self.start], [*box.hi, math.inf])

    @cached_property
    def to(self) -> dict[str, Expr]:
        """The destination."""
        return {name: on_box(e, self.box) for name, e in self.move.to}

    @cached_property
    def arrives(self) -> Expr:
        """The condition that the destination is a state."""
        return on_box(arrival(self.space, Move(tuple(self.to.items()), self.move.rate), None), self.box)

    @cached_property
    def may_arrive(self) -> Expr:
        """A condition on the state alone, which holds if any destination is a state."""
        if self.index not in self.arrives.variables:
            return self.arrives
        fixed = tuple((name, e) for name, e in self.to.items() if self.index not in e.variables)
        ahead = substitute(every(self._limits), {self.index: self.start})
        return on_box(every([arrival(Lattice(self.space.axes), Move(fixed, self.move.rate), None), ahead]), self.box)

    @cached_property
    def _limits(self) -> list[Expr]:
        """That the destination has not passed an end toward which it moves steadily. Each fails for good at some k."""
        found = []
        for axis in self.space.axes:
            line = coefficients(self.to.get(axis.name, ZERO), self.index)
            slope = line[1].rational if line and len(line) == 2 else None
            if slope and math.isfinite(end := axis.high if slope > 0 else axis.low):
                sides = self.to[axis.name], const(int(end))
                found.append(compare("le", *(sides if slope > 0 else sides[::-1])))
        return found

    @property
    def room(self) -> Expr | None:
        """An upper bound on k - start over the moves that arrive, where `may_arrive` holds."""
        for limit in self._limits:
            first, slope = coefficients(limit.args[1] - limit.args[0], self.index) or ()
            return (first + slope * self.start) / -slope
        return None

    @cached_property
    def finite(self) -> FiniteSum | None:
        """The moves as a finite sum in closed form. All of them up to its last arrive, or none does."""
        found = finite_sum(self.move.rate.expr, self.index, self.start, self._limits)
        if found is None or self.index in self._arrives_within_limits.variables:
            return None
        margins = (cancel(substitute(x.args[1] - x.args[0], {self.index: found.last})) for x in self._limits)
        return found if all(on_box(compare("le", 0, margin), self.box) is ONE for margin in margins) else None

    @cached_property
    def _arrives_within_limits(self) -> Expr:
        return rewrite(self.arrives, dict.fromkeys(self._limits, ONE).get)

    @cached_property
    def made(self) -> Expr | None:
        """The condition on the state under which `moment` sums just the moves that arrive. Elsewhere none does."""
        if self.finite:
            return on_box(every([compare("le", self.start, self.finite.last), self._arrives_within_limits]), self.box)
        return None if self.index in self.arrives.variables else self.arrives

    @property
    def ends(self) -> bool:
        """Whether only finitely many of the moves from any one state arrive."""
        return self.arrives is ZERO or bool(self._limits)

    @cached_property
    def terms(self) -> Terms | None:
        """The rate, if it separates."""
        if self.arrives is ZERO:
            return []
        return separated(on_box(self.move.rate.expr, self.box), self.index, self.space)

    @property
    def is_plain(self) -> bool:
        """Whether `moment` covers the moves that arrive, at places that are polynomials in the index."""
        straight = all(coefficients(e, self.index) for e in self.to.values())
        return self.terms == [] or (straight and self.made is not None and bool(self.finite or self.terms))

    def moment(self, power: int) -> Sum | None:
        """The sum of (k - start)^power times the rate, as formulas of the state.

        Unless the sum is `finite`, it counts the moves that do not arrive too.
        """
        if self.finite:
            return Sum(cancel(self.finite.total((var(self.index) - self.start) ** power)))
        total = Sum(ZERO)
        for a, w in self.terms or ():
            if (found := series_sum((var(self.index) - self.start) ** power * w, self.index, self.start)) is None:
                return None
            total += found.times(a)
        return None if self.terms is None else total

    def absolute_moment(self, power: int) -> Expr | None:
        """An upper bound on the sum of (k - start)^power times the size of the rate."""
        total = ZERO
        for a, w in self.terms or ():
            found = series_sum((var(self.index) - self.start) ** power * w, self.index, self.start)
            if found is None or not never_negative(w, ray(self.index, self.start)):
                return None
            total += call("abs", a) * (found.centre + found.radius)
        return None if self.terms is None else total


@lru_cache(maxsize=1024)
def tail_of(space: Lattice, move: Move, count: int) -> JumpTail:
    """What is left of a move past the first `count` values of its index."""
    assert move.over
    return JumpTail(space, move, int(move.over.low) + count)


def terms_until_plain(space: Lattice, move: Move, most: int) -> int | None:
    """The fewest values of the index past which the tail is plain, if that is at most `most`."""
    if tail_of(space, move, 0).is_plain:
        return 0
    if not tail_of(space, move, most).is_plain:
        return None
    few = 0
    while most - few > 1:
        middle = (few + most) // 2
        few, most = (few, middle) if tail_of(space, move, middle).is_plain else (middle, most)
    return most


def total_rate(space: Lattice, move: Move) -> tuple[Expr, Expr | None]:
    """Formulas below and above the total rate of an indexed move, given that no move is made at a negative rate.

    The second is None unless the rate's sum is shown to be finite.
    """
    count = terms_until_plain(space, move, _MOST_WRITTEN)
    count = _FEW_WRITTEN if count is None else count
    tail, box = tail_of(space, move, count), box_of(space)
    first = add(*(choose(on_box(arrival(space, m, None), box), m.rate.expr, 0) for m in first_moves(move, count)[0]))
    if (rest := tail.moment(0)) is None:
        return first, None
    low, high = (choose(tail.made or tail.may_arrive, rest.centre + side * rest.radius, 0) for side in (-1, 1))
    if tail.made:
        return first + low, first + high
    return first, first + high if never_negative(move.rate.expr, tail.box) else None


def never_negative(e: Expr, box: Box) -> bool:
    """Whether e is proved finite and not negative on a box, whose last axis is an index."""
    return _never_negative(e, *map(tuple, (box.names, box.lo, box.hi)))


@lru_cache(maxsize=1024)
def _never_negative(e: Expr, *ends: Any) -> bool:
    # A rate underflows far out, so its sign is read from its parts where it can be.
    box = Box(*ends)

    def positive(x: Expr) -> bool:
        return is_positive(Density(Formula(x, "")), box)

    if e.op == "div" and never_negative(e.args[0], box) and positive(e.args[1]):
        return True
    if e.op in ("add", "mul", "if"):
        guarded = e.op != "if" or against_zero(e.args[0], box).defined
        if guarded and all(never_negative(x, box) for x in e.args[e.op == "if" :]):
            return True
    if e.rational is not None:
        return e.rational >= 0
    if trials := trials_of(e, box.names[-1]):
        return against_zero(call("abs", trials), box).defined
    forms = [finite_only(e)]
    for f in e.args if e.op == "add" else ():
        if f - shifted(f, {box.names[-1]: 1}) - e is ZERO:
            forms.append(given(forms[0], -term_step(f, {box.names[-1]: 1})))
        elif len(e.args) == 2 and positive(f):
            forms.append(given(forms[0], cancel(e / f)))
    return positive(e) or any(against_zero(form, box).lower >= 0 for form in reversed(forms))


def separated(e: Expr, index: str, space: Lattice, splits: int = _MOST_SPLITS) -> Terms | None:
    """A formula as a sum of products a(x) w(k), which equals it wherever it is defined. None if none is found."""
    if index not in e.variables:
        return [] if e is ZERO else [(e, ONE)]
    if e.variables == {index}:
        return [(ONE, e)]
    if (found := _by_form(e, index, space, splits)) is None and splits and (cases := list(_cases(e, index, space))):
        found = []
        for condition, case in cases:
            if (terms := separated(case, index, space, splits - 1)) is None:
                return None
            found += [(choose(condition, a, 0), w) for a, w in terms]
    if found is None or len(found) > _MOST_TERMS:
        return None
    return [(add(*(a for a, other in found if other is w)), w) for w in dict.fromkeys(w for _, w in found)]


def _by_form(e: Expr, index: str, space: Lattice, splits: int) -> Terms | None:
    def parts(*formulas: Expr) -> list[Terms] | None:
        found = []
        for x in formulas:
            if (terms := separated(x, index, space, splits)) is None:
                return None
            found.append(terms)
        return found

    if e.op == "add" and (found := parts(*e.args)):
        return [term for terms in found for term in terms]
    if e.op == "if" and e.args[0].variables == {index} and (found := parts(*e.args[1:])):
        test = e.args[0]
        return [(a, choose(test, w, 0)) for a, w in found[0]] + [(a, choose(test, 0, w)) for a, w in found[1]]
    factors = list(signed_factors(e)) if e.op in ("mul", "div") else _power_factors(e, index)
    if not factors or not (found := parts(*(x for x, _ in factors))):
        return None
    powers = [power for _, power in factors]
    if math.prod(map(len, found)) > _MOST_TERMS or any(
        len(t) != 1 for t, p in zip(found, powers, strict=True) if p < 0
    ):
        return None
    sides = (
        [product(list(zip(side, powers, strict=True))) for side in zip(*way, strict=True)] for way in pairs(*found)
    )
    return [(a, w) for a, w in sides]


def _power_factors(e: Expr, index: str) -> list[tuple[Expr, int]]:
    """A small whole power as a product, or b^(u(x) + v(k)) as b^u b^v, where b is e or a positive rational."""
    if e.op == "pow" and 0 < abs(power := e.args[1].integer or 0) <= 4:
        return [(e.args[0], 1 if power > 0 else -1)] * abs(power)
    if e.op != "exp" and not (e.op == "pow" and (e.args[0].rational or 0) > 0):
        return []
    exponent = coefficients(e.args[-1], index)
    if not exponent or any(c.variables for c in exponent[1:]):
        return []
    base = e.args[0] if e.op == "pow" else call("exp", 1)
    return [(base ** exponent[0], 1), (base ** add(*(c * var(index) ** j for j, c in enumerate(exponent) if j)), 1)]


def _cases(e: Expr, index: str, space: Lattice) -> Iterator[tuple[Expr, Expr]]:
    """Conditions that split the states, each with a simpler form of e. There may be none."""
    for axis in space.axes:
        if axis.name in e.variables and len(values := axis.values or _few_values(axis)):
            yield from ((compare("eq", var(axis.name), x), substitute(e, {axis.name: x})) for x in values)
            return
    states = {axis.name for axis in space.axes}
    for test in nodes(e):
        if test.op in COMPARISONS and test.variables and test.variables <= states:
            yield from ((choose(test, x, 1 - x), rewrite(e, {test: const(x)}.get)) for x in (1, 0))
            return


def _few_values(axis: Axis) -> range:
    return range(int(axis.low), int(axis.high) + 1) if axis.high - axis.low < 16 else range(0)
