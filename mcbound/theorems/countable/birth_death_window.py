"""An upper bound on the gap of a birth-death chain on an infinite range, from the gap of one window.

Extend a function on the window by constants. That keeps its Dirichlet form and cannot lower its variance, so the
chain's gap is at most the window's. In a product of chains, take a function of the one coordinate.
"""

from dataclasses import dataclass
from functools import lru_cache

from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.birth_death_rates import BirthDeathRates
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.results import Bound, rejected
from mcbound.theorems.finite.pivots import METHOD, Jacobi

JACOBI = (
    "Let a birth-death chain move from x up at the rate b(x) and down at the rate a(x), with `lazy` applied. On the "
    "window from M to N, let J be the Jacobi matrix with a row for each M <= x < N, diagonal b(x) + a(x+1) and squared "
    "off-diagonal a(x+1) b(x+1). The pivots of J - t are a(x+1) + s(x), where s(M) = b(M) - t and "
    "s(x) = b(x) s(x-1)/(a(x) + s(x-1)) - t."
)
STATEMENT = (
    f"{JACOBI} If some pivot is not positive, then the window's gap is at most t, by Sylvester's criterion. So is the "
    "gap of the whole chain, and of any product that has it as a factor."
)


@dataclass(frozen=True)
class Witness:
    """A window on one axis, and the bound to prove."""

    box: tuple[tuple[int, int], ...]
    """Its range on `axis` is the window. The other ranges only tell later estimates where to look."""
    axis: int
    t: float


@lru_cache(maxsize=1)
def jacobi_on(rates: BirthDeathRates, first: int, last: int) -> Jacobi:
    """The Jacobi matrix of a window. The last one is kept, so a search and its check share it."""
    return Jacobi(*(logs.exp() for logs in rates.log_rates(first, last)))


def verify(chain: CountableChain, facts: Facts, witness: Witness) -> Bound:
    """The bound gap <= t, if the window's pivots show it."""
    rates, t = chain.factor_with_window(witness.box, witness.axis), witness.t
    if not (rates and jacobi_on(rates, *witness.box[witness.axis]).upper(t) == t):
        return rejected("gap", METHOD, STATEMENT)
    numbers = (("window", rates.describe(witness.box[witness.axis])), ("t", t))
    return Bound("gap", METHOD, STATEMENT, facts.with_reversibility, 0.0, t, numbers, (witness.box,))
