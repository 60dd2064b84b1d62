"""A lower bound on the gap of independent birth-death chains, one on each axis.

The spectrum of a sum of generators that act on different coordinates consists of the sums of their spectra. An axis
with a single state adds nothing to it.
"""

from dataclasses import dataclass

from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.results import Bound, Fact, rejected
from mcbound.theorems.countable import birth_death

METHOD = "a product of chains"
STATEMENT = (
    "If L is a sum of generators that each move one coordinate, the gap is the least of theirs (tensorisation of the "
    f"Poincare inequality). Each of those is bounded as follows. {birth_death.STATEMENT}"
)
_PRODUCT = Fact("the coordinates move independently", True, "each move changes one, at a rate that depends on it alone")


@dataclass(frozen=True)
class Witness:
    """A birth-death witness for each axis that has two or more states, in order."""

    parts: tuple[birth_death.Witness, ...]


def verify(chain: CountableChain, facts: Facts, witness: Witness) -> Bound:
    """The least of the factors' bounds, if every one of them passes."""
    moving = [rates for rates in chain.factors if rates.low < rates.high]
    if not moving or len(moving) != len(witness.parts):
        return rejected("gap", METHOD, STATEMENT)
    numbers: list[tuple[str, float | str]] = []
    for rates, part in zip(moving, witness.parts, strict=True):
        if (checked := birth_death.checked_numbers(rates, part)) is None:
            return rejected("gap", METHOD, STATEMENT)
        numbers += [(f"{rates.name}: {name}", value) for name, value in checked]
    used = (*facts.with_reversibility, _PRODUCT, birth_death.TAILS)
    return Bound("gap", METHOD, STATEMENT, used, min(part.t for part in witness.parts), numbers=tuple(numbers))
