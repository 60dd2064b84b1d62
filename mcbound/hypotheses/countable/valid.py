"""Whether formulas are valid on all of an infinite space. A state at which one is not is bad input."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.regions import Box
from mcbound.errors import InputError
from mcbound.formula.exact import Undecided, Undefined, as_float, exact, sign
from mcbound.formula.expr import (
    ONE,
    Expr,
    add,
    call,
    choose,
    compare,
    every,
    meet,
)
from mcbound.formula.logarithms import log_of
from mcbound.hypotheses.claims import VALID
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.infinite_star import LEAVES, InfiniteStar
from mcbound.models.countable.region import (
    against_zero,
    arrival,
    box_of,
    constraints,
    finite_only,
    log_is_finite,
    positive,
)
from mcbound.models.jumps.indexed_moves import tail_of, total_rate
from mcbound.models.jumps.rate_signs import never_negative
from mcbound.models.state_values import describe, refusal, too_likely
from mcbound.results import Fact
from mcbound.spec.model import Density, Formula, Lattice, Move

Point = dict[str, int]

HOW = "by interval and order arithmetic on the whole space"


def valid(chain: CountableChain) -> Fact:
    """Whether every rate and density is finite and not negative, and probabilities sum to at most 1."""
    space, target, are_rates = chain.space, chain.target, chain.spec.continuous_time
    if chain.star:
        return conjunction(VALID, _valid_star(chain.star, are_rates))
    parts = [valid_density(density, space) for density in (target, chain.proposal) if density]
    may_vanish = target and not log_is_finite(target, constraints(space), box_of(space)).defined
    return conjunction(VALID, [*parts, _valid_moves(chain.moves, space, target if may_vanish else None, are_rates)])


def conjunction(claim: str, facts: Iterable[Fact], how: str = HOW) -> Fact:
    """A claim that holds if all the facts do, and otherwise takes the verdict of the first that does not."""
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
    """A bad point moved toward the origin, to where the trouble begins."""
    for name, lo, hi in zip(box.names, box.lo, box.hi, strict=True):
        good = int(min(max(0, lo), hi))
        if bad(point | {name: good}):
            point = point | {name: good}
        while abs(point[name] - good) > 1:
            middle = (point[name] + good) // 2
            point, good = (point | {name: middle}, good) if bad(point | {name: middle}) else (point, middle)
    return point


def _counterexample(e: Expr, box: Box, also: Expr | None = None) -> tuple[bool, Point | None]:
    """Whether e is proved finite and not negative on the box, and a point at which it is not, if one is found.

    `also` is another form of e.
    """
    found = against_zero(meet(finite_only(e), also) if also else finite_only(e), box)
    if found.lower >= 0:
        return True, None
    point = {name: int(value) for name, value in (found.point or {}).items()}
    return False, _nearest(point, box, lambda at: _fault(e, at)) if point and _fault(e, point) else None


def _nonnegative(formula: Formula, present: Expr, box: Box) -> Fact:
    e = choose(present, formula.expr, 0)
    proved, point = _counterexample(e, box, choose(present, call("exp", log_of(finite_only(formula.expr), True)), 0))
    if point:
        raise refusal(formula, point, _fault(e, point) or "")
    return Fact(VALID, proved or None, HOW if proved else f"`{formula.text}` was not shown to be valid everywhere")


def strictly_positive(density: Density, present: Expr, box: Box) -> Fact:
    """Whether a density is finite and positive wherever `present` holds. Nothing is raised if it is not."""
    claim, found = f"`{density.formula.text}` is positive", log_is_finite(density, present, box)
    if found.defined:
        return Fact(claim, True, HOW)
    point = {name: int(value) for name, value in (found.point or {}).items()}
    zero = choose(every([present, compare("eq", positive(density), 0)]), -1, 0)
    if found.fault and (_fault(zero, point) or "").startswith("is -1"):
        point = _nearest(point, box, lambda at: _fault(zero, at))
        return Fact(claim, False, f"`{density.formula.text}` gives 0 at {describe(point)}")
    return Fact(claim, None, f"`{density.formula.text}` was not shown to be positive everywhere")


def valid_density(density: Density, space: Lattice) -> Fact:
    """Whether a density is finite and not negative at every state."""
    present, box = constraints(space), box_of(space)
    if log_is_finite(density, present, box).defined:
        return Fact(VALID, True, HOW)
    plain = replace(density.formula, expr=call("exp", density.formula.expr)) if density.is_log else density.formula
    return _nonnegative(plain, present, box)


def _valid_moves(moves: Sequence[Move], space: Lattice, target: Density | None, are_rates: bool) -> Fact:
    """`target` has been checked, and is given only if it may vanish."""
    box, here = box_of(space), every([constraints(space), positive(target)])
    facts, least, most = [], [], []
    for move in moves:
        present = every([here, arrival(space, move, target)])
        if move.over:
            tail = tail_of(space, move, 0)
            if not never_negative(move.rate.expr, tail.box):
                facts.append(_nonnegative(move.rate, present, tail.box))
            low, high = total_rate(space, move)
            if high is None and not (are_rates and tail.ends):
                facts.append(Fact(VALID, None, f"`{move.rate.text}` was not summed over {tail.index} at every state"))
            least.append(choose(here, low, 0))
            most.append(choose(here, high or low, 0))
        else:
            facts.append(_nonnegative(move.rate, present, box))
            least.append(choose(present, move.rate.expr, 0))
            most.append(least[-1])
    if not all(Encloser({}, e.variables).is_whole(e) for move in moves for _, e in move.to):
        facts.append(Fact(VALID, None, "a move's destination was not shown to be whole everywhere"))
    if not are_rates and moves:
        total = add(*least)
        proved, point = _counterexample(ONE - add(*most), box)
        if point and not _fault(total, point) and _fault(ONE - total, point):
            raise too_likely(point, as_float(exact(total, point)), moves[-1].rate)
        facts.append(Fact(VALID, proved or None, "the probabilities were not shown to sum to at most 1 everywhere"))
    return conjunction(VALID, facts)


def _valid_star(star: InfiniteStar, are_rates: bool) -> list[Fact]:
    weight, back = star.spec.weight, star.spec.back
    parts = [_nonnegative(formula, ONE, LEAVES) for formula in (weight, back)]
    if not are_rates:
        proved, point = _counterexample(1 - back.expr, LEAVES)
        if point:
            raise too_likely(point, as_float(exact(back.expr, point)), back)
        parts.append(Fact(VALID, proved or None, "`back` was not shown to be at most 1"))
    if not star.has_positive_rates:
        return [*parts, Fact(VALID, None, "the weights are summed only once every rate is shown to be positive")]
    if (finite := star.weights.upper_tail_converges) is False:
        raise InputError("the weights have an infinite sum; make them decay, or set `leaves`", weight.location)
    parts.append(Fact(VALID, finite, "the weights' sum was not shown to be finite"))
    if finite and not are_rates:
        if star.unused.hi < 0:
            raise too_likely({"i": 0}, float(1 - star.unused.hi), weight)
        parts.append(Fact(VALID, bool(star.unused.lo >= 0) or None, "the weights' sum was not shown to be at most 1"))
    return parts
