"""The sum of a density f over an infinite lattice, from a box that is summed and a bound on the rest.

The box is the witness. If f is a product of positive factors, ratio tests bound each factor's two tails. Otherwise,
if f(x) prod (1 + |x_k|)^2 <= M outside the box, the sum there is at most M (pi^2/3 - 1)^d, where d counts the
coordinates, since the sum of (1 + |n|)^-2 over the integers is pi^2/3 - 1.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

from mcbound.enclosure.infimum import supremum
from mcbound.enclosure.regions import Box, on_box
from mcbound.formula.expr import Expr, add, call, choose, terms_of, var
from mcbound.formula.logarithms import add_keeping_domain, log_density
from mcbound.hypotheses.countable.valid import valid_density
from mcbound.job import Job
from mcbound.models.countable.axis_weights import AxisWeights, product_outside, product_weights
from mcbound.models.countable.region import box_of, constraints, holds_ranges, trimmed
from mcbound.models.lattice import Ranges, count_states, list_states, whole_ranges
from mcbound.numerics.interval import Interval
from mcbound.results import Fact
from mcbound.spec.model import Density, Lattice

_NOTHING = 10**9
"""Logarithms are raised to minus this, so that a zero is a finite number."""
_SQUARES = 2.3
"""This exceeds pi^2/3 - 1 = 2.2898..."""


@dataclass(frozen=True)
class Support:
    """Where a density lives."""

    space: Lattice
    """The lattice, less the ends of its ranges on which the density is 0."""
    valid: Fact
    weights: list[AxisWeights]
    """The density's factors, if the space is still infinite and the density is a positive product on it."""


@lru_cache(maxsize=8)
def support_of(density: Density, space: Lattice) -> Support:
    """The support of a density. One that is proved negative or undefined somewhere is raised as bad input."""
    valid, space = valid_density(density, space), trimmed(space, density)
    return Support(space, valid, product_weights(density, space) if count_states(space) == math.inf else [])


def share_outside(density: Density, space: Lattice, ranges: Ranges, job: Job) -> float:
    """An upper bound on a density's sum outside the ranges, over its sum inside. It is inf if none is found."""
    inside = holds_ranges(support_of(density, space).space, ranges)
    return _share_outside(density, space, tuple(map(tuple, ranges)), job.effort) if inside else math.inf


@lru_cache(maxsize=8)
def _share_outside(density: Density, space: Lattice, ranges: Ranges, effort: float) -> float:
    support = support_of(density, space)
    if count_states(support.space) < math.inf:
        return 0.0 if support.valid.holds and list(ranges) == whole_ranges(support.space) else math.inf
    if support.weights:
        return product_outside(support.weights, ranges)
    outside = _log_sum_outside(density, support.space, ranges)
    share = (outside - _log_sum_on(density, support.space, ranges, effort)).exp()
    return float(share.hi) if share.defined else math.inf


def log_total(density: Density, space: Lattice, ranges: Ranges, job: Job) -> Interval:
    """An enclosure of the log of a density's sum. Its upper end is inf where the sum could not be bounded."""
    if not holds_ranges(space, ranges):
        return Interval(-math.inf, math.inf)
    inside = _log_sum_on(density, space, tuple(map(tuple, ranges)), job.effort)
    return inside + Interval(0.0, share_outside(density, space, ranges, job)).log1p()


@lru_cache(maxsize=8)
def _log_sum_on(density: Density, space: Lattice, ranges: Ranges, effort: float) -> Interval:
    """The log of the sum over these ranges; undefined if the sum is 0."""
    logs = list_states(space, ranges, Job(effort=effort)).evaluator.logs(density)
    return logs.total() if logs.values.max() > -math.inf else Interval(math.nan)


def _log_sum_outside(density: Density, space: Lattice, ranges: Ranges) -> Interval:
    """An upper bound on the log of the sum outside the ranges."""
    box = box_of(space)
    log_f = log_density(density.formula.expr, density.is_log)
    weights = [2 * call("log", 1 + call("abs", var(name))) for name in box.names]
    parts: dict[frozenset[str], list[Expr]] = {}
    for term in (*terms_of(log_f.args[0] if log_f.op == "meet" else log_f), *weights):
        parts.setdefault(term.variables, []).append(term)

    def at_most(e: Expr, region: Box) -> Interval:
        raised = on_box(call("max", e, -_NOTHING), region)
        return Interval(-math.inf, supremum(raised, region, rel=0.2, slack=1.0, boxes=1000))

    greatest = -math.inf
    for k, (first, last) in enumerate(ranges):
        for lo, hi in ((box.lo[k], first - 1), (last + 1, box.hi[k])):
            if lo <= hi:
                beyond = Box(box.names, [*box.lo[:k], lo, *box.lo[k + 1 :]], [*box.hi[:k], hi, *box.hi[k + 1 :]])
                # Terms in different coordinates are far easier to bound apart.
                found = sum((at_most(add_keeping_domain(*terms), beyond) for terms in parts.values()), Interval(0.0))
                if not found.hi < math.inf:
                    found = at_most(choose(constraints(space), add(log_f, *weights), -_NOTHING), beyond)
                greatest = max(greatest, float(found.hi) if found.defined else math.inf)
    return Interval(-math.inf, greatest) + len(ranges) * Interval(_SQUARES).log()
