"""The simulator for `kind: draws`."""

import copy
import math
from typing import Any

import numpy as np

from mcbound.formula.expr import Expr, nodes
from mcbound.formula.floats import evaluate
from mcbound.formula.laws import LAWS
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.simulation import draw_loops as loops
from mcbound.simulation.compiled_chain import CompiledChain
from mcbound.simulation.simulator import StepFault
from mcbound.simulation.starts import whole_axis
from mcbound.simulation.step_tables import StepTables
from mcbound.spec.model import DrawsSpec, Spec, Statement


class _Rounded(Exception):
    """Two runs came within rounding of each other, and no draw made them equal."""


class DrawSampler(CompiledChain):
    """Runs the statements in order."""

    near = 0.5
    """The sum of the distances between a line's laws in two runs, below which its draws try to meet."""

    def __init__(self, spec: Spec, chain: DrawsSpec) -> None:
        super().__init__(spec, chain.space, None)
        self.chain, self._tables = chain, StepTables(chain)
        self.update_cost, self._width = self._tables.cost, self._tables.program.encoder.width
        self.whole_axes = [whole_axis(axis) for axis in chain.space.axes]
        self.is_whole = np.array([axis is not None for axis in self.whole_axes])

    def meeting_below(self, near: float) -> "DrawSampler":
        """Return the same chain under another coupling."""
        other = copy.copy(self)
        other.near = near
        return other

    def in_ranges(self, states: Floats) -> Bools:
        """Return whether each row is in the space."""
        inside = super().in_ranges(states) & (states == np.floor(states))[:, self.is_whole].all(axis=1)
        for values, columns in self._gapped.items():
            inside &= np.isin(states[:, columns], values).all(axis=1)
        return np.asarray(inside)

    def log_target(self, states: Floats) -> Floats:
        """Return 0 at each row that is in the space, and -inf at the others."""
        return np.where(self.in_ranges(np.reshape(states, (-1, len(self.names)))), 0.0, -np.inf)

    def advance(self, state: Floats, gaps: Ints, out: Floats, rng: np.random.Generator) -> tuple[int, int]:
        """Make each number of steps in turn, and write the state after it."""
        x = self._points(1, self._width, state)[0]
        if code := loops.advance(self._tables.step, x, gaps, out, _stream(rng)):
            raise self._fault(-1 - code, x)
        return 0, 0

    def couple(self, x: Floats, y: Floats, count: int, rng: np.random.Generator) -> int:
        """Move two states in place. Return the steps until they met, or else 0."""
        points = self._points(5, self._width, x, y)
        met = loops.couple(self._tables.step, points, count, self.near, _stream(rng))
        if loops.ROUNDED < met < 0:
            raise self._fault(-1 - met, points[0])
        x[:], y[:] = points[:2, : len(x)]
        if met == loops.ROUNDED:
            raise _Rounded
        return met

    def meet(self, x: Floats, y: Floats, limit: float, rng: np.random.Generator) -> float:
        """Return the time at which two states meet, or inf. Runs that only converge to each other never do."""
        try:
            return super().meet(x, y, limit, rng)
        except _Rounded:
            return math.inf

    @np.errstate(all="ignore")
    def _fault(self, k: int, x: Floats) -> StepFault:
        statement, size = self.chain.statements[k], len(self.names)
        known = dict(zip(self._tables.names[: size + k], x.tolist(), strict=False))
        formulas = (*statement.arguments, *(statement.limits or ()))
        sizes = np.abs(x[: size + k])
        powers = [_at(e.args[0], known) for f in formulas for e in nodes(f) if e.op == "exp"]
        is_overflow = bool(
            sizes.max() > 1e25
            or (sizes[:size][self.is_whole] > 1e14).any()
            or ((sizes > 0) & (sizes < 1e-22)).any()
            or any(abs(power) > 700 for power in powers)
        )
        what, remedy = self._complaint(statement, known, float(x[size + k]))
        if is_overflow:
            remedy = "the numbers have left the range of floats, so rescale them, or see whether the chain is stable"
        fault = StepFault(f"{what}, in a step from {self.spell(x)}; {remedy}", statement.location)
        fault.state, fault.is_overflow = x[:size].copy(), is_overflow
        return fault

    def _complaint(self, s: Statement, known: dict[str, float], result: float) -> tuple[str, str]:
        """What is wrong with a statement, and the remedy."""
        label, remedy = s.label or "this statement", "correct it, or start elsewhere"
        if s.law:
            law, values = LAWS[s.law], [_at(e, known) for e in s.arguments]
            shown = [f"{v:.6g}" for v in values[:6]] + ["..."] * (len(values) > 6)
            head = f"{label} is drawn from {s.law}({', '.join(shown)})"
            if not np.isfinite(values).all():
                return f"{head}, where a parameter is undefined or infinite", remedy
            for requirement, condition in law.domain(*s.arguments).items():
                if _at(condition, known) != 1:
                    return f"{head}, where {requirement}", remedy
            if s.limits and math.isnan(result):
                low, high = (_at(e, known) for e in s.limits)
                return f"{head}, where the truncation T[{low:.6g}, {high:.6g}] must leave some values", remedy
        if s.axis is None or not math.isfinite(result):
            return f"{label} is undefined or infinite", remedy
        axis = self.whole_axes[s.axis]
        if axis and result != math.floor(result):
            return f"{label} is an integer, but is set to {result:.15g}", "declare it in `reals`, or use floor"
        return f"{label} is set to {result:.15g}, outside its range", "widen the range, or truncate with T[low, high]"


def _at(e: Expr, known: dict[str, float]) -> float:
    """NaN for a part that has the index of a sum in it."""
    return float(evaluate(e, {name: known.get(name, math.nan) for name in e.variables}))


def _stream(rng: np.random.Generator) -> Any:
    return rng.bit_generator.random_raw(1)
