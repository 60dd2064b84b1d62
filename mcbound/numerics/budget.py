"""What the numerical methods need to know of a job."""

from typing import Protocol


class Budget(Protocol):
    """The part of a Job that says what a step may spend."""

    @property
    def effort(self) -> float:
        """Multiplies the time and memory that any one step may take."""

    def stage(self, text: str) -> None:
        """Say what is being worked on now."""

    def effort_for(self, seconds: float, gigabytes: float = 0.0) -> float:
        """The effort that a step of this cost needs."""

    def affords(self, what: str, seconds: float, gigabytes: float = 0.0) -> bool:
        """Whether a step fits the budget. If not, a note says how to ask for it."""


def fits(job: Budget, seconds: float, gigabytes: float = 0.0) -> bool:
    """Whether a step fits the budget. It leaves no note, so it suits a method that has a fallback."""
    return job.effort_for(seconds, gigabytes) <= job.effort


def allowance(job: Budget) -> float:
    """The seconds that one step may take."""
    return job.effort / job.effort_for(1.0)


def step_seconds(size: int, operations: float) -> float:
    """The seconds of one step of a Krylov method, whose product takes so many operations."""
    return 2e-5 + 3e-9 * size + 1e-9 * operations
