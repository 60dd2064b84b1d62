"""A user's formulas at a chain's states. Where one fails, the refusal names the state and the line."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from mcbound.enclosure.points import BadPoint, Columns, Logs, distinct, integers_at, logs_at, values_at
from mcbound.errors import InputError
from mcbound.formula.exact import Undecided, exact, sign
from mcbound.formula.expr import Expr, substitute
from mcbound.models.finite_chain import States
from mcbound.numerics.arrays import EPS, LIBM, TINY, Floats, Ints
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import magnitude
from mcbound.spec.model import Density, Formula, Vector

T = TypeVar("T")


def describe(point: Mapping[str, Any]) -> str:
    """A state as messages name it: `x = 1, y = 2`."""
    return ", ".join(f"{name} = {value}" for name, value in point.items())


def refusal(formula: Formula, point: Mapping[str, Any], reason: str) -> InputError:
    """The error for a formula that fails at a state."""
    text = formula.text if len(formula.text) <= 80 else formula.text[:77] + "..."
    return InputError(
        f"at {describe(point)}, `{text}` {reason}; correct the formula, or leave that state out", formula.location
    )


def too_likely(point: dict[str, int], total: float, rate: Formula) -> InputError:
    """The refusal of probabilities of moving that sum to more than 1."""
    shown = f"{total:.10g}" if total > 1 + 1e-9 else "just over 1"
    return InputError(
        f"at {describe(point)} the probabilities of moving sum to {shown}, but may not pass 1; "
        "scale them down, or set `time: continuous` if they are rates",
        rate.location,
    )


@dataclass(frozen=True)
class Evaluator:
    """Evaluates formulas at the states in `rows`, or at all of them."""

    states: States
    rows: Ints | None = None

    def __len__(self) -> int:
        return len(self.states if self.rows is None else self.rows)

    def at(self, rows: Ints) -> "Evaluator":
        """The evaluator for these rows of the states."""
        return Evaluator(self.states, rows)

    def point(self, index: int) -> dict[str, Any]:
        """The coordinates of the index-th of these states, by name."""
        row = index if self.rows is None else self.rows[index]
        return dict(zip(self.states.names, self.states.points[row].tolist(), strict=True))

    def columns(self, e: Expr) -> Columns:
        """The coordinates that an expression uses, at each of these states."""
        rows = slice(None) if self.rows is None else self.rows
        return {name: column[rows] for name, column in self.states.columns().items() if name in e.variables}

    def _evaluate(self, formula: Formula, how: Callable[[Expr, Columns, int], T]) -> T:
        try:
            return how(formula.expr, self.columns(formula.expr), len(self))
        except BadPoint as bad:
            raise refusal(formula, self.point(bad.row), bad.reason) from None

    def values(self, formula: Formula) -> Interval:
        """An enclosure of the formula's value at each state."""
        if isinstance(formula, Vector):
            given = self._given(formula)
            is_exact = (given % 1 == 0) & (np.abs(given) < 2.0**53)
            return Interval(*(np.where(is_exact, given, np.nextafter(given, end)) for end in (-np.inf, np.inf)))
        return self._evaluate(formula, values_at)

    def _given(self, vector: Vector) -> Floats:
        return np.asarray(
            vector.values[self.states.points[slice(None) if self.rows is None else self.rows, 0].astype(int)]
        )

    def chances(self, formula: Formula) -> tuple[Floats, float]:
        """Values with exact signs, so none underflows to 0, and their error. NaN is 0 to 1000 digits."""
        found, e = self.values(formula), formula.expr
        signs = np.sign(found.mid)
        doubtful = np.flatnonzero((found.lo <= 0) & (found.hi >= 0) & (found.lo < found.hi))
        for rows, point in distinct(e, self.columns(e), doubtful):
            signs[rows] = np.nan
            with suppress(Undecided):  # As with sin^2 + cos^2 - 1.
                signs[rows] = sign(exact(e, point))
        return signs * np.maximum(np.abs(found.mid), 1e-300), float(np.max(found.hi - found.lo)) + 1e-300

    def integers(self, formula: Formula) -> Ints:
        """The formula's exact value at each state, which must be whole."""
        return self._evaluate(formula, integers_at)

    def logs(self, density: Formula | Density) -> Logs:
        """The log of a nonnegative formula at each state, with -inf exactly where it is 0."""
        given = density if isinstance(density, Density) else Density(density)
        if isinstance(given.formula, Vector):
            values = self._given(given.formula)
            logs = np.log(values, out=np.full(len(values), -np.inf), where=values > 0)
            # Below the normal floats a value has fewer digits.
            return Logs(logs, (LIBM + EPS) * (magnitude(logs) + 1) + TINY / values[values > 0].min(initial=1.0))
        return self._evaluate(given.formula, partial(logs_at, is_log=given.is_log))

    def exact(self, e: Expr) -> list[Expr]:
        """The formula at each state, as a constant expression."""
        found = np.empty(len(self), dtype=object)
        for rows, point in distinct(e, self.columns(e), np.arange(len(self))):
            found[rows] = substitute(e, point)
        return list(found)
