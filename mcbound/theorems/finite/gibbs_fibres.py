"""The gap and beta of a Gibbs sampler, from its chain of fibres.

An update averages over fibres, so a random scan is B B', where B takes functions of fibres to functions of states.
Its nonzero spectrum is that of B' B, the chain of fibres. With two coordinates, 1 - 2g is the cosine rho of the least
angle between the two updates' ranges. A sweep then has norm rho, and gap 1 - rho (1 + rho)/2 = g (3 - 2g). With d
coordinates, let a sweep take f to h by changes c_1, ..., c_d, whose squared norms add up to |f|^2 - |h|^2. Update k
fixes h less the later changes, so by Cauchy-Schwarz g |h|^2 <= (d - 1)/2 (|f|^2 - |h|^2).
"""

from dataclasses import replace

from mcbound.models.finite_chain import WholeChain
from mcbound.numerics.interval import Interval
from mcbound.results import Bound
from mcbound.theorems.finite import beta, network_gap
from mcbound.theorems.finite.networks import Networks

STATEMENT = (
    "A fibre is a set of states that differ only in a given coordinate. Let g be the gap of the chain that "
    "draws a state from its fibre, then one of the d coordinates, and moves to that fibre through the state. "
)
_RANDOM = "It has the random scan's nonzero spectrum, which is positive: gap = 1 - beta = g. "
_PAIR = "A sweep of two projections has beta = 1 - 2g and gap = g (3 - 2g). "
_SWEEP = (
    "What a sweep takes from a function's norm bounds the random scan's Dirichlet form of the result, so "
    "beta^2 <= 1 / (1 + 2g / (d - 1)) and gap >= 1 - beta. "
)
_SINGLE = "With one coordinate, an update is a draw from pi."

Witness = network_gap.Witness
"""A witness for the gap of the chain of fibres."""


def verify(networks: Networks, witness: Witness) -> list[Bound]:
    """The bounds on the gap and on beta that the witness proves. There are none without a chain of fibres."""
    chain, scan = networks.chain, networks.chain.scan
    if scan is None:
        return []
    count, moving = len(chain.states.names), Interval.of(1 - scan.lazy)
    if count == 1:
        return _bounds(chain, moving, moving, Bound("gap", "a single update", _SINGLE, networks.facts))
    if networks.fibres is None:
        return []
    found = network_gap.enclose(networks.fibres.network, witness)
    g = found.gap.clip(0.0, 1.0)
    gap, margin, rule = g, g, _RANDOM
    if scan.systematic and count == 2:
        gap, margin, rule = g * (3 - 2 * g), 2 * g, _PAIR
    elif scan.systematic:
        growth = 2 * g / float(count - 1)
        least = (growth / (1 + growth + (1 + growth).sqrt())).lo
        gap, margin, rule = Interval(least, 2.0), Interval(least, 1.0), _SWEEP
    if scan.systematic and scan.lazy:
        # With holding, the norm lies between those of the sweep and of its symmetric part.
        margin = Interval(margin.lo, gap.hi)
    numbers = (("g, at least", float(g.lo)), ("g, at most", float(g.hi)), ("chance to update", float(moving.mid)))
    template = Bound(
        "gap",
        "the Gibbs fibres",
        STATEMENT + rule + found.statement,
        networks.facts,
        numbers=(*numbers, *found.numbers),
        vectors=found.vectors,
    )
    return _bounds(chain, gap * moving, margin * moving, template)


def _bounds(chain: WholeChain, gap: Interval, margin: Interval, template: Bound) -> list[Bound]:
    bound = replace(template, lower=max(float(gap.lo), 0.0), upper=float(gap.hi))
    if not chain.continuous_time:
        return [bound, *beta.from_margin(margin, template)]
    decay = (-gap.clip(0.0, 2.0)).exp()
    lower = float(decay.lo) if chain.reversible.holds else 0.0
    return [bound, replace(template, quantity="beta", lower=lower, upper=float(decay.hi))]
