"""Unit steps made of several moves. They show that a walk is irreducible, and let Kolmogorov's criterion be checked."""

import itertools
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from mcbound.enclosure.cones import Vector
from mcbound.formula.expr import ONE, Expr, mul, shifted
from mcbound.hypotheses.countable.valid import identical, strictly_positive
from mcbound.spec.model import Density

if TYPE_CHECKING:
    from mcbound.models.countable.lattice_walk import LatticeWalk

Route: TypeAlias = list[tuple[Vector, Vector]]
"""Each move, after the offset from which it is made."""

_LONGEST = 4
_WIDEST = 200


def _plus(a: Vector, b: Vector, times: int = 1) -> Vector:
    return tuple(x + times * y for x, y in zip(a, b, strict=True))


def _back(move: Vector) -> Vector:
    return tuple(-by for by in move)


@dataclass(eq=False)
class Routes:
    walk: "LatticeWalk"
    _positive: dict[Vector, bool] = field(default_factory=dict)

    def _always(self, move: Vector) -> bool:
        """Whether its rate is proved positive wherever it lands."""
        walk = self.walk
        if move in walk.moves and move not in self._positive:
            self._positive[move] = strictly_positive(Density(walk.moves[move]), ONE, walk.sources(move)).holds
        return self._positive.get(move, False)

    def _route(self, goal: Vector) -> Route | None:
        walk = self.walk
        lo = np.where(np.isfinite(walk.box.lo), np.minimum(goal, 0), -math.inf)
        hi = np.where(np.isfinite(walk.box.hi), np.maximum(goal, 0), math.inf)
        found: dict[Vector, Route] = {(0,) * len(goal): []}
        for length in range(_LONGEST):
            frontier = [at for at, way in found.items() if len(way) == length][:_WIDEST]
            for at, move in itertools.product(frontier, sorted(walk.moves, key=lambda s: s != goal)):
                to = _plus(at, move)
                # A proposal that cannot be undone is never accepted.
                needed = [move, _back(move)] if walk.target else [move]
                if to not in found and np.all((lo <= to) & (to <= hi)) and all(map(self._always, needed)):
                    found[to] = [*found[at], (at, move)]
                if goal in found:
                    return found[goal]
        return None

    @cached_property
    def units(self) -> dict[Vector, Route | None]:
        """For each unit step, moves that make it, and stay in the box from every state from which it does."""
        box = self.walk.box
        steps = [self.walk.unit(k, by) for k in range(len(box.names)) if box.lo[k] < box.hi[k] for by in (1, -1)]
        return {step: self._route(step) for step in steps}

    def _products(self, start: Vector, steps: list[Vector]) -> tuple[Expr, Expr]:
        """The rates multiplied along unit steps from x + start, and back. Steps down retrace a route up."""
        walk = self.walk
        there: list[Expr] = []
        back: list[Expr] = []
        for step in steps:
            up = sum(step) > 0
            for at, move in self.units[step if up else _back(step)] or ():
                offset = walk.named(_plus(_plus(start, at), step, not up))
                (there if up else back).append(shifted(walk.listed(move), offset))
                (back if up else there).append(shifted(walk.listed_back(move), offset))
            start = _plus(start, step)
        return mul(*there), mul(*back)

    def balanced(self) -> bool:
        """Whether the routes up define weights, the same by every way, with which each move is in balance.

        The walk is irreducible by these routes, and its listed rates are its rates.
        """
        walk, origin = self.walk, (0,) * len(self.walk.box.names)
        ups = [step for step in self.units if sum(step) > 0]
        if not all(self._always(_back(move)) for step in ups for _, move in self.units[step] or ()):
            return False
        for a, b in itertools.combinations(ups, 2):
            first, second = self._products(origin, [a, b]), self._products(origin, [b, a])
            if not identical(first[0] * second[1], first[1] * second[0], walk.sources(a, b)):
                return False
        for move in walk.moves:
            if sum(map(abs, move)) > 8 * _LONGEST:
                return False
            steps = [walk.unit(k, int(np.sign(by))) for k, by in enumerate(move) for _ in range(abs(by))]
            there, back_rates = self._products(origin, steps)
            if not identical(walk.listed(move) * back_rates, walk.listed_back(move) * there, walk.sources(move)):
                return False
        return True
