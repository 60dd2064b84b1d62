"""A term of the log target on many sites that is a smooth function f of one sum L = g_1(s_1) + ... + g_n(s_n).

By the mean value theorem its difference in site i is f' times that of g_i, and its mixed second difference in sites
i and j is f'' times the differences of g_i and g_j, with f' and f'' taken somewhere in the range of L.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mcbound.enclosure.enclose import Encloser
from mcbound.errors import Unsuited
from mcbound.formula.calculus import derivative
from mcbound.formula.expr import call, nodes
from mcbound.models.samplers.target_terms import SUM, Term, function_of_sum
from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.interval import Interval

_PIECES = 256


@dataclass(frozen=True, eq=False)
class MeanField:
    """One such term."""

    sites: Ints
    parts: Floats
    """g_i within `error`, one row a site. A site with fewer values repeats its last."""
    error: float
    slope: float
    """At least |f'|."""
    curvature: Interval
    """Holds f''."""


def mean_field(term: Term, tabulate: Callable[[Term], list[tuple[int, Floats, float]]]) -> MeanField:
    """Read a term in this form, and show that it is finite. Raises Unsuited if either fails."""
    if (form := function_of_sum(call("ln", term.expr) if term.kind == "factor" else term.expr)) is None:
        count = len(term.expr.variables)
        raise Unsuited(f"one term ties {count:,} sites together, and is no smooth function of one sum")
    outer, inner = form
    tables = [table for part in inner for table in tabulate(Term(part, "log"))]
    sites, rows = np.unique([site for site, _, _ in tables], return_inverse=True)
    parts, errors = np.zeros((len(sites), max(len(logs) for _, logs, _ in tables))), np.zeros(len(sites))
    for row, count, (_, logs, error) in zip(rows, np.bincount(rows)[rows], tables, strict=True):
        parts[row, : len(logs)] += logs
        parts[row, len(logs) :] += logs[-1]
        errors[row] += 2 * (error + count * EPS * np.abs(logs).max())
    low, high = Interval.around(parts.min(axis=1), errors).sum().lo, Interval.around(parts.max(axis=1), errors).sum().hi
    cuts = np.linspace(low, high, _PIECES + 1)
    enclose = Encloser({SUM: Interval(cuts[:-1], cuts[1:])})
    first = derivative(outer, SUM)
    second = derivative(first, SUM)
    roots = [e.args[0] for e in nodes(outer) if e.op == "pow" and e.variables and e.args[1].integer is None]
    steps = [first, second, *(e for e in nodes(outer) if e.variables)]
    is_finite = all(np.all(abs(enclose(e)).hi < 1e100) for e in steps)
    if not (is_finite and all(np.all(enclose(e).lo > 0) for e in roots)):
        raise Unsuited(f"a term on {len(sites):,} sites was not shown to be finite and smooth")
    scale = Interval.around(term.scale, 2 * abs(term.scale) * term.error)
    slope, curvature = abs(enclose(first) * scale), enclose(second) * scale
    return MeanField(
        sites, parts, float(errors.max()), float(slope.hi.max()), Interval(curvature.lo.min(), curvature.hi.max())
    )
