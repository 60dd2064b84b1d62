"""A Gibbs sampler on a grid of two coordinates, applied one coordinate at a time."""

import math
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array

from mcbound.numerics.arrays import Floats, Ints


class Sweep:
    error = math.inf

    def __init__(
        self, places: tuple[Ints, ...], log_pi: Floats, scan: Literal["random", "systematic"], pace: float
    ) -> None:
        self.scan, self.pace, self.cost = scan, pace, 12 * len(log_pi)
        self.updates = []
        """For each coordinate: the line on which each cell stays, and the law along each line."""
        cells, chances = np.arange(len(log_pi)), []
        for lines in places[::-1]:
            tops = np.full(lines.max() + 1, -math.inf)
            np.maximum.at(tops, lines, log_pi)
            weights = np.exp(log_pi - tops[lines])
            chances.append(weights / np.bincount(lines, weights)[lines])
            self.updates.append(
                (csr_array((np.ones(len(cells)), (lines, cells))), csr_array((chances[-1], (lines, cells))))
            )
        self.holding: Floats = 1 - pace + pace * (np.mean if scan == "random" else np.prod)(chances, axis=0)

    def push(self, law: Floats) -> Floats:
        return self._apply([(laws.T, lines) for lines, laws in self.updates], law)

    def pull(self, function: Floats) -> Floats:
        return self._apply([(lines.T, laws) for lines, laws in self.updates[::-1]], function)

    def _apply(self, factors: list[tuple[Any, Any]], values: Floats) -> Floats:
        (a, b), (c, d) = factors
        first = a @ (b @ values)
        moved = (first + c @ (d @ values)) / 2 if self.scan == "random" else c @ (d @ first)
        return np.asarray(self.pace * moved + (1 - self.pace) * values)
