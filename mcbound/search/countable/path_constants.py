"""The search for witnesses to the path constants of a whole countable chain, or to their divergence."""

import math

from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.star_leaves import star_leaves
from mcbound.results import Bound
from mcbound.search.bisection import bisect
from mcbound.theorems.countable import line_paths, path_divergence, product_paths, star_paths
from mcbound.theorems.countable.infinite_paths import HUB_PATHS, LINE_PATHS
from mcbound.truncations.placement import Placement

_TIGHT = 3e-4
_LONGEST = 20_000


def prove_constants(
    chain: CountableChain, facts: Facts, placement: Placement, paths: str, gaps: list[Bound]
) -> list[Bound]:
    """A bound on each constant for which one is found. `gaps` are bounds on the gap, which can settle the tuned one."""
    if not all(fact.holds for fact in facts.basic) or paths == "explicit":
        return []
    on_a_line = len(chain.factors) == 1 and paths in LINE_PATHS
    gaps = [gap for gap in gaps if gap.proved and gap.quantity == "gap" and on_a_line]
    zero = next((gap for gap in gaps if gap.upper == 0), None)

    def prove(name: str) -> Bound:
        if (diverges := path_divergence.verify(chain, facts, paths, name, zero)).proved:
            return diverges
        if chain.star and paths in HUB_PATHS:
            return star_paths.verify(chain, facts, paths, name, _star_witness(chain, facts, placement, name))
        if gaps and name == "tuned":
            return line_paths.verify_tuned(chain, facts, paths, max(gaps, key=lambda gap: gap.lower))
        if on_a_line and name != "tuned":
            witness = line_paths.Witness(_best_window(chain, placement, 0, name))
            return line_paths.verify(chain, facts, paths, name, witness)
        if name == "eta" and paths.startswith("coordinate"):
            windows = tuple(_best_window(chain, placement, axis, name) for axis in range(len(chain.factors)))
            return product_paths.verify(chain, facts, paths, product_paths.Witness(windows))
        return diverges

    names = ("eta", "K", "kappa", "tuned", *["lengths"] * bool(chain.spec.lengths))
    return [bound for bound in map(prove, names) if bound.proved]


def _best_window(chain: CountableChain, placement: Placement, axis: int, name: str) -> tuple[int, int]:
    """The window that gives the least bound. Windows grow until the tails no longer set it."""
    rates, lengths = chain.factors[axis], chain.spec.lengths if name == "lengths" else None
    best, least, factor = placement.window(rates, axis, 1), math.inf, 1
    while rates.has_window(window := placement.window(rates, axis, factor)):
        found = max(line_paths.largest_terms(rates, window, name, lengths)[:2])
        settled = least * (1 - _TIGHT) < found < math.inf
        best, least = (window, found) if found < least else (best, least)
        long = window[1] - window[0] > _LONGEST * (1 if factor >= 16 else 20)
        if settled or long or (factor >= 16 and least == math.inf) or window == (rates.low, rates.high):
            break
        factor *= 4
    return best


def _star_witness(chain: CountableChain, facts: Facts, placement: Placement, name: str) -> star_paths.Witness:
    """The leaves to sum and, for the tuned constant, about the least A below K that passes."""
    witness = star_paths.Witness(placement.ranges(4)[0][1])
    if name != "tuned" or (leaves := star_leaves(chain, witness.leaves)) is None:
        return witness
    k = star_paths.verify(chain, facts, "hub", "K", witness).upper
    tuned = bisect(lambda a: not star_paths.lengths_exist(leaves, a), k * 1e-16, k, 1e-15)[1]
    return star_paths.Witness(witness.leaves, tuned)
