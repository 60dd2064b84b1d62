"""What needs no witness about beta, the norm of one step on mean-zero functions; and how to state a bound on it.

A chain of period d > 1 moves its cyclic classes onto one another, so a mean-zero function that is constant on each
keeps its norm. In continuous time the squared norm of e^(tL) f falls at twice the Dirichlet form, which Gronwall's
lemma turns into beta <= e^-gap; the spectral theorem gives equality.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.theorems.finite.networks import Networks

PERIODIC = (
    "If P P* is reducible, as for a periodic chain, some mean-zero function keeps its norm through a step: beta = 1."
)
CONTINUOUS = "In continuous time beta <= e^-gap, with equality if the chain is reversible (Saloff-Coste, 1997)."


def proved_gap(networks: Networks, bounds: Sequence[Bound]) -> tuple[Interval, tuple[Fact, ...]]:
    """The enclosure of the gap that the proved bounds give together, and all the facts that it rests on."""
    proved = [bound for bound in bounds if bound.quantity == "gap" and bound.proved]
    gap = Interval(max((b.lower for b in proved), default=0.0), min((b.upper for b in proved), default=math.inf))
    return gap, tuple(dict.fromkeys([*networks.facts, *(fact for bound in proved for fact in bound.facts)]))


def periodic(networks: Networks) -> Bound:
    """beta = 1 if the chain is periodic, and otherwise just 0 <= beta <= 1."""
    period = networks.chain.period
    return Bound("beta", "periodicity", PERIODIC, networks.facts, float(period > 1), 1.0, (("period", period),))


def in_continuous_time(networks: Networks, gap_bounds: Sequence[Bound]) -> Bound:
    """The bounds on beta that follow from those on the gap, for a chain in continuous time."""
    assert networks.chain.continuous_time
    gap, facts = proved_gap(networks, gap_bounds)
    beta = (-gap).exp()
    lower = float(beta.lo) if networks.chain.reversible.holds else 0.0
    numbers = (("gap, at least", float(gap.lo)),)
    return Bound("beta", "the gap", CONTINUOUS, facts, lower, float(beta.hi), numbers)


def from_margin(margin: Interval, template: Bound) -> list[Bound]:
    """The template's argument as a bound on beta, given an enclosure of the margin 1 - beta.

    A float near 1 cannot hold 1 - 1e-40, so a small margin gets a bound of its own too.
    """
    margin = margin.clip(0.0, 1.0)
    beta = (1 - margin).clip(0.0, 1.0)
    bounds = [replace(template, quantity="beta", lower=float(beta.lo), upper=float(beta.hi))]
    if 0 < margin.lo < 1e-9:
        bounds.append(replace(template, quantity="margin", lower=float(margin.lo), upper=float(margin.hi)))
    return bounds
