"""Independent runs on all cores. Each has a random stream of its own, so the number of cores changes no result."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from mcbound.job import Job, cores
from mcbound.simulation.simulator import Simulator

T = TypeVar("T")

_BATCHES = 40
_OVERHEAD = 1e-4
"""The seconds that it takes to begin a run."""


@dataclass(frozen=True)
class Replicates:
    """A simulator, with the seed and the budget of a report."""

    simulator: Simulator
    seed: int
    continuous_time: bool
    job: Job

    def stream(self, what: str, index: int = 0) -> np.random.Generator:
        """Return the generator for one run of one task."""
        return np.random.default_rng([self.seed, zlib.crc32(what.encode()), index])

    def affordable(self, seconds: float, time: float, least: int, most: int, extra: float = 0.0) -> int:
        """Return how many runs of this length fit so many seconds of CPU, times the effort. Each costs `extra` too."""
        count = seconds * self.job.effort / (time * self.simulator.cost + extra + _OVERHEAD)
        return int(min(max(count, least), most * max(1.0, self.job.effort)))

    def longest(self, seconds: float, count: int) -> float:
        """Return the length at which this many runs take so many seconds of CPU, times the effort."""
        return self.rounded(seconds * self.job.effort / (count * self.simulator.cost))

    def rounded(self, time: float) -> float:
        """Return a time that the chain can run for."""
        return time if self.continuous_time else float(np.ceil(time))

    def each(self, what: str, count: int, work: Callable[[int, np.random.Generator], T]) -> list[T]:
        """Return the result of `work` for each index. `what` names the task in the progress line, and seeds it."""

        def batch(indices: range) -> list[T]:
            return [work(index, self.stream(what, index)) for index in indices]

        size, results = -(-count // _BATCHES), list[T]()
        pool = ThreadPoolExecutor(cores())
        try:
            for done in pool.map(batch, (range(k, min(k + size, count)) for k in range(0, count, size))):
                results += done
                self.job.stage(f"simulating {what}: {len(results):,} of {count:,}")
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return results
