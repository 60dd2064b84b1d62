"""Symmetric coordinate paths: the coordinate path from the lexicographically smaller end, walked either way.

These can stay inside a space that is no box, such as the triangle j <= i.
"""

import numpy as np

from mcbound.numerics.arrays import Floats
from mcbound.numerics.logspace import log_add
from mcbound.paths.coordinate import Coordinate
from mcbound.paths.system import Loads


class CoordinateSymmetric(Coordinate):
    """The coordinate paths that both orders of a pair share."""

    name = "coordinate-symmetric"
    ascending = True

    def loads(self, log_lengths: Floats) -> Loads:
        """The loads for these lengths."""
        there = super().loads(log_lengths)
        turned = self._turn(log_lengths, 0.0)
        back = there if np.array_equal(turned, log_lengths) else super().loads(turned)
        return Loads(
            log_add(there.plain, self._turn(back.plain, -np.inf)),
            log_add(there.weighted, self._turn(back.weighted, -np.inf)),
            max(there.error, back.error) + self.rounding(1, log_lengths),
        )

    def _turn(self, values: Floats, absent: float) -> Floats:
        """Exchange the values on each unit step and its reverse."""
        values = np.append(values, absent)
        turned = values.copy()
        for up, down in self.steps:
            turned[up], turned[down] = values[down], values[up]
        return turned[:-1]
