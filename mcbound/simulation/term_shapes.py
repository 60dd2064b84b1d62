"""Formulas as shapes and a table of numbers, so that the code for a sum does not grow with its terms.

A shape is an expression with its constants and variables left blank. A record fills the blanks: it is a run of
numbers in the table. Many terms of one shape become a loop over records that lie side by side.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from mcbound.formula.exact import as_float
from mcbound.formula.expr import COMPARISONS, ONE, ZERO, Expr, add, conjuncts, const, split_coefficient, terms_of
from mcbound.formula.floats import evaluate

Shape: TypeAlias = tuple[Any, ...]
"""An operation, the length of its record, and the shapes of its parts."""

CONSTANT: Shape = ("const", 1)
VARIABLE: Shape = ("var", 1)
_LINEAR: Shape = ("scale", 2, CONSTANT, VARIABLE)
_LONG = 8
"""A linear form with this many terms is worth keeping up to date."""
_COSTS = {"exp": 8, "log": 8, "ln": 8, "log1p": 12, "logaddexp": 18, "pow": 25, "sin": 15, "cos": 15, "tanh": 20}
_COSTS |= {"gamma": 50, "lgamma": 35, "erf": 20, "Phi": 12, "log_Phi": 16, "mod": 15, "div": 3}


class Term(NamedTuple):
    """An expression's shape, its record, and the nanoseconds that it takes."""

    shape: Shape
    record: tuple[float, ...]
    cost: float


def number(value: float) -> Term:
    """Return a constant."""
    return Term(CONSTANT, (value,), 0.0)


def joined(op: str, *parts: Term) -> Term:
    """Return an operation on these parts."""
    record = tuple(word for part in parts for word in part.record)
    cost = parts[0].cost if op == "meet" else _COSTS.get(op, 0.7) + sum(part.cost for part in parts)
    return Term((op, len(record), *(part.shape for part in parts)), record, cost)


def _denominator(*sums: Expr) -> int:
    """What makes the coefficients whole, or 1 if that is large. Whole numbers compare exactly, where tenths do not."""
    common = 1
    for term in (term for e in sums for term in terms_of(e)):
        if (common := math.lcm(common, split_coefficient(term)[0].denominator)) > 1 << 30:
            return 1
    return common


def _scaled(e: Expr, by: int) -> Expr:
    return e if by == 1 else add(*(by * term for term in terms_of(e)))


class Encoder:
    """Turns expressions into terms, and lays out the work array: the state first, and then slots for working."""

    def __init__(self, names: Sequence[str], keep_sums: bool = False) -> None:
        self.slots = {name: k for k, name in enumerate(names)}
        self.axes, self.width = frozenset(names), len(names)
        self.table: list[float] = []
        self.sums: dict[tuple[tuple[int, float], ...], int] = {}
        """With `keep_sums`, the slot of each long linear form. Whoever changes the state keeps those up to date."""
        self.marks: dict[tuple[int, int], int] = {}
        """For each size and depth of linear system, a slot that says which one is solved in the slots after it."""
        self.whole_sums = False
        """Whether to add in whole numbers where that can be done, so that 1 - x/10 is just 0 at x = 10."""
        self._keep_sums = keep_sums
        self._known: dict[Expr, Term] = {}

    def reserve(self, count: int) -> int:
        """Return the first of so many new slots."""
        self.width += count
        return self.width - count

    def store(self, words: Iterable[float]) -> int:
        """Add numbers to the table, and return where they start."""
        start = len(self.table)
        self.table.extend(words)
        return start

    def loops(self, terms: Iterable[Term]) -> list[Term]:
        """Return a loop for each shape among the terms. Its record is where their records start and stop."""
        return [self._loop(group) for group in _by_shape(terms)]

    def _loop(self, group: list[Term]) -> Term:
        start = self.store(word for term in group for word in term.record)
        return Term(("loop", 2, group[0].shape), (start, len(self.table)), 2 + sum(term.cost + 0.5 for term in group))

    def term(self, e: Expr) -> Term:
        """Return an expression as a term."""
        if e not in self._known:
            self._known[e] = self._encode(e)
        return self._known[e]

    def summand(self, e: Expr, scale: Fraction | int = 1) -> Term:
        """Return a multiple of e, always with a coefficient, so that a coefficient of 1 makes no new shape."""
        if e.op == "mul" and len(e.args) == 2 and e.args[0].op == "const" and e.args[1].op == "var" and scale == 1:
            return Term(_LINEAR, (as_float(e.args[0].value), self.slots[e.args[1].value]), 0.7)
        if not e.variables:
            return self.term(e * scale)
        coefficient, rest = split_coefficient(e)
        return joined("scale", number(as_float(coefficient * scale)), self.term(rest))

    def exactly(self, e: Expr) -> Term:
        """Return e in a form that has no rounding where its value is whole, if its variables are."""
        common = _denominator(e)
        return self.term(e) if common == 1 else joined("div", self.term(_scaled(e, common)), number(common))

    def every(self, conditions: Iterable[Term]) -> Term:
        """Return the condition that all hold. One that fails outweighs one that is undefined, which it may guard."""
        return joined("all", *sorted(self.loops(conditions), key=lambda loop: repr(loop.shape)))

    def _encode(self, e: Expr) -> Term:
        if not e.variables and e.op != "solve":
            return number(as_float(e.value) if e.op == "const" else float(evaluate(e, {})))
        if e.op == "var":
            return Term(VARIABLE, (self.slots[e.value],), 0.3)
        if e.op == "add":
            return self.exactly(e) if self.whole_sums and _denominator(e) > 1 else self._sum(e)
        if e.op == "mul" and e.args[0].op == "const":
            return self.summand(e)
        if e.op in ("mul", "min", "max"):
            return self._reduced(e.op, map(self.term, e.args))
        if e.op in COMPARISONS:
            common = _denominator(*e.args)
            return joined(e.op, *(self.term(_scaled(arg, common)) for arg in e.args))
        if e.op == "pow" and e.args[1].rational in (2, 3, 4, -1, Fraction(1, 2)):
            return joined(f"pow {e.args[1].value}", self.term(e.args[0]))
        if e.op == "if" and e.value is True and e.args[2] is ZERO and len(parts := conjuncts(e)) > 2:
            return self.every(map(self.term, parts))
        return self._other(e)

    def _other(self, e: Expr) -> Term:
        match e.op:
            case "log" if e.args[0].op == "add" and e.args[0].args[0] is ONE:
                return joined("log1p", self.term(e.args[0] - 1))
            case "floor":
                return joined("floor", self.exactly(e.args[0]))
            case "mod" if (common := _denominator(*e.args)) > 1:
                return joined("div", joined("mod", *(self.term(_scaled(u, common)) for u in e.args)), number(common))
            case "lookup":
                items = self._list(e.args[1:])
                return joined("lookup", self.exactly(e.args[0]), items._replace(cost=items.cost / len(e.args)))
            case "fold":
                if e.value[1] not in self.slots:
                    self.slots[e.value[1]] = self.reserve(1)
                ends, body = map(self.exactly, e.args[:2]), self.term(e.args[2])
                index = number(self.slots[e.value[1]])
                return joined(f"fold {e.value[0]}", index, *ends, body._replace(cost=30 * body.cost))
            case "solve" | "logdet":
                n = math.isqrt(len(e.args))
                if (n, e.depth) not in self.marks:
                    self.marks[n, e.depth] = self.reserve(2 + n * n + n)
                items = self._list((*e.args, *[ZERO] * (n * n + n - len(e.args))))
                cost = (items.cost / 2 + n**3 / 10) / (n if e.op == "solve" else 1)
                return joined("system", number(self.marks[n, e.depth]), number(n), items._replace(cost=cost))
        return joined(e.op, *map(self.term, e.args))

    def _sum(self, e: Expr) -> Term:
        terms = e.args
        if self._keep_sums and len(terms) >= _LONG:
            parts = {t: split_coefficient(t) for t in terms}
            linear = {t: (c, v) for t, (c, v) in parts.items() if v.op == "var" and v.value in self.axes}
            if len(linear) >= _LONG:
                common = _denominator(*linear)
                # A term may repeat, since `add` does not collect very long coefficients.
                each = [linear[t] for t in terms if t in linear]
                form = tuple(sorted((self.slots[v.value], as_float(c * common)) for c, v in each))
                if form not in self.sums:
                    self.sums[form] = self.reserve(1)
                kept = joined("div", Term(VARIABLE, (self.sums[form],), 0.3), number(common))
                return self._reduced("add", [kept, *(self.summand(t) for t in terms if t not in linear)])
        return self._reduced("add", map(self.summand, terms))

    def _reduced(self, op: str, terms: Iterable[Term]) -> Term:
        groups = sorted(_by_shape(terms), key=lambda group: repr(group[0].shape))
        return joined(op, *(part for group in groups for part in ([self._loop(group)] if len(group) > 2 else group)))

    def _list(self, items: Sequence[Expr]) -> Term:
        """Items that are picked by position. Each has two numbers in a directory: its shape's, and its record's."""
        terms = [self.term(const(item)) for item in items]
        shapes = sorted({term.shape for term in terms}, key=repr)
        start = self.store([word for t in terms for word in (shapes.index(t.shape), self.store(t.record))])
        return Term(("list", 2, *shapes), (start, len(terms)), sum(term.cost + 2 for term in terms))


def _by_shape(terms: Iterable[Term]) -> list[list[Term]]:
    groups: dict[Shape, list[Term]] = {}
    for term in terms:
        groups.setdefault(term.shape, []).append(term)
    return list(groups.values())
