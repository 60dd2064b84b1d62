"""Find witnesses for a first passage on an infinite space: a list of states, and a function that holds outside it."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mcbound.enclosure.infimum import supremum
from mcbound.formula.expr import ZERO, choose, every
from mcbound.job import Job
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.projection import Projection
from mcbound.numerics.arrays import Floats, Ints
from mcbound.results import Fact
from mcbound.search.countable.core_search import bound_cost, evenly, frame_of
from mcbound.search.countable.escape_search import find_escape
from mcbound.search.countable.lyapunov_polynomial import LyapunovSearch
from mcbound.search.countable.margin_program import decimal
from mcbound.spec.model import Formula
from mcbound.theorems.countable import drift_inequality, transience
from mcbound.theorems.countable.hitting_cost import HittingCost
from mcbound.theorems.countable.projected_passage import Witness
from mcbound.truncations.growth import CHEAP, FINE, MOST_STATES, Grown, grow
from mcbound.truncations.passage_lists import Ways
from mcbound.truncations.regeneration import around

_FEW = 1000
"""The states to list before asking whether the chain escapes."""
_COARSE = 1e-6
"""A list may grow past the cheap size until it is within this tolerance."""
_FAINT = 1e-14
"""With no bound on the time from outside, a list must lose no more than this before its time is believed."""


@dataclass(frozen=True, eq=False)
class PassageWitness:
    """A witness, with how its list was measured, and the relative errors that the measure suggests."""

    witness: Witness
    ways: Ways
    grown: Grown
    time_error: float


@dataclass(frozen=True, eq=False)
class PassageSearch:
    """The search for one set and one start."""

    generator: FormulaGenerator
    valid: Fact
    ways: Ways
    starts: Ints
    lyapunov: Formula | None
    known: drift_inequality.Witness | None
    """A drift inequality that holds on the whole space."""
    job: Job

    def run(self) -> PassageWitness:
        """Return the best witness that is found."""
        ways = self.ways
        grown = grow(around(self.generator, self.starts, self.job), ways, FINE, _FEW, self.starts, self.job)
        if grown.traffic.error > FINE and not self.known and (escape := self._escape()):
            ways = ways.weighted(lambda listed: np.minimum(listed.values(escape.h).hi, 1.0))
            grown = self._grown(grown.projection, ways)
            if ways.may_leave(grown.projection):
                return PassageWitness(Witness(grown.projection, escape=escape), ways, grown, math.inf)
        if grown.traffic.error > FINE:
            grown = self._grown(grown.projection, ways)
        sets, seen = ways.visits(listed := grown.projection)
        is_sure = sets.sure[ways.law(listed) > 0].all()
        if not ways.may_leave(listed):
            return PassageWitness(Witness(listed), ways, grown, 0.0)
        if is_sure and (cost := self._cost(listed, seen[:-1])):
            time = max(float(seen[sets.on_the_way] @ (1 / listed.edges.leaving[sets.on_the_way])), 1e-300)
            ways = ways.weighted(lambda listed: 1 + cost.at(listed) / float(cost.drift.least) / time)
            grown = self._grown(listed, ways)
            return PassageWitness(Witness(grown.projection, cost), ways, grown, grown.traffic.error)
        if is_sure and grown.traffic.error <= FINE:
            grown = grow(listed, ways, _FAINT, 3 * CHEAP, self.starts, self.job)
        return PassageWitness(
            Witness(grown.projection), ways, grown, _COARSE if grown.traffic.error <= _FAINT else math.inf
        )

    def _grown(self, first: Projection, ways: Ways) -> Grown:
        grown = grow(first, ways, FINE, CHEAP, self.starts, self.job)
        most = MOST_STATES * self.job.effort
        while (error := grown.traffic.error) > _COARSE and (size := len(grown.projection)) < 0.8 * most:
            grown = grow(grown.projection, ways, _COARSE, min(most, 2 * size + 100), self.starts, self.job)
            # An error that falls only as a power, as on a balanced walk, does not repay a longer list.
            if len(grown.projection) <= size or error / 4 < grown.traffic.error < 1e-2:
                break
        return grown

    def _escape(self) -> transience.Witness | None:
        """A W that shows the chain to escape, with its level raised above the set."""
        if (found := find_escape(self.generator, self.job)) is None:
            return None
        escape, inside = found.witness, every([self.generator.is_state, self.ways.target.expr])
        top = supremum(choose(inside, escape.w.expr, escape.level), self.generator.box, slack=0.1, boxes=2000)
        return replace(escape, level=decimal(top + 0.1 + 1e-3 * abs(top), 5)) if top < math.inf else None

    def _drifts(self, listed: Projection, seen: Floats) -> Iterator[drift_inequality.Witness]:
        """Drift inequalities on the whole space, and then off the set only."""
        yield from [self.known] if self.known else []
        for exempt in (ZERO, self.ways.target.expr)[bool(self.known) :]:
            search = LyapunovSearch(frame_of(listed, seen), [], Job(effort=self.job.effort), exempt)
            yield from itertools.islice(search.witnesses(self.lyapunov), 1)

    def _cost(self, listed: Projection, seen: Floats) -> HittingCost | None:
        def from_core(core: Ints) -> Ways:
            return replace(self.ways, start=partial(evenly, core))

        costs = (
            bound_cost(listed, self.valid, d, from_core, self.ways.hit, self.job) for d in self._drifts(listed, seen)
        )
        return next(filter(None, costs), None)
