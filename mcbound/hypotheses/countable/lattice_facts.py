"""The hypotheses of any countable chain, with the test for a stationary law that walks in several dimensions need."""

from dataclasses import replace

from mcbound.hypotheses.countable.facts import Facts, check_hypotheses
from mcbound.hypotheses.countable.tails import tail_law
from mcbound.models.countable.countable_chain import CountableChain


def lattice_facts(chain: CountableChain) -> Facts:
    """The facts of `check_hypotheses`. Where a reversible walk's weights are no product, their tails are tested too."""
    facts = check_hypotheses(chain)
    if chain.walk and not chain.axis_weights and facts.irreducible.holds and facts.reversible.holds:
        law = tail_law(chain.walk, chain.largest_rate)
        return replace(facts, law=law) if law.holds else facts
    return facts
