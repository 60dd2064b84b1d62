"""What the numerical methods need to know of a job."""

from typing import Protocol


class Budget(Protocol):
    @property
    def effort(self) -> float: ...

    def stage(self, text: str) -> None: ...

    def effort_for(self, seconds: float, gigabytes: float = 0.0) -> float: ...

    def affords(self, what: str, seconds: float, gigabytes: float = 0.0) -> bool: ...


def fits(job: Budget, seconds: float, gigabytes: float = 0.0) -> bool:
    """As `affords`, but without a note: for a method that has a fallback."""
    return job.effort_for(seconds, gigabytes) <= job.effort


def allowance(job: Budget) -> float:
    """The seconds that one step may take."""
    return job.effort / job.effort_for(1.0)


def step_seconds(size: int, operations: float) -> float:
    """The seconds of one step of a Krylov method, whose product takes so many operations."""
    return 2e-5 + 3e-9 * size + 1e-9 * operations
