"""The generator L of a chain whose moves are formulas. In discrete time L is P - I."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from mcbound.enclosure.regions import Box
from mcbound.formula.expr import Expr, add
from mcbound.models.countable.mean_change import mean_change
from mcbound.models.countable.region import box_of, constraints
from mcbound.spec.model import Lattice, Move


@dataclass(frozen=True, eq=False)
class FormulaGenerator:
    """Moves on a lattice. Each is made only where it lands on a state."""

    space: Lattice
    moves: tuple[Move, ...]
    lazy: Fraction
    are_rates: bool
    """False if the moves are probabilities, and what they leave over is the chance of holding."""

    @cached_property
    def box(self) -> Box:
        """The least box that holds the space."""
        return box_of(self.space)

    @cached_property
    def is_state(self) -> Expr:
        """The condition that a point of the box is a state."""
        return constraints(self.space)

    def apply(self, v: Expr, terms: int = 0) -> tuple[Expr, Expr] | None:
        """Return a centre and a radius for Lv, or None if a move's long jumps leave it unknown.

        The more `terms` of such a move are written out, the smaller the radius.
        """
        parts = [mean_change(self.space, move, v, terms) for move in self.moves]
        if None in parts:
            return None
        centre, radius = (add(*column) for column in zip(*filter(None, parts), strict=True))
        return (1 - self.lazy) * centre, (1 - self.lazy) * radius
