"""Whether formulas are valid on all of an infinite space. A witness against them is bad input."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.infimum import Infimum, infimum
from mcbound.enclosure.rays import by_residue
from mcbound.enclosure.regions import Box
from mcbound.formula.exact import Undecided, Undefined, as_float, exact, sign
from mcbound.formula.expr import (
    COMPARISONS,
    INF,
    ONE,
    Expr,
    add,
    call,
    choose,
    compare,
    every,
    meet,
    rewrite,
    substitute,
)
from mcbound.formula.logarithms import log_of
from mcbound.hypotheses.assemble import VALID
from mcbound.models.countable.region import box_of, constraints, in_range, positive
from mcbound.models.kinds.moves_kernel import too_likely
from mcbound.models.state_values import describe, refusal
from mcbound.results import Fact
from mcbound.spec.model import Density, Formula, Lattice, Move

Point = dict[str, int]

HOW = "by interval and order arithmetic on the whole space"


def conjunction(claim: str, facts: Iterable[Fact], how: str = HOW) -> Fact:
    doubt = next((fact for fact in facts if not fact.holds), None)
    return Fact(claim, True, how) if doubt is None else replace(doubt, claim=claim)


def _fault(e: Expr, point: Point) -> str | None:
    """What is wrong with a value that must be finite and not negative."""
    try:
        value = exact(e, point)
        if isinstance(value, float) or sign(value) < 0:
            return f"is {as_float(value):.6g}, but must be finite and not negative"
    except Undefined as fault:
        return f"is undefined: {fault}"
    except Undecided:
        pass
    return None


def _nearest(point: Point, box: Box, bad: Callable[[Point], object]) -> Point:
    """A witness moved toward the origin, to where the trouble begins."""
    for name, lo, hi in zip(box.names, box.lo, box.hi, strict=True):
        good = int(min(max(0, lo), hi))
        if bad(point | {name: good}):
            point = point | {name: good}
        while abs(point[name] - good) > 1:
            middle = (point[name] + good) // 2
            point, good = (point | {name: middle}, good) if bad(point | {name: middle}) else (point, middle)
    return point


def _finite(e: Expr) -> Expr:
    """e, undefined wherever it may be infinite. A log of 0 is harmless in a test, or under a finite floor."""

    def rule(node: Expr) -> Expr | None:
        if node.op == "max" and any(arg.op == "const" for arg in node.args):
            return call("max", *(call("log", _finite(*x.args)) if x.op == "log" else _finite(x) for x in node.args))
        if node.op == "log":
            return log_of(_finite(*node.args), True)
        return call("ln", 0) if node is INF else node if node.op in COMPARISONS else None

    return rewrite(e, rule)


def _against_zero(e: Expr, box: Box) -> Infimum:
    """Whether e is at least 0. One that repeats is tried a residue at a time first."""
    cases = list(by_residue(e, box))
    if len(cases) > 1 and all(infimum(*case, goal=0.0, boxes=500).lower >= 0 for case in cases):
        return Infimum(0.0, math.inf, None, True)
    return infimum(e, box, goal=0.0)


def search(e: Expr, box: Box, also: Expr | None = None) -> tuple[bool, Point | None]:
    """Whether e is proved finite and not negative on the box, and a point at which it is not, if one is found.

    `also` is another form of e.
    """
    found = _against_zero(meet(_finite(e), also) if also else _finite(e), box)
    if found.lower >= 0:
        return True, None
    point = {name: int(value) for name, value in (found.point or {}).items()}
    return False, _nearest(point, box, lambda at: _fault(e, at)) if point and _fault(e, point) else None


def nonnegative(formula: Formula, present: Expr, box: Box) -> Fact:
    e = choose(present, formula.expr, 0)
    proved, witness = search(e, box, choose(present, call("exp", log_of(_finite(formula.expr), True)), 0))
    if witness:
        raise refusal(formula, witness, _fault(e, witness) or "")
    return Fact(VALID, proved or None, HOW if proved else f"`{formula.text}` was not shown to be valid everywhere")


def strictly_positive(density: Density, present: Expr, box: Box) -> Fact:
    """Refuses nothing: `valid_density` does that."""
    e, claim = density.formula.expr, f"`{density.formula.text}` is positive"
    log = _finite(e) if density.is_log else log_of(_finite(e), True)
    found = _against_zero(choose(present, call("given", log, 0), 0), box)
    if found.defined:
        return Fact(claim, True, HOW)
    point = {name: int(value) for name, value in (found.point or {}).items()}
    zero = choose(every([present, compare("eq", positive(density), 0)]), -1, 0)
    if found.fault and (_fault(zero, point) or "").startswith("is -1"):
        point = _nearest(point, box, lambda at: _fault(zero, at))
        return Fact(claim, False, f"`{density.formula.text}` gives 0 at {describe(point)}")
    return Fact(claim, None, f"`{density.formula.text}` was not shown to be positive everywhere")


def valid_density(density: Density, space: Lattice) -> tuple[Fact, Fact]:
    """That it is valid, and that it is positive."""
    present, box = constraints(space), box_of(space)
    strict = strictly_positive(density, present, box)
    if strict.holds:
        return Fact(VALID, True, HOW), strict
    plain = replace(density.formula, expr=call("exp", density.formula.expr)) if density.is_log else density.formula
    return nonnegative(plain, present, box), strict


def arrival(space: Lattice, move: Move, target: Density | None) -> Expr:
    """The condition that a move from a state lands on a state."""
    axes, to = {axis.name: axis for axis in space.axes}, dict(move.to)
    within = [in_range(axes[name], e) for name, e in move.to]
    return every([*within, substitute(every([constraints(space), positive(target)]), to)])


def valid_moves(moves: Sequence[Move], space: Lattice, target: Density | None, are_rates: bool) -> Fact:
    """`target` has been checked, and is given only if it may vanish."""
    box, here = box_of(space), every([constraints(space), positive(target)])
    made = [every([here, arrival(space, move, target)]) for move in moves]
    facts = [nonnegative(move.rate, present, box) for move, present in zip(moves, made, strict=True)]
    if not all(Encloser({}, box.names).is_whole(e) for move in moves for _, e in move.to):
        facts.append(Fact(VALID, None, "a move's destination was not shown to be whole everywhere"))
    if not are_rates and moves:
        total = add(*(choose(present, move.rate.expr, 0) for move, present in zip(moves, made, strict=True)))
        proved, witness = search(ONE - total, box)
        if witness and not _fault(total, witness):
            raise too_likely(witness, as_float(exact(total, witness)), moves[-1].rate)
        facts.append(Fact(VALID, proved or None, "the probabilities were not shown to sum to at most 1 everywhere"))
    return conjunction(VALID, facts)


def identical(a: Expr, b: Expr, box: Box) -> bool:
    """Whether a = b is proved throughout the box."""
    return all(infimum(e, box, goal=0.0, boxes=500).lower >= 0 for e in (a - b, b - a))
