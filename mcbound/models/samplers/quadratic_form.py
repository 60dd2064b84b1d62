"""A formula as a polynomial of degree two, kept as the sum of products of linear forms that it was written as."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from mcbound.formula.exact import exact, interval, sign
from mcbound.formula.expr import Expr, add, call, const
from mcbound.numerics.interval import Interval, down, up
from mcbound.numerics.interval_matrices import product, transposed

Coefficient: TypeAlias = Fraction | Expr
Form: TypeAlias = dict[int, Coefficient]
"""A coefficient for each axis, and the constant under the key CONSTANT."""

CONSTANT = -1
_ONE = Fraction(1)
_ROWS = 2000


class _NotQuadratic(Exception):
    """The formula's form does not show a finite polynomial of degree two."""


@dataclass
class Quadratic:
    """A linear form, plus multiples of products of two such. The coefficients are exact."""

    linear: Form = field(default_factory=dict)
    products: list[tuple[Coefficient, Form, Form]] = field(default_factory=list)

    def matrix(self, size: int) -> Interval:
        """Enclose the symmetric M for which this is z'Mz/2, where z is the state with a 1 after it."""
        total = Interval(np.zeros((size + 1, size + 1)))
        entries: dict[int, Coefficient] = {}
        dense = []
        one: Form = {CONSTANT: _ONE}
        for weight, left, right in [*self.products, (_ONE, self.linear, one)]:
            if len(left) * len(right) > 9 and len(right) > 1:
                dense.append((weight, left, right))
                continue
            for i, a in left.items():
                for j, b in right.items():
                    key = i % (size + 1) * (size + 1) + j % (size + 1)
                    entries[key] = entries[key] + weight * a * b if key in entries else weight * a * b
        for first in range(0, len(dense), _ROWS):
            weights, lefts, rights = zip(*dense[first : first + _ROWS], strict=True)
            rows = _rows(lefts, size + 1)
            others = rows if all(a is b for a, b in zip(lefts, rights, strict=True)) else _rows(rights, size + 1)
            total += product(transposed(rows) * _enclosed(weights), others)
        flat = _rows([entries], (size + 1) ** 2)
        total += Interval(flat.lo.reshape(size + 1, -1), flat.hi.reshape(size + 1, -1))
        return total + transposed(total)

    def bend(self, way: Mapping[int, Fraction]) -> Expr:
        """Return half of the second derivative along a direction, exactly."""

        def slope(form: Form) -> Coefficient:
            return sum((form[axis] * way[axis] for axis in form.keys() & way.keys()), Fraction(0))

        return add(*(weight * slope(left) * slope(right) for weight, left, right in self.products))


def _enclosed(values: Sequence[Coefficient]) -> Interval:
    near = np.array([0.0 if isinstance(value, Expr) else float(value) for value in values])
    lo, hi = down(near), up(near)
    for k, value in enumerate(values):
        if isinstance(value, Expr):
            found = interval(exact(value))
            lo[k], hi[k] = found.lo, found.hi
    return Interval(lo, hi)


def _rows(forms: Sequence[Form], width: int) -> Interval:
    found = _enclosed([value for form in forms for value in form.values()])
    where = np.repeat(np.arange(len(forms)), list(map(len, forms))), np.array([k for form in forms for k in form], int)
    lo, hi = np.zeros((2, len(forms), width))
    lo[where], hi[where] = found.lo, found.hi
    return Interval(lo, hi)


def quadratic_of(e: Expr, names: Sequence[str], take_log: bool = False) -> Quadratic | None:
    """Return the formula, or its log, as a quadratic in these variables, if its form shows that it is one everywhere.

    >>> from mcbound.formula.expr import var
    >>> quadratic_of(call("exp", -((var("x") - 1) ** 2)), ["x"], take_log=True).matrix(1).mid.round(9).tolist()
    [[-2.0, 2.0], [2.0, -2.0]]
    """
    reader, found = _Reader({name: k for k, name in enumerate(names)}), Quadratic()
    try:
        (reader.add_log if take_log else reader.add)(found, _ONE, e)
    except (_NotQuadratic, ArithmeticError):
        return None
    return found


def _finite(e: Expr) -> Coefficient:
    if e.op == "const":
        return e.value  # type: ignore[no-any-return]
    if e.variables or isinstance(value := exact(e), float):
        raise _NotQuadratic
    return value if isinstance(value, Fraction) else e


class _Reader:
    """Adds multiples of formulas to a quadratic."""

    def __init__(self, index: dict[str, int]) -> None:
        self.index = index

    def add(self, total: Quadratic, scale: Coefficient, e: Expr) -> None:
        if e.op == "var" or not e.variables:
            key, value = (self.index[e.value], scale) if e.op == "var" else (CONSTANT, scale * _finite(e))
            total.linear[key] = total.linear[key] + value if key in total.linear else value
        elif e.op == "add":
            for term in e.args:
                self.add(total, scale, term)
        elif e.op == "mul":
            for factor in e.args:
                if not factor.variables:
                    scale = _finite(factor) if scale is _ONE else scale * _finite(factor)
            varying = [factor for factor in e.args if factor.variables]
            if len(varying) > 2:
                raise _NotQuadratic
            if len(varying) == 2:
                total.products.append((scale, self._form(varying[0]), self._form(varying[1])))
            else:
                self.add(total, scale, varying[0])
        elif e.op == "div":
            self.add(total, scale * _finite(1 / const(_finite(e.args[1]))), e.args[0])
        elif e.op == "pow" and e.args[1].integer == 2:
            total.products.append((scale, form := self._form(e.args[0]), form))
        elif e.op in ("log", "ln"):
            self.add_log(total, scale, e.args[0])
        else:
            raise _NotQuadratic

    def add_log(self, total: Quadratic, scale: Coefficient, e: Expr) -> None:
        """The same for a formula's log. Every factor must be positive."""
        if not e.variables:
            self.add(total, scale, self._log(e))
        elif e.op == "exp":
            self.add(total, scale, e.args[0])
        elif e.op in ("mul", "div"):
            for k, factor in enumerate(e.args):
                self.add_log(total, -scale if k and e.op == "div" else scale, factor)
        elif e.op == "pow" and e.args[0].variables:
            self.add_log(total, scale * _finite(e.args[1]), e.args[0])
        elif e.op == "pow":
            self.add(total, scale * self._log(e.args[0]), e.args[1])
        else:
            raise _NotQuadratic

    def _log(self, e: Expr) -> Expr:
        if sign(exact(const(_finite(e)))) <= 0:
            raise _NotQuadratic
        return call("log", e)

    def _form(self, e: Expr) -> Form:
        self.add(found := Quadratic(), _ONE, e)
        if found.products:
            raise _NotQuadratic
        return found.linear
