"""The Rayleigh quotient of a step function: an upper bound on the gap of a Metropolis chain on reals.

The gap is the infimum of E(u)/Var u. For a step function, E(u) is a sum over pairs of cells of their flow times the
squared difference of u, so upper bounds on the flows bound it above. Var u is the least over c of the integral of
h (u - c)^2, so it only falls when the masses are lowered and the outside is dropped. The scale of h cancels.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.hypotheses.reals.metropolis_facts import REVERSIBLE
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval, up
from mcbound.results import Bound, Fact
from mcbound.theorems.reals.cell_pairs import CellPairs
from mcbound.theorems.reals.sharing import shared
from mcbound.theorems.reals.window import Window

METHOD = "a step function"
STATEMENT = (
    "Let the chain move from x to y with density f_x(y), reversibly for the target density h. For any function u, gap "
    "<= E(u)/Var u, where E(u) is half the integral of h(x) f_x(y) (u(x) - u(y))^2 (Rayleigh's principle). Here u is "
    "constant on each cell and 0 outside, the flows are bounded from above and the masses from below."
)


@dataclass(frozen=True, eq=False)
class Witness:
    """The cells, and the value of u on each."""

    window: Window
    values: Floats


def cell_energies(pairs: CellPairs, u: Floats) -> Floats:
    """Return each cell's part of the upper bound on E(u), from its pairs with other cells."""
    sums = [(flows * (u[rows, None] - u[columns]) ** 2).sum(axis=1) for rows, columns, flows in pairs.upper]
    return np.asarray(np.concatenate(sums) / 2)


@np.errstate(all="ignore")
def verify(chain: RealChain, valid: Fact, witness: Witness) -> Bound:
    """Return an upper bound on the gap. `valid` says that the target is a density."""
    pairs, u = shared(CellPairs, chain, witness.window), np.asarray(witness.values, dtype=float)
    facts = (valid, REVERSIBLE, pairs.partition)
    # The limit keeps squares within the floats.
    if not (pairs.partition.holds and u.shape == (len(pairs.cells),) and (np.abs(u) < 1e100).all()):
        return Bound("gap", METHOD, STATEMENT, facts)
    # Each flow errs by `error`, and the two sums and the squares by less again; 1e-290 covers underflow.
    energy = float(up(cell_energies(pairs, u).sum() + pairs.unpaired @ u**2, 3 * pairs.error)) + 1e-290
    # A mass too near underflow to keep its digits is lowered to 0.
    masses = Interval(np.exp(pairs.mass.lo) * (1 - pairs.error) * (pairs.mass.lo > -600))
    centred = Interval(u) - np.average(u, weights=masses.lo)
    variance = float(((masses * centred**2).sum() - (masses * centred).sum() ** 2 / masses.sum()).lo)
    upper = float(chain.with_lazy(up(energy / variance)).hi) if variance > 0 and energy < math.inf else math.inf
    numbers = (*pairs.numbers, ("E(u), at most", energy), ("Var u, at least", variance))
    return Bound("gap", METHOD, STATEMENT, facts, 0.0, upper, numbers, vectors=(*pairs.vectors, ("u", u)))
