"""The mean holding of a cell: an upper bound on the gap of a Metropolis chain on reals.

Take a set A of positive mass on which the chance of leaving is at most c. The indicator of a subset B has a Rayleigh
quotient of at most c/(1 - pi(B)). The target has a density, so pi(B) can be as small as we like, and gap <= c.
"""

from dataclasses import dataclass

import numpy as np

from mcbound.hypotheses.reals.metropolis_facts import REVERSIBLE
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import up
from mcbound.results import Bound, Fact
from mcbound.theorems.reals.cell_pairs import CellPairs
from mcbound.theorems.reals.sharing import shared
from mcbound.theorems.reals.window import Window

METHOD = "holding"
STATEMENT = (
    "For a reversible chain whose target has a density, the gap is at most the essential infimum of the chance of "
    "leaving a point, and so at most its mean over any cell. (Proved in theorems/reals/cell_holding.py.)"
)


@dataclass(frozen=True, eq=False)
class Witness:
    """The cells, and the number of one of them."""

    window: Window
    cell: int


@np.errstate(all="ignore")
def mean_leaving(pairs: CellPairs) -> Floats:
    """Return an upper bound on the mean chance of leaving each cell: all the flow from it, over its mass."""
    flows = np.concatenate([block.sum(axis=1) for _, _, block in pairs.upper]) + pairs.unpaired
    # The flows are at least 1e-300, so a mass that has lost digits to underflow gives a bound far above 1.
    return np.asarray(np.fmin(up(flows / np.exp(pairs.mass.lo), 3 * pairs.error), np.inf))


def verify(chain: RealChain, valid: Fact, witness: Witness) -> Bound:
    """Return an upper bound on the gap. `valid` says that the target is a density."""
    pairs, cell = shared(CellPairs, chain, witness.window), witness.cell
    facts = (valid, REVERSIBLE, pairs.partition)
    if not (pairs.partition.holds and isinstance(cell, int) and 0 <= cell < len(pairs.cells)):
        return Bound("gap", METHOD, STATEMENT, facts)
    mean, box = float(mean_leaving(pairs)[cell]), chain.space.spell_box(pairs.cells.boxes[cell : cell + 1])
    numbers = (*pairs.numbers, ("the cell", box), ("its mean chance of leaving, at most", mean))
    return Bound("gap", METHOD, STATEMENT, facts, 0.0, float(chain.with_lazy(mean).hi), numbers, vectors=pairs.vectors)
