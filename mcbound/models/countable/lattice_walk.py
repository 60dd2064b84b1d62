"""A chain on a box of integers whose moves are fixed shifts, with each rate a formula of the state."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from mcbound.enclosure.increments import increments
from mcbound.enclosure.infimum import Infimum, infimum, supremum
from mcbound.enclosure.rays import least, scaled_budget
from mcbound.enclosure.regions import Box, on_box
from mcbound.formula.algebra import cancel
from mcbound.formula.differences import step
from mcbound.formula.expr import ONE, ZERO, Expr, add, call, choose, compare, const, every, shifted, var
from mcbound.formula.logarithms import log_density
from mcbound.models.countable.region import box_of, density_factors, is_box, is_positive
from mcbound.spec import model
from mcbound.spec.model import Density, Formula, Lattice, Move, Spec

Shift: TypeAlias = tuple[int, ...]


def opposite(shift: Shift) -> Shift:
    """The shift that undoes this one."""
    return tuple(-by for by in shift)


def plus(a: Shift, b: Shift) -> Shift:
    """The sum of two shifts."""
    return tuple(x + y for x, y in zip(a, b, strict=True))


@dataclass(frozen=True, eq=False)
class LatticeWalk:
    """Moves by fixed shifts within a box."""

    box: Box
    moves: dict[Shift, Formula]
    """Rates before `lazy`, or a Metropolis chain's proposals. Each counts only where it lands in the box."""
    target: Density | None
    """Given for a Metropolis chain only."""
    scale: Fraction
    """1 - lazy."""

    def named(self, shift: Shift) -> dict[str, int]:
        """A shift by the names of the coordinates that it changes."""
        return {name: by for name, by in zip(self.box.names, shift, strict=True) if by}

    def unit(self, axis: int, by: int) -> Shift:
        """The shift along one axis."""
        return tuple(by * (k == axis) for k in range(len(self.box.names)))

    def sources(self, *shifts: Shift) -> Box:
        """The states from which all these shifts stay in the box."""
        steps = list(zip(*shifts, strict=True))
        lo = [end - min(0, *by) for end, by in zip(self.box.lo, steps, strict=True)]
        return Box(self.box.names, lo, [end - max(0, *by) for end, by in zip(self.box.hi, steps, strict=True)])

    def lands(self, shift: Shift) -> Expr:
        """The condition that a shift stays in the box."""
        inner, tests = self.sources(shift), []
        for name, by, lo, hi in zip(inner.names, shift, inner.lo, inner.hi, strict=True):
            if by and math.isfinite(end := hi if by > 0 else lo):
                tests.append(compare("le", var(name), int(end)) if by > 0 else compare("le", int(end), var(name)))
        return every(tests)

    @cached_property
    def log_target(self) -> Expr:
        """The log of a Metropolis chain's target, which must be positive."""
        assert self.target is not None
        e = on_box(self.target.formula.expr, self.box)
        return log_density(e, self.target.is_log, True)

    def listed(self, shift: Shift) -> Expr:
        """What is listed for the move from x to x + shift: its rate, or the chance that it is proposed."""
        return self.moves[shift].expr if shift in self.moves else ZERO

    def listed_back(self, shift: Shift) -> Expr:
        """What is listed for the move from x + shift to x."""
        return shifted(self.listed(opposite(shift)), self.named(shift))

    def rates(self, shift: Shift, change: Expr | None = None) -> tuple[Expr, Expr]:
        """The rates from x to x + shift and back, where both are states. `change` is the log target's step."""
        there, back = self.listed(shift), self.listed_back(shift)
        if self.target is not None:
            change = change or step(self.log_target, self.named(shift))
            there, back = (
                call("min", there, back * call("exp", change)),
                call("min", back, there * call("exp", -change)),
            )
        return self.scale * there, self.scale * back

    @cached_property
    def leaving(self) -> Expr:
        """The total rate q(x) of leaving x."""
        changes = {}
        if self.target and len(self.box.names) > 1:
            found = increments(self.log_target, list(map(self.named, self.moves)), self.box)
            changes = dict(zip(self.moves, found, strict=True))
        return add(*(choose(self.lands(s), self.rates(s, changes.get(s))[0], 0) for s in self.moves))

    @cached_property
    def fastest(self) -> Infimum:
        """The infimum of -q."""
        found = infimum(-self.leaving, self.box, rel=1e-7, boxes=max(100, scaled_budget(self.leaving, 1000)))
        tight = found.lower >= found.upper * (1 + 1e-6)
        return found if tight else replace(found, lower=max(found.lower, least(-self.leaving, self.box)))

    @property
    def unit_steps(self) -> list[Shift]:
        """The steps up and down along each axis that has more than one state."""
        return [self.unit(k, by) for k, lo in enumerate(self.box.lo) if lo < self.box.hi[k] for by in (1, -1)]

    def always_moves(self, shift: Shift) -> bool:
        """Whether what is listed for a shift is proved positive wherever the shift stays in the box."""
        return shift in self.moves and is_positive(Density(self.moves[shift]), self.sources(shift))

    @property
    def is_line(self) -> bool:
        """Whether it has one axis, and moves only between neighbours."""
        return set(self.moves) == {(1,), (-1,)}

    @cached_property
    def factors(self) -> list["LatticeWalk"]:
        """The birth-death chains, one an axis, whose generators sum to this one's, if there are such."""
        if self.is_line:
            return [self]
        names = self.box.names
        if set(self.moves) != {self.unit(k, by) for k in range(len(names)) for by in (1, -1)}:
            return []
        if any(not rate.expr.variables <= set(self.named(shift)) for shift, rate in self.moves.items()):
            return []
        axes: list[tuple[Density | None, Box]] = [
            (None, Box([name], [lo], [hi])) for name, lo, hi in zip(names, self.box.lo, self.box.hi, strict=True)
        ]
        return [
            LatticeWalk(box, {(by,): self.moves[self.unit(k, by)] for by in (1, -1)}, target, self.scale)
            for k, (target, box) in enumerate(density_factors(self.target, self.box) if self.target else axes)
        ]


def _shifts(move: Move, box: Box) -> list[tuple[Shift, Expr]] | None:
    """The few shifts that a move can make, such as 0 and -1 for max(x - 1, 0), each with its condition."""
    options, to = [], dict(move.to)
    for name in box.names:
        by = cancel(to.get(name, var(name)) - var(name))
        if by.integer is not None:
            options.append([(by.integer, ONE)])
            continue
        lo, hi = infimum(by, box, slack=0.5, boxes=300).lower, supremum(by, box, slack=0.5, boxes=300)
        if not hi - lo <= 4:
            return None
        options.append([(k, compare("eq", by, k)) for k in range(math.ceil(lo), math.floor(hi) + 1)])
    return [(tuple(k for k, _ in way), every(c for _, c in way)) for way in itertools.product(*options)]


def _with_moves(walk: LatticeWalk, moves: Sequence[Move]) -> LatticeWalk | None:
    grouped = defaultdict(list)
    for move in moves:
        if move.over or (shifts := _shifts(move, walk.box)) is None:
            return None
        for shift, condition in shifts:
            box = walk.sources(shift)
            if any(shift) and all(lo <= hi for lo, hi in zip(box.lo, box.hi, strict=True)):
                rate = on_box(choose(on_box(condition, box), move.rate.expr, 0), box)
                if rate is not ZERO or len(shifts) == 1:
                    grouped[shift].append(replace(move.rate, expr=rate))
    summed = {
        shift: Formula(add(*(r.expr for r in rates)), " + ".join(r.text for r in rates), rates[0].location)
        for shift, rates in grouped.items()
    }
    return replace(walk, moves=summed) if summed else None


def walk_of(spec: Spec, space: Lattice) -> LatticeWalk | None:
    """The spec's chain as a walk, if its space is a box and each move makes one of a few fixed shifts."""
    chain, box = spec.chain, box_of(space)
    if not is_box(space) or len(space.axes) > 12:
        return None
    if isinstance(chain, model.MovesSpec):
        return _with_moves(LatticeWalk(box, {}, None, 1 - spec.lazy), chain.moves)
    if not isinstance(chain, model.MetropolisSpec):
        return None
    walk = LatticeWalk(box, {}, chain.target, 1 - spec.lazy)
    if isinstance(chain.proposal, model.NeighbourProposal):
        chance = Formula(const(Fraction(1, 2 * len(box.names))), "the proposal", spec.location)
        return replace(walk, moves={walk.unit(k, by): chance for k in range(len(box.names)) for by in (1, -1)})
    return _with_moves(walk, chain.proposal.moves) if isinstance(chain.proposal, model.MovesProposal) else None
