"""For `restrict: largest` on an infinite line: that no larger closed class lies beyond a table."""

from collections.abc import Iterator
from dataclasses import replace

from mcbound.enclosure.extent import outermost, vanishes
from mcbound.enclosure.rays import ray
from mcbound.enclosure.regions import Box
from mcbound.formula.expr import ONE, Expr, every, negate, shifted
from mcbound.hypotheses.countable.valid import strictly_positive
from mcbound.hypotheses.irreducible import classes
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.models.countable.region import positive
from mcbound.models.transitions import Transitions
from mcbound.spec.model import Density


def none_larger(walk: LatticeWalk, table: Transitions) -> bool:
    """Whether a line is proved to have no closed class of several states that this table does not hold whole."""
    found = classes(table)
    for way, edges, two_way in _beyond(walk, table):
        back = Density(replace(walk.moves[(-way,)], expr=walk.listed_back((way,))))
        leaks = not walk.target and found.transient[found.labels[-1 if way > 0 else 0]]
        drains = leaks and strictly_positive(back, ONE, edges).holds
        if not drains and outermost(two_way, edges, 0, way) is not None:
            return False
    return True


def two_way_beyond(walk: LatticeWalk, table: Transitions) -> bool:
    """Whether every edge beyond a line's table is proved to go both ways, so that no class ends there."""
    return all(outermost(negate(two_way), edges, 0, way) is None for way, edges, two_way in _beyond(walk, table))


def _beyond(walk: LatticeWalk, table: Transitions) -> Iterator[tuple[int, Box, Expr]]:
    """Each cut end of a line's table: the way out, the edges beyond, and the test that one goes both ways."""
    cuts = table.states.points[[0, -1], 0].tolist()
    for way, x, end in zip((-1, 1), cuts, (*walk.box.lo, *walk.box.hi), strict=True):
        if x != end:
            state, rates = positive(walk.target), walk.listed((way,)) * walk.listed_back((way,))
            two_way = every([state, shifted(state, walk.named((way,))), negate(vanishes(rates))])
            yield way, ray(walk.box.names[0], *sorted((x, end - way))), two_way
