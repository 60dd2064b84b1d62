"""Whether a countable chain is reversible: by construction, by a given law, or by Kolmogorov's criterion."""

import itertools

from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.regions import Box, on_box
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import Expr, call, mul, shifted
from mcbound.hypotheses.claims import REVERSIBLE
from mcbound.hypotheses.countable.irreducibility import unit_routes
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift, opposite, plus
from mcbound.models.countable.region import is_positive
from mcbound.results import Fact
from mcbound.spec import model
from mcbound.spec.model import Density

_LONGEST_MOVE = 32
"""The products along a move of more unit steps than this are too large to compare."""


def reversible(chain: CountableChain, irreducible: Fact) -> Fact:
    """Whether detailed balance holds on the whole space. This never refutes it; a truncation can."""
    reason = _why_reversible(chain, irreducible)
    return Fact(REVERSIBLE, True if reason else None, reason or "detailed balance was not verified on the whole space")


def _why_reversible(chain: CountableChain, irreducible: Fact) -> str | None:
    kind, walk = chain.spec.chain, chain.walk
    if chain.star:
        return "its graph is a tree"
    if isinstance(kind, model.MetropolisSpec):
        return "the Metropolis-Hastings rule gives detailed balance"
    if isinstance(kind, model.GibbsSpec) and (kind.scan == "random" or chain.axis_weights):
        return "a step is a mixture of projections in L2(pi), or one projection"
    if not (isinstance(kind, model.MovesSpec) and walk and irreducible.holds):
        return None
    if walk.factors:
        return "it is a birth-death chain" if walk.is_line else "its coordinates are independent birth-death chains"
    if kind.stationary and _balances(walk, kind.stationary):
        return "detailed balance with `stationary` cancels exactly"
    return "Kolmogorov's criterion cancels exactly around every square and every move" if _kolmogorov(walk) else None


def _identical(a: Expr, b: Expr, box: Box) -> bool:
    """Whether a = b is proved throughout the box."""
    return all(infimum(e, box, goal=0.0, boxes=500).lower >= 0 for e in (a - b, b - a))


def _balances(walk: LatticeWalk, law: Density) -> bool:
    """Whether pi(x) q(x, y) = pi(y) q(y, x) for every move, where pi is the given law."""
    if not is_positive(law, walk.box):
        return False
    f = on_box(law.formula.expr, walk.box)
    for move in walk.moves:
        after = shifted(f, walk.named(move))
        ratio = cancel(call("exp", after - f) if law.is_log else after / f)
        if not _identical(walk.listed(move), ratio * walk.listed_back(move), walk.sources(move)):
            return False
    return True


def _kolmogorov(walk: LatticeWalk) -> bool:
    """Whether the rates around every cycle have the same product both ways.

    Every cycle in a box is made of unit squares, and of moves that are each closed by unit steps.
    """
    routes, origin = unit_routes(walk), (0,) * len(walk.box.names)
    ups = [step for step in routes if sum(step) > 0]
    if not all(routes.values()) or not all(walk.always_moves(opposite(m)) for up in ups for _, m in routes[up] or ()):
        return False
    for a, b in itertools.combinations(ups, 2):
        first, second = _rates_along(walk, origin, [a, b]), _rates_along(walk, origin, [b, a])
        if not _identical(first[0] * second[1], first[1] * second[0], walk.sources(a, b)):
            return False
    for move in walk.moves:
        if sum(map(abs, move)) > _LONGEST_MOVE:
            return False
        steps = [walk.unit(k, 1 if by > 0 else -1) for k, by in enumerate(move) for _ in range(abs(by))]
        there, back = _rates_along(walk, origin, steps)
        if not _identical(walk.listed(move) * back, walk.listed_back(move) * there, walk.sources(move)):
            return False
    return True


def _rates_along(walk: LatticeWalk, start: Shift, steps: list[Shift]) -> tuple[Expr, Expr]:
    """The product of the rates along unit steps from x + start, and back. A step down retraces the route up."""
    there: list[Expr] = []
    back: list[Expr] = []
    for step in steps:
        up, end = sum(step) > 0, plus(start, step)
        for at, move in unit_routes(walk)[step if up else opposite(step)] or ():
            offset = walk.named(plus(start if up else end, at))
            (there if up else back).append(shifted(walk.listed(move), offset))
            (back if up else there).append(shifted(walk.listed_back(move), offset))
        start = end
    return mul(*there), mul(*back)
