"""Chains that are given by moves, and Metropolis samplers that propose them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mcbound.errors import InputError, LimitError
from mcbound.formula.expr import Expr, conjuncts, summands
from mcbound.formula.floats import evaluate
from mcbound.models.state_values import too_likely
from mcbound.numerics.arrays import Floats, Ints
from mcbound.simulation import move_loops as loops
from mcbound.simulation.compiled_chain import CompiledChain
from mcbound.simulation.native import source_of
from mcbound.simulation.program import Program
from mcbound.simulation.simulator import Run
from mcbound.simulation.term_shapes import Term
from mcbound.spec.model import Density, Lattice, Move, Spec

_MOST_COPIES = 2_000_000
"""Past this many copies of terms, every move evaluates them all."""
_FEW_MOVES = 100


class MoveSampler(CompiledChain):
    """A pair makes the same move, as far as its probabilities allow."""

    def __init__(self, spec: Spec, space: Lattice, moves: Sequence[Move], target: Density | None) -> None:
        super().__init__(spec, space, target)
        for move in moves:
            if move.over:
                raise LimitError("a loop of infinite range needs a space small enough to list", move.rate.location)
        self._moves, program = moves, Program(self.names)
        self.program, encoder = program, program.encoder
        encoder.whole_sums = True
        plan = np.full((len(moves) + 1, 4), -1)
        plan[:, loops.ASSIGNED] = np.cumsum([0, *(len(move.to) for move in moves)])
        entries = {e: program.add_sum([encoder.exactly(e)]) for e in dict.fromkeys(e for m in moves for _, e in m.to)}
        assigned = np.array([(encoder.slots[name], entries[e]) for move in moves for name, e in move.to], np.int64)
        rates = {e: program.add_sum([encoder.summand(e)]) for e in dict.fromkeys(move.rate.expr for move in moves)}
        plan[:-1, loops.RATE] = [rates[move.rate.expr] for move in moves]
        constraints = [(e, encoder.term(e)) for e in conjuncts(self.where)]
        plan[:-1, loops.WHERE] = self._local(constraints, lambda terms: [encoder.every(terms)])
        plan[:-1, loops.LOG] = self._local([(e, encoder.summand(e, by)) for e, by in summands(self.log)], list)
        axes, changing, values = self._by_axis(space)

        running, self._scale = self._constant_rates()
        self._races = spec.continuous_time and not len(running)
        self.rate *= self._scale
        parts = (assigned.reshape(-1, 2), axes, changing, values, self.low, self.high, running, target is not None)
        self.moves = loops.Moves(program.code, plan, *parts)
        each = sum(program.costs.get(entry, 0.0) for entry in [*plan[:-1, 1:].flat, *self.moves.assigned[:, 1]])
        self.update_cost = 5e-8 + 2 * each / (len(moves) if len(running) else 1)
        self.update_cost += 2e-8 * len(changing) / len(self.names) * (target is not None)
        if any(len(run) > 1 for run in space.permutations):
            self.no_coupling = "two permutations that make the same moves need never meet"
        elif self._races:
            self.no_coupling = "its rates in continuous time depend on the state"

    def _local(self, parts: list[tuple[Expr, Term]], join: Callable[[list[Term]], Iterable[Term]]) -> list[int]:
        """For each move, an entry with the parts that it can change, or -1."""
        holding = defaultdict(list)
        for k, (e, _) in enumerate(parts):
            for name in e.variables:
                holding[name].append(k)
        spans = [frozenset(name for name, _ in move.to) for move in self._moves]
        if sum(len(holding[name]) for span in set(spans) for name in span) > _MOST_COPIES:
            return [self.program.add_sum(join([term for _, term in parts]))] * len(spans)
        entries = {}
        for span in dict.fromkeys(spans):
            terms = [parts[k][1] for k in sorted({k for name in span for k in holding[name]})]
            entries[span] = self.program.add_sum(join(terms)) if terms else -1
        return [entries[span] for span in spans]

    def _by_axis(self, space: Lattice) -> tuple[Ints, Ints, Floats]:
        axes, values = np.zeros((len(self.names) + 1, 4), np.int64), list[int]()
        for listed, columns in self._gapped.items():
            axes[columns, :2] = len(values), len(values) + len(listed)
            values += listed
        axes[:, loops.RUN] = -1
        for run in space.permutations:
            axes[run, loops.RUN] = run.start
        changing: dict[str, list[int]] = {name: [] for name in self.names}
        for k, move in enumerate(self._moves):
            for name, _ in move.to:
                changing[name].append(k)
        axes[:, loops.MOVES] = np.cumsum([0, *map(len, changing.values())])
        return axes, np.array([k for found in changing.values() for k in found], np.int64), np.array(values, float)

    def _constant_rates(self) -> tuple[Floats, float]:
        """The running sum of the probabilities, if a move can be picked unseen, and what they were divided by."""
        if self._moves and not any(move.rate.expr.variables for move in self._moves):
            rates = np.array([evaluate(move.rate.expr, {}) for move in self._moves])
            scale = float(rates.sum()) if self.spec.continuous_time else 1.0
            if rates.min() >= 0 and 0 < scale < math.inf and rates.sum() <= scale * (1 + 1e-12):
                return np.cumsum(rates / scale), scale
        return np.zeros(0), 1.0

    def _work(self, state: Floats) -> loops.Work:
        x, n = self.program.work(state), len(state)
        return loops.Work(x, x.copy(), np.zeros(n), np.zeros(len(self._moves)), np.zeros(2, np.int64), np.zeros(n + 1))

    def advance(self, state: Floats, gaps: Ints, out: Floats, rng: np.random.Generator) -> tuple[int, int]:
        """Make each number of updates in turn, and write the state after it."""
        accepted = loops.advance(self.moves, work := self._work(state), gaps, out, source_of(rng))
        self._refuse_fault(work)
        return (int(gaps.sum()), accepted) if self.target else (0, 0)

    def couple(self, x: Floats, y: Floats, count: int, rng: np.random.Generator) -> int:
        """Update two states in place. Return the updates until they met, or else 0."""
        met = loops.couple(self.moves, v := self._work(x), w := self._work(y), count, source_of(rng))
        for state, work in ((x, v), (y, w)):
            self._refuse_fault(work)
            state[:] = work.x[: len(state)]
        return met

    def _race(self, state: Floats, span: float, count: int, rng: np.random.Generator) -> tuple[Floats, Run]:
        times, out, work = np.empty(count), np.empty((count, len(state))), self._work(state)
        rows, accepted = loops.race(self.moves, work, self.rate / self._scale, span, times, out, source_of(rng))
        self._refuse_fault(work)
        return times[:rows], Run(out[:rows], rows, accepted)

    def timed_updates(self, state: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return the times of up to so many updates in continuous time, and the states after them."""
        if not self._races and len(self._moves) > _FEW_MOVES:
            states = self._after(state, np.arange(1, count + 1), rng).states
            return np.cumsum(rng.standard_exponential(count)) / self.rate, states
        times, run = self._race(state, math.inf, min(count, self._chunk), rng)
        return times, run.states

    def run(self, start: Floats, times: Floats, rng: np.random.Generator) -> Run:
        """Run from a state, and record the state at each of these rising times."""
        if not self._races:
            return super().run(start, times, rng)
        self._require_in_ranges(start)
        out, count = np.empty((len(times), len(start))), min(self._chunk, 1 + (1 << 18) // len(start))
        now, row, proposed, accepted = 0.0, 0, 0, 0
        while row < len(times):
            spans, run = self._race(start, float(times[-1]) - now, count, rng)
            if len(spans) == count and now + spans[-1] == now:
                raise LimitError(f"the chain explodes: time stands still at {self.spell(start)}", self.spec.location)
            stop = int(np.searchsorted(times, now + spans[-1])) if len(spans) == count else len(times)
            states = np.vstack([start, run.states])
            out[row:stop] = states[np.searchsorted(now + spans, times[row:stop], "right")]
            start, row, now = states[-1], stop, now + spans.max(initial=0.0)
            proposed, accepted = proposed + run.proposed, accepted + run.accepted
        return Run(out, proposed, accepted) if self.target else Run(out)

    def _refuse_fault(self, work: loops.Work) -> None:
        fault, state = work.fault[0], work.faulty[:-1]
        if not fault:
            return
        if fault == loops.BAD_STATE:
            raise self.bad_state(state)
        rate = self._moves[work.fault[1]].rate
        if fault == loops.TOO_LIKELY:
            raise too_likely(dict(zip(self.names, map(int, state), strict=True)), work.faulty[-1], rate)
        what = "rate or probability is negative, infinite or undefined"
        what = what if fault == loops.BAD_RATE else "destination is not a whole number within 2^53"
        raise InputError(f"at {self.spell(state)} this move's {what}; correct the formula", rate.location)
