"""The drift theorem, for a reversible chain on an infinite lattice.

Take a finite box B and any V > 0. For x in B let W(x) be the sum over y outside B of q(x,y) (1 - V(y)/V(x)), and
let L_B suppress exits. If -LV/V >= theta outside B, then

    min(lambda_2(W - L_B), theta) <= gap <= lambda_2(-L killed outside B).

On each edge not inside B, with r = V(y)/V(x), (f(x) - f(y))^2 >= f(x)^2 (1 - r) + f(y)^2 (1 - 1/r); then shift f
to be orthogonal on B to the ground state. f = 1 gives pi(not B) <= -sum pi W/theta. If also V tends to
infinity and theta > 0, the chain is positive recurrent and does not explode (Foster).
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import diags_array

from mcbound.bounds.lyapunov import Lyapunov, candidates
from mcbound.bounds.symmetrised import symmetrised
from mcbound.chains.countable.chain import Countable, Truncated
from mcbound.chains.countable.stability import LAW
from mcbound.chains.countable.walk import Shift, Walk
from mcbound.chains.countable.windows import Layout, most_states
from mcbound.chains.grid import Ranges
from mcbound.formula.enclose import enclose
from mcbound.formula.expr import Expr, add, call, substitute, var
from mcbound.formula.regions import Box, infimum
from mcbound.formula.series import bounded
from mcbound.job import Job
from mcbound.numerics.arrays import EPS
from mcbound.numerics.inertia import enclose_eigenvalue
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact

METHOD = "drift outside a box"
THEOREM = (
    "Let the chain be reversible, B a finite box and V > 0, with -LV/V >= theta outside B. For x in B let W(x) be "
    "the sum over y outside B of q(x,y) (1 - V(y)/V(x)), and let L_B suppress exits. Then "
    "min(lambda_2(W - L_B), theta) <= gap <= lambda_2(-L killed outside B). Both eigenvalues are enclosed by inertia."
)
_DRIFTS = "-LV/V >= theta > 0 outside the box"

_TIGHT = 0.025
_MOST_STATES = 70_000


@dataclass(frozen=True)
class Drift:
    bounds: list[Bound]
    law: Fact | None = None
    """That there is a stationary law, where the drift shows it."""
    witness: tuple[Lyapunov, float, Ranges] | None = None
    """V, theta, and the box outside which they hold."""

    def mass_outside(self, walk: Walk, truncated: Truncated) -> float:
        """Of a truncation that contains the box."""
        if self.witness is None:
            return math.inf
        v, theta, _ = self.witness
        pi = Interval.around(truncated.chain.log_pi, truncated.chain.pi_error).exp()
        gain = Interval(np.maximum(-_across(walk, truncated, v.terms).lo, 0.0))
        return float(np.nan_to_num(((pi * gain).sum() / theta).hi, nan=np.inf, posinf=np.inf))


def _across(walk: Walk, truncated: Truncated, terms: dict[Shift, Expr]) -> Interval:
    """At each state, the sum of the terms of the moves that leave the truncation."""
    points = truncated.chain.states.points.astype(float)
    lo, hi = np.zeros((2, len(points)))
    first, last = np.array(truncated.ranges).T
    for shift, term in terms.items():
        to = points + shift
        leaves = ((to < first) | (to > last)).any(axis=1) & ((to >= walk.box.lo) & (to <= walk.box.hi)).all(
            axis=1
        )
        if leaves.any():
            values = {
                name: Interval(column) for name, column in zip(walk.box.names, points[leaves].T, strict=True)
            }
            total = Interval(lo[leaves], hi[leaves]) + enclose(term, values, walk.box.names)
            lo[leaves], hi[leaves] = total.lo, total.hi
    return Interval(lo, hi)


def _charts(box: Box, ranges: Ranges) -> Iterator[tuple[dict[str, Expr], Box]]:
    """The space outside the ranges, as boxes with one unbounded side.

    Where several coordinates are out, the farthest is u past its face and the others u w, with 0 <= w <= 1.
    """
    options = [
        [0, *[-1] * (first > lo), *[1] * (last < hi)]
        for (first, last), lo, hi in zip(ranges, box.lo, box.hi, strict=True)
    ]
    for sides in itertools.product(*options):
        spans = [
            (first, last) if not side else (last + 1, hi) if side > 0 else (lo, first - 1)
            for side, (first, last), lo, hi in zip(sides, ranges, box.lo, box.hi, strict=True)
        ]
        out = [k for k, span in enumerate(spans) if math.isinf(span[1] - span[0])]
        if any(sides) and len(out) <= 1:
            yield {}, Box(box.names, *zip(*spans, strict=True))
        for lead in out if len(out) > 1 else ():
            change, ends = {}, list(spans)
            for k in out:
                face, u = spans[k][0 if sides[k] > 0 else 1], var(box.names[lead])
                change[box.names[k]] = int(face) + sides[k] * (u if k == lead else u * var(box.names[k]))
                ends[k] = (0, math.inf if k == lead else 1)
            lows, highs = zip(*ends, strict=True)
            yield change, Box(box.names, lows, highs, integer=False)


def _theta(walk: Walk, v: Lyapunov, ranges: Ranges, cap: float) -> float:
    theta = math.inf
    for change, chart in _charts(walk.box, ranges):
        found = infimum(substitute(v.drift, change), chart, rel=_TIGHT / 5, boxes=1500, cap=min(cap, theta))
        if (theta := min(theta, found.lower)) <= 0:
            break
    return theta


def _tends_to_infinity(walk: Walk, v: Lyapunov, ranges: Ranges) -> bool:
    slack = call("log", 2 + add(*(call("abs", var(name)) for name in walk.box.names))) / 100 - v.log
    return all(bounded(substitute(slack, change), chart, 1000) for change, chart in _charts(walk.box, ranges))


def _second_eigenvalue(truncated: Truncated, extra: Interval, side: int, job: Job) -> float:
    """A lower (side 0) or upper (side 1) bound on the second eigenvalue of `extra` - L_B."""
    matrix, radius = symmetrised(truncated.chain)
    diagonal = (extra.lo, extra.hi)[side]
    if not np.isfinite(diagonal).all():
        return (-math.inf, math.inf)[side]
    matrix = matrix + diags_array(diagonal)
    radius += 2 * EPS * float(np.abs(matrix.diagonal()).max())
    return enclose_eigenvalue(matrix, 1, None, radius, job, (side == 0, side == 1))[side]


def drift_bounds(chain: Countable, walk: Walk, layout: Layout, job: Job) -> Drift:
    """Grow the box until the ends meet. The walk is valid, irreducible and reversible."""
    upper, lower, witness = math.inf, 0.0, None
    rates = {shift: walk.rates(shift)[0] for shift in walk.moves}
    for factor in (1, 2, 4, 8):
        if layout.size(factor) > (most_states(chain) / 3 if factor == 1 else _MOST_STATES * job.effort):
            break
        truncated = chain.truncate(layout.ranges(factor))
        job.stage(f"the drift outside a box of {truncated.chain.size:,} states")
        upper = min(upper, _second_eigenvalue(truncated, _across(walk, truncated, rates), 1, job))
        for v in candidates(chain, walk, truncated, min(upper, 1e300), lower * (1 + _TIGHT / 5)):
            inner = _second_eigenvalue(truncated, _across(walk, truncated, v.terms), 0, job)
            theta = _theta(walk, v, truncated.ranges, inner) if inner > lower else 0.0
            if min(inner, theta) > lower and (
                chain.law.holds or _tends_to_infinity(walk, v, truncated.ranges)
            ):
                lower, witness = min(inner, theta), (v, theta, truncated.ranges)
            if upper <= lower * (1 + _TIGHT):
                break
        if upper <= lower * (1 + _TIGHT):
            break
    facts = (*chain.facts, chain.reversible)
    if witness is None:
        none = Fact(
            _DRIFTS, None, "no V that was tried has it on a box of workable size; give one as `lyapunov`"
        )
        return Drift(
            [Bound("gap", METHOD, THEOREM, (none, *facts)), Bound("gap", METHOD, THEOREM, facts, upper=upper)]
        )
    law = chain.law if chain.law.holds else Fact(LAW, True, "V drifts down and tends to infinity (Foster)")
    facts = (
        *chain.facts[:2],
        law,
        chain.reversible,
        Fact(_DRIFTS, True, "by branch and bound in order arithmetic"),
    )
    box = ", ".join(f"{name} = {a} to {b}" for name, (a, b) in zip(walk.box.names, witness[2], strict=True))
    numbers = (("B", box), ("V", witness[0].text), ("theta", witness[1]))
    return Drift([Bound("gap", METHOD, THEOREM, facts, lower, upper, numbers)], law, witness)
