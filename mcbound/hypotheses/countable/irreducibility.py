"""Whether a countable chain is irreducible. On a box it is so if every unit step can be made, by one move or a few."""

import itertools
import math
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from mcbound.formula.expr import ONE
from mcbound.hypotheses.claims import IRREDUCIBLE
from mcbound.hypotheses.countable.valid import conjunction, strictly_positive
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.infinite_star import LEAVES
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift, opposite, plus
from mcbound.models.countable.region import box_of, constraints
from mcbound.results import Fact
from mcbound.spec.model import Density

Route: TypeAlias = list[tuple[Shift, Shift]]
"""A sequence of moves, each with the offset from which it is made."""

_MOST_MOVES = 4
_WIDEST_FRONTIER = 200


def irreducible(chain: CountableChain) -> Fact:
    """Whether every state of a valid chain leads to every other."""
    if star := chain.star:
        signs = (strictly_positive(Density(rate), ONE, LEAVES) for rate in (star.spec.weight, star.spec.back))
        return conjunction(IRREDUCIBLE, signs, "every weight and every way back is positive")
    space = chain.space
    parts = [strictly_positive(f, constraints(space), box_of(space)) for f in (chain.target, chain.proposal) if f]
    if chain.walk:
        parts.append(_makes_unit_steps(chain.walk))
    elif chain.moves or space.where or space.permutations or not (chain.proposal or chain.spec.kind == "gibbs"):
        parts.append(Fact(IRREDUCIBLE, None, "only fixed steps on a box of integers can be checked"))
    found = conjunction(IRREDUCIBLE, parts, "every state and every unit step is positive")
    # A zero cuts a line in two. Elsewhere there may be a way round it.
    return found if found.holds or (chain.walk and chain.walk.is_line) else replace(found, verdict=None)


def _makes_unit_steps(walk: LatticeWalk) -> Fact:
    if all(unit_routes(walk).values()):
        return Fact(IRREDUCIBLE, True, "moves with positive rates make every unit step")
    if not all(step in walk.moves for step in walk.unit_steps):
        return Fact(IRREDUCIBLE, None, "it does not take unit steps both ways along every axis")
    signs = (strictly_positive(Density(walk.moves[step]), ONE, walk.sources(step)) for step in walk.unit_steps)
    return conjunction(IRREDUCIBLE, signs, "every unit step has a positive rate")


@lru_cache(maxsize=8)
def unit_routes(walk: LatticeWalk) -> dict[Shift, Route | None]:
    """For each unit step, moves of positive rate that make it, and stay in the box wherever the step itself does."""
    return {step: _route(walk, step) for step in walk.unit_steps}


def _route(walk: LatticeWalk, goal: Shift) -> Route | None:
    """Search breadth first. Toward a finite end of the box, a route goes no further than its goal."""
    lo = np.where(np.isfinite(walk.box.lo), np.minimum(goal, 0), -math.inf)
    hi = np.where(np.isfinite(walk.box.hi), np.maximum(goal, 0), math.inf)
    found: dict[Shift, Route] = {(0,) * len(goal): []}
    for length in range(_MOST_MOVES):
        frontier = [at for at, route in found.items() if len(route) == length][:_WIDEST_FRONTIER]
        for at, move in itertools.product(frontier, sorted(walk.moves, key=lambda shift: shift != goal)):
            to = plus(at, move)
            # A proposal that cannot be undone is never accepted.
            needed = [move, opposite(move)] if walk.target else [move]
            if to not in found and np.all((lo <= to) & (to <= hi)) and all(map(walk.always_moves, needed)):
                found[to] = [*found[at], (at, move)]
            if goal in found:
                return found[goal]
    return None
