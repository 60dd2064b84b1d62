"""beta of any finite chain in discrete time, from its multiplicative reversibilisation P P*.

The squared norm of P on mean-zero functions is the top eigenvalue of P P* there, which is 1 - g. The holding
probabilities are known only to an absolute error e, so each is taken at its lower end. That can only lower g. Each row
of P P* loses at most 4e, so its Dirichlet form loses at most 8e times the variance. The slack of 20 (e + EPS) that is
added to g covers this, and the rates that underflow.
"""

import math
from dataclasses import dataclass

from mcbound.models.reversal import product_is_irreducible
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval
from mcbound.results import Bound
from mcbound.theorems.finite import beta, network_gap
from mcbound.theorems.finite.networks import Networks
from mcbound.theorems.finite.rayleigh import rayleigh_quotient

METHOD = "the gap of P P*"
STATEMENT = (
    "beta^2 = 1 - g, where g is the gap of the reversible chain P P*, and P* is the time reversal of P (Fill, 1991). "
    "The Rayleigh quotient of any function f bounds g from above. "
)


@dataclass(frozen=True, eq=False)
class Witness:
    """A witness for the gap of P P*, and perhaps a function f whose Rayleigh quotient is near that gap."""

    gap: network_gap.Witness
    function: Floats | None = None


def quotient(networks: Networks, function: Floats | None) -> float:
    """An upper bound on g, less the slack for holding, from a function's Rayleigh quotient."""
    if function is None or (network := networks.multiplicative) is None:
        return math.inf
    above = rayleigh_quotient(network.edges, network.log_pi, networks.chain.pi_error, function)
    return float((Interval(network.distortion).exp() * above).hi)


def _slack(networks: Networks) -> Interval:
    return Interval(0.0, 20 * (networks.chain.holding_error + EPS))


def reducible(networks: Networks) -> list[Bound]:
    """The bounds on beta where P P*, with the least holding, is reducible. There are none if it is not."""
    if product_is_irreducible(networks.chain, networks.least_holding):
        return []
    return beta.from_margin(_slack(networks), Bound("", METHOD, beta.PERIODIC, networks.facts))


def verify(networks: Networks, witness: Witness) -> list[Bound]:
    """The bounds on beta that the witness proves. There are none if P P* falls apart."""
    if (network := networks.multiplicative) is None:
        return []
    found = network_gap.enclose(network, witness.gap)
    g = (found.gap.clip(0.0, min(quotient(networks, witness.function), 1.0)) + _slack(networks)).clip(0.0, 1.0)
    numbers = (("g, at least", float(g.lo)), ("g, at most", float(g.hi)), *found.numbers)
    vectors = found.vectors if witness.function is None else (*found.vectors, ("f", witness.function))
    template = Bound(
        "", METHOD, (STATEMENT + found.statement).strip(), networks.facts, numbers=numbers, vectors=vectors
    )
    # This is 1 - sqrt(1 - g), with no cancellation.
    return beta.from_margin(g / (1 + (1 - g).sqrt()), template)
