"""A step of draws as the tables that the compiled loops read."""

import math
from collections.abc import Iterable

import numpy as np

from mcbound.formula.calculus import derivative
from mcbound.formula.expr import Expr, choose, every, substitute, var
from mcbound.formula.floats import evaluate
from mcbound.formula.laws import LAWS
from mcbound.simulation import draw_loops as loops
from mcbound.simulation.family_draws import FAMILIES
from mcbound.simulation.program import Program
from mcbound.simulation.starts import float_ends, whole_axis
from mcbound.spec.model import DrawsSpec

_DRAW_COSTS = (20, 5, 45, 90, 100, 120, 90, 10)
"""Nanoseconds for each of FAMILIES."""


class StepTables:
    """The tables, the program that they refer to, and the seconds that a step takes."""

    def __init__(self, chain: DrawsSpec) -> None:
        self.chain, self.cost = chain, 1e-8
        self.names = [*chain.names, *(s.result for s in chain.statements)]
        self._slots = {name: k for k, name in enumerate(self.names)}
        most = max(len(s.arguments) for s in chain.statements)
        self._hand = [var(f"#slot{k}") for k in range(loops.PARAMETERS + most)]
        self.program = Program([*self.names, *(slot.value for slot in self._hand)])
        self._entries, self._constants, self._known = list[int](), list[float](), dict[Expr, int]()
        self._laws, self._numbers = list[list[int]](), dict[tuple[str, int], int]()
        rows = self._rows()
        self._link_noise(rows)
        self.step = loops.Step(
            self.program.code,
            np.array(rows, dtype=np.int64),
            np.array(self._laws, dtype=np.int64).reshape(-1, loops.SHAPE_COUNT + 1),
            np.array(self._entries, dtype=np.int64),
            np.array(self._constants, dtype=float),
            np.array([self._slots[name] for name in chain.results], dtype=np.int64),
            *float_ends(chain.space),
            np.array(self._allowed(), dtype=float),
            len(self.names),
        )

    def _entry(self, e: Expr) -> int:
        if e not in self._known:
            self._known[e] = self.program.add(e)
        return self._known[e]

    def _list(self, formulas: Iterable[Expr]) -> int:
        first = len(self._entries)
        for e in formulas:
            self._entries.append(self._entry(e) if e.variables else -1)
            self._constants.append(math.nan if e.variables else float(evaluate(e, {})))
        return first

    def _law(self, name: str, count: int) -> int:
        if (name, count) not in self._numbers:
            law, at = LAWS[name], self._hand[loops.ARGUMENT]
            given = tuple(self._hand[loops.PARAMETERS :][:count])
            domain, shapes = choose(every(law.domain(*given).values()), 1, 0), law.shapes(*given)
            formulas = domain, law.value(at, *given), law.inverse(at, *given), law.log_density(at, *given)
            places = self._list(law.ends(*given)), -1 if shapes == given[: len(shapes)] else self._list(shapes)
            self._numbers[name, count] = len(self._laws)
            self._laws.append([FAMILIES.index(law.family), *map(self._entry, formulas), *places, len(shapes)])
        return self._numbers[name, count]

    def _rows(self) -> list[list[int]]:
        rows, lines, costs = [], dict[object, int](), self.program.costs
        for s in self.chain.statements:
            law, first = self._law(s.law, len(s.arguments)) if s.law else -1, self._list(s.arguments)
            limits, line = self._list(s.limits) if s.limits else -1, lines.setdefault((s.text, s.location), len(lines))
            rows.append([law, first, len(s.arguments), limits, -1 if s.axis is None else s.axis, line, -1])
            self.cost += 5e-9 + sum(costs[self._known[e]] for e in (*s.arguments, *(s.limits or ())) if e.variables)
            if s.law:
                family, domain, value = self._laws[law][:3]
                self.cost += costs[domain] + costs[value] + 1e-9 * (_DRAW_COSTS[family] + 120 * bool(s.limits))
        return rows

    def _link_noise(self, rows: list[list[int]]) -> None:
        """Where a coordinate is set to a + b v for a temporary draw v, two runs must agree on that, and not on v."""
        statements, size = self.chain.statements, len(self.chain.names)
        for k, s in enumerate(statements):
            if s.law or s.axis is None or not (e := s.arguments[0]).variables:
                continue
            last = max(self._slots[name] for name in e.variables) - size
            if last < 0 or rows[last][loops.AFFINE] >= 0 or (noise := statements[last]).axis is not None:
                continue
            if noise.law and not LAWS[noise.law].family.is_whole and _is_affine(e, noise.result):
                shift, slope = substitute(e, {noise.result: 0}), derivative(e, noise.result)
                # With a and b constant the draws may as well agree, which serves all else that reads them.
                if shift.variables or slope.variables:
                    rows[last][loops.AFFINE], rows[k][loops.AFFINE] = self._list((shift, slope)), last

    def _allowed(self) -> list[float]:
        axes = [whole_axis(axis) for axis in self.chain.space.axes]
        heads, values, places = list[float](), list[float](), dict[tuple[int, ...], int]()
        for axis in axes:
            if axis and axis.values:
                if axis.values not in places:
                    places[axis.values] = 2 * len(axes) + len(values)
                    values += axis.values
                heads += [places[axis.values], places[axis.values] + len(axis.values)]
            else:
                heads += [-1 if axis else -2] * 2
        return heads + values


def _is_affine(e: Expr, name: str) -> bool:
    inner = [arg for arg in e.args if name in arg.variables]
    is_scaled = (e.op == "mul" and len(inner) == 1) or (e.op == "div" and name not in e.args[1].variables)
    return e.op == "var" or ((e.op == "add" or is_scaled) and all(_is_affine(arg, name) for arg in inner))
