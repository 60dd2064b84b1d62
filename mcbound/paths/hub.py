"""Hub paths: through the centre, which is the first of the states with most neighbours."""

import numpy as np

from mcbound.models.finite_chain import Edges, FiniteChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.logspace import log_add, log_cumsum, scan_depth
from mcbound.paths.system import Loads, PathSystem


class Hub(PathSystem):
    """The paths through one centre."""

    name = "hub"

    def __init__(self, chain: FiniteChain, edges: Edges) -> None:
        super().__init__(chain, edges)
        centre = int(np.argmax(np.diff(edges.indptr) + np.bincount(edges.heads, minlength=chain.size)))
        leaves = np.delete(np.arange(chain.size), centre)
        centres = np.full_like(leaves, centre)
        self.inward, self.outward = self.require(leaves, centres), self.require(centres, leaves)
        self.leaf_mass = self.log_pi[leaves]
        self.plain = np.full(len(edges.heads), -np.inf)
        self.plain[self.inward] = self.plain[self.outward] = self.leaf_mass + _others(self.log_pi)[leaves]

    @property
    def seconds(self) -> float:
        """About how long `loads` takes."""
        return 5e-4 + 1.5e-7 * len(self.log_pi)

    def loads(self, log_lengths: Floats) -> Loads:
        """The loads for these lengths."""
        weighted = self.plain + log_lengths
        for own, other in (self.inward, self.outward), (self.outward, self.inward):
            onward = self.leaf_mass + _others(self.leaf_mass + log_lengths[other])
            weighted[own] = log_add(weighted[own], onward)
        return Loads(self.plain, weighted, self.rounding(scan_depth(len(log_lengths)) + 20, log_lengths))


def _others(logs: Floats) -> Floats:
    """The sum of all entries but each one, without subtracting."""
    padded = np.concatenate(([-np.inf], logs, [-np.inf]))
    return log_add(log_cumsum(padded[:-2]), log_cumsum(padded[:1:-1])[::-1])
