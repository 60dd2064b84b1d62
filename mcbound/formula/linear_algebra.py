"""Products, linear systems and determinants of lists of expressions.

A `logdet` node holds a square matrix by rows. A `solve` node holds one too, and then the right side. It is not a
number: an `entry` node takes one from it by a constant index.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mat

from mcbound.errors import InputError
from mcbound.formula.expr import Expr, add, call, const, mul

MAX_ORDER = 200
"""The rows of a matrix in `solve` or `logdet`."""
SINGULAR = "a matrix in it is singular"
NEGATIVE = "it takes the logdet of a matrix whose determinant is negative"

Value: TypeAlias = Expr | tuple[Any, ...]


def order_of(e: Expr) -> int:
    """Return the number of rows of the matrix in a `solve` or `logdet` node."""
    return math.isqrt(len(e.args))


def rational_matrix(values: Sequence[Fraction], rows: int) -> Any:
    """Return FLINT's matrix with these entries, by rows."""
    return fmpq_mat(rows, len(values) // rows, [fmpq(x.numerator, x.denominator) for x in values])


def as_fraction(x: Any) -> Fraction:
    """Return one of FLINT's rationals as a Fraction."""
    return Fraction(int(x.p), int(x.q))


def _is_vector(value: object) -> bool:
    return isinstance(value, tuple) and all(isinstance(item, Expr) for item in value)


def dot(left: tuple[Any, ...], right: tuple[Any, ...]) -> Value:
    """Return the product of two vectors, or of a matrix and a vector.

    >>> from mcbound.formula.expr import var
    >>> dot(((const(1), const(2)), (const(0), const(3))), (var("x"), var("y")))
    (add(x, mul(2, y)), mul(3, y))
    """
    if not _is_vector(right):
        raise InputError("the second argument of dot must be a list of numbers; put the matrix first, as in dot(X, b)")
    if _is_vector(left):
        return _inner(left, right)
    if not all(map(_is_vector, left)):
        raise InputError("the first argument of dot must be a list of numbers or of rows; check its brackets")
    return tuple(_inner(row, right) for row in left)


def _inner(left: tuple[Expr, ...], right: tuple[Expr, ...]) -> Expr:
    if len(left) != len(right):
        raise InputError(f"dot pairs {len(left):,} numbers with {len(right):,}; make the two lengths equal")
    return add(*map(mul, left, right))


def _entries(matrix: tuple[Any, ...], name: str) -> list[Expr]:
    if not all(_is_vector(row) and len(row) == len(matrix) for row in matrix) or not matrix:
        raise InputError(f"{name} needs a square matrix; write it as a list of rows, as in [[2, 1], [1, 2]]")
    if len(matrix) > MAX_ORDER:
        raise InputError(f"{name} takes at most {MAX_ORDER} rows, not {len(matrix):,}; use a smaller matrix")
    return [entry for row in matrix for entry in row]


def _checked(entries: list[Expr], rows: int, name: str) -> tuple[Any, Fraction] | None:
    """A matrix of rationals and its determinant, which is not 0; None if an entry is not rational."""
    if any(entry.op != "const" for entry in entries):
        return None
    matrix = rational_matrix([entry.value for entry in entries], rows)
    if not (determinant := as_fraction(matrix.det())):
        raise InputError(f"the matrix in {name} is singular; remove a row and column that the others determine")
    return matrix, determinant


def solve(matrix: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Expr, ...]:
    """Return the x with matrix x = right. With a rational matrix it is written out as sums."""
    entries, rows = _entries(matrix, "solve"), len(matrix)
    if not _is_vector(right) or len(right) != rows:
        raise InputError(f"the matrix in solve has {rows} rows; give a list of {rows} numbers after it")
    if (known := _checked(entries, rows, "solve")) is None:
        system = Expr("solve", (*entries, *right))
        return tuple(call("entry", system, k) for k in range(rows))
    if all(entry.op == "const" for entry in right):
        solution = known[0].solve(rational_matrix([entry.value for entry in right], rows))
        return tuple(const(as_fraction(x)) for x in solution.entries())
    return tuple(_inner(tuple(const(as_fraction(x)) for x in row), right) for row in known[0].inv().tolist())


def logdet(matrix: tuple[Any, ...]) -> Expr:
    """Return the logarithm of the determinant, which must be positive."""
    entries = _entries(matrix, "logdet")
    if (known := _checked(entries, len(matrix), "logdet")) is None:
        return Expr("logdet", tuple(entries))
    if known[1] < 0:
        raise InputError("the matrix in logdet has a negative determinant; check its entries")
    return call("log", known[1])
