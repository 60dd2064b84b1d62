"""One long run of any simulator, in blocks, as `mcbound sample` writes it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mcbound.errors import LimitError
from mcbound.numerics.arrays import Floats
from mcbound.simulation.build import simulator_for
from mcbound.simulation.move_sampler import MoveSampler
from mcbound.simulation.simulator import Simulator
from mcbound.spec.model import Spec

_PATIENCE = 1_000_000
_BLOCK = 1 << 18
"""The numbers in one block of states."""

_Updates = Callable[[Floats, int, np.random.Generator], tuple[Floats, Floats]]


def blocks(
    spec: Spec, simulator: Simulator, state: Floats, steps: int, thin: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Yield the states after every `thin` steps. In continuous time a step is a jump, after its time."""
    rows = max(1, _BLOCK // len(state))
    if not spec.continuous_time:
        for done in range(0, steps // thin, rows):
            block = simulator.run(state, thin * np.arange(1.0, min(rows, steps // thin - done) + 1), rng).states
            state = block[-1]
            yield block
        return
    updates, now, done, idle = _timed_updates(spec, simulator), 0.0, 0, 0
    while done < steps:
        times, states = updates(state, min(rows, max(steps - done, idle)), rng)
        moved = (np.diff(states, axis=0, prepend=state[None]) != 0).any(axis=1) | np.isinf(times)
        jumps = np.column_stack([now + times, states])[moved][: steps - done]
        yield jumps[(thin - 1 - done) % thin :: thin]
        now, state, done, idle = now + times[-1], states[-1], done + len(jumps), 0 if len(jumps) else idle + len(times)
        if idle > _PATIENCE:
            raise LimitError(f"the chain made no jump in {_PATIENCE:,} tries; start elsewhere", spec.location)


def _timed_updates(spec: Spec, simulator: Simulator) -> _Updates:
    if isinstance(simulator, MoveSampler):
        return simulator.timed_updates
    plain = simulator_for(replace(spec, lazy=Fraction(0), continuous_time=False))

    def updates(state: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        times = np.cumsum(rng.standard_exponential(count)) / float(1 - spec.lazy)
        return times, plain.run(state, np.arange(1.0, count + 1), rng).states

    return updates
