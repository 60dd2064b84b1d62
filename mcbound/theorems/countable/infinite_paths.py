"""From a path constant of a countable chain to its gap (Rosenthal, 1996).

The proofs of the canonical path bounds use only Cauchy-Schwarz and Cheeger's inequality, so they hold on any
countable space. The statements are those of the finite theorem. The files beside this one bound the constants.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.results import Bound, Fact, rejected
from mcbound.theorems.canonical_paths import STATEMENTS, implied_gap

LINE_PATHS = ("linear", "coordinate", "coordinate-symmetric", "geodesic")
"""On a birth-death chain each of these systems takes the one direct path."""
HUB_PATHS = ("hub", "geodesic")
"""On a star each of these systems goes through the centre."""

_HOW = "the edges of a finite part are summed, and those beyond it bounded by ratio tests in order arithmetic"


def constant_bound(
    facts: Facts,
    paths: str,
    name: str,
    statement: str,
    constant: float,
    numbers: Sequence[tuple[str, float | str]],
    edge: tuple[int, int] | None = None,
    how: str = _HOW,
) -> Bound:
    """For a theorem to return: the claim that a path constant is at most this. The worst edge goes in `regions`."""
    method, theorem = f"{paths} paths, {name}", f"{STATEMENTS[name]} {statement}"
    if not constant < math.inf:
        return rejected(name, method, theorem)
    used = (*facts.basic, Fact(f"every edge's term in {name} is at most the constant", True, how))
    return Bound(name, method, theorem, used, 0.0, constant, ((name, constant), *numbers), ((edge,),) if edge else ())


def gap_bound(chain: CountableChain, constant: Bound) -> Bound:
    """The lower bound on the gap that follows from a bound on one of the chain's path constants."""
    if constant.quantity not in STATEMENTS:
        return rejected("gap", constant.method, constant.theorem)
    gap = implied_gap(constant.quantity, constant.upper, chain.largest_rate)
    rate = [("q", chain.largest_rate)] * (constant.quantity == "eta" and chain.spec.continuous_time)
    return replace(constant, quantity="gap", lower=gap, upper=math.inf, numbers=(*constant.numbers, *rate), regions=())
