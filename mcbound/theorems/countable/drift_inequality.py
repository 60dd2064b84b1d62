"""The drift inequality LV <= -f outside a finite box, for a chain that need not be reversible.

Here f is a positive constant plus multiples of some observables' sizes, and V >= 0 grows at least linearly. LV is then
bounded above, which rules out explosion. By Dynkin's formula the mean time to reach the box is finite, so an
irreducible chain is positive recurrent: that is Foster's criterion.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np

from mcbound.enclosure.piecewise_sign import negative_part, negative_point
from mcbound.enclosure.regions import Box
from mcbound.formula.expr import ZERO, Expr, add, call, choose, compare, every, negate, terms_of, var
from mcbound.formula.logarithms import log_of
from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.region import holds_ranges, is_plain
from mcbound.numerics.arrays import Floats, Ints
from mcbound.results import Bound, Fact
from mcbound.spec.model import Formula

CLAIM = "some function V >= 0 that tends to infinity falls on average (LV <= -f) outside a finite box"
METHOD = "Foster's criterion"
STATEMENT = (
    "Let L be the generator, or P - I. Let V >= 0 tend to infinity, with LV finite, and let LV <= -f outside a finite "
    "box, where f is at least a positive constant. Then the chain does not explode, and if it is irreducible it has "
    "exactly one stationary law."
)


@dataclass(frozen=True)
class Witness:
    """The unchecked claim that LV <= -f outside the box, where f is `least` plus each weight times |its formula|."""

    v: Formula
    least: Fraction
    weights: tuple[tuple[Formula, Fraction], ...]
    box: tuple[tuple[int, int], ...]
    slope: Fraction
    """V is at least this times the L1 distance to `centre`."""
    centre: tuple[int, ...]
    exempt: Expr = ZERO
    """Nothing is claimed of LV at the states where this is not 0."""
    most_boxes: int = 4000
    log_offset: Fraction | None = None
    """If given, it is this plus the log of V's greatest term that grows so, and every term is positive."""

    @property
    def f(self) -> Expr:
        """The function f."""
        return add(self.least, *(weight * call("abs", formula.expr) for formula, weight in self.weights))

    def numbers(self, generator: FormulaGenerator) -> tuple[tuple[str, str], ...]:
        """Return V, f and the box, as a reader would write them."""
        sizes = (f"{float(weight)!r}*abs({formula.text})" for formula, weight in self.weights)
        sides = (f"{a} <= {name} <= {b}" for name, (a, b) in zip(generator.box.names, self.box, strict=False))
        box = "{" + ", ".join(sides) + "}"
        return ("V", self.v.text), ("f", " + ".join([repr(float(self.least)), *sizes])), ("box", box)


@dataclass(frozen=True)
class CheckedInequality:
    """Whether a witness holds, and a state at which it was seen to fail."""

    fact: Fact
    counterexample: list[int] | None = None


def _margin(generator: FormulaGenerator, witness: Witness) -> Expr | None:
    """-LV - f at the states that are not exempt, or less, and 0 at other points."""
    if (change := generator.apply(witness.v.expr)) is None:
        return None
    return choose(every([generator.is_state, negate(witness.exempt)]), -add(*change) - witness.f, 0)


def _is_well_formed(generator: FormulaGenerator, witness: Witness) -> bool:
    return (
        all(is_plain(e, generator.box) for e in (witness.v.expr, witness.f, witness.exempt))
        and min(witness.least, witness.slope, *(weight for _, weight in witness.weights)) > 0
        and holds_ranges(generator.space, witness.box)
        and len(witness.centre) == len(witness.box)
    )


@lru_cache(maxsize=16)
def check(generator: FormulaGenerator, witness: Witness) -> CheckedInequality:
    """Check the witness at every state outside its box, for a generator whose rates are valid."""
    if not _is_well_formed(generator, witness) or (margin := _margin(generator, witness)) is None:
        return CheckedInequality(Fact(CLAIM, None, "this V, f and box are not of the form that the theorem takes"))
    xs = [var(name) for name in generator.box.names]
    inside = every(compare("le", *pair) for x, (a, b) in zip(xs, witness.box, strict=True) for pair in ((a, x), (x, b)))
    distance = add(*(call("abs", x - at) for x, at in zip(xs, witness.centre, strict=True)))
    holds, point = negative_point(choose(inside, 0, margin), generator.box, witness.centre, witness.most_boxes)
    if not holds:
        return CheckedInequality(Fact(CLAIM, None, "this V was not shown to fall outside this box"), point)
    v = witness.v.expr
    logs = (log_of(term, True) for term in terms_of(v))
    size = v if witness.log_offset is None else call("max", *logs) + witness.log_offset
    growth = choose(generator.is_state, size - witness.slope * distance, 0)
    holds, point = negative_point(growth, generator.box, witness.centre, witness.most_boxes)
    if not holds:
        return CheckedInequality(Fact(CLAIM, None, "this V was not shown to be positive and to grow"), point)
    return CheckedInequality(Fact(CLAIM, True, "piece by piece on the whole space, exactly or by branch and bound"))


@lru_cache(maxsize=2)
def core(generator: FormulaGenerator, witness: Witness) -> tuple[Ints, Floats]:
    """Return the states at which LV + f may be positive, and bounds on it there, for a witness that passes `check`."""
    margin = _margin(generator, witness)
    assert margin is not None
    lo, hi = zip(*witness.box, strict=True)
    points, excess = negative_part(margin, Box(generator.box.names, lo, hi))
    return points, np.nan_to_num(excess, nan=math.inf, posinf=math.inf)


def verify(generator: FormulaGenerator, facts: Facts, witness: Witness) -> Bound:
    """Return the claim that the chain has exactly one stationary law."""
    drift = check(generator, witness).fact if witness.exempt is ZERO else Fact(CLAIM, None, "some states are exempt")
    # Finitely many ordinary moves, or long jumps with moments, make LV finite in the box.
    return Bound(
        "stability", METHOD, STATEMENT, (facts.valid, facts.irreducible, drift), numbers=witness.numbers(generator)
    )
