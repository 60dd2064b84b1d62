"""A birth-death chain has no gap if one of its tails is too flat.

In the first case pi(x)/pi(S) tends to 0 along the half-lines S = [x, inf), and so does the Rayleigh quotient of the
indicator of S. In the second, divide a bump on [n, 2n] by sqrt(pi). Its Rayleigh quotient is of the order of
a D^2 + a/n^2, which tends to 0.
"""

from dataclasses import dataclass

from mcbound.enclosure.rays import bounded, dies_out
from mcbound.formula.expr import var
from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.birth_death_rates import HEAVY, BirthDeathRates
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.results import Bound, Fact, rejected

METHOD = "a tail too flat for a gap"
STATEMENT = (
    "Let a birth-death chain have down rates a and the stationary law pi, and put D(x) = log pi(x+1)/pi(x). Its gap "
    "is 0 if, as x tends to infinity, either a is bounded and pi falls more slowly than any exponential; or D is "
    "bounded above, and a D^2 and a/x^2 tend to 0. A lower tail is read with -x for x. The gap of any product that "
    "has the chain as a factor is then 0 too."
)


@dataclass(frozen=True)
class Witness:
    """The tail that is flat."""

    axis: int
    upward: bool


def verify(chain: CountableChain, facts: Facts, witness: Witness) -> Bound:
    """The claim that the gap is 0, if the tail meets either condition."""
    if witness.axis not in range(len(chain.factors)):
        return rejected("gap", METHOD, STATEMENT)
    rates = chain.factors[witness.axis]
    if (flat := _flatness(rates if witness.upward else rates.mirrored)) is None:
        return rejected("gap", METHOD, STATEMENT)
    numbers = (("the tail", f"{rates.name} to {'+' if witness.upward else '-'}inf"),)
    return Bound("gap", METHOD, STATEMENT, (*facts.with_reversibility, flat), 0.0, 0.0, numbers)


def _flatness(rates: BirthDeathRates) -> Fact | None:
    if rates.is_heavy:
        return Fact(HEAVY, True, "by order arithmetic")
    if (tail := rates.far_tail) is None:
        return None
    a, d, x = tail.down, tail.log_odds, var(rates.name)
    if dies_out(a * d**2, tail.box) and bounded(d, tail.box) and dies_out(a / x**2, tail.box):
        return Fact("a D^2 and a/x^2 tend to 0", True, "times log x they are bounded, by order arithmetic")
    return None
