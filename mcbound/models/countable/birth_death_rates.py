"""An irreducible birth-death chain on a range of integers, whatever kind it was written as."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.enclosure.rays import bounded, dies_out
from mcbound.enclosure.regions import Box, on_box
from mcbound.enclosure.series import FAR_STARTS, Series, series_by_ratio, series_of
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import UNDEFINED, Expr, nodes, shifted, substitute, var
from mcbound.models.countable.axis_weights import AxisWeights, evaluator_on, mirror_box, mirror_density
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift
from mcbound.numerics import interval as iv
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import running_sums
from mcbound.spec.model import Formula

UP, DOWN = (1,), (-1,)
HEAVY = "along a tail the rates inward are bounded and pi falls more slowly than any exponential"


def grows_fast(e: Expr) -> bool:
    """Whether a formula holds an exponential or a factorial."""
    return any(node.op in ("exp", "gamma") or (node.op == "pow" and node.args[1].variables) for node in nodes(e))


def _tamed(rate: Expr, box: Box) -> Expr:
    """Intervals see e^x/(1 + e^x) as inf/inf far out, so exponentials are cancelled first."""
    rate = on_box(rate, box)
    return cancel(rate) if grows_fast(rate) else rate


@dataclass(frozen=True)
class Tail:
    """The rates across the edges (x, x + 1), as formulas that hold for x in a box."""

    box: Box
    up: Expr
    down: Expr
    """From x + 1 to x."""
    log_odds: Expr
    """log pi(x + 1)/pi(x)."""

    def at(self, e: Expr, by: int) -> Expr:
        """A formula at x + by."""
        return shifted(e, {self.box.names[0]: by})


@dataclass(frozen=True, eq=False)
class BirthDeathRates(AxisWeights):
    """A birth-death chain with positive rates. Its weights are those of detailed balance."""

    walk: LatticeWalk

    @property
    def box(self) -> Box:  # type: ignore[override]
        """The range of states."""
        return self.walk.box

    @cached_property
    def mirrored(self) -> "BirthDeathRates":
        """The chain of -x."""
        walk, flip = self.walk, {self.name: -var(self.name)}
        moves: dict[Shift, Formula] = {
            (-by,): replace(rate, expr=substitute(rate.expr, flip)) for (by,), rate in walk.moves.items()
        }
        target = walk.target and mirror_density(walk.target, self.name)
        return BirthDeathRates(LatticeWalk(mirror_box(self.box), moves, target, walk.scale))

    def logs(self, first: int, last: int) -> Logs:
        """The log of pi on a window, up to a constant."""
        if self.walk.target:
            return evaluator_on(self.name, first, last).logs(self.walk.target)
        up, down = _listed(self, first, last)
        return Logs(*running_sums(np.concatenate([[0.0], up.values - down.values]), up.error + down.error))

    def log_rates(self, first: int, last: int) -> tuple[Interval, Interval]:
        """The log rates up and down across each edge of a window."""
        up, down = (logs.enclosure() for logs in _listed(self, first, last))
        if self.walk.target:
            logs = self.logs(first, last)
            target = logs.enclosure()
            change = target[1:] - target[:-1]
            up, down = iv.minimum(up, down + change), iv.minimum(down, up - change)
        scale = Interval.of(self.walk.scale).log()
        return up + scale, down + scale

    def series(self, start: float) -> Series:
        """The weights from `start` up."""
        if target := self.walk.target:
            return series_of(target.formula.expr, target.is_log, self.edges_from(start))
        return series_by_ratio(self.walk.listed(UP), self.walk.listed_back(UP), self.edges_from(start))

    def tail(self, start: float) -> Tail:
        """The rates on the edges from `start` up."""
        box, odds = self.edges_from(start), self.series(start).log_ratio
        up, down = self.walk.rates(UP, odds)
        return Tail(box, *((up, down) if self.walk.target else (_tamed(up, box), _tamed(down, box))), odds)

    def _far_starts(self) -> list[float]:
        return [start for start in FAR_STARTS if self.low < start and self.high == math.inf]

    @cached_property
    def far_tail(self) -> Tail | None:
        """The rates so far up that their limits show, or None if the range has an upper end."""
        return next(map(self.tail, self._far_starts()[1:]), None)

    @cached_property
    def is_heavy(self) -> bool:
        """Whether it is proved that the down rates stay bounded while pi falls more slowly than any exponential."""
        if (tail := self.far_tail) is None:
            return False
        return bounded(tail.down, tail.box) and dies_out(-self.series(tail.box.lo[0]).log_stride, tail.box)

    @cached_property
    def escapes(self) -> bool | None:
        """Whether the chain can run off upward: whether the resistances 1/(pi(x) b(x)) have a finite sum."""
        if self.high < math.inf:
            return False
        for tail in map(self.tail, self._far_starts()):
            if self.upper_tail_converges and bounded(tail.up, tail.box):
                return False
            # The resistances are at least those of the proposals, which a Metropolis chain only thins.
            walk, box = self.walk, tail.box
            if walk.target is None:
                verdict = series_by_ratio(walk.listed_back(UP), tail.at(walk.listed(UP), 1), box).converges()
                if verdict is not None:
                    return verdict
            else:
                proposals = series_of(walk.listed(UP), False, box)
                if Series(box, -tail.log_odds - proposals.log_ratio, UNDEFINED).converges() is False:
                    return False
        return None


@lru_cache(maxsize=2)
def _listed(rates: BirthDeathRates, first: int, last: int) -> tuple[Logs, Logs]:
    """The log rates as written, across each edge of a window. Its weights and its rates both need them."""
    up, down = evaluator_on(rates.name, first, last - 1), evaluator_on(rates.name, first + 1, last)
    return up.logs(rates.walk.moves[UP]), down.logs(rates.walk.moves[DOWN])
