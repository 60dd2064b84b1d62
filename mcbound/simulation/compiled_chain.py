"""What the simulators share: the space, the target, the observables, and the passing of time.

A simulator supplies *updates*. Laziness and continuous time only decide how many of them fall in a span of time.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from mcbound.errors import InputError
from mcbound.formula.expr import ONE, ZERO, Expr, choose
from mcbound.formula.logarithms import log_density
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.simulation.program import CHUNK, Program
from mcbound.simulation.simulator import Run
from mcbound.simulation.starts import float_ends
from mcbound.spec.model import Density, Formula, Lattice, Reals, Spec


class CompiledChain(ABC):
    """A Simulator, but for `advance` and `couple`."""

    no_coupling: str | None = None
    update_cost = 1e-7
    """The seconds that an update takes."""

    def __init__(self, spec: Spec, space: Lattice | Reals, target: Density | None) -> None:
        self.spec, self.space, self.target = spec, space, target
        self.names = tuple(axis.name for axis in space.axes)
        self.low, self.high = float_ends(space)
        self.rate = float(1 - spec.lazy)
        """The mean number of updates in a unit of time."""
        self.log: Expr = log_density(target.formula.expr, target.is_log) if target else ZERO
        self.where: Expr = choose(space.where.expr, 1, 0) if space.where else ONE

    @abstractmethod
    def advance(self, state: Floats, gaps: Ints, out: Floats, rng: np.random.Generator) -> tuple[int, int]:
        """Make each number of updates in turn, and write the state after it. Return the proposed and the accepted."""

    @abstractmethod
    def couple(self, x: Floats, y: Floats, count: int, rng: np.random.Generator) -> int:
        """Update two unequal states in place, at most `count` times. Return the updates until they met, or else 0."""

    @property
    def cost(self) -> float:
        """The seconds that one unit of time takes."""
        return self.update_cost * self.rate

    @property
    def _chunk(self) -> int:
        return math.ceil(CHUNK / self.update_cost)

    def _updates(self, spans: Floats, rng: np.random.Generator) -> Ints:
        if self.spec.continuous_time:
            return rng.poisson(spans * self.rate)
        steps = np.rint(spans).astype(np.int64)
        return steps if self.rate == 1 else rng.binomial(steps, self.rate)

    def run(self, start: Floats, times: Floats, rng: np.random.Generator) -> Run:
        """Run from a state, and record the state at each of these rising times."""
        self._require_in_ranges(start)
        times = np.asarray(times, dtype=float)
        spans = np.diff(times if self.spec.continuous_time else np.floor(times), prepend=0.0)
        return self._after(np.array(start, dtype=float), np.cumsum(self._updates(spans, rng)), rng)

    def _after(self, state: Floats, counts: Ints, rng: np.random.Generator) -> Run:
        out = np.empty((len(counts), len(state)))
        done = row = proposed = accepted = 0
        while row < len(counts):
            stop = max(row + 1, int(np.searchsorted(counts, done + self._chunk, "right")))
            ends = np.minimum(counts[row:stop], done + self._chunk)
            made = self.advance(state, np.diff(ends, prepend=done), out[row:stop], rng)
            proposed, accepted = proposed + made[0], accepted + made[1]
            state, done = out[stop - 1].copy(), int(ends[-1])
            row = stop if done == counts[stop - 1] else row
        return Run(out, proposed, accepted)

    def meet(self, x: Floats, y: Floats, limit: float, rng: np.random.Generator) -> float:
        """Move two states in place under a coupling. Return the time at which they meet, or inf if not by `limit`."""
        if np.array_equal(x, y):
            return 0.0
        self._require_in_ranges(x, y)
        limit = min(limit, 2.0**60 / max(self.rate, 1))
        limit = limit if self.spec.continuous_time else math.floor(limit)
        total = int(self._updates(np.array([float(limit)]), rng)[0])
        for done in range(0, total, self._chunk):
            if met := self.couple(x, y, min(self._chunk, total - done), rng):
                k = done + met
                if not self.spec.continuous_time and self.rate == 1:
                    return float(k)
                share = rng.beta(k, total - k + 1)  # given their number, the updates' times are uniform
                if self.spec.continuous_time:
                    return limit * share
                return float(k + rng.binomial(int(limit) - total, share))
        return math.inf

    def _points(self, count: int, width: int, *states: Floats) -> Floats:
        """Rows for compiled code to work in, of which the first begin with these states."""
        points = np.zeros((count, width))
        points[: len(states), : len(self.names)] = states
        return points

    def _require_in_ranges(self, *states: Floats) -> None:
        """Compiled code takes states for indices, and checks none."""
        for row in np.flatnonzero(~self.in_ranges(np.array(states))):
            raise self.bad_state(states[row])

    @cached_property
    def whole(self) -> tuple[Program, int, int]:
        """A program with the entries for `where` and for the log target."""
        program = Program(self.names)
        return program, program.add_sum([program.encoder.term(self.where)]), program.add(self.log)

    def in_ranges(self, states: Floats) -> Bools:
        """Return whether each row is in the space, if `where` is left aside."""
        inside = ((states >= self.low) & (states <= self.high) & np.isfinite(states)).all(axis=1)
        if isinstance(self.space, Lattice):
            inside &= (states == np.floor(states)).all(axis=1)
            for values, columns in self._gapped.items():
                inside &= np.isin(states[:, columns], values).all(axis=1)
            for run in self.space.permutations:
                inside &= (np.sort(states[:, run.start : run.stop], axis=1) == np.arange(len(run))).all(axis=1)
        return np.asarray(inside)

    @cached_property
    def _gapped(self) -> dict[tuple[int, ...], list[int]]:
        found: dict[tuple[int, ...], list[int]] = {}
        for k, axis in enumerate(self.space.axes):
            if values := getattr(getattr(axis, "whole", None) or axis, "values", None):
                found.setdefault(values, []).append(k)
        return found

    def log_target(self, states: Floats) -> Floats:
        """Return the log target at each row: -inf outside the space, NaN where undefined, and 0 if there is none."""
        states = np.asarray(states, dtype=float).reshape(-1, len(self.names))
        program, where, log = self.whole
        inside, logs = self.in_ranges(states), np.full(len(states), -np.inf)
        kept, found = program.evaluate([where, log], states[inside]).T
        logs[inside] = np.where(kept == 1, found, np.where(kept == 0, -np.inf, np.nan))
        return logs

    def check(self, state: Floats) -> None:
        """Raise InputError unless the chain can start at this state."""
        if not np.isfinite(self.log_target(state)[0]):
            raise self.bad_state(state)

    @cached_property
    def _observables(self) -> tuple[Program, list[int]]:
        program = Program(self.names)
        return program, [program.add(formula.expr) for formula in self.spec.observe.values()]

    def observe(self, states: Floats) -> Floats:
        """Return a row for each state, with a column for each of the spec's observables."""
        program, entries = self._observables
        found = program.evaluate(entries, states)
        for row, k in np.argwhere(~np.isfinite(found))[:1]:
            name, formula = list(self.spec.observe.items())[k]
            raise self.undefined(f"the observable `{name}`", formula, states[row])
        return found

    def spell(self, state: Floats) -> str:
        """Return a state in words, with only the ends of a long one."""
        parts = [f"{name} = {x:.15g}" for name, x in zip(self.names, state.tolist(), strict=False)]
        return ", ".join(parts if len(parts) <= 60 else [*parts[:20], "...", *parts[-3:]])

    def undefined(self, what: str, formula: Formula, state: Floats) -> InputError:
        """Return the refusal of a formula that has no finite value at a state."""
        remedy = "correct it, or leave such states out with the ranges or `where`"
        return InputError(f"{what} is undefined or infinite at {self.spell(state)}; {remedy}", formula.location)

    def bad_state(self, x: Floats) -> InputError:
        """Return the refusal of a state at which `where` or the target has no valid value, or that is no state."""
        state = x[: len(self.names)]
        program, where, _ = self.whole
        if self.space.where and np.isnan(program.evaluate([where], state)[0, 0]):
            remedy = "guard it with an earlier condition"
            return InputError(f"`where` is undefined at {self.spell(state)}; {remedy}", self.space.where.location)
        if self.target and self.log_target(state)[0] != -np.inf:
            what = "the log target" if self.target.is_log else "the target is negative, or it"
            return self.undefined(what, self.target.formula, state)
        return InputError(
            f"the start is not a state of this chain: the ranges, `where` or a target of 0 rule out {self.spell(state)}"
            "; start elsewhere",
            self.spec.start.location if self.spec.start else self.spec.location,
        )
