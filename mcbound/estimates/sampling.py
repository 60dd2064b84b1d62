"""Run a chain from a seed. Each state's row of the kernel is worked out once, a tile of states at a time."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from mcbound.hypotheses.countable.lattice_facts import lattice_facts
from mcbound.hypotheses.restrict import kept_transitions
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.kinds.surfer_kernel import Surfer
from mcbound.models.lattice import count_states
from mcbound.models.starting_law import start_point, start_row, weighted_law
from mcbound.models.tabulate import tabulate
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import Density, Reals, Spec, lattice_of
from mcbound.truncations.jump_law import destination, running_rates
from mcbound.truncations.mass_ranges import mass_ranges
from mcbound.truncations.placement import Placement, finite_table, place_truncations
from mcbound.truncations.truncator import Truncator

_BATCH = 4096


def sample(spec: Spec, steps: int, seed: int) -> tuple[list[str], Iterator[list[Any]]]:
    """The column names, then the start and one row a step. In continuous time a step is a jump, with its time."""
    if isinstance(getattr(spec.chain, "space", None), Reals):
        from mcbound.estimates.reals.real_sampling import sample_reals

        return sample_reals(spec, steps, seed)
    run = _Run(spec, np.random.default_rng(seed))
    states = run.transitions.states
    rows = run.jumping_rows(steps) if run.infinite and _jumps_far(run.infinite[0].chain) else run.rows(steps)
    return ["time"] * spec.continuous_time + (["state"] if states.labels else list(states.names)), rows


def _jumps_far(chain: CountableChain) -> bool:
    return any(move.over for move in chain.moves)


class _Run:
    """One run. On an infinite space it moves in a truncation, which is widened before the chain feels its edge."""

    def __init__(self, spec: Spec, rng: np.random.Generator) -> None:
        self.spec, self.rng, job = spec, rng, Job()
        self.infinite: tuple[Truncator, Placement] | None = None
        chain = None if count_states(lattice_of(spec)) < math.inf else CountableChain(spec)
        transitions = finite_table(chain, job) if chain else tabulate(spec, None, job)
        if transitions is not None:
            self._use(kept_transitions(spec, transitions.whole(), job))
        elif chain:
            truncator = Truncator(chain, lattice_facts(chain), job)
            if (point := start_point(spec)) and _jumps_far(chain):
                placement = Placement(chain.space, [(x, x) for x in point], ((1, 1),) * len(point))
            else:
                placement = place_truncations(truncator)
            if spec.start and spec.start.weight:
                placement = placement.including(mass_ranges(Density(spec.start.weight), chain.space, job))
            self._widen(truncator, placement.including([(x, x) for x in point]) if point else placement)
        self.state = self._start()

    def _use(self, transitions: Transitions) -> None:
        self.transitions = transitions
        self.row: Callable[[int], tuple[list[int], list[float]]] = lru_cache(1 << 16)(self._row)

    def _widen(self, truncator: Truncator, placement: Placement) -> None:
        self.infinite = truncator, placement
        self._use(tabulate(truncator.chain.spec, placement.ranges(2), truncator.job, truncator.log_proposals))

    def _start(self) -> int:
        start, transitions = self.spec.start, self.transitions
        if start and start.point:
            return start_row(self.spec, transitions.states)
        if start and start.weight:
            chances = np.exp(weighted_law(start.weight, transitions.states).log_mass)
            return int(self.rng.choice(len(chances), p=chances / chances.sum()))
        if self.infinite:
            mass = self.infinite[0].truncate(self.infinite[1].ranges()).chain
            return start_row(self.spec, transitions.states, mass.states.points[mass.log_pi.argmax()].tolist())
        return 0

    def _row(self, state: int) -> tuple[list[int], list[float]]:
        """Where the chain can go, and the running sum of the rates."""
        edges, operator = self.transitions.edges, self.transitions.operator
        if edges is not None:
            span = slice(edges.indptr[state], edges.indptr[state + 1])
            heads, rates = edges.heads[span], np.exp(edges.log_rates[span])
        elif isinstance(operator, Surfer):
            heads, rates = operator.row(state)
        else:
            assert operator is not None
            law: Floats = operator.push(np.asarray(np.arange(len(self.transitions.states)) == state, dtype=float))
            law[state] = 0.0
            heads, rates = np.flatnonzero(law), law[law != 0]
        return heads.tolist(), np.cumsum(rates * float(1 - self.spec.lazy)).tolist()

    def _step(self, uniform: float, wait: float) -> float:
        """Move, and return the time that it took."""
        if self.infinite and self.infinite[0].chain.walk and self.transitions.exits[self.state] > 0:
            point = self.transitions.states.points[self.state].tolist()
            self._widen(self.infinite[0], self.infinite[1].including([(x, x) for x in point]))
            self.state = start_row(self.spec, self.transitions.states, point)
        heads, sums = self.row(self.state)
        total = sums[-1] if sums and self.spec.continuous_time else 1.0
        if (choice := bisect_right(sums, uniform * total)) < len(heads):
            size, head = len(self.transitions.states), heads[choice]  # A surfer's -1 is any other state.
            self.state = head if head >= 0 else (self.state + int(self.rng.integers(1, size))) % size
        return wait / total if total else math.inf

    def rows(self, steps: int) -> Iterator[list[Any]]:
        time = 0.0
        for step in range(steps + 1):
            shown = self.transitions.states.show(self.state)
            yield [time] * self.spec.continuous_time + (shown if isinstance(shown, list) else [shown])
            if step % _BATCH == 0:
                draws = zip(self.rng.random(_BATCH).tolist(), self.rng.exponential(size=_BATCH).tolist(), strict=True)
            time += self._step(*next(draws))

    def jumping_rows(self, steps: int) -> Iterator[list[Any]]:
        """The rows of a chain whose jumps no truncation holds. Each state's rates are found as it is met."""
        assert self.infinite
        chain, rng, scale = self.infinite[0].chain, self.rng, float(1 - self.spec.lazy)

        @lru_cache(1024)
        def rates(state: tuple[int, ...]) -> tuple[list[Floats], list[float]]:
            sums = [scale * running_rates(chain.space, move, state) for move in chain.moves]
            return sums, [0.0, *accumulate(float(each[-1]) for each in sums)]

        time, state = 0.0, tuple(self.transitions.states.points[self.state].tolist())
        for _ in range(steps + 1):
            yield [time] * self.spec.continuous_time + list(state)
            sums, ends = rates(state)
            total = ends[-1] if self.spec.continuous_time else 1.0
            time += rng.exponential() / total if total else math.inf
            if (choice := bisect_right(ends, rng.random() * total) - 1) < len(sums):
                block = int(np.searchsorted(sums[choice], rng.random() * sums[choice][-1], "right"))
                state = destination(chain.space, chain.moves[choice], state, block, rng)
