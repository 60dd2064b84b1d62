"""A network's gap by inertia, by its Green's function or by both, for the theorems that reduce a chain to a network."""

import math
from dataclasses import dataclass
from functools import reduce

from mcbound.models.reversal import Network
from mcbound.numerics.interval import Interval, meet
from mcbound.theorems.finite import green, inertia_gap
from mcbound.theorems.finite.networks import NetworkGap


@dataclass(frozen=True)
class Witness:
    """A witness for either theorem, for both or for neither."""

    by_inertia: inertia_gap.Witness | None = None
    by_green: green.Witness | None = None


def enclose(network: Network, witness: Witness) -> NetworkGap:
    """The intersection of what each part of the witness proves."""
    parts = [inertia_gap.enclose(network, witness.by_inertia)] if witness.by_inertia else []
    parts += [green.enclose(network, witness.by_green)] if witness.by_green else []
    return NetworkGap(
        reduce(meet, (part.gap for part in parts), Interval(0.0, math.inf)),
        " ".join(part.statement for part in parts),
        tuple(dict.fromkeys(number for part in parts for number in part.numbers)),
        tuple(vector for part in parts for vector in part.vectors),
    )
