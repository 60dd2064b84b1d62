"""Enclose inf proposal/target for an independence sampler on reals, by branch and bound."""

import math

import numpy as np

from mcbound.bounds.reals.ends import SLOWLY
from mcbound.chains.reals.boxes import Boxes
from mcbound.chains.reals.density import LogDensity
from mcbound.chains.reals.ends import Horizon, enclose_far, ends_of, plain
from mcbound.chains.reals.survey import Survey
from mcbound.formula.algebra import cancel
from mcbound.formula.calculus import stable
from mcbound.formula.expr import meet
from mcbound.numerics.interval import Interval
from mcbound.results import Fact
from mcbound.spec.model import Density, Formula

_TOLERANCE = {1: 1e-7, 2: 1e-4}
_MASS_CELLS = {1: 6000, 2: 40_000}
_ROUNDS, _BATCH = 24, 200


@np.errstate(all="ignore")
def least_ratio(target: Survey, proposal: Survey) -> tuple[Interval, tuple[Fact, ...]]:
    """From below the log of the infimum to above that of the essential infimum, with both normalised."""
    if proposal is target:
        return Interval(0.0), (target.valid,)
    facts, h, g = (target.valid, proposal.valid), target.density, proposal.density
    if not all(fact.holds for fact in facts):
        return Interval(-math.inf, 0.0), facts
    # Forms in which a common factor has cancelled stay finite where both densities vanish. So a high
    # weight counts against the gap only where the target is shown to be positive.
    short = plain(h.bare) - plain(g.log)
    log = meet(h.log - g.log, short, cancel(short) if h.size < 300 else short)
    weight = LogDensity(h.space, Density(Formula(log, ""), True), "target/proposal", Formula(h.support, ""))
    for end in ends_of(h.space):
        strips = end.beyond(target.strips)
        grows = end.enclose(weight.bare, strips, -SLOWLY).lo > -math.inf
        if grows.any() and (grows & end.enclose(stable(h.log, True), strips).defined).any():
            growth = Fact(f"target/proposal grows without limit as {end}", True, "by order arithmetic")
            return Interval(-math.inf), (*facts, growth)
    count = min(_MASS_CELLS[len(h.space)], 20_000_000 // (h.size + g.size))
    totals = [found.with_rest(found.finer(count).total) for found in (target, proposal)]
    highest = _supremum(weight, target)
    claim, reason = "target/proposal is bounded", "by intervals on cells, and order arithmetic at the ends"
    bounded = [Fact(claim, True, reason)] * bool(highest.hi < math.inf)
    return totals[0] - totals[1] - highest, (*facts, *bounded)


def _supremum(weight: LogDensity, target: Survey) -> Interval:
    """From a level that the log weight exceeds on a whole cell, to one that it exceeds nowhere."""
    space, horizon, tolerance = weight.space, Horizon(weight.space), _TOLERANCE[len(weight.space)]
    cells, far = weight.on(target.cells.boxes), -math.inf
    if space.unbounded.any():
        radii, directions = target.radius * 2.0 ** np.array([0, 8, 32]), horizon.directions(256)
        found = enclose_far(horizon.chart(weight.log), radii[:, None] / 2, space.ranges(directions.lo, directions.hi))
        tops = np.fmin(found.hi, math.inf).max(axis=1)
        far = float(tops[reach := min([*np.flatnonzero(tops <= cells.level.lo.max()), len(radii) - 1])])
        inner = 2.0 ** np.arange(math.log2(radii[0]), math.log2(radii[reach]), 2)
        cells += weight.on(Boxes.join(cells.boxes[:0], *(horizon.shell(r, 4 * r) for r in inner)))
    for _ in range(_ROUNDS):
        rows = np.flatnonzero(
            (cells.level.hi > cells.level.lo.max() + tolerance) & (cells.boxes.most_pieces >= 2).any(axis=1)
        )
        if not len(rows):
            break
        chosen = np.isin(np.arange(len(cells)), rows[np.argsort(-cells.level.hi[rows])[:_BATCH]])
        cells = cells[~chosen] + weight.on(cells.boxes[chosen].split(8 // len(space))[0])
    top = cells[np.argsort(-cells.level.lo)[:_BATCH]]
    solid = target.density.on(top.boxes).mass.lo > -math.inf
    return Interval(top.level.lo[solid].max(initial=-math.inf), max(far, cells.level.hi.max()))
