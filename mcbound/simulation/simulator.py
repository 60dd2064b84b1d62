"""What every simulator offers. A state is an array of floats, one for each axis, on integers too."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mcbound.errors import InputError
from mcbound.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class Run:
    """A run's states at the times that were asked for, one a row, and the count of its proposals."""

    states: Floats
    proposed: int = 0
    accepted: int = 0


class StepFault(InputError):
    """A statement had no valid result in a step from `state`."""

    state: Floats
    is_overflow = False
    """Whether the numbers had grown or shrunk past what floats hold, so that the statement may be blameless."""


class Simulator(Protocol):
    """A chain that can be run, with `lazy` applied. Time is in steps, unless it is continuous.

    The methods release the GIL and change no shared state, so threads may call them at once, each with its own
    generator. They raise InputError, with the state, where a formula has no valid value.
    """

    @property
    def names(self) -> tuple[str, ...]:
        """The axes' names."""

    @property
    def cost(self) -> float:
        """The seconds that one unit of time takes on one core, from a count of operations."""

    @property
    def no_coupling(self) -> str | None:
        """Why `meet` cannot be used, as a clause, or None if it can."""

    def run(self, start: Floats, times: Floats, rng: np.random.Generator) -> Run:
        """Run from a state, and record the state at each of these rising times."""

    def meet(self, x: Floats, y: Floats, limit: float, rng: np.random.Generator) -> float:
        """Move two states in place under a coupling. Return the time at which they meet, or inf if not by `limit`."""

    def log_target(self, states: Floats) -> Floats:
        """Return the log target at each row: -inf outside the space, NaN where undefined, and 0 if there is none."""

    def check(self, state: Floats) -> None:
        """Raise InputError unless the chain can start at this state."""

    def observe(self, states: Floats) -> Floats:
        """Return a row for each state, with a column for each of the spec's observables."""
