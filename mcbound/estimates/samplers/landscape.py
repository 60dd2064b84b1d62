"""A sampler's log target as a surface to explore, within a budget of evaluations."""

import numpy as np
from scipy.special import expit

from mcbound.formula.exact import to_float
from mcbound.numerics.arrays import Floats
from mcbound.simulation.simulator import Simulator
from mcbound.spec.model import GibbsSpec, Lattice, MetropolisSpec, Spec

_CALL = 1e-4
"""The seconds that the array work around one batch of evaluations takes."""
_ENTRY = 1.5e-8
"""The seconds to make one coordinate of one state."""


class Landscape:
    """The target about the states at which runs have settled.

    On reals a *point* is a state in free coordinates: the log of the distance to a range's one end, the logit
    between two ends, and otherwise the coordinate itself. Its *height* is its log density in those coordinates.
    """

    def __init__(self, spec: Spec, simulator: Simulator, settled: Floats, seconds: float) -> None:
        chain = spec.chain
        assert isinstance(chain, MetropolisSpec | GibbsSpec)
        self.chain, self.space, self.simulator, self.settled, self.left = (
            chain,
            chain.space,
            simulator,
            settled,
            seconds,
        )
        self.names = simulator.names
        self.size, self.whole = len(chain.space.axes), isinstance(chain.space, Lattice)
        if isinstance(chain.space, Lattice):
            ends = [(float(axis.low), float(axis.high)) for axis in chain.space.axes]
        else:
            ends = [
                (
                    -np.inf if axis.low is None else to_float(axis.low),
                    np.inf if axis.high is None else to_float(axis.high),
                )
                for axis in chain.space.axes
            ]
        self.low, self.high = np.array(ends).T
        self.unbounded = np.isinf(self.low) & np.isinf(self.high)
        self._two = np.flatnonzero(np.isfinite(self.low) & np.isfinite(self.high))
        self._one = np.flatnonzero(np.isfinite(self.low) != np.isfinite(self.high))
        self._side = np.where(np.isfinite(self.low), 1.0, -1.0)[self._one]
        self._end = np.where(np.isfinite(self.low), self.low, self.high)[self._one]
        self.farthest = np.full(self.size, np.inf)
        """A point has no height if a coordinate of its state passes this in size."""
        sweeps = isinstance(chain, GibbsSpec) and chain.scan == "systematic"
        by_site = not sweeps and (self.whole or isinstance(chain, GibbsSpec))
        self.sweep = (self.size if by_site else 1) / float(1 - spec.lazy)
        """The time in which a run updates every coordinate about once."""
        self.each = simulator.cost * self.sweep + _ENTRY * self.size
        """The seconds that one evaluation takes."""

    def affords(self, evaluations: float) -> bool:
        """Return whether the budget still holds so many evaluations."""
        return evaluations * self.each < self.left

    def log_target(self, states: Floats) -> Floats:
        """Return the log target along the last axis, with -inf wherever it has no finite value."""
        rows = np.ascontiguousarray(states.reshape(-1, self.size))
        self.left -= _CALL + len(rows) * self.each
        values = self.simulator.log_target(rows)
        return np.where(np.isfinite(values), values, -np.inf).reshape(states.shape[:-1])

    def states(self, points: Floats) -> Floats:
        """Return the states that these points stand for."""
        states, one, two = points.copy(), self._one, self._two
        states[..., one] = self._end + self._side * np.exp(points[..., one])
        states[..., two] = self.low[two] + (self.high - self.low)[two] * expit(points[..., two])
        return states

    def points(self, states: Floats) -> Floats:
        """Return the points for these states. One that is at or past an end is moved a little inside it."""
        points, one, two = states.copy(), self._one, self._two
        inward = self._side * (states[..., one] - self._end)
        points[..., one] = np.log(np.where(inward > 0, inward, 1e-3))
        share = (states[..., two] - self.low[two]) / (self.high - self.low)[two]
        share = np.where(share <= 0, 1e-3, np.where(share >= 1, 1 - 1e-3, share))
        points[..., two] = np.log(share) - np.log1p(-share)
        return points

    def height(self, points: Floats) -> Floats:
        """Return the height of each point, up to a constant."""
        logits = np.abs(points[..., self._two])
        jacobian = points[..., self._one].sum(-1) - (logits + 2 * np.log1p(np.exp(-logits))).sum(-1)
        heights = self.log_target(states := self.states(points)) + jacobian
        return np.where(np.isfinite(heights) & (np.abs(states) <= self.farthest).all(axis=-1), heights, -np.inf)

    def spread(self, rows: Floats) -> Floats:
        """Return each column's standard deviation, or a small stand-in where the runs never moved."""
        spread, size = rows.std(axis=0), np.abs(rows).max(axis=0)
        return np.where(spread > 1e-12 * size, spread, 1e-3 * np.where(size > 0, size, 1.0))


def brief(state: Floats) -> str:
    """Return a state's first few coordinates as text.

    >>> brief(np.array([12.0001, 1e-9, 3, 4, 5]))
    '[12, 0, 3, ...]'
    """
    first = state if len(state) <= 4 else state[:3]
    floor = 1e-6 * np.abs(state).max()
    shown = [f"{float(f'{x:.3g}') if abs(x) > floor else 0:g}" for x in first] + ["..."] * (len(first) < len(state))
    return f"[{', '.join(shown)}]"
