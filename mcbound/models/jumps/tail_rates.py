"""The total rate of an indexed move's tail at listed states: the sum over every index from a cut on."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.enclosure.rays import ray
from mcbound.enclosure.regions import Box, on_box
from mcbound.errors import InputError
from mcbound.formula.expr import ZERO, Expr, add, call, choose, var
from mcbound.models.countable.region import against_zero, arrival, constraints
from mcbound.models.finite_chain import States
from mcbound.models.jumps.closed_sums import closed_sum
from mcbound.models.jumps.rate_signs import never_negative
from mcbound.models.jumps.separated_rates import Terms, separated
from mcbound.models.jumps.series_sums import diverges, log_series_sum
from mcbound.models.lattice import LatticeStates
from mcbound.models.state_values import Evaluator, describe
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import EPS, Ints
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Move


@dataclass(frozen=True, eq=False)
class TailRates:
    """The rates of a move at the listed states, for the values of its index from `cut` on."""

    lattice: LatticeStates
    move: Move
    cut: int

    @property
    def index(self) -> str:
        """The index's name."""
        assert self.move.over
        return self.move.over.name

    @cached_property
    def _box(self) -> Box:
        lo, hi = zip(*self.lattice.ranges, strict=True)
        return Box((*self.lattice.states.names, self.index), (*lo, self.cut), (*hi, math.inf))

    @cached_property
    def _rate(self) -> Expr:
        return on_box(self.move.rate.expr, self._box)

    @cached_property
    def terms(self) -> Terms | None:
        """The rate, if it separates."""
        return separated(self._rate, self.index, self.lattice.space)

    @cached_property
    def exact(self) -> Expr:
        """The sum as a formula of the state. A series with no closed form is an unknown, with a name of its own."""
        sums = ((a, w, closed_sum(w, self.index, self.cut)) for a, w in self.terms or ())
        return add(*(a * (s.centre if s and s.radius is ZERO else var(f"sum {id(w)} {self.cut}")) for a, w, s in sums))

    @np.errstate(all="ignore")
    def logs(self, rows: Ints) -> Logs:
        """The log of the sum at each of these states. Raises InputError unless every term is shown to be valid."""
        if not len(rows):
            return Logs(np.zeros(0), 0.0)
        total, less = self._signed_logs(self.lattice.evaluator.at(rows))
        if (signed := less.hi > -np.inf).any():
            total = iv.select(signed, total + (-(less - total).expm1()).log(), total)
            if not (np.isfinite(total.lo[signed]).all() and never_negative(self._rate, self._box)):
                raise self._refusal(f"was not shown to be valid for every {self.index}", "make each term positive")
        middle = np.where(total.hi > -np.inf, total.lo / 2 + total.hi / 2, -np.inf)
        radius = np.maximum(total.hi - middle, middle - total.lo)[middle > -np.inf].max(initial=0.0)
        return Logs(middle, float(radius) * (1 + 2 * EPS))

    def _signed_logs(self, evaluator: Evaluator) -> tuple[Interval, Interval]:
        """The logs of the sums of the positive terms, and of the sizes of the negative ones."""
        if self.terms is None:
            fault = f"is not a sum of products of a formula of the state and one of {self.index} alone"
            raise self._refusal(fault, "write it as one")
        sums = {side: Interval(np.full(len(evaluator), -np.inf)) for side in (1, -1)}
        for a, w in self.terms:
            for side in sums:
                part = evaluator.logs(replace(self.move.rate, expr=call("max", side * a, 0)))
                if (present := part.values > -np.inf).any():
                    way, log = self._log_of_series(w, evaluator.point(int(present.argmax())))
                    term, before = part.enclosure() + log, sums[side * way]
                    after = iv.select(before.hi > -np.inf, iv.log_add_exp(before, term), term)
                    sums[side * way] = iv.select(present & (log.hi > -np.inf), after, before)
        return sums[1], sums[-1]

    def _log_of_series(self, w: Expr, state: dict[str, int]) -> tuple[int, Interval]:
        """The sign that w keeps, and the log of the size of its sum. `state` is one at which it counts."""
        for way in (1, -1):
            if never_negative(way * w, ray(self.index, self.cut)):
                if log := log_series_sum(way * w, self.index, self.cut):
                    return way, log
                if diverges(way * w, self.index, self.cut):
                    fault = f"has an infinite sum over {self.index} at {describe(state)}"
                    raise self._refusal(fault, f"make it fall faster than 1/{self.index.lstrip('-')}")
        fault = f"was not shown to be valid for every {self.index}, with a finite sum"
        raise self._refusal(fault, "use a geometric, Poisson or power law")

    def _refusal(self, fault: str, remedy: str) -> InputError:
        """The error for a rate that cannot be summed. If it is seen to be invalid somewhere, that is raised instead."""
        space, rate, names = self.lattice.space, self.move.rate, tuple(self._box.names)
        made = choose(constraints(space), choose(arrival(space, self.move, None), rate.expr, 0), 0)
        worst = against_zero(made, self._box).point
        *state, k = [int(worst[name]) for name in names] if worst else [*self.lattice.points[0].tolist(), self.cut]
        points = np.array([[*state, k] for k in (*range(self.cut, self.cut + 1000), min(k, 2**50))])
        Evaluator(States(names, points)).logs(replace(rate, expr=made))
        return InputError(f"`{rate.text}` {fault}; {remedy}, or end the range at a number", rate.location)
