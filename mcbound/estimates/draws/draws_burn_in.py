"""The simulated burn-in of a step of draws, which has no target in which to look for modes or for improper tails."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from mcbound.estimates.draws.dispersed_starts import Spread
from mcbound.estimates.draws.returning_runs import stranded_runs
from mcbound.estimates.samplers.burn_in import BurnIn, Settled, Unmixed
from mcbound.estimates.samplers.lagged_coupling import lagged_pairs
from mcbound.estimates.samplers.other_modes import Mode
from mcbound.estimates.samplers.statistic_distance import LowerCurve
from mcbound.numerics.arrays import Floats
from mcbound.simulation.draw_sampler import DrawSampler
from mcbound.simulation.simulator import StepFault

_NEARS = (0.5, math.inf, 3.0, 0.05)
"""The couplings that are tried, as values of `DrawSampler.near`."""
_RETURNS = 2.0
"""Seconds of CPU for the runs from dispersed starts."""


class DrawsBurnIn(BurnIn):
    """It takes the quickest of a few couplings, and demands that runs from dispersed starts come back."""

    share = 0.4
    _usual = math.inf
    """The first lag within which most pairs met."""

    @property
    def _sampler(self) -> DrawSampler:
        assert isinstance(self.replicates.simulator, DrawSampler)
        return self.replicates.simulator

    def _coupled(self) -> Settled:
        try:
            self._choose_coupling()
            return super()._coupled()
        except StepFault as fault:
            if not fault.is_overflow:
                raise
            where = self._sampler.spell(fault.state)
            why = f"a run left the range of floats in a step from {where}, so there may be no stationary law"
            raise Unmixed(why) from None

    def _choose_coupling(self) -> None:
        """The estimate uses fresh pairs, so the choice cannot flatter it."""
        tried = [replace(self.replicates, simulator=self._sampler.meeting_below(near)) for near in _NEARS]
        lag = self.replicates.rounded(min(8 / self._sampler.rate, self._longest))
        while True:
            count = self.replicates.affordable(0.03, 3 * lag, 8, 100)
            times = np.array([lagged_pairs(way, "couplings", self.starts[0], lag, lag, count).times for way in tried])
            met = np.isfinite(times).mean(axis=1).max()
            self._usual = min(self._usual, lag if met > 0.6 else math.inf)
            if met > 0.9 or 12 * lag > self._longest:
                self.replicates = tried[int((times.clip(max=2 * lag) ** 2).mean(axis=1).argmin())]
                return
            lag *= 3

    def _pilot_size(self, lag: float) -> int:
        """A few pairs of a null-recurrent chain may all meet by luck, so a lag far above the usual wait takes more."""
        fewest = super()._pilot_size(lag) * (5 if lag > 100 * self._usual else 1)
        return self.replicates.affordable(0.2, 2 * lag, fewest, 300)

    def _patience(self, lag: float) -> float:
        """A lag that could rise no further may never be long enough, so every pair must meet within it."""
        return lag if lag >= self._longest else super()._patience(lag)

    def _rivals(self, settled: Floats, time: float) -> list[Mode]:
        modes = stranded_runs(self.replicates, Spread(self._sampler, settled), time, _RETURNS)
        return modes + [Mode(start, math.inf, "an extreme state") for start in self.starts[1:]]

    def _refuse_improper(self, states: Floats) -> None:
        """There is no target."""

    @cached_property
    def _lower(self) -> LowerCurve | None:
        try:
            return super()._lower
        except StepFault as fault:
            if not fault.is_overflow:
                raise
            return None
