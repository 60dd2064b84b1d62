"""Upper bounds on the gap from the essential spectrum: what the chain does at the ends of its space."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from mcbound.enclosure.sums import RADIUS
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import var
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.real_chain import RealChain
from mcbound.models.reals.space_ends import REMOTE, End, ends_of
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.theorems.reals.one_step import OneStep

THEOREMS = {
    "heavy tails": "Suppose that, towards an infinite end of one coordinate, the log of the target density has a "
    "slope along it that tends to 0, and the proposal's mean stays a bounded way from the state. With g that "
    "coordinate's marginal, a wide bump far out times g^(-1/2) has a Rayleigh quotient as small as we like. So the "
    "gap is 0.",
    "exponential tails": "Suppose that, towards an infinite end of one coordinate, the log of the target density has "
    "a slope along it of at most s in size. For a walk with steps z in that coordinate and marginal g, wide bumps far "
    "out times g^(-1/2) show that gap <= E (1 - e^(-s|z|/2))^2 / 2.",
    "an unbounded density": "The chance of leaving x is at most sup q / h(x), for the proposal's density q and the "
    "normalised target h, and the gap is at most its essential infimum. So where h is unbounded the gap is 0.",
    "a place hard to leave": "The holding probabilities belong to the spectrum, so the gap is at most the chance of "
    "leaving from any box of positive mass.",
}

SLOWLY = Fraction(1, 64)
"""A power of r by which to show that something tends to 0 or to infinity."""


@np.errstate(all="ignore")
def end_bounds(chain: RealChain, step: OneStep, hardest: Floats) -> list[Bound]:
    """`hardest` is a point that seems hard to leave."""
    found = [bound for end in ends_of(chain.space) for bound in _at(chain, step.steps, end)]
    reach = np.maximum(np.abs(hardest) * 1e-13, 1e-9 * np.minimum(step.steps.spreads, np.abs(hardest) + 1e-200))
    lo, hi = np.maximum(hardest - reach, chain.space.low.hi), np.minimum(hardest + reach, chain.space.high.lo)
    cell = chain.target.on(Boxes(lo[None], hi[None]))
    if cell.mass.lo[0] > -math.inf:
        fact = Fact(f"the target is positive around {chain.space.spell(hardest)}", True, "by intervals")
        found.append(("a place hard to leave", fact, float(step.leaving(cell)[0].hi)))
    return [
        Bound(
            "gap",
            method,
            THEOREMS[method],
            (chain.survey.valid, fact),
            0.0,
            upper and float((Interval(upper) * Interval.of(chain.pace)).hi),
        )
        for method, fact, upper in found
    ]


def _at(chain: RealChain, steps: Steps, end: End) -> Iterator[tuple[str, Fact, float]]:
    target, space, reason = chain.target, chain.space, "by order arithmetic"
    strips = end.beyond(chain.survey.strips)
    if end.finite:
        if chain.survey.singular and (end.enclose(target.log, strips, -SLOWLY).lo > -math.inf).any():
            yield "an unbounded density", Fact(f"the target grows without limit as {end}", True, reason), 0.0
        return
    tail = end.beyond(Boxes(space.low.lo[None], space.high.hi[None]))
    slope = target.slopes[end.axis]
    steepest = abs(end.enclose(slope, tail)).hi[0]
    if not (steepest < math.inf and end.enclose(target.log, tail).defined[0]):
        return
    first = Boxes(np.maximum(strips.lo, -2 * REMOTE), np.minimum(strips.hi, 2 * REMOTE))
    if not (target.on(first).mass.lo > -math.inf).any():
        return
    pull = abs(end.enclose(cancel(steps.mean_formulas[end.axis] - var(end.name)), tail)).hi[0]
    if pull < math.inf and abs(end.enclose(slope * var(RADIUS) ** SLOWLY, tail)).hi[0] < math.inf:
        yield "heavy tails", Fact(f"the slope of the log target tends to 0 as {end}", True, reason), 0.0
    elif not steps.means:
        edges, chances, rest = steps.pieces(4096)
        z = abs(Interval(edges[:-1], edges[1:])) * steps.scales[end.axis]
        bound = ((chances * (z * (-steepest / 2)).expm1() ** 2).sum() + rest) / 2.0
        claim = f"the slope of the log target is at most {steepest * 1.000001:.7g} in size as {end}"
        yield "exponential tails", Fact(claim, True, reason), float(bound.hi)
