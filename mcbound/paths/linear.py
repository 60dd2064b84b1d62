"""Linear paths: through every state that lies between the ends."""

import numpy as np

from mcbound.models.finite_chain import Edges, FiniteChain
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.logspace import log_add, log_cumsum, scan_depth
from mcbound.paths.system import Loads, PathSystem


class Linear(PathSystem):
    """The paths through consecutive states."""

    name = "linear"

    def __init__(self, chain: FiniteChain, edges: Edges) -> None:
        super().__init__(chain, edges)
        self.up: Ints | slice = slice(0, None, 2)
        self.down: Ints | slice = slice(1, None, 2)
        if edges.line is None:
            lower = np.arange(chain.size - 1)
            self.up, self.down = self.require(lower, lower + 1), self.require(lower + 1, lower)
        self.below = log_cumsum(self.log_pi[:-1])
        self.above = log_cumsum(self.log_pi[:0:-1])[::-1]
        self.plain = np.full(len(edges.heads), -np.inf)
        self.plain[self.up] = self.plain[self.down] = self.below + self.above

    @property
    def seconds(self) -> float:
        """About how long `loads` takes."""
        return 3e-4 + 8e-8 * len(self.log_pi)

    def loads(self, log_lengths: Floats) -> Loads:
        """The loads for these lengths."""
        up, down = log_lengths[self.up], log_lengths[self.down]
        weighted = np.full(len(log_lengths), -np.inf)
        weighted[self.up] = one_way = self._one_way(up)
        weighted[self.down] = one_way if np.array_equal(up, down) else self._one_way(down)
        return Loads(self.plain, weighted, self.rounding(3 * scan_depth(len(up)) + 3, log_lengths))

    def _one_way(self, log_lengths: Floats) -> Floats:
        """Edges i <= j are both crossed by the pairs with one end below i and the other above j."""
        load = log_cumsum(log_lengths + self.below)
        load += self.above
        later = log_cumsum((log_lengths + self.above)[:0:-1])[::-1]
        later += self.below[:-1]
        load[:-1] = log_add(load[:-1], later)
        return load
