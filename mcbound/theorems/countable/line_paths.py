"""The path constants of a birth-death chain on an infinite range.

The paths that cross the edge from z to z + 1 join each x <= z to each y > z. Summing over them gives the terms in
the statement. The edges of a window are summed here, in logarithms, and `line_tails` bounds those of each tail.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from mcbound.formula.expr import substitute, var
from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.axis_weights import evaluator_on
from mcbound.models.countable.birth_death_rates import BirthDeathRates
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.region import is_positive
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval, exp_up, log_add_exp, up
from mcbound.numerics.logspace import log_cumsum, log_cumsum_error
from mcbound.results import Bound, rejected
from mcbound.spec.model import Density, Formula
from mcbound.theorems.countable.infinite_paths import LINE_PATHS, constant_bound
from mcbound.theorems.countable.line_tails import TailTerms

STATEMENT = (
    "On a birth-death chain put F(z) = pi(x <= z), G(z) = pi(x > z) and Q(z) = Q(z, z + 1). The edge from z has the "
    "term F(z) G(z)/Q(z) in eta. With lengths w its term is F(z) times the sum of w(e) G(e) over e >= z, plus G(z) "
    "times the sum of w(e) F(e) over e < z, all divided by w(z) Q(z). K takes w = 1, and kappa takes w = 1/Q."
)
TUNED = "On a birth-death chain, some lengths make A(w) <= 1/t for every t <= gap (Chen, 1996)."


@dataclass(frozen=True)
class Witness:
    """The window of states whose edges are summed one by one."""

    window: tuple[int, int]


def verify(chain: CountableChain, facts: Facts, paths: str, name: str, witness: Witness) -> Bound:
    """An upper bound on the constant of this name: eta, K, kappa or lengths."""
    lengths = chain.spec.lengths if name == "lengths" else None
    applies = len(chain.factors) == 1 and paths in LINE_PATHS and (lengths or name in ("eta", "K", "kappa"))
    if not (applies and (rates := chain.factors[0]).has_window(witness.window)):
        return rejected(name, f"{paths} paths, {name}", STATEMENT)
    inside, beyond, z = largest_terms(rates, witness.window, name, lengths)
    numbers = (
        ("window", rates.describe(witness.window)),
        ("terms in it, at most", inside),
        ("terms beyond it, at most", beyond),
    )
    edge = (z, z + 1) if inside > beyond * 1.0003 else None  # Otherwise the supremum may be a limit along a tail.
    return constant_bound(facts, paths, name, STATEMENT, max(inside, beyond), numbers, edge)


def verify_tuned(chain: CountableChain, facts: Facts, paths: str, gap: Bound) -> Bound:
    """An upper bound on the tuned constant. Its witness is a proved lower bound t on the chain's gap."""
    if not (len(chain.factors) == 1 and paths in LINE_PATHS and gap.quantity == "gap" and gap.proved and gap.lower > 0):
        return rejected("tuned", f"{paths} paths, tuned", TUNED)
    how = "the lengths are the increments of an increasing solution of -Lf = t f"
    return constant_bound(facts, paths, "tuned", TUNED, float(up(1 / gap.lower)), [("t", gap.lower)], None, how)


@lru_cache(maxsize=64)
def largest_terms(
    rates: BirthDeathRates, window: tuple[int, int], name: str, lengths: Formula | None
) -> tuple[float, float, int]:
    """Upper bounds on a constant's terms within a window and beyond it, and the window's worst edge."""
    first, last = window
    too_short = last - first < 2 and window != (rates.low, rates.high)
    if too_short or (lengths and not is_positive(Density(lengths), rates.edges_from(rates.low))):
        return math.inf, math.inf, first
    log_terms, beyond = _terms(rates, first, last, name, lengths)
    worst = int(np.argmax(log_terms))  # This finds any NaN, which the tests below then refuse.
    inside = exp_up(float(log_terms[worst])) if log_terms[worst] < 700 else math.inf
    return inside, max(beyond) if all(term < math.inf for term in beyond) else math.inf, first + worst


@np.errstate(all="ignore")
def _terms(
    rates: BirthDeathRates, first: int, last: int, name: str, lengths: Formula | None
) -> tuple[Floats, list[float]]:
    """Upper bounds on the logs of the terms of the window's edges, and on the terms of each tail."""
    log_f, log_g, log_q = _masses_and_flows(rates, first, last)
    mirror = lengths and replace(lengths, expr=substitute(lengths.expr, {rates.name: -var(rates.name) - 1}))
    low = TailTerms(rates.mirrored, -first - 1, name, mirror) if first > rates.low else None
    high = TailTerms(rates, last - 1, name, lengths) if last < rates.high else None
    tails = [tail for tail in (low, high) if tail]
    if name == "eta":
        return (Interval(log_f) + log_g - log_q).hi, [0.0, *(tail.sup_t for tail in tails)]
    if any(tail.first_part == math.inf for tail in tails):
        return np.full(last - first, np.inf), [math.inf]

    log_w = -log_q if name == "kappa" else Interval(np.zeros(last - first))
    log_w = evaluator_on(rates.name, first, last - 1).logs(lengths).enclosure() if lengths else log_w
    # These become the sums of w F over e <= z, and of w G over e >= z. Each end edge stands for its whole tail.
    left, right = (log_w + log_f).hi.copy(), (log_w + log_g).hi.copy()
    for tail, sums, end in ((low, left, 0), (high, right, -1)):
        if tail:
            sums[end] = ((log_w + log_q)[end] + Interval(tail.first_part).log()).hi
    left, right = _running_sums(left), _running_sums(right[::-1])[::-1]
    loads = log_add_exp(Interval(log_f) + right, Interval(log_g) + np.append(-np.inf, left[:-1]))
    beyond = [0.0]
    for tail, sums, end, inner in ((low, right, 0, 1), (high, left, -1, -2)):
        if tail:
            first_s = exp_up(float((Interval(sums[inner]) - log_w[end]).hi))
            beyond.append(float(up(tail.first_part + tail.second_part(first_s))))
    return (loads - log_w - log_q).hi, beyond


def _masses_and_flows(rates: BirthDeathRates, first: int, last: int) -> tuple[Floats, Floats, Interval]:
    """Upper bounds on log F and log G at each edge of a window, and an enclosure of log Q.

    All three are divided by the window's mass, which is less than the whole. Every term is made of products F G/Q,
    in which G/Q and F/Q do not depend on the divisor. So either F or G may be capped at 1, but never both in one
    product. Both exceed 1 in some product only if they do at some edge, when the window misses most of the mass.
    """
    weights, below, above = rates.masses(first, last)
    total = weights.log_sum_exp()
    log_pi = weights - total
    floor = log_pi.hi.min() - 1e5  # A tail of no mass is raised to this, to keep every logarithm finite.
    log_f = _running_sums(np.append((below - total).hi.clip(floor), log_pi.hi))[1:-1]
    log_g = _running_sums(np.append(log_pi.hi, (above - total).hi.clip(floor))[::-1])[::-1][1:-1]
    log_g = np.minimum(log_g, 0.0) if np.all(np.minimum(log_f, log_g) <= 0) else log_g
    return np.minimum(log_f, 0.0), log_g, log_pi[:-1] + rates.log_rates(first, last)[0]


def _running_sums(logs: Floats) -> Floats:
    """Upper bounds on the logs of running sums."""
    return np.asarray(up(log_cumsum(logs) + log_cumsum_error(logs)))
