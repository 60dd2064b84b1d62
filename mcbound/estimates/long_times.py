"""Distances and mixing times that are too long to step, estimated from the slow eigenvalues."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from mcbound.estimates.estimate import Estimate
from mcbound.estimates.slow_modes import DIMENSIONS, Resolvent, SlowModes, Unsettled
from mcbound.job import SECONDS, Job
from mcbound.models.elimination_order import ordering_of
from mcbound.models.finite_chain import FiniteChain, Law
from mcbound.numerics.arrays import Floats
from mcbound.numerics.budget import fits
from mcbound.numerics.ordering import GTH, Ordering

_TOLERANCE = 1e-7
"""The error allowed to a law, in total mass."""

_SETTLED = 1e-3
"""The relative error past which a figure is left out."""

_RATIO = 32
"""One resolvent serves the times from 4 to 4 * _RATIO times its own."""

_SHORTEST = 1000
"""Fewer steps than this are not a long time."""

_MOST_MODES = 32


class LongTimes:
    """The estimates for one chain, from a start or from the worst. Each is None where it cannot be trusted.

    `relaxation` is a guess at the relaxation time, from which the search for a mixing time sets out.
    """

    def __init__(self, chain: FiniteChain, start: Law | None, relaxation: float, job: Job) -> None:
        self.chain, self.start, self.job, self._relaxation = chain, start, job, relaxation
        self.worst_start = int(chain.log_pi.argmin())
        """The start that was farthest when last all were compared."""
        self._resolvents: dict[int, Resolvent] = {}
        self._runs: dict[tuple[int, str, int], SlowModes] = {}
        self._spent = 0.0

    def distance(self, time: int | Fraction) -> Estimate | None:
        """Return the distance at a time."""
        try:
            found = self._distance(float(min(time, 10**290)))
        except Unsettled:
            return None
        return found if found.error <= _SETTLED * found.value else None

    def mixing_time(self, epsilon: Fraction) -> Estimate | None:
        """Return the time at which the distance falls to epsilon."""
        level = float(epsilon)
        try:
            for _ in range(6):
                time = self._crossing(level)
                if (found := self._distance(time)).value <= level * (1 + 1e-5) + found.error:
                    break
            else:
                return None
            # On a plateau a small error in the distance is a large one in the time.
            fall = (self._tracked(0.99 * time).value - self._tracked(1.01 * time).value) / 0.02
        except Unsettled:
            return None
        if not (error := found.error + abs(found.value - level)) <= _SETTLED * fall:
            return None
        if self.chain.continuous_time:
            return Estimate(time, time * error / fall)
        return Estimate(math.ceil(time), time * error / fall + 1)

    def _crossing(self, level: float) -> float:
        """When the tracked start comes within the level."""
        from scipy.optimize import brentq

        time = self._relaxation
        # At the relaxation time some start is 1/(2e) away, so one that is far nearer misses the slowest mode.
        if self.start is None and self._tracked(time).value < 0.1:
            former = self.worst_start
            if self._distance(time).value < 0.1:  # Then the guess was too long to tell the starts apart.
                self.worst_start = former
        step = 2.0 if self._tracked(time).value >= level else 0.5
        while (self._tracked(step * time).value >= level) == (step > 1):
            time *= step
        return time * float(brentq(lambda x: self._tracked(x * time).value - level, 1.0, step, xtol=1e-9))

    def _distance(self, time: float) -> Estimate:
        error = self._compare_starts(time) if self.start is None else 0.0
        return self._tracked(time).widened(error)

    def _tracked(self, time: float) -> Estimate:
        key = (self._level(time), "start", self.worst_start)
        if key not in self._runs:
            law = np.exp(self.start.log_mass) if self.start else 1.0 * (np.arange(self.chain.size) == self.worst_start)
            self._runs[key] = self._run(key[0], law - self.chain.pi, True)
        deviation, error = self._runs[key].at(time, _TOLERANCE, self._frequency(time))
        if not np.minimum(deviation + self.chain.pi, 0.0).sum() >= -10 * _TOLERANCE:
            raise Unsettled
        return Estimate(min(1.0, float(np.abs(deviation).sum()) / 2), error + 1e-10)

    def _compare_starts(self, time: float) -> float:
        """Track the farthest start, and return how much farther another may be.

        All the laws lie near a space of few dimensions. Random mixtures of the starts span it once a fresh one adds
        nothing, and moving its basis as functions gives every start's coordinates.
        """
        level, pi, basis = self._level(time), self.chain.pi, np.zeros((0, self.chain.size))
        tolerance, quiet, frequency = 100 * _TOLERANCE, 0, self._frequency(time)
        for seed in range(_MOST_MODES):
            if (key := (level, "mixture", seed)) not in self._runs:
                mixture = np.random.default_rng(seed).normal(size=len(pi))
                self._runs[key] = self._run(level, mixture - mixture.sum() * pi, True)
            rest = self._runs[key].at(time, tolerance / 3, frequency)[0]
            for _ in range(2):
                rest = rest - (basis @ rest) @ basis
            if np.abs(rest).sum() > tolerance:
                basis = np.vstack([basis, rest / np.linalg.norm(rest)])
            elif (quiet := quiet + 1) == 2:
                break
        else:
            raise Unsettled
        if len(basis):
            runs = ((self._run(level, f - pi @ f, False), tolerance / np.abs(f).sum()) for f in basis)
            moved = [run.at(time, allowed, frequency)[0] for run, allowed in runs]
            self.worst_start = _farthest(np.column_stack(moved), basis, tolerance)
        return tolerance / 2

    def _level(self, time: float) -> int:
        edges = self.chain.edges
        if edges is None or not (time < 1e280 and time * max(edges.leaving.max(), 0.0) > _SHORTEST):
            raise Unsettled
        # A mode that flips its sign at each step is fast to R, so holding must be seen to damp it.
        if self.chain.holding is not None and self._flipping * time < 100:
            raise Unsettled
        return math.floor(math.log(time / self._relaxation, _RATIO) + 0.5)

    def _frequency(self, time: float) -> float:
        """The fastest that a mode can turn, in radians per unit of time, and still matter at this time."""
        chain, decay = self.chain, -math.log(_TOLERANCE) / time
        assert chain.edges is not None
        if self._has_real_spectrum:
            return 0.0
        # The eigenvalues lie in Gershgorin's disc, and in the sector that Dmitriev and Dynkin give for so many states.
        rate, sector = float(chain.edges.leaving.max()), decay * chain.size
        if chain.continuous_time:
            return min(math.sqrt(2 * rate * decay), sector)
        disc = math.sqrt(2 * rate * decay / chain.least_holding) if chain.least_holding else math.inf
        if disc * chain.size < 1:  # Otherwise a mode may last by lying near a root of unity.
            return min(disc, sector)
        return min(2 * disc, 0.2 if self._flipping == math.inf else math.pi)

    @cached_property
    def _has_real_spectrum(self) -> bool:
        """Whether the chain is tridiagonal, or reversible with no transient state, of which balance says nothing."""
        chain, edges = self.chain, self.chain.edges
        assert edges is not None
        is_balanced = chain.reversible.holds and chain.log_pi.min() > -math.inf
        return bool(is_balanced or np.abs(edges.heads - edges.tails).max() == 1)

    @cached_property
    def _flipping(self) -> float:
        """A rate at which modes of short period die: the least holding, or inf if stepping shows none to be left."""
        chain, rng = self.chain, np.random.default_rng(0)
        assert chain.edges is not None and chain.holding is not None
        if chain.least_holding > 1e-3 or not fits(self.job, 1e-4 * len(chain.edges.heads)):
            return chain.least_holding
        mass, arrivals = rng.normal(size=chain.size), chain.edges.rates.T.tocsr()
        for step in range(_SHORTEST):
            mass = arrivals @ mass + (chain.holding - (step >= _SHORTEST - 8)) * mass
        return math.inf if np.abs(mass).sum() < 1e-8 else chain.least_holding

    @cached_property
    def _ordering(self) -> Ordering:
        assert self.chain.edges is not None
        return ordering_of(self.chain.edges)

    def _run(self, level: int, vector: Floats, is_mass: bool) -> SlowModes:
        if level not in self._resolvents:
            seconds, gigabytes = self._ordering.cost(GTH, self.job)
            self._spend(seconds, gigabytes * (len(self._resolvents) + 1))
            scale = self._relaxation * float(_RATIO) ** (level - 0.5) / 4
            self._resolvents[level] = Resolvent(self.chain, scale, self._ordering.order)
        self._spend(DIMENSIONS[2] * self._ordering.solve_seconds, 8e-9 * DIMENSIONS[3] * len(vector) * len(self._runs))
        return SlowModes(self._resolvents[level], vector, is_mass)

    def _spend(self, seconds: float, gigabytes: float) -> None:
        if self._spent + seconds > self.job.effort * SECONDS / 2 or not fits(self.job, 0.0, 2 * gigabytes):
            raise Unsettled
        self._spent += seconds


def _farthest(coordinates: Floats, basis: Floats, tolerance: float) -> int:
    """The row of coordinates @ basis with the greatest L1 norm. The triangle inequality rules out most rows."""
    weights = np.abs(coordinates).max(axis=0) @ np.abs(basis) + 1e-300
    # By Cauchy-Schwarz, distances between these points bound the L1 distances between rows.
    points = coordinates @ np.linalg.qr((basis * np.sqrt(weights.sum() / weights)).T).R.T
    ceilings, best, norm = np.linalg.norm(points, axis=1), 0, 0.0
    for _ in range(500):
        if ceilings[row := int(ceilings.argmax())] <= norm + tolerance:
            return best
        found = float(np.abs(coordinates[row] @ basis).sum())
        best, norm = (row, found) if found > norm else (best, norm)
        ceilings = np.minimum(ceilings, found + np.linalg.norm(points - points[row], axis=1))
    raise Unsettled
