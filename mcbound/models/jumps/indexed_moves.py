"""A move with an index k that runs to infinity: its first values as ordinary moves, and the series that is left."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from mcbound.enclosure.rays import ray
from mcbound.enclosure.regions import Box, on_box
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import (
    ONE,
    ZERO,
    Expr,
    add,
    call,
    choose,
    compare,
    const,
    every,
    rewrite,
    substitute,
    var,
)
from mcbound.formula.polynomials import coefficients
from mcbound.models.countable.region import arrival, box_of
from mcbound.models.jumps.closed_sums import Sum
from mcbound.models.jumps.finite_sums import FiniteSum, finite_sum
from mcbound.models.jumps.rate_signs import never_negative
from mcbound.models.jumps.separated_rates import Terms, separated
from mcbound.models.jumps.series_sums import series_sum
from mcbound.spec.model import Axis, Lattice, Move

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
