"""The path constants of an infinite star, where each path runs through the centre.

The paths that cross the edge from leaf i join i to each other state, and the edge's flow is pi(i) b(i). Summing
over those states gives the terms in the statement. For the last claim, give the edge the length
w(i) = 1/(A b(i) - 1 + 2 pi(i)). Its term in A(w) is (1 - 2 pi(i) + (sum of pi w)/w(i))/b(i), which is at most A.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.star_leaves import StarLeaves, star_leaves
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, rejected
from mcbound.theorems.countable.infinite_paths import HUB_PATHS, constant_bound

STATEMENT = (
    "On a star whose leaf i moves back at the rate b(i), that leaf's edge has the term (1 - pi(i))/b(i) in eta, "
    "(2 - pi(0) - 2 pi(i))/b(i) in K, and (1 - 2 pi(i))/b(i) + pi(i) (the sum of 1/b) in kappa. Some lengths make "
    "A(w) <= A if the sum of pi(i)/(A b(i) - 1 + 2 pi(i)) is at most 1, with positive denominators."
)


@dataclass(frozen=True)
class Witness:
    """The number of leaves to sum and, for the tuned constant, the A to prove. If that A fails, K stands for it."""

    leaves: int
    tuned: float = math.nan


def lengths_exist(leaves: StarLeaves, a: float) -> bool:
    """Whether some edge lengths are proved to make A(w) <= a."""
    _, listed, far = leaves.law
    inner, outer = leaves.back * a - 1 + 2 * listed, Interval(leaves.far_back.lower) * a - 1
    return bool(a > 0 and inner.lo.min() > 0 and outer.lo > 0 and ((listed / inner).sum() + far / outer).hi <= 1)


def verify(chain: CountableChain, facts: Facts, paths: str, name: str, witness: Witness) -> Bound:
    """An upper bound on the constant of this name: eta, K, kappa, tuned or lengths."""
    leaves = star_leaves(chain, witness.leaves) if paths in HUB_PATHS else None
    if leaves is None or not (name == "kappa" or (leaves.far_back.lower > 0 and leaves.back.lo.min() > 0)):
        return rejected(name, f"{paths} paths, {name}", STATEMENT)
    # Every edge has the centre for its smaller end, so the spec's `lengths` are all equal, as K's are.
    listed, far = _kappa_terms(leaves) if name == "kappa" else _terms(leaves, name == "eta")
    constant, worst = float(np.max(np.append(listed.hi, far.hi))), int(listed.hi.argmax()) + 1
    if name == "tuned" and witness.tuned < constant and lengths_exist(leaves, witness.tuned):
        constant = witness.tuned
    edge = (0, worst) if name not in ("kappa", "tuned") and constant > far.hi * 1.001 else None
    return constant_bound(facts, paths, name, STATEMENT, constant, [("leaves summed", leaves.last)], edge)


def _terms(leaves: StarLeaves, for_eta: bool) -> tuple[Interval, Interval]:
    """Each listed leaf's term in eta, or else in K, and a bound on every far leaf's."""
    centre, listed, _ = leaves.law
    top, weight = (Interval(1.0), 1) if for_eta else (2 - centre, 2)
    return (top - weight * listed) / leaves.back, top / Interval(leaves.far_back.lower)


def _kappa_terms(leaves: StarLeaves) -> tuple[Interval, Interval]:
    """Each listed leaf's term in kappa, and a bound on every far leaf's."""
    if not leaves.star.waits.upper_tail_converges:
        return Interval(np.zeros(1)), Interval(0.0, math.inf)
    waits, far_waits = (part / Interval.of(leaves.scale) for part in leaves.terms(leaves.star.waits))
    total, (_, listed, far) = waits.sum() + far_waits, leaves.law
    return (1 - 2 * listed) / leaves.back + listed * total, far_waits + far * total
