"""A move with an infinite index, from listed states.

The index is unrolled up to a cut. Past it, the moves from each state are not made, or all lead to one place, or all
leave the listed ranges. So they count as one move, whose rate is the sum of a series.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.extent import vanishes
from mcbound.enclosure.points import Logs
from mcbound.errors import InputError
from mcbound.formula.expr import ZERO, Expr, add, substitute
from mcbound.job import Job
from mcbound.models.countable.region import arrival
from mcbound.models.finite_chain import States
from mcbound.models.jumps.closed_sums import Sum
from mcbound.models.jumps.series_sums import series_sum
from mcbound.models.jumps.tail_rates import TailRates
from mcbound.models.lattice import MAX_ENTRIES, LatticeStates, require_room
from mcbound.models.move_outcome import Outcome, heads_of
from mcbound.models.state_values import Evaluator
from mcbound.numerics.arrays import EPS, LIBM, Bools, Floats, Ints
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Formula, Move

_BLOCK = 1 << 19
"""The pairs of a state and an index that are worked on at once."""
_FARTHEST = 2**50


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Some states, each with some values of the index. Arrays have a row for each state and a column for each value."""

    lattice: LatticeStates
    rows: Ints
    name: str
    values: Ints

    def evaluate(self, how: Callable[[Evaluator], Any], e: Expr, wanted: Bools, filler: Any) -> Any:
        """e at the wanted pairs. States that agree on its variables share the work."""
        names = self.lattice.states.names
        used = [k for k, name in enumerate(names) if name in e.variables]
        seen = self.lattice.points[self.rows][:, used]
        order = np.lexsort(seen.T) if used else np.arange(len(seen))
        new = np.append(True, (seen[order[1:]] != seen[order[:-1]]).any(axis=1))[: len(seen)]
        needed = np.logical_or.reduceat(wanted[order], np.flatnonzero(new), axis=0)
        groups, columns = np.nonzero(needed)
        points = np.column_stack([seen[order[new]][groups], self.values[columns]])
        table = np.full(needed.shape, filler)
        if len(points):
            table[needed] = how(Evaluator(States((*(names[k] for k in used), self.name), points)))
        return table[(np.cumsum(new) - 1)[np.argsort(order)]]

    def logs(self, rate: Formula, wanted: Bools) -> Logs:
        """The log of a rate at the wanted pairs, and -inf at the others."""
        errors = [0.0]

        def how(evaluator: Evaluator) -> Floats:
            errors.append((found := evaluator.logs(rate)).error)
            return found.values

        return Logs(np.where(wanted, self.evaluate(how, rate.expr, wanted, -np.inf), -np.inf), errors[-1])

    def heads(self, move: Move, wanted: Bools) -> tuple[Ints, Bools]:
        """The row that each wanted pair leads to, or -1, and whether it leads to a state."""
        rows, changes = np.broadcast_to(self.rows[:, None], wanted.shape)[wanted], {}
        for name, to in move.to:
            formula = Formula(to, f"to: {name}", move.rate.location)
            found = self.evaluate(partial(Evaluator.integers, formula=formula), to, wanted, 0)
            changes[self.lattice.states.names.index(name)] = found[wanted]
        heads, arrives = np.full(wanted.shape, -1, dtype=np.int32), np.zeros_like(wanted)
        heads[wanted], arrives[wanted] = heads_of(self.lattice, rows, changes)
        return heads, arrives


@dataclass(frozen=True, eq=False)
class UnrolledMove(Outcome):
    """The outcome of an indexed move. One state may have many moves, and they may share a head."""

    tail: TailRates
    indices: Ints
    """The cut stands for every value from there on."""

    def exact_rates(self) -> list[Expr]:
        """The rate of each move that travels, as a formula with no coordinates."""
        rows, indices, states = self.rows[self.travels], self.indices[self.travels], self.lattice.states
        pairs = Evaluator(
            States((*states.names, self.tail.index), np.column_stack([self.lattice.points[rows], indices]))
        )
        found, tail = np.empty(len(rows), dtype=object), indices == self.tail.cut
        found[~tail] = pairs.at(np.flatnonzero(~tail)).exact(self.move.rate.expr)
        found[tail] = [substitute(self.tail.exact, self.lattice.evaluator.point(row)) for row in rows[tail]]
        return list(found)

    def total_at(self, row: int) -> Sum | None:
        """The sum of the rates of the moves that are made from one state, term by term."""
        point, indices = self.lattice.evaluator.point(row), self.indices[self.rows == row].tolist()
        rate = substitute(self.move.rate.expr, point)
        total = Sum(add(*(substitute(rate, {self.tail.index: k}) for k in indices if k < self.tail.cut)))
        for a, w in (self.tail.terms or ()) if self.tail.cut in indices else ():
            if (a := substitute(a, point)) is not ZERO:
                if (found := series_sum(w, self.tail.index, self.tail.cut)) is None:
                    return None
                total += found.times(a)
        return total

    def not_made(self, rows: Ints) -> tuple[Floats, float]:
        """The sum of the rates of the moves that lead to no state, and its relative error. It is 0 only if exactly so.

        Raises InputError unless those rates are valid too, and have a finite sum.
        """
        place = np.full(len(self.lattice), -1)
        place[rows] = np.arange(len(rows))
        chosen, low = place[self.rows] >= 0, _low(self.move)
        missing = np.ones((len(rows), self.tail.cut + 1 - low), dtype=bool)
        missing[place[self.rows[chosen]], self.indices[chosen] - low] = False
        logs, first = (
            np.full(missing.shape, -np.inf),
            _Pairs(self.lattice, rows, self.tail.index, np.arange(low, self.tail.cut)),
        )
        head, last = first.logs(self.move.rate, missing[:, :-1]), rows[missing[:, -1]]
        tail = self.tail.logs(last)
        logs[:, :-1], logs[missing[:, -1], -1] = head.values, tail.values
        totals = np.maximum(np.exp(logs.clip(max=700)).sum(axis=1), 1e-300 * (logs > -np.inf).any(axis=1))
        return totals, math.expm1(max(head.error, tail.error)) + 4 * LIBM + missing.shape[1] * EPS


def _low(move: Move) -> int:
    assert move.over
    return int(move.over.low)


def unroll(lattice: LatticeStates, move: Move, job: Job) -> UnrolledMove:
    """The moves that an indexed move makes from the listed states."""
    assert move.over
    cut = _cut(lattice, move, False)
    if cut is None or TailRates(lattice, move, cut).terms is None:
        cut = cut if (end := _cut(lattice, move, True)) is None else end
    if cut is None:
        raise InputError(
            f"as {move.over.name} grows, this move neither settles at one state nor leaves for good; let `to` rise or "
            "fall with it, as in n + k, min(n + k, N) or max(n - k, 0), or end the range at a number",
            move.rate.location,
        )
    require_room(max(len(lattice), 100) * (cut - _low(move)), "moves to try", 5 * MAX_ENTRIES, job)
    everyone: Ints = np.arange(len(lattice), dtype=np.int32)
    live = everyone[~_fates(lattice, move, everyone, cut)[0]]
    tail = TailRates(lattice, move, cut)
    tails, last = tail.logs(live), _Pairs(lattice, live, move.over.name, np.array([cut]))
    made = tails.values > -np.inf
    heads = last.heads(move, made[:, None])[0][made, 0]
    parts: list[tuple[Ints, Ints, Ints, Floats]] = [(live[made], heads, np.full(len(heads), cut), tails.values[made])]
    error = tails.error
    for pairs in _blocks(lattice, move, cut):
        heads, logs = _made(pairs, move)
        rows, columns = np.nonzero(made := logs.values > -np.inf)
        parts.append((pairs.rows[rows], heads[made], pairs.values[columns], logs.values[made]))
        error = max(error, logs.error)
        require_room(sum(len(part[0]) for part in parts), "transitions or more", MAX_ENTRIES, job)
    rows, heads, indices, log_rates = map(np.concatenate, zip(*parts, strict=True))
    return UnrolledMove(lattice, move, rows, heads, log_rates, error, tail, indices)


def _blocks(lattice: LatticeStates, move: Move, cut: int) -> Iterator[_Pairs]:
    assert move.over
    values = np.arange(_low(move), cut)
    size = max(1, _BLOCK // max(len(values), 1))
    for first in range(0, len(lattice) if len(values) else 0, size):
        yield _Pairs(lattice, np.arange(first, min(first + size, len(lattice)), dtype=np.int32), move.over.name, values)


def _made(pairs: _Pairs, move: Move) -> tuple[Ints, Logs]:
    everywhere = np.ones((len(pairs.rows), len(pairs.values)), dtype=bool)
    try:
        heads, arrives = pairs.heads(move, everywhere)
    except InputError:
        # A destination need not be defined where the move is never made.
        heads, arrives = pairs.heads(move, pairs.logs(move.rate, everywhere).values > -np.inf)
    return heads, pairs.logs(move.rate, arrives)


def _fates(lattice: LatticeStates, move: Move, rows: Ints, cut: int) -> tuple[Bools, Bools]:
    """The states from which no move past the cut is made, and those from which all lead to one state or out."""
    assert move.over
    names = lattice.states.names
    values = {name: Interval(column) for name, column in zip(names, lattice.points[rows].T, strict=True)}
    enclose = Encloser(values | {move.over.name: Interval(cut, math.inf)}, [*names, move.over.name])
    arrives, none = enclose(arrival(lattice.space, move, None)), np.zeros(len(rows), dtype=bool)
    fixed, outside = ~none, none
    for name, to in move.to:
        there, (low, high) = enclose(to), lattice.ranges[names.index(name)]
        fixed = fixed & (there.lo == there.hi)
        outside = outside | (((there.lo > high) | (there.hi < low)) & enclose.is_whole(to))
    dead = none | (arrives.hi == 0) | (enclose(vanishes(move.rate.expr)).lo == 1)
    return dead, (arrives.lo == 1) & (fixed | outside)


def _cut(lattice: LatticeStates, move: Move, until_dead: bool) -> int | None:
    """The least value of the index from which every state's fate is known."""

    def unsettled(rows: Ints, count: int) -> Ints:
        dead, settled = _fates(lattice, move, rows, _low(move) + count)
        return np.asarray(rows[~(dead if until_dead else dead | settled)])

    rows: Ints = np.arange(len(lattice))
    few, many = -1, 0
    while len(left := unsettled(rows, many)):
        if many > _FARTHEST:
            return None
        rows, few, many = left, many, 4 * many + 3
    while many - few > 1:
        middle = (few + many) // 2
        rows, few, many = (left, middle, many) if len(left := unsettled(rows, middle)) else (rows, few, middle)
    return _low(move) + many
