"""A lower bound on the gap of a birth-death chain on an infinite range, from a window and weights on its tails.

The nonzero spectrum of a truncation is that of the Jacobi matrix J, which has a row for each edge (x, x + 1). Its
diagonal is b(x) + a(x+1), and the entry between the edges x - 1 and x is -sqrt(a(x) b(x)). For any v > 0,

    2 sqrt(a(x) b(x)) g(x-1) g(x) <= b(x) v(x-1) g(x-1)^2 + a(x)/v(x-1) g(x)^2.

Apply this at every x >= N. It splits the quadratic form of J into the window's, with b(N) v(N-1) taken off its
corner, and the sum of T(x) g(x)^2. If both parts are at least t, so is the gap of every wider truncation. Functions
of finite support are a core for a chain that does not explode, so the chain's gap is at least t as well.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.rays import least
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import Expr, call, choose, compare, const, meet, var
from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.birth_death_rates import BirthDeathRates, grows_fast
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact, rejected
from mcbound.theorems.countable.birth_death_window import JACOBI, jacobi_on
from mcbound.theorems.finite.pivots import METHOD

STATEMENT = (
    f"{JACOBI} If there are states above N, take any v(x) > 0, put T(x) = b(x) + a(x+1) - a(x)/v(x-1) - b(x+1) v(x) "
    "for x >= N, and take the corner term b(N) v(N-1) off the last pivot. If there are states below M, do the same "
    "for the chain of -x, and take its corner term off s(M). If every T(x) >= t and every pivot is still positive, "
    "then gap >= t (Chen's variational formula, 1996, on the tails)."
)
TAILS = Fact("T(x) >= t beyond the window", True, "by branch and bound in order arithmetic")


@dataclass(frozen=True)
class TailWeights:
    """The weights v(x) = values[x mod p] + decay/x, where p counts the values. Each float stands for its decimal."""

    values: tuple[float, ...]
    decay: float = 0.0
    goal: float = math.inf
    """The bound on T is not refined past this."""

    def __str__(self) -> str:
        periodic = f"{list(self.values)}[x % {len(self.values)}]" if self.values[1:] else repr(self.values[0])
        return f"{periodic} + {self.decay!r}/x" if self.decay else periodic

    def formula(self, x: Expr) -> Expr:
        """The weights as an exact formula of x."""
        decay, *values = (Fraction(repr(float(number))) for number in (self.decay, *self.values))
        periodic = call("lookup", call("mod", x, len(values)), *values) if values[1:] else const(values[0])
        return periodic + decay / x if decay else periodic


@dataclass(frozen=True)
class Witness:
    """A window, the weights on each tail, and the bound to prove. An end of the range itself needs no weights."""

    window: tuple[int, int]
    below: TailWeights | None
    above: TailWeights | None
    t: float


@lru_cache(maxsize=64)
def tail_bounds(rates: BirthDeathRates, last: int, weights: TailWeights | None) -> tuple[float, float]:
    """A lower bound on T(x) for x >= N = last, and an upper bound on b(N) v(N-1). Both are useless unless v > 0."""
    if last >= rates.high:
        return math.inf, 0.0
    if not (weights and weights.values and all(0 < value < math.inf for value in weights.values)):
        return -math.inf, math.inf
    if not (weights.goal > 0 and (weights.decay == 0 or (0 < weights.decay < math.inf and last > 1))):
        return -math.inf, math.inf
    tail, x = rates.tail(last - 1), var(rates.name)
    v, onward = weights.formula(x), tail.at(tail.up, 1)
    if rates.high < math.inf:
        onward = choose(compare("lt", x + 1, int(rates.high)), onward, 0)
    # At x, tail.up is b(x), tail.down is a(x+1) and onward is b(x+1).
    terms = tail.up + tail.down - tail.at(tail.down / v, -1) - onward * v
    if rates.walk.target is None and grows_fast(tail.down):  # The terms would be inf - inf far out.
        terms = meet(terms, tail.down * cancel(terms / tail.down))
    v_before = enclose(v, {rates.name: Interval(float(last - 1))}, [rates.name])
    corner = rates.log_rates(last, last + 1)[0].exp()[0] * v_before
    return least(terms, rates.edges_from(last), 7.5e-5, boxes=400, cap=weights.goal), float(corner.hi)


def checked_numbers(rates: BirthDeathRates, witness: Witness) -> list[tuple[str, float | str]] | None:
    """The numbers of the proof, if the witness shows that this chain's gap is at least its t; otherwise None."""
    if not (rates.has_window(witness.window) and 0 < witness.t < math.inf):
        return None
    (first, last), t = witness.window, witness.t
    below, above = tail_bounds(rates.mirrored, -first, witness.below), tail_bounds(rates, last, witness.above)
    if not (below[0] >= t and above[0] >= t and jacobi_on(rates, first, last).lower(t, below[1], above[1]) == t):
        return None
    numbers: list[tuple[str, float | str]] = [("window", rates.describe(witness.window)), ("t", t)]
    for side, v, (terms, corner) in (("below M", witness.below, below), ("above N", witness.above, above)):
        if terms < math.inf:
            numbers += [(f"v {side}", str(v)), (f"T {side}, at least", terms), (f"corner term {side}, at most", corner)]
    return numbers


def verify(chain: CountableChain, facts: Facts, witness: Witness) -> Bound:
    """The bound gap >= t, if the chain is a birth-death chain and the witness passes."""
    numbers = checked_numbers(chain.factors[0], witness) if len(chain.factors) == 1 else None
    if numbers is None:
        return rejected("gap", METHOD, STATEMENT)
    return Bound("gap", METHOD, STATEMENT, (*facts.with_reversibility, TAILS), witness.t, numbers=tuple(numbers))
