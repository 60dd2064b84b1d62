"""The names that a spec's formulas may use, and those formulas read as numbers, ranges and lists."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import groupby, pairwise
from typing import Any

from mcbound.errors import InputError, Location, McboundError
from mcbound.formula.bind import Binder, Value
from mcbound.formula.exact import Number, Undecided, Undefined, as_float, exact
from mcbound.formula.expr import Expr
from mcbound.formula.hints import split_number
from mcbound.formula.parser import parse
from mcbound.spec.document import MAX_NODES, Fields, Text, brief
from mcbound.spec.model import Formula

MAX_COORDINATE = 2**53
RESERVED = {"if", "else", "and", "or", "not", "for", "in"}
YAML_INFINITY = re.compile(r"([-+]?)(?:\.inf|\.Inf|\.INF|Infinity)")


@contextmanager
def placed(location: Location) -> Iterator[None]:
    """Returns a context that gives a formula's errors their place in the file.

    An error's own column counts within the formula.
    """
    try:
        yield
    except McboundError as error:
        if error.location.file is not None:
            raise
        if location.column and error.location.column:
            location = replace(location, column=location.column + error.location.column - 1)
        raise type(error)(error.message, location) from None


def evaluate(e: Expr, location: Location) -> Number:
    """Returns a constant's value: a Fraction, an infinite float, or a ball round an irrational."""
    if e.rational is not None:
        return e.rational
    if e.variables:
        raise InputError(f"this cannot depend on the state ({min(e.variables)}); use only params", location)
    try:
        return exact(e)
    except Undefined as error:
        raise InputError(f"this formula has no value: {error}; correct it", location) from None
    except Undecided as error:
        raise InputError(f"this formula cannot be evaluated: {error}; simplify it", location) from None


def plain(value: Number) -> int | float:
    """Returns a number as JSON holds it: an int if it is whole, and otherwise a float."""
    is_whole = isinstance(value, Fraction) and value.denominator == 1 and abs(value) < 10**400
    return int(value) if is_whole else as_float(value)


@dataclass(frozen=True)
class Constant:
    """A number of the spec, with what is needed to refuse it."""

    expr: Expr
    value: Number
    location: Location

    def __float__(self) -> float:
        return as_float(self.value)

    def refuse(self, what: str, wanted: str) -> InputError:
        """Returns the error that says this number is not what was wanted."""
        return InputError(f"{what} cannot be {float(self):.12g}; it must be {wanted}", self.location)

    def integer(self, what: str, least: float = -math.inf, most: float = math.inf) -> int:
        """Returns the number as an int, and refuses it unless it is whole and within these bounds."""
        if not isinstance(self.value, Fraction) or self.value.denominator != 1:
            raise self.refuse(what, "a whole number (floor and ceil round)")
        if not least <= self.value <= most:
            raise self.refuse(what, f"at least {least}" if self.value < least else f"at most {most}")
        return int(self.value)

    def coordinate(self, what: str) -> int:
        """Returns the number as an int that a float can hold exactly."""
        if abs(value := self.integer(what)) > MAX_COORDINATE:
            raise InputError(f"{what} is beyond 2^53; write inf for no bound, or shift the range", self.location)
        return value

    def end(self, what: str) -> int | float:
        """Returns the number as an end of an integer range, which may be infinite."""
        return self.value if isinstance(self.value, float) else self.coordinate(what)

    def fraction(self) -> Fraction:
        """Returns the number as a Fraction. An irrational becomes the nearest float."""
        return self.value if isinstance(self.value, Fraction) else Fraction(float(self))


@dataclass(frozen=True)
class Scope:
    """The names that a formula may use, each with its meaning."""

    names: dict[str, Value]
    binder: Binder = field(default_factory=Binder)
    """Shared by a spec's scopes, so that one budget covers all its loops."""

    def with_names(self, names: dict[str, Value]) -> "Scope":
        """Returns a scope that has these names too."""
        return Scope(self.names | names, self.binder)

    def check_new(self, name: Text, role: str) -> None:
        """Refuses a name that is malformed, reserved or already in use."""
        if not re.fullmatch(r"[^\W\d]\w*", name) or name in RESERVED:
            raise InputError(f"{brief(name)} cannot name {role}; use letters, digits and _", name.location)
        if name in self.names:
            raise InputError(f"{brief(name)} names {role} and also something else; rename one", name.location)

    def value(self, node: Any) -> Value:
        """Returns a node of the spec as an expression, or as nested tuples of them."""
        if isinstance(node, list):
            _check_commas(node)
            return tuple(map(self.value, node))
        if isinstance(node, Fields):
            raise InputError("a number or a list goes here, not a mapping; write a list as [a, b]", node.location)
        infinity = None if node.lstrip("-+") in self.names else YAML_INFINITY.fullmatch(node)
        with placed(node.location):
            return self.binder.bind(parse(f"{infinity[1]}inf" if infinity else str(node)), self.names)

    def formula(self, text: Text) -> Formula:
        """Returns the formula in this text, and refuses a list."""
        value = self.value(text)
        if not isinstance(value, Expr):
            raise InputError("this is a list where a number is needed; take one entry, as in s[0]", text.location)
        return Formula(value, str(text), text.location)

    def optional(self, text: Text | None) -> Formula | None:
        """Returns the formula in this text, or None if the key was left out."""
        return None if text is None else self.formula(text)

    def formulas(self, node: Any) -> list[Formula]:
        """Returns the entries of a list or a list formula, however nested. A number is a list of one."""
        if isinstance(node, list):
            _check_commas(node)
            return [formula for item in node for formula in self.formulas(item)]
        return [Formula(e, str(node), node.location) for e in flatten(self.value(node), node.location)]

    def constant(self, text: Text) -> Constant:
        """Returns the number in this text, which may not depend on the state."""
        return as_constant(self.formula(text))

    def constants(self, node: Any) -> list[Constant]:
        """Returns the numbers in a list, none of which may depend on the state."""
        return list(map(as_constant, self.formulas(node)))

    def pair(self, node: Any, location: Location) -> tuple[Constant, Constant]:
        """Returns the two ends of a range written as [low, high]."""
        ends = self.constants(node)
        if len(ends) != 2:
            raise InputError("a range has two ends; write [low, high]", location)
        return ends[0], ends[1]


def _check_commas(items: list[Any]) -> None:
    """Refuses a list such as [1,000], where a comma seems to stand inside a number."""
    if not all(isinstance(item, Text) and item.location.column for item in items):
        return
    for _, on_one_line in groupby(items, lambda item: item.location.line):
        run = list(on_one_line)
        tight = [b.location.column == a.location.column + len(a) + 1 for a, b in pairwise(run)]
        if split := split_number(run, tight):
            raise InputError(split[1], run[split[0]].location)


def as_constant(formula: Formula) -> Constant:
    """Returns a formula's value, and refuses one that depends on the state."""
    return Constant(formula.expr, evaluate(formula.expr, formula.location), formula.location)


def flatten(value: Value, location: Location) -> list[Expr]:
    """Returns the expressions in nested tuples, in order."""
    found, stack = list[Expr](), [value]
    for _ in range(2 * MAX_NODES):
        if not stack:
            return found
        item = stack.pop()
        if isinstance(item, Expr):
            found.append(item)
        else:
            stack.extend(reversed(item))
    raise InputError(f"a list holds more than {MAX_NODES:,} values; use less data", location)
