"""Any list of expressions as one compiled function.

>>> from mcbound.formula.expr import var
>>> program = Program(["a", "b"])
>>> entries = [program.add(var("a") * var("b")), program.add(var("a") + 1)]
>>> program.evaluate(entries, np.array([[2.0, 5.0]])).tolist()
[[10.0, 3.0]]

A compiled loop gets an entry's value as `native.value(program.code, x, entry)`, where x is from `program.work`.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numba
import numpy as np
from scipy.sparse import csc_array

from mcbound.errors import LimitError
from mcbound.formula.expr import Expr, split_coefficient, summands
from mcbound.numerics.arrays import Floats, Ints
from mcbound.simulation import primitives
from mcbound.simulation.code_writer import write_source
from mcbound.simulation.native import OPTIONS, Code, compiled, copy, value
from mcbound.simulation.term_shapes import Encoder, Shape, Term

MAX_LINES = 4000
CHUNK = 0.2
"""The seconds of work, by count, after which compiled code returns so that Ctrl-C is heard."""


@cache
def _function(source: str) -> Any:
    refusal = LimitError("the formulas have too many different parts to compile; write repeated terms as a sum")
    if source.count("\n") > MAX_LINES:
        raise refusal
    scope = {**vars(primitives), "np": np, "math": math, "__name__": __name__}
    try:
        exec(source, scope)
    except SyntaxError:  # Python nests at most 20 loops and 100 blocks
        raise refusal from None
    pointer = numba.types.CPointer(numba.float64)
    return numba.cfunc(numba.float64(pointer, pointer, numba.int64), **OPTIONS)(scope["formula"])


def opened(e: Expr, scale: Fraction = Fraction(1)) -> list[tuple[Expr, Fraction]]:
    """Return the summands, with the logarithm of a product as a sum. They may be undefined where e is not."""
    found = []
    for term, by in summands(e, scale):
        coefficient, rest = split_coefficient(term)
        is_sum = rest.op == "meet" and split_coefficient(rest.args[0])[1].op in ("add", "mul", "meet")
        found += opened(rest.args[0], by * coefficient) if is_sum else [(term, by)]
    return found


@compiled
def _evaluate(code: Code, entries: Ints, states: Floats, x: Floats, out: Floats) -> None:
    for row in range(len(states)):
        copy(states[row], x, states.shape[1])
        for k in range(len(entries)):
            out[row, k] = value(code, x, entries[k])


class Program:
    """Expressions in some named variables. All are added first, and the first use compiles them."""

    def __init__(self, names: Sequence[str], keep_sums: bool = False, gradient: bool = False) -> None:
        """With `gradient`, evaluating an entry also adds its gradient to the slots that follow the state."""
        self.size, self.encoder, self._gradient = len(names), Encoder(names, keep_sums), gradient
        self.encoder.reserve(self.size * gradient)
        self.encoder.store([0, 0])
        self.costs: dict[int, float] = {}
        """The seconds that each entry takes, from a count of operations."""
        self._shapes: dict[Shape, int] = {}

    def add(self, e: Expr) -> int:
        """Return a new entry for an expression."""
        return self.add_sum(self.encoder.summand(*found) for found in summands(e))

    def add_sum(self, terms: Iterable[Term]) -> int:
        """Return a new entry for the sum of some of the encoder's terms."""
        assert "code" not in vars(self)
        loops = self.encoder.loops(terms)
        lines = [(self._shapes.setdefault(loop.shape[2], len(self._shapes)), *loop.record) for loop in loops]
        entry = self.encoder.store([len(loops), self.size, *(word for line in lines for word in line)])
        self.costs[entry] = 1e-9 * (6 + sum(loop.cost for loop in loops)) * (3 if self._gradient else 1)
        return entry

    @cached_property
    def code(self) -> Code:
        """The compiled function and its table. They last as long as the program does."""
        encoder = self.encoder
        encoder.table[:2] = encoder.store(encoder.marks.values()), len(encoder.table)
        table = vars(self).setdefault("_table", np.array(encoder.table, dtype=float))
        return _function(write_source(list(self._shapes), self._gradient)).address, table.ctypes.data

    @cached_property
    def sums(self) -> "csc_array[Any]":
        """The kept sums: column k says what a unit of variable k adds to each slot."""
        parts = [(slot, k, c) for form, slot in self.encoder.sums.items() for k, c in form]
        slots, columns, weights = np.array(parts, dtype=float).reshape(-1, 3).T
        return csc_array((weights, (slots.astype(int), columns.astype(int))), shape=(self.encoder.width, self.size))

    def work(self, state: Floats) -> Floats:
        """Return a work array that holds this state."""
        x = np.asarray(self.sums @ state) if self.encoder.sums else np.zeros(self.encoder.width)
        x[: self.size] = state
        return x

    def evaluate(self, entries: Sequence[int], states: Floats) -> Floats:
        """Return a row for each state, with a column for each entry. The program must keep no sums."""
        assert not self.encoder.sums
        states = np.ascontiguousarray(states, dtype=float).reshape(-1, self.size)
        out, x = np.zeros((len(states), len(entries))), np.zeros(self.encoder.width)
        if len(entries):
            rows = math.ceil(CHUNK / sum(self.costs[entry] for entry in entries))
            for k in range(0, len(states), rows):
                _evaluate(self.code, np.array(entries), states[k : k + rows], x, out[k : k + rows])
        return out
