"""The hypotheses of a countable chain, gathered in one record for the theorems."""

from dataclasses import dataclass

from mcbound.errors import NoStationaryLaw
from mcbound.hypotheses.claims import IRREDUCIBLE, REVERSIBLE
from mcbound.hypotheses.countable.holding import least_holding
from mcbound.hypotheses.countable.irreducibility import irreducible
from mcbound.hypotheses.countable.recurrent import LAW, positive_recurrent
from mcbound.hypotheses.countable.reversibility import reversible
from mcbound.hypotheses.countable.valid import valid
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.numerics.interval import Interval
from mcbound.results import Fact


@dataclass(frozen=True)
class Facts:
    """What has been decided about a whole countable chain. A later finding makes a new record."""

    valid: Fact
    irreducible: Fact
    law: Fact
    """That the chain is positive recurrent and does not explode."""
    reversible: Fact
    holding: Interval | None
    """An enclosure of inf P(x, x), or None in continuous time."""

    @property
    def basic(self) -> tuple[Fact, ...]:
        """The hypotheses of every theorem: valid rates, irreducibility and a stationary law."""
        return self.valid, self.irreducible, self.law

    @property
    def with_reversibility(self) -> tuple[Fact, ...]:
        """The basic hypotheses, and reversibility."""
        return *self.basic, self.reversible


def check_hypotheses(chain: CountableChain) -> Facts:
    """Decide each hypothesis on the whole space. Whatever is proved wrong with the chain is raised as bad input."""
    rates, connected = valid(chain), irreducible(chain)
    if connected.fails and (chain.target or chain.star):
        raise reducible_line(chain, connected)
    law = positive_recurrent(chain)
    holding = None if chain.spec.continuous_time else least_holding(chain, connected)
    return Facts(rates, connected, law, reversible(chain, connected), holding)


def unsettled_facts(chain: CountableChain) -> Facts:
    """The facts of a chain whose stationary law is left aside."""
    left = [Fact(claim, None, "it was not looked at") for claim in (IRREDUCIBLE, LAW, REVERSIBLE)]
    return Facts(valid(chain), left[0], left[1], left[2], None)


def reducible_line(chain: CountableChain, connected: Fact) -> NoStationaryLaw:
    """The refusal of a line or a star that a zero rate cuts in two."""
    scope = "; on an infinite space `restrict` keeps only a finite closed class" * bool(chain.spec.restrict)
    passage = ", or ask about first passage with `reach`" * (chain.generator is not None)
    return NoStationaryLaw(
        f"the chain is reducible: {connected.reason}{scope}; make it positive there, "
        f"or {'set `leaves`' if chain.star else 'bound the range'} and choose a class with `restrict`{passage}",
        chain.spec.location,
    )
