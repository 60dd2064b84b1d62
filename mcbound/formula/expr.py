"""Expressions over coordinates: immutable trees, with their rational parts worked out as they are built.

A formula may be undefined at a point, as log x is at -1. The builders here keep the value wherever there is one,
but may widen the domain:

>>> x = var("x")
>>> 2 * x + call("log", x) + x - call("log", x)
mul(3, x)

Besides arithmetic and functions there are `lt`, `le` and `eq` (1 if true, else 0), `if`, `lookup` (an index, then
the items) and `fold` (a sum or product whose range depends on the state). `Phi` is the standard normal
distribution function, and `log_Phi` its logarithm. linear_algebra.py explains `solve`, `entry` and `logdet`.

Rewriting adds nodes that users cannot write. `log1p` and `logaddexp` are NumPy's. `ln` is a logarithm that is
undefined at 0, where `log` gives -inf, so showing that ln u is defined shows that u > 0. `zero_if_constant` is 0 on
a range where its argument is constant, and undefined on any other. The last three are explained at the functions
that build them: `meet`, `given` and `between`.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

from mcbound.errors import InputError

EXACT_BITS = 20_000
"""Longer rationals stay symbolic, and are evaluated to finite precision."""
MAX_DIGITS = 1_000_000
MAX_DEPTH = 250
MAX_FOLD = 5_000

COMPARISONS = {"lt": operator.lt, "le": operator.le, "eq": operator.eq}

Term: TypeAlias = "Expr | int | Fraction"

_interned: "WeakValueDictionary[tuple[Any, ...], Expr]" = WeakValueDictionary()
_NO_NAMES = frozenset[str]()
_UNIT = Fraction(1)


class Expr:
    """An operation and its arguments. Equal expressions are the same object, so `is` compares them."""

    __slots__ = ("__weakref__", "args", "definite", "depth", "op", "value", "variables")
    op: str
    args: tuple["Expr", ...]
    value: Any
    """A constant's Fraction, a variable's name, a fold's operation and index, or whether an `if` is boolean."""
    variables: frozenset[str]
    definite: bool
    """False if it holds a `between`: two copies may then differ, so they never cancel."""
    depth: int

    def __new__(cls, op: str, args: tuple["Expr", ...] = (), value: Any = None) -> "Expr":
        """Return the one node with these parts, making it if there is none."""
        # A Fraction is slow to hash, and its two parts are not.
        key = value.as_integer_ratio() if op == "const" else (op, args, value)
        node = _interned.get(key)
        if node is None:
            node = object.__new__(cls)
            node.op, node.args, node.value = op, args, value
            names = frozenset([value]) if op == "var" else _NO_NAMES
            definite, depth = op != "between", 0
            for arg in args:
                definite = definite and arg.definite
                if arg.depth > depth:
                    depth = arg.depth
                if len(arg.variables) > len(names):
                    names = arg.variables
            # Most nodes have the variables of one argument, and share its set.
            if others := [arg.variables for arg in args if arg.variables is not names and not arg.variables <= names]:
                names = names.union(*others)
            node.variables = names - {value[1]} if op == "fold" else names
            node.definite, node.depth = definite, depth + 1
            if node.depth > MAX_DEPTH:
                raise InputError(f"a formula nests more than {MAX_DEPTH} deep; simplify it")
            _interned[key] = node
        return node

    def __reduce__(self) -> tuple[Any, ...]:
        return Expr, (self.op, self.args, self.value)

    def __repr__(self) -> str:
        if not self.args:
            return str(self.op if self.value is None else self.value)
        return f"{self.op}({', '.join(map(repr, self.args))})"

    @property
    def rational(self) -> Fraction | None:
        """The value, if this is a rational constant."""
        return self.value if self.op == "const" else None

    @property
    def integer(self) -> int | None:
        """The value, if this is a whole constant."""
        return self.value.numerator if self.op == "const" and self.value.denominator == 1 else None

    def __add__(self, other: Term) -> "Expr":
        return add(self, other)

    def __radd__(self, other: Term) -> "Expr":
        return add(other, self)

    def __neg__(self) -> "Expr":
        return mul(-1, self)

    def __sub__(self, other: Term) -> "Expr":
        return add(self, mul(-1, other))

    def __rsub__(self, other: Term) -> "Expr":
        return add(other, -self)

    def __mul__(self, other: Term) -> "Expr":
        return mul(self, other)

    def __rmul__(self, other: Term) -> "Expr":
        return mul(other, self)

    def __truediv__(self, other: Term) -> "Expr":
        return divide(self, other)

    def __rtruediv__(self, other: Term) -> "Expr":
        return divide(other, self)

    def __pow__(self, other: Term) -> "Expr":
        return power(self, other)


def const(value: Term) -> Expr:
    """Return a number as an expression, and an expression as it is."""
    if isinstance(value, Expr):
        return value
    return Expr("const", (), value if type(value) is Fraction else Fraction(value))


def var(name: str) -> Expr:
    """Return the variable with this name."""
    return Expr("var", (), name)


ZERO, ONE, PI, INF = const(0), const(1), Expr("pi"), Expr("inf")
UNDEFINED = Expr("div", (ZERO, ZERO))


def bits(value: Fraction) -> int:
    """Return the length in bits of a fraction's longer part."""
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def split_coefficient(e: Expr) -> tuple[Fraction, Expr]:
    """Return e as a rational times the rest."""
    if e.op == "const":
        return e.value, ONE
    if e.op == "mul" and e.args[0].op == "const":
        return e.args[0].value, e.args[1] if len(e.args) == 2 else Expr("mul", e.args[1:])
    return _UNIT, e


def terms_of(e: Expr) -> tuple[Expr, ...]:
    """Return the terms of a sum, or else e alone."""
    return e.args if e.op == "add" else (e,)


def summands(e: Expr, scale: Fraction = _UNIT) -> list[tuple[Expr, Fraction]]:
    """Return e as a sum of multiples of terms, with every multiple of a sum opened."""
    coefficient, rest = split_coefficient(e)
    if rest.op != "add":
        return [(e, scale)]
    scale *= coefficient
    return [found for term in rest.args for found in summands(term, scale)]


def factors_of(e: Expr) -> tuple[Expr, ...]:
    """Return the factors of a product, or else e alone."""
    return e.args if e.op == "mul" else (e,)


def add(*terms: Term) -> Expr:
    """Return the sum, with like terms collected."""
    collected: dict[Expr, Fraction] = {}
    untouched: dict[Expr, Expr] = {}
    apart = []
    for term in map(const, terms):
        scale, rest = split_coefficient(term)
        # Other multiples of a sum stay whole, so that a sum of integers is still exact.
        opens = rest.op == "add" and abs(scale) == 1
        for part in rest.args if opens else (rest,):
            coefficient, body = split_coefficient(part)
            earlier = collected.get(body)
            if not body.definite or body is INF or bits(scale if earlier is None else earlier) > EXACT_BITS:
                apart.append(mul(scale, part))
                continue
            share = coefficient if scale is _UNIT else scale if coefficient is _UNIT else scale * coefficient
            collected[body] = share if earlier is None else earlier + share
            if earlier is not None:
                untouched.pop(body, None)
            elif scale is _UNIT or (not opens and coefficient is _UNIT):
                untouched[body] = part if opens else term
    parts = [untouched.get(body) or mul(c, body) for body, c in collected.items() if c] + apart
    return Expr("add", tuple(parts)) if len(parts) > 1 else parts[0] if parts else ZERO


def mul(*factors: Term) -> Expr:
    """Return the product, with its rational factor first and equal factors as powers."""
    coefficient = ONE
    counts: dict[Expr, int] = {}
    apart = []
    for factor in map(const, factors):
        for part in factor.args if factor.op == "mul" else (factor,):
            if part.op == "const" and coefficient is ONE:
                coefficient = part
            elif part.op == "const" and bits(coefficient.value) <= EXACT_BITS:
                coefficient = const(coefficient.value * part.value)
            elif part.definite:
                counts[part] = counts.get(part, 0) + 1
            else:
                apart.append(part)
    parts = [part if count == 1 else power(part, count) for part, count in counts.items()] + apart
    if not parts or coefficient is ZERO:
        return coefficient
    if coefficient is not ONE or parts[0].op == "const":
        parts.insert(0, coefficient)
    return Expr("mul", tuple(parts)) if len(parts) > 1 else parts[0]


def divide(top: Term, bottom: Term) -> Expr:
    """Return the quotient."""
    top, bottom = const(top), const(bottom)
    return mul(1 / bottom.value, top) if bottom.rational else Expr("div", (top, bottom))


def power(base: Term, exponent: Term) -> Expr:
    """Return the power, worked out if it is a rational of modest length."""
    base, exponent = const(base), const(exponent)
    if exponent is ONE:
        return base
    if exponent is ZERO or base is ONE:
        return ONE
    if base.op == "exp":
        return call("exp", base.args[0] * exponent)
    b, p = base.rational, exponent.rational
    if b and p is not None:
        digits = abs(math.log10(abs(b.numerator)) - math.log10(b.denominator))
        if Fraction(digits) * abs(p) > MAX_DIGITS:
            raise InputError(f"a power is too large: it has over {MAX_DIGITS:,} digits; use a smaller number")
        if p.denominator == 1 and bits(b) * abs(p) <= EXACT_BITS:
            return const(b**p.numerator)
    return ZERO if b == 0 and p is not None and p > 0 else Expr("pow", (base, exponent))


def compare(op: str, left: Term, right: Term) -> Expr:
    """Return the condition `lt`, `le` or `eq`. Anything but an infinity is taken to be finite."""
    sides = const(left), const(right)
    known = [math.inf if side is INF else -math.inf if side is -INF else side.rational for side in sides]
    if None not in known or math.inf in known or -math.inf in known:
        return const(int(COMPARISONS[op](*(value or 0 for value in known))))
    return Expr(op, sides)


def is_boolean(e: Expr) -> bool:
    """Return whether the form of e shows that it is always 0 or 1."""
    return e.op in COMPARISONS or e in (ZERO, ONE) or (e.op == "if" and e.value is True)


def choose(condition: Expr, then: Term, otherwise: Term) -> Expr:
    """Return `then` where the condition is not 0, and `otherwise` where it is. The other may be undefined there."""
    then, otherwise = const(then), const(otherwise)
    if condition.op == "const":
        return then if condition.value else otherwise
    if not is_boolean(condition):
        return choose(compare("eq", condition, 0), otherwise, then)
    if (then, otherwise) == (ONE, ZERO):
        return condition
    return Expr("if", (condition, then, otherwise), is_boolean(then) and is_boolean(otherwise))


def negate(e: Expr) -> Expr:
    """Return the condition that e is 0."""
    return choose(e, 0, 1)


def every(conditions: Iterable[Expr]) -> Expr:
    """Return the condition that all hold, read from the left. It is balanced, so that a long one stays shallow."""
    items = list(conditions)
    if len(items) <= 1:
        return choose(items[0], 1, 0) if items else ONE
    return choose(every(items[: len(items) // 2]), every(items[len(items) // 2 :]), 0)


def conjuncts(e: Expr) -> list[Expr]:
    """Return conditions that all hold just where e does, from the left."""
    if e.op == "if" and e.value is True and e.args[2] is ZERO:
        return conjuncts(e.args[0]) + conjuncts(e.args[1])
    return [e]


def some(conditions: Iterable[Expr]) -> Expr:
    """Return the condition that at least one holds, read from the left."""
    return negate(every(map(negate, conditions)))


def meet(*forms: Expr) -> Expr:
    """Return a node for one value that is written in several forms. Its enclosure is the intersection of theirs.

    The caller vouches that each form is right wherever it is defined. The node is defined wherever any form is, so
    one that overflows or fails does no harm:

    >>> x = var("x")
    >>> meet(2 * call("ln", x), call("ln", x**2))
    meet(mul(2, ln(x)), ln(pow(x, 2)))
    """
    flat = tuple(dict.fromkeys(part for form in forms for part in (form.args if form.op == "meet" else [form])))
    return flat[0] if len(flat) == 1 or flat[0].op == "const" else Expr("meet", flat)


def given(guard: Expr, value: Term) -> Expr:
    """Return a node that is `value` where `guard` is defined, and is undefined elsewhere.

    It carries the domain of a formula over to a rewriting that is right only there.
    """
    return call("given", guard, value)


def between(a: Term, b: Term) -> Expr:
    """Return a node for some unknown value between a and b, such as the point in the mean value theorem.

    Two copies may stand for different values, so they never cancel:

    >>> between(0, 1) - between(0, 1)
    add(between(0, 1), mul(-1, between(0, 1)))
    """
    return call("between", a, b)


def call(name: str, *arguments: Term) -> Expr:
    """Return the named function of the arguments, worked out if that is plainly rational."""
    args = tuple(map(const, arguments))
    if name in ("min", "max"):
        args = tuple(dict.fromkeys(arg for arg in args if arg is not (INF if name == "min" else -INF))) or args
        if len(args) == 1:
            return args[0]
    if name == "lookup" and (index := args[0].integer) is not None and 0 <= index < len(args) - 1:
        return args[index + 1]
    if all(arg.op == "const" for arg in args):
        value = rational_value(name, [arg.value for arg in args])
        if value is not None:
            return const(value)
    return Expr(name, args)


def rational_value(name: str, values: list[Fraction]) -> Fraction | int | None:
    """Return a function's value at rationals, if that is plainly rational."""
    x = values[0]
    match name:
        case "abs":
            return abs(x)
        case "floor":
            return math.floor(x)
        case "min" | "max":
            return min(values) if name == "min" else max(values)
        case "mod" if values[1]:
            return x % values[1]
        case "gamma" if x.denominator == 1 and 1 <= x <= 2000:
            return math.factorial(int(x) - 1)
        case "zero_if_constant":
            return 0
    return _SPECIAL_VALUES.get((name, x))


_SPECIAL_VALUES: dict[tuple[str, Fraction | int], Fraction | int] = {
    **{(name, 0): 1 for name in ("exp", "cos")},
    **{(name, 0): 0 for name in ("sin", "tanh", "log1p", "erf")},
    **{(name, 1): 0 for name in ("log", "ln", "lgamma")},
    ("lgamma", 2): 0,
    ("Phi", 0): Fraction(1, 2),
}


_BUILDERS: dict[str, Callable[..., Expr]] = {
    "add": add,
    "mul": mul,
    "div": divide,
    "pow": power,
    "if": choose,
    "meet": meet,
}


def rebuild(e: Expr, args: Iterable[Expr]) -> Expr:
    """Return the same operation on other arguments."""
    args = tuple(args)
    if args == e.args:
        return e
    if e.op in COMPARISONS:
        return compare(e.op, *args)
    if e.op == "fold":
        return Expr(e.op, args, e.value)
    return _BUILDERS[e.op](*args) if e.op in _BUILDERS else call(e.op, *args)


def rewrite(e: Expr, rule: Callable[[Expr], Expr | None]) -> Expr:
    """Return e with each node replaced for which the rule has an answer, working from the top down."""
    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if node not in done:
            done[node] = rule(node) or rebuild(node, map(visit, node.args))
        return done[node]

    return visit(e)


def substitute(e: Expr, values: Mapping[str, Term]) -> Expr:
    """Return e with these values in place of its variables."""

    def rule(node: Expr) -> Expr | None:
        if node.variables.isdisjoint(values):
            return node
        return const(values[node.value]) if node.op == "var" else None

    return rewrite(e, rule)


def shifted(e: Expr, shift: Mapping[str, int]) -> Expr:
    """Return e at x + shift."""
    return substitute(e, {name: var(name) + by for name, by in shift.items() if by})


def nodes(e: Expr) -> Iterator[Expr]:
    """Yield each distinct subexpression once."""
    seen, stack = {e}, [e]
    while stack:
        yield (node := stack.pop())
        fresh = [arg for arg in dict.fromkeys(node.args) if arg not in seen]
        seen.update(fresh)
        stack.extend(fresh)


def unroll(fold: Expr, low: float, high: float) -> Expr:
    """Return a fold written out term by term, for states at which its range lies within [low, high)."""
    if not high - low <= MAX_FOLD:
        return UNDEFINED
    (op, index), (start, stop, body) = fold.value, fold.args
    return _BUILDERS[op](
        *(
            choose(
                every([compare("le", start, k), compare("lt", k, stop)]), substitute(body, {index: k}), int(op == "mul")
            )
            for k in range(math.ceil(low), math.ceil(high))
        )
    )
