"""The chance of each result of a step of draws, from each of some integer states.

The statements are checked and taken in order, and each discrete draw leads to a new stage. A continuous draw waits
until it can be integrated out.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.points import BadPoint, Logs, values_at
from mcbound.formula.expr import INF, ZERO, Expr, call, choose, compare, const, rewrite, substitute, var
from mcbound.formula.laws import LAWS
from mcbound.job import Job
from mcbound.models.draws.draw_masses import Outcomes, closed_form, log_masses, log_tails, runs
from mcbound.models.draws.draw_quadrature import integrated
from mcbound.models.draws.step_conditions import OpenEncloser, Unlisted, invalid, is_finite, requirements, surely
from mcbound.models.draws.step_stages import SECONDS_AN_ENTRY, OpenTail, Stages, Waiting
from mcbound.models.draws.threshold_cells import cell_outcomes, thresholds
from mcbound.models.finite_chain import States
from mcbound.models.state_values import describe
from mcbound.numerics.arrays import Bools, Ints
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import log_error, log_sum_by, magnitude
from mcbound.spec.model import Axis, RealAxis, Statement


def with_range_checks(statements: tuple[Statement, ...]) -> list[Statement]:
    """Return the statements, with each draw of a coordinate followed by the assignment of its value."""
    found = []
    for s in statements:
        found += [s] + [replace(s, law=None, arguments=(var(s.result),), limits=None)] * (
            bool(s.law) and s.axis is not None
        )
    return found


class StepMatrix(Stages):
    """`matrix` leads from the states to the rows of `points`. Raises Unlisted, or InputError if a statement fails.

    A draw with no end is listed as far as `reach`. The rest is one outcome or, with `drops_tails`, is left out.
    """

    def __init__(
        self,
        statements: tuple[Statement, ...],
        results: tuple[Expr, ...],
        axes: tuple[Axis | RealAxis, ...],
        states: States,
        reach: int,
        drops_tails: bool,
        job: Job,
    ) -> None:
        super().__init__(with_range_checks(statements), results, states, drops_tails, job)
        self._axes, self._states, self._reach = axes, states, reach
        try:
            while self._later:
                self._run()
            self.points = np.column_stack([self._whole(e) for e in self._results])
        except BadPoint as bad:
            raise Unlisted(f"a formula {bad.reason}") from None
        except ArithmeticError as fault:
            raise Unlisted(f"a formula could not be worked out, as {fault}") from None
        if any(w.log_masses is not ZERO for w in self._waiting.values()):
            raise Unlisted("a continuous draw is read again after the last discrete draw that reads it")

    def _run(self) -> None:
        for name in list(self._waiting):
            if any(thresholds(e, name) for e in (*self._later[0].arguments, *(self._later[0].limits or ()))):
                self._cut(name)
        self._check(statement := self._later[0])
        del self._later[0]
        if statement.law is None:
            return
        law, name = LAWS[statement.law], statement.result
        read = {key for e in (*statement.arguments, *(statement.limits or ())) for key in e.variables}
        waited = list(read & self._waiting.keys())
        if not self._is_read(name) and not statement.limits:
            return
        if len(waited) > law.family.is_whole or (waited and statement.limits):
            raise Unlisted(f"`{statement.text}` needs an integral that has no rule here")
        if law.family.is_whole:
            self._advance(self._discrete(statement, waited[0] if waited else None))
            return
        shapes, ends = law.shapes(*statement.arguments), list(law.family.support(*law.shapes(*statement.arguments)))
        for side, limit in enumerate(statement.limits or ()):
            if limit not in (INF, -INF):
                k = side if law.rises else 1 - side
                cut = call("min" if k else "max", ends[k], law.inverse(limit, *statement.arguments))
                # The inverse is right only among the law's values, and a limit beyond them cuts nothing.
                end = law.ends(*statement.arguments)[side]
                ends[k] = choose(compare("lt", *((limit, end) if side else (end, limit))), cut, ends[k])
        self._rewrite(partial(substitute, values={name: law.value(var(name), *statement.arguments)}))
        self._waiting[name] = Waiting(law.family, shapes, (ends[0], ends[1]))

    def _refuse(self, statement: Statement, row: int, fault: str) -> Exception:
        if any(w.log_masses is not ZERO for w in self._waiting.values()):
            return Unlisted(f"`{statement.text}` may fail: {fault}")
        point = self._states.points[self._origins[row]].tolist()
        return invalid(statement, describe(dict(zip(self._states.names, point, strict=True))), fault)

    def _check(self, statement: Statement) -> None:
        """Every row has positive chance, so a requirement that fails on one is bad input."""
        names = {name for e in (*statement.arguments, *(statement.limits or ())) for name in e.variables}
        if names <= self._values.keys() and all(self._values[n].lo is self._values[n].hi for n in names):
            try:
                for words, condition in requirements(statement, self._axes):
                    if not (holds := self._whole(condition)).all():
                        raise self._refuse(statement, int(holds.argmin()), words)
                for e in statement.arguments:
                    values_at(e, self._columns(e), self._count)
            except BadPoint as bad:
                if "undefined" not in bad.reason:
                    raise Unlisted(f"`{statement.text}` {bad.reason}") from None
                raise self._refuse(statement, bad.row, f"a value {bad.reason}") from None
            return
        known = Encloser(self._values, self._values)
        ranges = {n: Interval(known(w.limits[0]).lo, known(w.limits[1]).hi) for n, w in self._waiting.items()}
        encloser = OpenEncloser(self._values | ranges, self._values)
        doubts = [(words, c) for words, c in requirements(statement, self._axes) if not np.all(surely(c, encloser))]
        for words, condition in doubts:
            if (fails := self._fails(condition, ranges)).any():
                raise self._refuse(statement, int(fails.argmax()), words)
        if doubts or not all(np.all(is_finite(e, encloser)) for e in statement.arguments):
            fault = Unlisted if names & self._waiting.keys() else OpenTail
            raise fault(f"`{statement.text}` was not shown to be valid for every value of the draws before it")

    def _fails(self, condition: Expr, ranges: dict[str, Interval]) -> Bools:
        """The rows on which a condition is false throughout some short range of the waiting draws."""
        fails = np.zeros(self._count, dtype=bool)
        for z in (0.5, 0.001, 0.999, 2.0, -2.0, 30.0, -30.0, 1e4, -1e4):
            near, inside = Interval(z, z + 1e-6), np.asarray(True)
            for name in condition.variables & ranges.keys():
                inside = inside & (ranges[name].lo < z - 1e-6) & (z + 2e-6 < ranges[name].hi)
            fails |= inside & (Encloser(self._values | dict.fromkeys(ranges, near), self._values)(condition).hi == 0)
        return fails

    def _cut(self, name: str) -> None:
        draw = self._waiting.pop(name)
        tests = {test: line for e in self._formulas() for test, line in thresholds(e, name).items()}
        numbers = {test: var(f"{name}:{k}") for k, test in enumerate(tests)}
        self._rewrite(partial(rewrite, rule=numbers.get))
        is_ready = all(test.variables - {name} <= self._values.keys() for test in tests)
        if not is_ready or self._is_read(name) or draw.log_masses is not ZERO:
            raise Unlisted("a continuous draw is read through a threshold, and together with another draw")
        columns = self._columns(*draw.shapes, *draw.limits, *tests)
        found = cell_outcomes(draw.family, draw.shapes, draw.limits, tests, name, columns, self._count, self._reach)
        self._advance(found)

    def _ends(self, statement: Statement) -> tuple[Ints, Ints, bool]:
        """The first and last values to list, and whether there are more."""
        law = LAWS[statement.law or ""]
        (low, high), (floor, ceiling) = law.ends(*statement.arguments), statement.limits or (-INF, INF)
        low = low if floor is -INF else call("max", low, -call("floor", -floor))
        high = high if ceiling is INF else call("min", high, call("floor", ceiling))
        first = self._whole(low)
        if high is not INF:
            return first, self._whole(high), False
        last = first + self._reach
        if self._drops_tails and not any(e.variables - self._values.keys() for e in statement.arguments):
            assert law.family.moment
            mean, square = (law.family.moment(k, *law.shapes(*statement.arguments)) for k in (1, 2))
            far = Encloser(self._values)(mean + 12 * call("abs", square - mean**2) ** (const(1) / 2) + 40).hi
            last = np.fmin(last, first + far).astype(np.int64)
        return first, last, True

    def _discrete(self, statement: Statement, waited: str | None) -> Outcomes:
        law, name = LAWS[statement.law or ""], statement.result
        low, high, is_endless = self._ends(statement)
        self._spend(float(np.maximum(high - low + 1.0, 0).sum()) * SECONDS_AN_ENTRY)
        (rows, values), mass = runs(low, high), law.log_density(var(name), *statement.arguments)
        if waited:
            if is_endless and not self._drops_tails:
                raise Unlisted(f"the tail of `{statement.text}` needs an integral that has no rule here")
            logs = self._mixed(waited, mass, name, low, high)
        else:
            logs = log_masses(mass, name, self._columns(mass), low, high)
        lo = hi = values.astype(float)
        if is_endless and not waited and (statement.limits or not self._drops_tails):
            shapes = law.shapes(*statement.arguments)
            tails = log_tails(law.family, shapes, self._columns(*shapes), high)
            rows, logs = (
                np.append(rows, np.arange(self._count)),
                Logs(np.append(logs.values, tails.values), max(logs.error, tails.error)),
            )
            lo, hi = np.append(lo, high + 1.0), np.append(hi, np.full(self._count, np.inf))
        if statement.limits:
            totals = log_sum_by(rows, logs.values, self._count)
            if totals.min() == -np.inf:
                raise self._refuse(statement, int(totals.argmin()), "the truncation must leave some values")
            rounding = log_error(5, 2 * magnitude(logs.values) + 40) + log_error(np.bincount(rows).max(), 40)
            logs = Logs(logs.values - totals[rows], 2 * logs.error + rounding)
        return Outcomes(rows, logs, {name: Interval(lo, hi)})

    def _mixed(self, waited: str, mass: Expr, name: str, low: Ints, high: Ints) -> Logs:
        """The log masses, with the waiting draw integrated out. They are put off if a later draw reads it too."""
        draw = self._waiting[waited]
        total, support = draw.log_masses + mass, draw.family.support(*draw.shapes)
        if self._is_read(waited):
            self._waiting[waited] = replace(draw, log_masses=total)
            return Logs(np.zeros(len(runs(low, high)[0])), 0.0)
        del self._waiting[waited]
        if draw.limits != support:
            raise Unlisted("a truncated continuous draw is read other than through a threshold")
        density = draw.family.log_density(var(waited), *draw.shapes)
        columns = self._columns(total, density)
        if form := closed_form(total + density, waited, support):
            return log_masses(form, name, columns, low, high)
        return integrated(draw.family, draw.shapes, total, (waited, name), columns, (low, high), self._spend)
