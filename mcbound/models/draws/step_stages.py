"""The stages of a step of draws, from some integer states.

Between two statements, all that matters of the past is the value of a few integer formulas, which the later statements
read. Their distinct values are the rows of a stage, a draw is a matrix from one stage to the next, and the step is the
product.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.points import Logs, integers_at
from mcbound.formula.expr import ZERO, Expr, add, rewrite, var
from mcbound.formula.families import Family
from mcbound.job import Job
from mcbound.models.draws.draw_masses import Columns, Outcomes
from mcbound.models.draws.step_conditions import Unlisted
from mcbound.models.draws.threshold_cells import floors_inside
from mcbound.models.finite_chain import States
from mcbound.numerics.arrays import Ints
from mcbound.numerics.interval import Interval
from mcbound.numerics.log_matrices import LogMatrix, numbered
from mcbound.spec.model import Statement

SECONDS_AN_ENTRY, _GIGABYTES_AN_ENTRY = 1e-6, 2e-7


class OpenTail(Unlisted):
    """The values in a draw's tail do not all lead to one state. A farther tail may."""


@dataclass(frozen=True)
class Waiting:
    """A draw from a continuous standard family, with the log masses of the draws that have read it so far."""

    family: Family
    shapes: tuple[Expr, ...]
    limits: tuple[Expr, Expr]
    log_masses: Expr = ZERO


class Stages:
    """`matrix` leads from the states to the latest stage, in whose terms the statements still to come are written."""

    def __init__(
        self, statements: list[Statement], results: tuple[Expr, ...], states: States, drops_tails: bool, job: Job
    ) -> None:
        self._later, self._results, self._drops_tails, self._job = statements, results, drops_tails, job
        self._waiting, self._count = dict[str, Waiting](), len(states)
        self._values = {name: Interval(column) for name, column in states.columns().items()}
        self._origins = rows = np.arange(len(states))
        self.matrix = LogMatrix((len(rows), len(rows)), rows, rows, np.zeros(len(rows)), 0.0)
        self._rewrite(floors_inside)
        self._advance(Outcomes(rows, Logs(np.zeros(len(rows)), 0.0)))

    def _formulas(self) -> list[Expr]:
        return [*(e for s in self._later for e in (*s.arguments, *(s.limits or ()))), *self._results]

    def _is_read(self, name: str) -> bool:
        return any(name in e.variables for e in self._formulas())

    def _rewrite(self, change: Callable[[Expr], Expr]) -> None:
        def both(ends: tuple[Expr, Expr]) -> tuple[Expr, Expr]:
            return change(ends[0]), change(ends[1])

        self._later = [
            replace(s, arguments=tuple(map(change, s.arguments)), limits=s.limits and both(s.limits))
            for s in self._later
        ]
        self._results = tuple(map(change, self._results))
        self._waiting = {
            name: Waiting(w.family, tuple(map(change, w.shapes)), both(w.limits), change(w.log_masses))
            for name, w in self._waiting.items()
        }

    def _columns(self, *formulas: Expr) -> Columns:
        """The values that the formulas read, which must be known exactly."""
        names = {name for e in formulas for name in e.variables} & self._values.keys()
        if any(self._values[name].lo is not self._values[name].hi for name in names):
            raise OpenTail("the values of a draw with no end do not lead to finitely many cases")
        return {name: self._values[name].lo for name in names}

    def _whole(self, e: Expr) -> Ints:
        if e.variables & self._waiting.keys():
            raise Unlisted(
                "an integer depends on a continuous draw, other than by a floor or comparison of a + b times it"
            )
        return integers_at(e, self._columns(e), self._count)

    def _spend(self, seconds: float, entries: float | None = None) -> None:
        entries = seconds / SECONDS_AN_ENTRY if entries is None else entries
        if not self._job.affords("the transitions", seconds, entries * _GIGABYTES_AN_ENTRY):
            raise Unlisted("they are too many")

    def _advance(self, outcomes: Outcomes) -> None:
        """Move to the next stage, whose rows are the distinct values of what the later statements read."""
        kept = outcomes.logs.values > -np.inf
        for value in outcomes.values.values() if self._drops_tails else ():
            kept &= value.lo == value.hi
        rows, logs = outcomes.rows[kept], outcomes.logs.values[kept]
        values = {n: v[rows] for n, v in self._values.items()} | {n: v[kept] for n, v in outcomes.values.items()}
        keys, codes = self._keys({n: _pointed(v) for n, v in values.items()}), np.zeros(len(rows), dtype=np.int64)
        for end in (end for v in keys.values() for end in ((v.lo,) if v.lo is v.hi else (v.lo, v.hi))):
            span = np.ptp(end) if len(end) else 0
            digits = (end - end.min()).astype(np.int64) if 0 < span < 1e9 else np.unique(end, return_inverse=True)[1]
            codes = numbered(codes * (int(digits.max(initial=0)) + 1) + digits)[1].astype(np.int64)
        places, ranks = numbered(codes)
        if not len(places):
            raise Unlisted("no value of a draw is within reach")
        stage = LogMatrix.summed((self._count, len(places)), rows, ranks, logs, outcomes.logs.error)
        self._spend(self.matrix.seconds(stage), 0)
        self.matrix, self._origins, self._count = self.matrix @ stage, self._origins[rows[places]], len(places)
        self._values = {name: _pointed(value[places]) for name, value in keys.items()}

    def _keys(self, values: dict[str, Interval]) -> dict[str, Interval]:
        """Give a name to each largest integer formula that is known by now, and return their values."""
        encloser, names = Encloser(values, values), dict[Expr, Expr]()

        def is_known(e: Expr) -> bool:
            return bool(e.variables) and e.variables <= values.keys() and encloser.is_whole(e)

        def rule(e: Expr) -> Expr | None:
            if e.variables.isdisjoint(values):
                return e
            if is_known(e):
                found = encloser(e)
                is_exact = all(values[n].lo is values[n].hi for n in e.variables)
                fits = (
                    np.all(found.lo == found.hi) and np.all(abs(found.lo) < 2.0**51)
                    if is_exact
                    else np.all(found.defined)
                )
                if e.op == "var" or fits:
                    return names.setdefault(e, var(f"#{len(names)}"))
            elif e.op == "add" and len(known := [term for term in e.args if is_known(term)]) > 1:
                return rewrite(add(*known), rule) + add(*(rewrite(term, rule) for term in e.args if term not in known))
            return None

        self._waiting = {n: w for n, w in self._waiting.items() if self._is_read(n) or w.log_masses is not ZERO}
        self._rewrite(partial(rewrite, rule=rule))
        size = len(next(iter(values.values())).lo) if values else 0
        return {name.value: _pointed(encloser(e).broadcast(size)) for e, name in names.items()}


def _pointed(x: Interval) -> Interval:
    return Interval(x.lo) if x.lo is x.hi or np.array_equal(x.lo, x.hi) else x
