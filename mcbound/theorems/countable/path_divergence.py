"""When a path constant of a countable chain is infinite.

The edges into y have the total flow pi(y) q(y), and every path to y crosses one of them. That gives the bound on K.
The paths from x leave it by one of its D edges, and the path to y ends with an edge whose flow is at most
pi(y) q(y). That gives the bound on kappa. Each constant is also infinite if the gap that it would bound is 0.
"""

import math

from mcbound.enclosure.rays import bounded, dies_out, ray
from mcbound.enclosure.series import FAR_STARTS
from mcbound.formula.expr import add, call, var
from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.birth_death_rates import HEAVY, BirthDeathRates
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.infinite_star import InfiniteStar
from mcbound.models.lattice import count_states
from mcbound.results import Bound, Fact, rejected
from mcbound.theorems import canonical_paths
from mcbound.theorems.countable.infinite_paths import HUB_PATHS, LINE_PATHS

STATEMENTS = {
    "eta": "On a birth-death chain eta >= pi(x <= z) pi(x > z)/Q(z, z + 1) for every z, and on a star "
    "eta >= (1 - pi(i))/back(i) for every leaf i.",
    "K": "For any paths K >= sup over y of E d(X, y)/q(y), where X has the law pi, d is the graph distance, and q(y) "
    "is the rate of leaving y.",
    "kappa": "For any paths kappa >= pi(x)/D times the sum of 1/q(y) over y other than x, where x is any state, D "
    "counts its neighbours, and q(y) is the rate of leaving y.",
}


def verify(chain: CountableChain, facts: Facts, paths: str, name: str, gap: Bound | None = None) -> Bound:
    """The claim that a constant is infinite, if a test shows it. `gap` is any known bound on the gap."""
    method, theorem = f"{paths} paths, {name}", f"{canonical_paths.STATEMENTS[name]} {STATEMENTS.get(name, '')}".strip()
    # `where` or a target of 0 may have left finitely many states.
    reason = _reason(chain, paths, name) if count_states(chain.space) == math.inf else None
    if name == "tuned" and gap and gap.proved and (gap.quantity, gap.upper) == ("gap", 0):
        reason = reason or "the gap is 0"
    if reason is None:
        return rejected(name, method, theorem)
    return Bound(name, method, theorem, (*facts.basic, Fact(f"{name} diverges", True, reason)), math.inf, math.inf)


def _reason(chain: CountableChain, paths: str, name: str) -> str | None:
    if chain.star:
        return _on_a_star(chain.star, name) if paths in HUB_PATHS else None
    if name in ("K", "kappa") and (reason := _for_any_paths(chain, name)):
        return reason
    on_a_line = len(chain.factors) == 1 and paths in LINE_PATHS and name in STATEMENTS
    # Coordinate paths load each axis of a product at least as that axis's own chain does.
    if on_a_line or (name == "eta" and paths.startswith("coordinate")):
        return next(filter(None, (_on_a_line(rates, name) for rates in chain.factors)), None)
    return None


def _for_any_paths(chain: CountableChain, name: str) -> str | None:
    walk = chain.walk
    if (walk or (chain.moves and not any(move.over for move in chain.moves))) and chain.largest_rate < math.inf:
        return "the space is infinite, each state has finitely many neighbours, and the rates are bounded"
    if name != "kappa" or walk is None:
        return None
    size = 1 + add(*(call("abs", var(axis)) for axis in walk.box.names))
    linear = len(chain.factors) <= 1 and bounded(walk.leaving / size, walk.box)
    along_an_axis = any(_on_a_line(rates, name) for rates in chain.factors)
    return "q grows at most linearly along a ray" if linear or along_an_axis else None


def _on_a_line(rates: BirthDeathRates, name: str) -> str | None:
    x = var(rates.name)
    for tail in filter(None, (rates.far_tail, rates.mirrored.far_tail)):
        leaving = tail.down + tail.at(tail.up, 1)
        if name == "K" and dies_out(leaving / x, tail.box):
            return "q(x)/|x| tends to 0 along a tail"
        if name == "kappa" and bounded(leaving / x, tail.box):
            return "q(x)/|x| is bounded along a tail"
        if name == "eta" and dies_out(tail.down, tail.box):
            return "the down rates tend to 0 along a tail, so pi(x > z)/Q(z, z + 1) is unbounded"
    if name != "kappa" and (rates.is_heavy or rates.mirrored.is_heavy):
        return f"{HEAVY}, so pi(x > z)/Q(z, z + 1) is unbounded"
    return None


def _on_a_star(star: InfiniteStar, name: str) -> str | None:
    back, far = star.spec.back.expr, ray("i", FAR_STARTS[1])
    if dies_out(back, far):
        return "the back rates tend to 0"
    return "the sum of 1/back is infinite" if name == "kappa" and bounded(back / var("i"), far) else None
