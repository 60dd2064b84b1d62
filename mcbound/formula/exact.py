"""A formula at one point: a rational where it is one, else an Arb ball made as tight as is needed."""

import math
import operator
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from typing import Any

from flint import arb, arb_mat, ctx, fmpq, fmpz

from mcbound.formula.expr import COMPARISONS, EXACT_BITS, MAX_FOLD, Expr, bits, rational_value, unroll
from mcbound.formula.linear_algebra import NEGATIVE, SINGULAR, as_fraction, rational_matrix
from mcbound.numerics.interval import Interval

_PRECISIONS = (128, 512, 4096)

Number = Any
"""A Fraction, an arb, or an infinite float."""


class Undefined(ArithmeticError):
    """The formula has no value at this point. The text says why."""


class Undecided(ArithmeticError):
    """No precision tried could settle the value."""


def exact(e: Expr, point: Mapping[str, int | Fraction | float] | None = None) -> Number:
    """Return the value of e at a point. Raises Undefined if it has none, and Undecided if that cannot be settled."""
    for precision in _PRECISIONS:
        last = precision == _PRECISIONS[-1]
        try:
            with ctx.workprec(precision):
                value = _Evaluator(point or {})(e)
        except Undecided:
            if last:
                raise
        else:
            if last or not isinstance(value, arb) or value.rel_accuracy_bits() >= 70:
                break
    return value


def whole_number(e: Expr) -> int | None:
    """Return the value of a constant that is an integer, or else None."""
    if e.op == "const":
        return e.integer
    try:
        value = None if e.variables else exact(e)
    except ArithmeticError:
        return None
    return int(value) if isinstance(value, Fraction) and value.denominator == 1 else None


def to_float(e: Expr) -> float:
    """Return a constant formula's value, rounded to a float."""
    return as_float(exact(e))


def as_float(value: Number) -> float:
    """Return a number rounded to a float, which is infinite if it is too large."""
    if isinstance(value, Fraction) and abs(value) >= 2**1023:
        return math.inf if value > 0 else -math.inf
    return float(value)


def ball(value: Number) -> Any:
    """Return an Arb ball that holds a number."""
    return arb(fmpq(value.numerator, value.denominator)) if isinstance(value, Fraction) else arb(value)


def interval(value: Number) -> Interval:
    """Return the floats that enclose a number."""
    if not isinstance(value, arb):
        return Interval.of(value)
    with ctx.workprec(_PRECISIONS[0]):
        lo, hi = float(value.lower()), float(value.upper())
    lo, hi = math.nextafter(lo, -math.inf), math.nextafter(hi, math.inf)
    return Interval(max(lo, 0.0) if value >= 0 else lo, min(hi, 0.0) if value <= 0 else hi)


def intervals(constants: Iterable[Expr]) -> Interval:
    """Return the floats that enclose some constant formulas, such as a point's coordinates, as one array."""
    ends = [interval(exact(e)) for e in constants]
    return Interval([end.lo for end in ends], [end.hi for end in ends])


def log_interval(value: Number) -> Interval:
    """Return the floats that enclose the log of a positive number."""
    with ctx.workprec(_PRECISIONS[0]):
        return Interval(0.0) if value == Fraction(1) else interval(ball(value).log())


def sign(value: Number) -> int:
    """Return 1, -1 or 0. Raises Undecided for a ball that holds 0 and more."""
    if value > 0 or value < 0 or value == 0:
        return 1 if value > 0 else -1 if value < 0 else 0
    raise Undecided("two sides of a comparison agree to a thousand digits")


def _extended(operation: Any, a: Number, b: Number) -> Number:
    """Arithmetic with an infinite operand, for which the other's sign is all that counts."""
    additive = operation in (operator.add, operator.sub)  # a sum needs no sign, which a ball round 0 lacks
    result = operation(*(x if isinstance(x, float) else 0.0 if additive else float(sign(x)) for x in (a, b)))
    if math.isnan(result) and operation is not operator.mul:
        raise Undefined("it takes inf from inf, or divides them")
    return result if math.isinf(result) else Fraction(0)


def _binary(operation: Any, a: Number, b: Number) -> Number:
    if operation is operator.truediv and sign(b) == 0:
        raise Undefined("it divides by zero")
    if isinstance(a, float) or isinstance(b, float):
        return _extended(operation, a, b)
    if isinstance(a, Fraction) and isinstance(b, Fraction) and bits(a) + bits(b) <= 4 * EXACT_BITS:
        return operation(a, b)
    result = operation(ball(a), ball(b))
    # Rounding takes a ball that touches 0 across it, and then it has no root.
    return _nonnegative(result) if operation is not operator.sub and a >= 0 and b >= 0 else result


def _nonnegative(x: Number) -> Number:
    """For a value known to be at least 0: its ball without the part below."""
    return x.nonnegative_part() if isinstance(x, arb) and x.is_finite() and not x >= 0 else x


def _order(a: Number, b: Number) -> int:
    return 0 if a is b or (isinstance(a, float) and a == b) else sign(_binary(operator.sub, a, b))


def _floor(x: Number) -> Fraction:
    if isinstance(x, float):
        raise Undefined("it rounds inf")
    if isinstance(x, Fraction):
        return Fraction(math.floor(x))
    whole = x.floor().unique_fmpz() if abs(x) < 2**4096 else None
    if whole is None:
        raise Undecided("a value is too close to a whole number to round")
    return Fraction(int(whole))


def _root(n: int, degree: int) -> int | None:
    root = int(fmpz(n).root(degree))
    return root if root**degree == n else None


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, float) or isinstance(exponent, float):
        return _function("exp", _binary(operator.mul, exponent, _function("log", base)))
    whole = isinstance(exponent, Fraction) and exponent.denominator == 1
    if isinstance(base, arb) and base.contains(0) and (whole or base >= 0) and exponent > 0:
        # Arb gives NaN for a power of a ball centred on 0. |x|^p rises with |x|, so the far end bounds it.
        size = arb(0, (base.abs_upper() ** ball(exponent)).abs_upper())
        return _nonnegative(size) if base >= 0 or exponent % 2 == 0 else size
    if whole and exponent >= 0 and isinstance(base, arb):
        return base ** int(exponent)
    if sign(base) == 0:
        if sign(exponent) < 0:
            raise Undefined("it divides by zero")
        return Fraction(sign(exponent) == 0)
    if sign(base) < 0 and not whole:
        raise Undefined("it takes a root of a negative number")
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator <= 64:
        top, bottom = (n if whole else _root(n, exponent.denominator) for n in base.as_integer_ratio())
        if top and bottom and (abs(base) == 1 or bits(base) * abs(exponent) <= EXACT_BITS):
            return Fraction(top, bottom) ** exponent.numerator
    return ball(base) ** ball(exponent)


def _function(name: str, x: Number) -> Number:
    if isinstance(x, Fraction) and (value := rational_value(name, [x])) is not None:
        return Fraction(value)
    if name in ("log", "ln", "lgamma") and sign(x) <= 0:
        if name == "log" and sign(x) == 0:
            return -math.inf
        raise Undefined(f"it takes the {name.replace('ln', 'log')} of a number that is not positive")
    if name == "gamma" and isinstance(x, Fraction) and x <= 0 and x.denominator == 1:
        raise Undefined("it takes the factorial of a negative whole number")
    if isinstance(x, float):
        limits = {"exp": max(x, 0), "tanh": sign(x), "erf": sign(x), "Phi": int(x > 0), "log_Phi": min(x, 0)}
        limit = (limits | {"log": x, "ln": x}).get(name)
        if limit is None:
            raise Undefined(f"it takes the {name} of inf")
        return limit if math.isinf(limit) else Fraction(limit)
    if name == "log_Phi" and x > 0:
        return (-_function("Phi", -ball(x))).log1p()
    if name in ("Phi", "log_Phi"):
        chance = (-ball(x) / arb(2).sqrt()).erfc() / 2
        return chance if name == "Phi" else chance.log()
    return getattr(ball(x), "log" if name == "ln" else name)()


def _linear(op: str, values: list[Number]) -> Number:
    """A `logdet`, or the list of numbers that a `solve` stands for."""
    if any(isinstance(x, float) for x in values):
        raise Undefined("a matrix in it has an infinite entry")
    n = math.isqrt(len(values))
    entries, right = values[: n * n], values[n * n :]
    is_rational = all(isinstance(x, Fraction) for x in entries)
    matrix = rational_matrix(entries, n) if is_rational else arb_mat(n, n, list(map(ball, entries)))
    determinant = as_fraction(matrix.det()) if is_rational else matrix.det()
    if determinant == 0:
        raise Undefined(SINGULAR)
    if not (determinant > 0 or determinant < 0):
        raise Undecided(f"{SINGULAR}, or too nearly so")
    if op == "logdet":
        if determinant < 0:
            raise Undefined(NEGATIVE)
        return _function("log", determinant)
    if is_rational and all(isinstance(x, Fraction) for x in right):
        return list(map(as_fraction, matrix.solve(rational_matrix(right, n)).entries()))
    return arb_mat(matrix).solve(arb_mat(n, 1, list(map(ball, right))), nonstop=True).entries()


class _Evaluator:
    def __init__(self, point: Mapping[str, int | Fraction | float]) -> None:
        self.point = point
        self.known: dict[Expr, Number] = {}

    def __call__(self, e: Expr) -> Number:
        if e not in self.known:
            value = self.compute(e)
            if isinstance(value, arb) and not value.is_finite():
                raise Undecided("a number in it is too large to evaluate")
            self.known[e] = Fraction(0) if isinstance(value, arb) and value.is_zero() else value
        return self.known[e]

    def compute(self, e: Expr) -> Number:
        match e.op:
            case "const":
                return e.value
            case "var":
                return Fraction(self.point[e.value])
            case "pi" | "inf":
                return arb.pi() if e.op == "pi" else math.inf
            case "if":
                return self(e.args[1] if self(e.args[0]) else e.args[2])
            case "lookup":
                return self.lookup(self(e.args[0]), e.args[1:])
            case "fold":
                return self.fold(e)
            case "meet":
                return self.first_defined(e.args)
            case "solve" | "logdet":
                return _linear(e.op, [self(arg) for arg in e.args])
            case "entry":
                return self(e.args[0])[int(self(e.args[1]))]
            case "between" | "zero_if_constant":
                raise Undecided("only a range is known for it")
        return _apply(e.op, [self(arg) for arg in e.args])

    def lookup(self, index: Number, items: tuple[Expr, ...]) -> Number:
        if not isinstance(index, Fraction) or index.denominator > 1 or not 0 <= index < len(items):
            raise Undefined(f"its index {index} is not among 0 to {len(items) - 1}")
        return self(items[int(index)])

    def fold(self, e: Expr) -> Number:
        start, stop = (as_float(self(end)) for end in e.args[:2])
        if stop - start > MAX_FOLD:
            raise Undecided(f"its range has over {MAX_FOLD:,} terms")
        return self(unroll(e, start, stop))

    def first_defined(self, forms: tuple[Expr, ...]) -> Number:
        for form in forms[:-1]:
            with suppress(ArithmeticError):
                return self(form)
        return self(forms[-1])


def _apply(op: str, values: list[Number]) -> Number:
    x, last = values[0], values[-1]
    match op:
        case "add" | "mul":
            return reduce(lambda a, b: _binary(getattr(operator, op), a, b), values)
        case "div":
            return _binary(operator.truediv, x, last)
        case "pow":
            return _power(x, last)
        case "floor":
            return _floor(x)
        case "mod":
            multiple = _binary(operator.mul, last, _floor(_binary(operator.truediv, x, last)))
            return _binary(operator.sub, x, multiple)
        case "abs":
            return _nonnegative(abs(x))
        case "min" | "max":
            return reduce(lambda a, b: _extreme(op, a, b), values)
        case "lt" | "le" | "eq":
            return Fraction(COMPARISONS[op](_order(x, last), 0))
        case "logaddexp":
            return _function("log", _binary(operator.add, _function("exp", x), _function("exp", last)))
        case "given":
            return last
    return _function(op, x)


def _extreme(op: str, a: Number, b: Number) -> Number:
    try:
        return a if (_order(a, b) < 0) == (op == "min") else b
    except Undecided:
        either = ball(a).union(ball(b))
        return _nonnegative(either) if (any if op == "max" else all)(x >= 0 for x in (a, b)) else either
