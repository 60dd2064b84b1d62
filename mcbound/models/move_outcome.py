"""What one move does from the listed states."""

from dataclasses import dataclass

import numpy as np

from mcbound.formula.expr import Expr
from mcbound.models.lattice import LatticeStates
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.spec.model import Move


@dataclass(frozen=True, eq=False)
class Outcome:
    """The states from which a move reaches the space at a positive rate, and where it leads."""

    lattice: LatticeStates
    move: Move
    rows: Ints
    heads: Ints
    """-1 beyond a truncation."""
    log_rates: Floats
    error: float

    @property
    def travels(self) -> Bools:
        """Which moves lead to another listed state."""
        return np.asarray((self.heads >= 0) & (self.heads != self.rows))

    def exact_rates(self) -> list[Expr]:
        """The rate of each move that travels, as a formula with no coordinates."""
        return self.lattice.evaluator.at(self.rows[self.travels]).exact(self.move.rate.expr)


def heads_of(lattice: LatticeStates, rows: Ints, changes: dict[int, Ints]) -> tuple[Ints, Bools]:
    """The row that each of these rows leads to, or -1, and whether it leads to a state, listed or not."""
    heads = lattice.find(rows, changes).astype(np.int32)
    reaches, missed = heads >= 0, np.flatnonzero(heads < 0)
    reaches[missed] = lattice.beyond(rows[missed], {k: column[missed] for k, column in changes.items()})
    return heads, reaches
