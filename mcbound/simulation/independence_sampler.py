"""Metropolis samplers whose proposal does not depend on the state. Proposals are drawn and weighed in blocks."""

import numpy as np

from mcbound.errors import LimitError
from mcbound.formula.logarithms import log_density
from mcbound.numerics.arrays import Floats, Ints
from mcbound.simulation.compiled_chain import CompiledChain
from mcbound.simulation.independent_draws import draws_from
from mcbound.simulation.native import compiled
from mcbound.spec.model import Density, MetropolisSpec, Spec

_BLOCK = 1 << 18
_PATIENCE = 1000
"""The draws that may fall outside the space for each that falls inside."""


@compiled
def _held(weights: Floats, log_u: Floats, rows: Ints) -> None:
    """Write the row that is held after each offer. Row 0 is the start."""
    rows[0] = 0
    for k in range(1, len(weights)):
        rows[k] = k if log_u[k - 1] < weights[k] - weights[rows[k - 1]] else rows[k - 1]


class IndependenceSampler(CompiledChain):
    """A pair is offered the same states, and one uniform decides on both."""

    def __init__(self, spec: Spec, chain: MetropolisSpec, density: Density) -> None:
        super().__init__(spec, chain.space, chain.target)
        program, where, log = self.whole
        self._entries = [where, log, program.add(log_density(density.formula.expr, density.is_log))]
        self._density, self._draw = density, draws_from(density, chain.space)
        self.update_cost = 2e-7 * len(self.names) + sum(program.costs.values())

    @property
    def _chunk(self) -> int:
        return min(super()._chunk, 1 + _BLOCK // len(self.names))

    def _weighed(self, states: Floats) -> tuple[Floats, Floats]:
        """Those of the states that are in the space, and the log of the target over the proposal at each."""
        states = states[self.in_ranges(states)]
        found = self.whole[0].evaluate(self._entries, states)
        states, (kept, target, proposal) = states[found[:, 0] != 0], found[found[:, 0] != 0].T
        for row in np.flatnonzero(~(kept * target < np.inf))[:1]:
            raise self.bad_state(states[row])
        for row in np.flatnonzero(np.isnan(proposal))[:1]:
            raise self.undefined("the proposal", self._density.formula, states[row])
        return states, np.where(target > -np.inf, target - np.maximum(proposal, -1e300), -np.inf)

    def _offers(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        parts, found, tries = [self._weighed(self._draw(count, rng))], 0, count
        while (found := found + len(parts[-1][1])) < count:
            if tries > _PATIENCE * (found + 100):
                message = "almost every draw from the proposal falls outside the space; use a local proposal"
                raise LimitError(message, self._density.formula.location)
            parts.append(self._weighed(self._draw(more := min(max(tries, 64), self._chunk), rng)))
            tries += more
        return np.vstack([part[0] for part in parts])[:count], np.hstack([part[1] for part in parts])[:count]

    def _rows(self, state: Floats, weights: Floats, log_u: Floats) -> Ints:
        if not len(own := self._weighed(state[None])[1]) or own[0] == -np.inf:
            raise self.bad_state(state)
        _held(np.append(own, weights), log_u, rows := np.empty(len(weights) + 1, np.int64))
        return rows

    def advance(self, state: Floats, gaps: Ints, out: Floats, rng: np.random.Generator) -> tuple[int, int]:
        """Make each number of updates in turn, and write the state after it."""
        offers, weights = self._offers(int(gaps.sum()), rng)
        rows = self._rows(state, weights, -rng.standard_exponential(len(weights)))
        out[:] = np.vstack([state, offers])[rows[np.cumsum(gaps)]]
        return len(weights), int(np.count_nonzero(np.diff(rows)))

    def couple(self, x: Floats, y: Floats, count: int, rng: np.random.Generator) -> int:
        """Update two states in place. Return the updates until they met, or else 0."""
        done = 0
        while done < count:
            offers, weights = self._offers(min(count - done, done + 32), rng)
            log_u = -rng.standard_exponential(len(weights))
            a, b = (np.vstack([state, offers])[self._rows(state, weights, log_u)] for state in (x, y))
            met = int((a == b).all(axis=1).argmax())
            x[:], y[:] = a[met or -1], b[met or -1]
            if met:
                return done + met
            done += len(weights)
        return 0
