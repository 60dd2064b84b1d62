"""A step that carries one real, as x <- F(x, z) with independent standard draws z whose laws do not depend on x.

A discrete draw with constant parameters gives one branch for each of its values.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import islice, product
from typing import Any

from mcbound.errors import Unsuited
from mcbound.formula.calculus import derivative
from mcbound.formula.expr import (
    INF,
    ONE,
    ZERO,
    Expr,
    call,
    conjuncts,
    const,
    mul,
    nodes,
    rewrite,
    substitute,
    var,
)
from mcbound.formula.families import Family
from mcbound.formula.laws import LAWS
from mcbound.formula.merged_powers import as_quotient, merged, partial_fraction
from mcbound.models.draws.inlined_step import InlinedStep
from mcbound.models.draws.noise_shifts import Noise, Shift, joined, shift_of
from mcbound.spec.model import DrawsSpec, RealAxis, Reals, Statement

MOST_DRAWS = 3
MOST_BRANCHES = 16


@dataclass(frozen=True)
class Requirement:
    """A formula that must be defined, and with a `sign` must be positive (1) or not negative (0)."""

    formula: Expr
    sign: int | None
    words: str


@dataclass(frozen=True)
class Branch:
    """The step, given the values of its discrete draws."""

    chance: Expr
    value: Expr
    slope: Expr
    """dF/dx, or something at least as large in size."""
    shifts: tuple[Shift, ...]
    requirements: tuple[Requirement, ...]
    is_drawn: bool
    """Whether the value is a continuous draw, which is at an end of the range with chance 0."""


@dataclass(frozen=True, eq=False)
class RandomMap:
    """The carried coordinate, the continuous draws and the branches."""

    axis: RealAxis
    noises: tuple[Noise, ...]
    branches: tuple[Branch, ...]
    delay: int
    """1 if there are other coordinates, since the whole state is a random function of x a step before."""
    is_reciprocal: bool = False
    """Whether x stands for the reciprocal of the coordinate's distance from its lower end. Distances are unchanged."""

    @cached_property
    def ends(self) -> tuple[Expr | None, Expr | None]:
        """The ends of the range, or None where it is unbounded."""
        return self.axis.low, self.axis.high

    @cached_property
    def squared(self) -> tuple[Noise, ...]:
        """The draws whose shifts are unbounded near 0."""
        return tuple(shift.noise for branch in self.branches for shift in branch.shifts if shift.c is not ZERO)

    def noises_in(self, *formulas: Expr) -> tuple[Noise, ...]:
        """Return the draws that these formulas read."""
        return tuple(z for z in self.noises if any({z.name, z.rest} & e.variables for e in formulas))

    def from_both_ends(self, e: Expr) -> Expr:
        """Return e as e(0) (1 - z) + e(1) z, for each draw z from [0, 1] in which it is linear. That shows its sign."""
        for z in self.noises_in(e):
            if z.support == (ZERO, ONE) and z.name in e.variables - derivative(e, z.name).variables:
                low, high = (self.from_both_ends(merged(substitute(e, {z.name: end}))) for end in (0, 1))
                return low * var(z.rest) + high * var(z.name)
        return as_quotient(e)

    def margin(self, value: Expr, side: int) -> Expr:
        """Return the distance of a value from the lower (0) or upper (1) end, which is finite."""
        end = self.ends[side]
        assert end is not None
        return self.from_both_ends(merged(end - value if side else value - end))


def random_map(chain: DrawsSpec, step: InlinedStep, is_reciprocal: bool = False) -> RandomMap:
    """Return the step in this form, or raise Unsuited. The reciprocal is for a range that has only a lower end."""
    if not isinstance(chain.space, Reals) or len(step.carried) != 1 or chain.space.axes[step.carried[0]].whole:
        raise Unsuited("it does not carry exactly one real")
    read = frozenset[str]().union(
        step.results[step.carried[0]].variables,
        *(e.variables for s in step.statements for e in (*s.arguments, *(s.limits or ()))),
    )
    noises, choices = dict[str, Noise](), dict[str, list[tuple[Expr, Expr]]]()
    for statement in (s for s in step.draws if s.result in read):
        law = LAWS[statement.law or ""]
        shapes = law.shapes(*statement.arguments)
        is_last = var(statement.result) is step.results[step.carried[0]] and not is_reciprocal
        if statement.limits and not (law.truncated and is_last):
            raise Unsuited(f"{_place(statement)} is truncated, which is provided for only in a last, normal draw")
        if any(shape.variables for shape in shapes):
            raise Unsuited(f"the shape of the law in {_place(statement)} is not constant")
        if law.family.is_whole:
            choices[statement.result] = list(_values(statement, law.family, shapes))
        else:
            noises[statement.result] = Noise(f"z {statement.result}", law.family, shapes)
    if math.prod(map(len, choices.values())) > MOST_BRANCHES:
        raise Unsuited(f"its discrete draws have over {MOST_BRANCHES} outcomes")
    axes = chain.space.axes
    branches = tuple(
        _branch(axes, step, noises, dict(zip(choices, outcome, strict=True)), is_reciprocal)
        for outcome in product(*choices.values())
    )
    axis = replace(axes[step.carried[0]], low=ZERO) if is_reciprocal else axes[step.carried[0]]
    found = RandomMap(axis, tuple(noises.values()), branches, int(len(axes) > 1), is_reciprocal)
    for branch in branches:
        if any(len(found.noises_in(e)) > MOST_DRAWS for e in (branch.value, *(r.formula for r in branch.requirements))):
            raise Unsuited(f"a value depends on more than {MOST_DRAWS} continuous draws")
    return found


def _place(statement: Statement) -> str:
    return f"`{statement.text}`"


def _values(statement: Statement, family: Family, shapes: tuple[Expr, ...]) -> Iterator[tuple[Expr, Expr]]:
    """Each value of a discrete draw, with its chance."""
    low, high = (end.integer for end in family.support(*shapes))
    if low is None or high is None or high - low >= MOST_BRANCHES:
        raise Unsuited(f"{_place(statement)} has over {MOST_BRANCHES} outcomes")
    for value in map(const, range(low, high + 1)):
        yield value, call("exp", family.log_density(value, *shapes))


def _branch(
    axes: tuple[RealAxis, ...],
    step: InlinedStep,
    noises: dict[str, Noise],
    outcome: dict[str, tuple[Expr, Expr]],
    is_reciprocal: bool,
) -> Branch:
    x, result = axes[step.carried[0]].name, step.results[step.carried[0]]
    values = {name: value for name, (value, _) in outcome.items()}
    low, is_drawn = axes[step.carried[0]].low or ZERO, result.op == "var" and result.value in noises
    values |= {x: low + 1 / var(x)} if is_reciprocal else {}
    cut: tuple[Any, ...] = ()
    needs, chance = list[Requirement](), mul(*(factor for _, factor in outcome.values()))
    for statement in step.statements:
        arguments = tuple(substitute(e, values) for e in statement.arguments)
        needs += _requirements(statement, arguments, None if statement.axis is None else axes[statement.axis])
        if z := noises.get(statement.result):
            law = LAWS[statement.law or ""]
            # A posterior mean far from 0 would swamp the enclosure of its own change.
            if law.parameters[0] == "mean":
                arguments = (substitute(partial_fraction(statement.arguments[0]), values), *arguments[1:])
            values[statement.result] = law.value(var(z.name), *arguments)
            if statement.limits and law.truncated:
                values[statement.result] = law.truncated(var(z.name), *statement.limits, *arguments)
                cut = statement, z, *(merged(joined(e, x)) for e in arguments)
    value = merged(joined(substitute(result, values), x))
    if cut:
        return Branch(chance, values[cut[0].result], *_truncated(x, *cut), tuple(dict.fromkeys(needs)), is_drawn)
    if is_reciprocal:
        needs.append(Requirement(value - low, 1, "the step never lands on an end of the range"))
        value = merged(1 / (value - low))
    shifts = list[Shift]()
    for name, z in noises.items():
        # Sums run together as they are built, so the draw's own value may not be a part of F.
        apart, parts = var(name), [part for part in nodes(value) if {x, z.name} <= part.variables]
        cuts = [y for y in parts if not {x, z.name} & rewrite(value, {y: apart}.get).variables]
        if x not in _keeping(result, step, name, outcome).variables:
            cuts.append(merged(joined(values[name], x)))
        shifts += islice(filter(None, (shift_of(y, x, z) for y in reversed(cuts))), 1)
    shifts = [shift for shift in shifts if shift.c is ZERO] or shifts[:1]
    if x in value.variables and not shifts:
        raise Unsuited(f"no continuous draw enters so that a change in {x} only shifts or scales it")
    return Branch(chance, value, derivative(value, x), tuple(shifts), tuple(dict.fromkeys(needs)), is_drawn)


def _truncated(x: str, statement: Statement, z: Noise, mean: Expr, sd: Expr) -> tuple[Expr, tuple[Shift, ...]]:
    """The slope of a truncated normal draw, and a shift that moves the whole law at least as fast.

    Its quantiles move no faster than its mean. Truncation lowers the variance, and so Fisher's information, which
    bounds the rate in total variation by 1/(2 sd). That is below 1.26 times the rate of the whole law.
    """
    if x in sd.variables:
        raise Unsuited(f"{_place(statement)} is truncated, and its scale changes with {x}")
    slope = derivative(mean, x)
    return slope, (Shift(z, Fraction(63, 50) * slope / sd, ZERO),)


def _keeping(e: Expr, step: InlinedStep, kept: str, outcome: dict[str, tuple[Expr, Expr]]) -> Expr:
    """e with each draw but one replaced by something that reads all that the draw does."""
    for statement in reversed(step.draws):
        if statement.result != kept and statement.result in e.variables:
            known = outcome.get(statement.result)
            e = substitute(
                e,
                {
                    statement.result: known[0]
                    if known
                    else Expr("draw", (var(f"#{statement.result}"), *statement.arguments))
                },
            )
    return e


def _requirements(statement: Statement, arguments: tuple[Expr, ...], axis: RealAxis | None) -> Iterator[Requirement]:
    """What makes a statement valid."""
    place, law = _place(statement), LAWS.get(statement.law or "")
    if statement.limits and (not (law and law.truncated) or any(end.variables for end in statement.limits)):
        raise Unsuited(f"{place} is truncated, which is provided for only in a normal draw with constant limits")
    for e in arguments:
        yield Requirement(e, None, f"{place} has a value")
    for words, condition in law.domain(*arguments).items() if law else ():
        for test in conjuncts(condition):
            if test.op in ("lt", "le"):
                yield Requirement(test.args[1] - test.args[0], int(test.op == "lt"), f"in {place}, {words}")
            else:
                yield Requirement(test, 1, f"in {place}, {words}")
    if axis is None:
        return
    if axis.whole and (axis.whole.values or not (law and law.family.is_whole)):
        raise Unsuited(f"{place} is not shown to give one of the declared integers")
    least, greatest = statement.limits or (law.ends(*arguments) if law else arguments * 2)
    for end, value, sign in ((axis.low, least, 1), (axis.high, greatest, -1)):
        if end is not None:
            margin = -ONE if value in (INF, -INF) else value - end if sign > 0 else end - value
            yield Requirement(margin, 0, f"{place} keeps {axis.name} in its range")
