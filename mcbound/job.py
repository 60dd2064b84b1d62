"""What one analysis was asked for, what it may spend, and what it has to tell the user."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field

PARTS = ("spectrum", "paths", "proof", "distance", "observe", "reach")

SECONDS = 30.0
GIGABYTES = 3.0


def cores() -> int:
    """Returns the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class Job:
    """The parts of the report that were asked for, the budget for them, and the notes gathered on the way."""

    only: frozenset[str] = frozenset(PARTS)
    effort: float = 1.0
    """Multiplies the time and memory that any one step may take."""
    detail: bool = False
    """Keep the arrays that plots and vector files need."""
    progress: Callable[[str], None] | None = None
    notes: list[str] = field(default_factory=list)

    def wants(self, *parts: str) -> bool:
        """Return whether any of these parts was asked for."""
        return not self.only.isdisjoint(parts)

    def note(self, text: str) -> None:
        """Add a note to the report, once."""
        if text not in self.notes:
            self.notes.append(text)

    def stage(self, text: str) -> None:
        """Say what is being worked on now."""
        if self.progress:
            self.progress(text)

    def effort_for(self, seconds: float, gigabytes: float = 0.0) -> float:
        """The effort that a step needs. Costs come from operation counts, never a clock, so runs repeat."""
        return max(seconds / SECONDS, gigabytes / GIGABYTES)

    def affords(self, what: str, seconds: float, gigabytes: float = 0.0) -> bool:
        """Whether a step fits the budget. If not, a note says how to ask for it."""
        needed = self.effort_for(seconds, gigabytes)
        if needed <= self.effort:
            self.stage(what)
            return True
        remedy = f"ask for it with --effort {math.ceil(needed)}" if needed < 1e4 else "it is out of reach"
        memory = f" and {gigabytes:.2g} GB" if gigabytes >= 1 else ""
        self.note(f"Skipped {what}: it would take about {seconds:.2g} s{memory}; {remedy}.")
        return False
