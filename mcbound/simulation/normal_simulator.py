"""Runs of a Gibbs sampler on a normal target, whose conditional laws are known."""

import math

import numpy as np
from scipy.sparse import csr_array

from mcbound.errors import InputError
from mcbound.formula.floats import evaluate
from mcbound.hypotheses.reals.normal_precision import positive_precision
from mcbound.models.samplers.normal_gibbs import NormalGibbs
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.jit import kernel
from mcbound.simulation.simulator import Run
from mcbound.spec.model import Spec

_NEAR = 0.2
"""The sum of the coordinates' differences, in conditional standard deviations, below which a pair tries to meet."""
_DRAWS = 1 << 16


class NormalSimulator:
    """A Simulator. It works on the state less the mode, in units of the conditional standard deviations."""

    no_coupling = None

    def __init__(self, spec: Spec, chain: NormalGibbs) -> None:
        positive_precision(chain, spec.location)
        self.names, self._chain, self._observed = chain.names, chain, list(spec.observe.values())
        self._scales, self._size = chain.scales.mid, len(chain.names)
        weights = np.where(np.abs(chain.precision.mid) > 1e-100, -chain.precision.mid, 0.0)
        np.fill_diagonal(weights, 0.0)
        self._weights = csr_array(weights)
        self._rows = self._weights.indptr, self._weights.indices, self._weights.data
        self._updates, self._work = self._size if chain.sweeps else 1, 3 + self._weights.nnz / self._size
        self.cost = float(chain.rate) * self._updates * (3e-8 + 1.5e-9 * self._work)

    def run(self, start: Floats, times: Floats, rng: np.random.Generator) -> Run:
        """Run from a state, and record the state at each of these rising times."""
        spans, rate = np.diff(times, prepend=0.0), float(self._chain.rate)
        steps = rng.poisson(spans * rate) if self._chain.continuous_time else rng.binomial(spans.astype(np.int64), rate)
        marks, states = np.cumsum(steps) * self._updates, np.empty((len(times), self._size))
        y, total = self._inward(start), int(marks[-1]) if len(marks) else 0
        states[marks == 0] = y
        for done in range(0, total, _DRAWS):
            count = min(_DRAWS, total - done)
            first, last = np.searchsorted(marks, [done, done + count], side="right")
            draws = self._sites(done, count, rng), rng.standard_normal(count)
            kernel(_update, count * self._work)(y, *self._rows, *draws, marks[first:last] - done, states[first:last])
        return Run(np.where(marks[:, None] == 0, start, self._outward(states)))

    def meet(self, x: Floats, y: Floats, limit: float, rng: np.random.Generator) -> float:
        """Move two states in place on the same noise until they are near, and then under maximal couplings."""
        if np.array_equal(x, y):
            return 0.0
        first, second, rate, time, count = self._inward(x), self._inward(y), float(self._chain.rate), 0.0, 16
        while time < limit:
            count = min(2 * count, max(1, _DRAWS // self._updates))
            waits = rng.exponential(1 / rate, count) if self._chain.continuous_time else rng.geometric(rate, count)
            times = time + np.cumsum(waits)
            size = int(np.count_nonzero(times <= limit)) * self._updates
            draws = self._sites(0, size, rng), rng.standard_normal(size), rng.standard_exponential(size)
            used = kernel(_couple, 2 * size * self._work)(first, second, *self._rows, *draws, self._updates)
            x[:], y[:] = self._outward(first), self._outward(second)
            if used:
                return float(times[used // self._updates - 1])
            time = float(times[-1])
        return math.inf

    def check(self, state: Floats) -> None:
        """Accept any state, since the target is positive everywhere."""

    def log_target(self, states: Floats) -> Floats:
        """Return the log target at each row, less that at the mode."""
        y = self._inward(states)
        return np.asarray((y * ((self._weights @ y.T).T - y)).sum(axis=1) / 2)

    def observe(self, states: Floats) -> Floats:
        """Return a row for each state, with a column for each observable."""
        columns, found = dict(zip(self.names, states.T, strict=True)), np.empty((len(states), len(self._observed)))
        for k, formula in enumerate(self._observed):
            found[:, k] = evaluate(formula.expr, columns)
            if not np.isfinite(found[:, k]).all():
                state = states[np.argmin(np.isfinite(found[:, k]))]
                where = np.array2string(state, precision=6, separator=", ", threshold=8)
                raise InputError(f"`{formula.text}` has no finite value at the state {where}", formula.location)
        return found

    def _inward(self, states: Floats) -> Floats:
        return np.asarray(states * self._scales - self._chain.centre)

    def _outward(self, states: Floats) -> Floats:
        return np.asarray((states + self._chain.centre) / self._scales)

    def _sites(self, done: int, count: int, rng: np.random.Generator) -> Ints:
        return (
            np.arange(done, done + count) % self._size if self._chain.sweeps else rng.integers(self._size, size=count)
        )


def _update(
    y: Floats, rows: Ints, columns: Ints, weights: Floats, sites: Ints, noise: Floats, marks: Ints, states: Floats
) -> None:
    """Update these sites in turn, and record the state after each count of updates in `marks`."""
    row = 0
    for k in range(len(sites)):
        mean = 0.0
        for entry in range(rows[sites[k]], rows[sites[k] + 1]):
            mean += weights[entry] * y[columns[entry]]
        y[sites[k]] = mean + noise[k]
        while row < len(marks) and marks[row] == k + 1:
            for axis in range(len(y)):
                states[row, axis] = y[axis]
            row += 1


def _couple(
    x: Floats,
    y: Floats,
    rows: Ints,
    columns: Ints,
    weights: Floats,
    sites: Ints,
    noise: Floats,
    levels: Floats,
    step: int,
) -> int:
    """Return the updates after which the states agree at the end of a step, or 0. A failed try is reflected."""
    apart, unequal = 0.0, 0
    for axis in range(len(x)):
        apart, unequal = apart + abs(x[axis] - y[axis]), unequal + int(x[axis] != y[axis])
    for k in range(len(sites)):
        site, ours, theirs = sites[k], 0.0, 0.0
        for entry in range(rows[site], rows[site + 1]):
            ours, theirs = ours + weights[entry] * x[columns[entry]], theirs + weights[entry] * y[columns[entry]]
        new, other = ours + noise[k], theirs + noise[k]
        if apart < _NEAR:
            other = new if (new - theirs) ** 2 - noise[k] ** 2 <= 2 * levels[k] else theirs - noise[k]
        apart += abs(new - other) - abs(x[site] - y[site])
        unequal += int(new != other) - int(x[site] != y[site])
        x[site], y[site] = new, other
        if unequal == 0 and (k + 1) % step == 0:
            return k + 1
    return 0
