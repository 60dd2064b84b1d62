"""Run a chain from a seed: on a list of its states where that is best, and otherwise by the compiled simulator."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, islice
from itertools import chain as concatenated
from typing import Any

import numpy as np

from mcbound.errors import LimitError
from mcbound.hypotheses.countable.lattice_facts import lattice_facts
from mcbound.hypotheses.restrict import kept_transitions
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.kinds.surfer_kernel import Surfer
from mcbound.models.lattice import axis_size, count_states
from mcbound.models.starting_law import start_point, start_row, weighted_law
from mcbound.models.tabulate import tabulate
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import Bools, Floats
from mcbound.spec.model import (
    Density,
    DrawsSpec,
    GibbsSpec,
    IndependentProposal,
    MatrixSpec,
    MovesSpec,
    Reals,
    Spec,
    StarSpec,
    lattice_of,
    space_of,
)
from mcbound.truncations.jump_law import destination, running_rates
from mcbound.truncations.mass_ranges import mass_ranges
from mcbound.truncations.placement import Placement, finite_table, place_truncations
from mcbound.truncations.truncator import Truncator

_BATCH = 4096
_FEW_STATES = 1 << 16
_FEW_AXES = 3


def sample(spec: Spec, steps: int, seed: int, thin: int = 1) -> tuple[list[str], Iterator[list[Any]]]:
    """The column names, then the start and a row for every `thin` steps.

    In continuous time a step is a jump, with its time. A row that repeats the last may be the same object.
    """
    rng, space = np.random.default_rng(seed), getattr(spec.chain, "space", None)
    times, start = ["time"] * spec.continuous_time, None
    if isinstance(spec.chain, DrawsSpec):
        pass  # its transitions are never listed
    elif isinstance(space, Reals):
        if len(space.axes) <= 2 and _draws_afresh(spec):
            from mcbound.estimates.reals.real_sampling import real_rows

            return times + [axis.name for axis in space.axes], islice(real_rows(spec, steps, rng), 0, None, thin)
        if len(space.axes) <= 2 and not (spec.start and spec.start.point):
            from mcbound.estimates.reals.real_sampling import step_start

            start = step_start(spec, rng)
    elif run := _listed_run(spec, rng):
        states = run.transitions.states
        if not run.infinite or _draws_afresh(spec) or _jumps_far(spec) or isinstance(spec.chain, StarSpec):
            rows = run.jumping_rows(steps) if _jumps_far(spec) and run.infinite else run.rows(steps)
            return times + (["state"] if states.labels else list(states.names)), islice(rows, 0, None, thin)
        start = np.array(states.points[run.state], dtype=float)
    assert space
    return times + [axis.name for axis in space.axes], _compiled_rows(spec, start, steps, thin, rng)


def _draws_afresh(spec: Spec) -> bool:
    return isinstance(spec.chain, GibbsSpec) or isinstance(getattr(spec.chain, "proposal", None), IndependentProposal)


def _listed_run(spec: Spec, rng: np.random.Generator) -> "_Run | None":
    """The run on a list of states, where that is quicker than compiling or does what the compiled simulator cannot."""
    space, start = lattice_of(spec), spec.start
    count = count_states(space)
    needs_list = isinstance(spec.chain, MatrixSpec | StarSpec) or spec.restrict or (start and start.weight)
    if needs_list or _jumps_far(spec):
        return _Run(spec, rng)
    needs_mode = count == math.inf and not (start and start.point)
    is_wide = max(map(axis_size, space.axes)) > _FEW_STATES
    may_need_list = needs_mode or (_draws_afresh(spec) and (is_wide or not isinstance(spec.chain, GibbsSpec)))
    if count <= _FEW_STATES or (may_need_list and len(space.axes) <= _FEW_AXES):
        with suppress(LimitError):
            run = _Run(spec, rng)
            # A row of a Gibbs kernel that is not listed costs a pass over all the states.
            if count > _FEW_STATES or run.transitions.edges is not None or not isinstance(spec.chain, GibbsSpec):
                return run
    return None


def _compiled_rows(
    spec: Spec, start: Floats | None, steps: int, thin: int, rng: np.random.Generator
) -> Iterator[list[Any]]:
    from mcbound.simulation.build import simulator_for
    from mcbound.simulation.run_paths import blocks
    from mcbound.simulation.starts import legal_start

    if start is None and spec.start and spec.start.weight:
        need = "cannot be sampled for draws" if isinstance(spec.chain, DrawsSpec) else "needs at most two reals"
        raise LimitError(f"a start that is a law {need}; give a state", spec.start.location)
    simulator, axes = simulator_for(spec), space_of(spec.chain).axes
    whole = np.array([False] * spec.continuous_time + [bool(getattr(axis, "whole", True)) for axis in axes])
    start = legal_start(spec, simulator) if start is None else start
    first = np.array([[0.0] * spec.continuous_time + list(start)])
    found = concatenated([first], blocks(spec, simulator, start, steps, thin, rng))
    return concatenated.from_iterable(_as_rows(block, whole) for block in found)


def _as_rows(block: Floats, whole: Bools) -> list[list[Any]]:
    if whole.any() and not whole.all():
        mixed = block.astype(object)
        mixed[:, whole] = block[:, whole].astype(np.int64)
        return list(mixed.tolist())
    fresh = np.ones(len(block), dtype=bool)
    fresh[1:] = (block[1:] != block[:-1]).any(axis=1)
    rows = block[fresh].astype(np.int64 if whole.all() else float).tolist()
    return [rows[k] for k in (np.cumsum(fresh) - 1).tolist()]


def _jumps_far(spec: Spec) -> bool:
    return isinstance(spec.chain, MovesSpec) and any(move.over for move in spec.chain.moves)


class _Run:
    """A run on a list of states, each row of whose kernel is worked out once. An infinite space is truncated."""

    def __init__(self, spec: Spec, rng: np.random.Generator) -> None:
        self.spec, self.rng, job = spec, rng, Job()
        self.infinite: tuple[Truncator, Placement] | None = None
        chain = None if count_states(lattice_of(spec)) < math.inf else CountableChain(spec)
        transitions = finite_table(chain, job) if chain else tabulate(spec, None, job)
        if transitions is not None:
            self._use(kept_transitions(spec, transitions.whole(), job))
        elif chain:
            truncator = Truncator(chain, lattice_facts(chain), job)
            if (point := start_point(spec)) and _jumps_far(spec):
                placement = Placement(chain.space, [(x, x) for x in point], ((1, 1),) * len(point))
            else:
                placement = place_truncations(truncator)
            if spec.start and spec.start.weight:
                placement = placement.including(mass_ranges(Density(spec.start.weight), chain.space, job))
            placement = placement.including([(x, x) for x in point]) if point else placement
            self.infinite = truncator, placement
            self._use(tabulate(truncator.chain.spec, placement.ranges(2), job, truncator.log_proposals))
        self.state = self._start()

    def _use(self, transitions: Transitions) -> None:
        self.transitions = transitions
        self.row: Callable[[int], tuple[list[int], list[float]]] = lru_cache(1 << 16)(self._row)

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
