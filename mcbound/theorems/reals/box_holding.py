"""The holding throughout a box: an upper bound on the gap of a Metropolis chain on reals.

The argument is that of cell_holding.py. This form needs no other cells, so the box may lie however far out.
"""

import math
from dataclasses import dataclass

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.real_chain import RealChain
from mcbound.results import Bound, Fact
from mcbound.theorems.reals.one_step import Cut, enclose_step

METHOD = "a place hard to leave"
STATEMENT = (
    "For a reversible chain whose target has a density, the gap is at most the greatest chance of leaving a point of "
    "any box of positive mass. (Proved in theorems/reals/cell_holding.py.)"
)


@dataclass(frozen=True, eq=False)
class Witness:
    """One box, and how finely to cut the proposals from it."""

    box: Boxes
    cut: Cut


def verify(chain: RealChain, valid: Fact, witness: Witness) -> Bound:
    """Return an upper bound on the gap. `valid` says that the target is a density."""
    space, box, cut = chain.space, witness.box, witness.cut
    cell = chain.target.on(box) if space.holds(box) and len(box) == 1 and cut.fits(chain) else None
    if cell is None or not cell.mass.lo[0] > -math.inf:
        return Bound("gap", METHOD, STATEMENT, (valid, Fact("the box has mass", None, "intervals did not show it")))
    facts = (valid, Fact(f"the target is positive around {space.spell(box.centres[0])}", True, "by intervals"))
    leaving = float(enclose_step(chain, box, cell.level, cut).leaving.hi)
    numbers = (*cut.numbers, ("the chance that a proposal is accepted, at most", leaving))
    upper = float(chain.with_lazy(leaving).hi)
    return Bound("gap", METHOD, STATEMENT, facts, 0.0, upper, numbers, vectors=box.listed("the box"))
