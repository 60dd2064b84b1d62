"""What the theorems about a finite chain share: the reversible chains derived from it, and bounds on their gaps."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcbound.models.fibres import Fibres, fibres_of
from mcbound.models.finite_chain import WholeChain
from mcbound.models.reversal import Network, additive, multiplicative
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval, exp_down, exp_up
from mcbound.results import Bound, Fact


@dataclass(frozen=True, eq=False)
class Networks:
    """A whole chain and what derives from it. Each part is built once, whether a search or a check asks first."""

    chain: WholeChain

    @property
    def facts(self) -> tuple[Fact, ...]:
        """The chain's facts, with its reversibility if that holds, since the networks are then built from it."""
        chain = self.chain
        return (*chain.facts, chain.reversible) if chain.reversible.holds else chain.facts

    @cached_property
    def additive(self) -> Network:
        """(L + L*)/2, which has the chain's gap."""
        return additive(self.chain)

    @cached_property
    def least_holding(self) -> Floats:
        """A lower bound on P(x, x) at each state."""
        assert self.chain.holding is not None
        return np.asarray(np.maximum((Interval(self.chain.holding) - self.chain.holding_error).lo, 0.0))

    @cached_property
    def multiplicative(self) -> Network | None:
        """P P*, with the least holding. None if its rates underflow."""
        return multiplicative(self.chain, self.least_holding)

    @cached_property
    def fibres(self) -> Fibres | None:
        """A Gibbs sampler's chain of fibres, where that is the smaller problem."""
        return fibres_of(self.chain)


class NetworkGap(NamedTuple):
    """An enclosure of the gap of the chain that a network stands for, with the argument for it."""

    gap: Interval
    statement: str
    numbers: tuple[tuple[str, float], ...] = ()
    vectors: tuple[tuple[str, Floats], ...] = ()

    def bound(self, method: str, facts: tuple[Fact, ...]) -> Bound:
        """The enclosure as a claim about a chain that has this gap."""
        lower, upper = float(self.gap.lo), float(self.gap.hi)
        return Bound("gap", method, self.statement, facts, lower, upper, self.numbers, vectors=self.vectors)


def gap_from_log(network: Network, log_gap: Interval) -> Interval:
    """The gap of the chain that a network stands for, from the log of the network's own."""
    log_gap = log_gap + Interval(-network.distortion, network.distortion)
    low, high = float(log_gap.lo), float(log_gap.hi)
    return Interval(exp_down(low) if low > -math.inf else 0.0, exp_up(high) if high < math.inf else math.inf)
