"""The search for witnesses to the gap of a birth-death chain, or of a product of them: windows, weights v and t."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.residues import on_residue, period_of
from mcbound.errors import McboundError
from mcbound.formula.expr import Expr
from mcbound.formula.logarithms import log_of
from mcbound.hypotheses.countable.facts import Facts
from mcbound.job import Job
from mcbound.models.countable.axis_weights import LONGEST
from mcbound.models.countable.birth_death_rates import BirthDeathRates, Tail
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.numerics.interval import Interval
from mcbound.numerics.line_gap import isolated_log_gap
from mcbound.numerics.logspace import log_cumsum, log_sum
from mcbound.results import Bound
from mcbound.search.pivot_bisection import t_above, t_below
from mcbound.theorems.countable import (
    birth_death,
    birth_death_cut,
    birth_death_product,
    birth_death_window,
    birth_death_zero_gap,
)
from mcbound.theorems.countable.birth_death import TailWeights, tail_bounds
from mcbound.theorems.countable.birth_death_window import jacobi_on
from mcbound.truncations.placement import Placement
from mcbound.truncations.windows import branch_points, mode_range, window_around

_TIGHT = 3e-4
_FAIR = 4e-3
"""Good enough once the windows are long."""
_SHORT = 3000
_LONG = 300_000
"""On a window this long, a guess at the gap costs less than the pivots that it saves."""
_PROBE = 400
_UNDERFLOW = 1e-290


def birth_death_bounds(chain: CountableChain, facts: Facts, placement: Placement, job: Job) -> list[Bound]:
    """The bounds that could be proved on the gap of a chain that has birth-death factors."""
    axes = [k for k, rates in enumerate(chain.factors) if rates.low < rates.high]
    for tail in (birth_death_zero_gap.Witness(k, upward) for k in axes for upward in (True, False)):
        if (zero := birth_death_zero_gap.verify(chain, facts, tail)).proved:
            return [zero]
    found = [_AxisSearch(chain, facts, placement, k).run(job) for k in axes]
    bounds = [bound for _, uppers in found for bound in uppers]
    parts = tuple(witness for witness, _ in found if witness)
    if len(parts) == len(axes):
        lower = (
            birth_death.verify(chain, facts, parts[0])
            if len(chain.factors) == 1
            else birth_death_product.verify(chain, facts, birth_death_product.Witness(parts))
        )
        bounds.insert(0, lower)
    return [bound for bound in bounds if bound.proved]


@dataclass(frozen=True)
class _AxisSearch:
    chain: CountableChain
    facts: Facts
    placement: Placement
    axis: int

    @property
    def rates(self) -> BirthDeathRates:
        return self.chain.factors[self.axis]

    def run(self, job: Job) -> tuple[birth_death.Witness | None, list[Bound]]:
        """The best witness to a lower bound, and the upper bounds. The window grows until they meet, or stall."""
        rates, margins = self.rates, self.placement.margins[self.axis]
        best: birth_death.Witness | None = None
        near: list[Bound] = []
        far: list[Bound] | None = None
        factor, width, stalls = 2, math.inf, 0
        while True:
            first, last = window = self.placement.window(rates, self.axis, factor)
            job.stage(f"the gap's proof on {rates.name} = {first}..{last}")
            near.insert(0, self._window_bound(window, _least_upper(near)))
            upper, size = _least_upper(near), last - first
            if (witness := _lower_witness(rates, window, upper)) and not (best and witness.t < best.t):
                best = witness
            lower = best.t if best else 0.0
            if far is None and size > _SHORT / 4 and upper > max(lower * (1 + 10 * _FAIR), _UNDERFLOW):
                far = self._far_bounds(window, lower, upper)
            before, width = width, _least_upper(near + (far or [])) / lower - 1 if lower else math.inf
            stalls = 0 if width < 0.7 * before else stalls + 1
            closed = window == (rates.low, rates.high) or width <= (_TIGHT if size < _SHORT else _FAIR)
            stuck = stalls >= (6 if size < 8 * _SHORT else 1) or upper < _UNDERFLOW
            if closed or stuck or size + 3 * factor * sum(margins) > LONGEST * job.effort:
                return best, near + (far or []) + ([] if best else [self._cut_bound(window)])
            factor *= 4

    def _box(self, window: tuple[int, int]) -> tuple[tuple[int, int], ...]:
        return tuple(window if k == self.axis else core for k, core in enumerate(self.placement.core))

    def _window_bound(self, window: tuple[int, int], hint: float = math.inf) -> Bound:
        if hint == math.inf and window[1] - window[0] > _LONG:
            log_pi, log_up = self.rates.logs(*window).values, self.rates.log_rates(*window)[0].hi
            log_gap = isolated_log_gap(log_pi - log_sum(log_pi), log_up)
            hint = hint if log_gap is None else math.exp(min(log_gap, 700.0))
        t = t_above(jacobi_on(self.rates, *window), hint if hint < math.inf else None)
        witness = birth_death_window.Witness(self._box(window), self.axis, t)
        return birth_death_window.verify(self.chain, self.facts, witness)

    def _cut_bound(self, window: tuple[int, int]) -> Bound:
        log_pi = self.rates.logs(*window).values
        below, above = log_cumsum(log_pi)[:-1], log_cumsum(log_pi[::-1])[::-1][1:]
        quotients = log_pi[:-1] + self.rates.log_rates(*window)[0].hi + np.logaddexp(-below, -above)
        witness = birth_death_cut.Witness(self._box(window), self.axis, window[0] + int(quotients.argmin()))
        return birth_death_cut.verify(self.chain, self.facts, witness)

    def _far_bounds(self, window: tuple[int, int], lower: float, upper: float) -> list[Bound]:
        """Upper bounds from stretches beyond a window: around branch points and modes, and far along each tail."""
        rates, found = self.rates, []

        def probe(x: int, reach: int) -> float:
            with suppress(McboundError):  # The formulas may be past evaluating that far out.
                found.append(self._window_bound(window_around(rates, (x, x), (reach, reach))))
                return found[-1].upper
            return math.inf

        remote = [side * 2**k for side in (-1, 1) for k in range(16, 41, 3)]
        centres = [*sorted(branch_points(rates))[:20], *mode_range(rates), *remote]
        centres = [x for x in centres if rates.low <= x <= rates.high and not window[0] <= x <= window[1]]
        (best, centre), reach = min(((probe(x, _PROBE), x) for x in centres), default=(math.inf, 0)), _PROBE
        while lower * (1 + _FAIR) < best < 2 * upper and reach < 1e5:
            before, best = best, min(best, probe(centre, reach := 4 * reach))
            if best > before * (1 - _FAIR):
                break
        return found


def _least_upper(bounds: list[Bound]) -> float:
    return min((bound.upper for bound in bounds), default=math.inf)


def _lower_witness(rates: BirthDeathRates, window: tuple[int, int], upper: float) -> birth_death.Witness | None:
    """The best weights found for each tail, and about the largest t that passes with them, if any does."""
    sides = (rates.mirrored, -window[0]), (rates, window[1])
    below, above = weights = [_best_weights(*side, upper) for side in sides]
    terms, corners = zip(*(tail_bounds(*side, v) for side, v in zip(sides, weights, strict=True)), strict=True)
    most = min(upper, *terms)
    t = t_below(jacobi_on(rates, *window), most, *corners) if 0 < most < math.inf else 0.0
    return birth_death.Witness(window, below, above, t) if t > 0 else None


def _best_weights(rates: BirthDeathRates, last: int, goal: float) -> TailWeights | None:
    """Of a few choices of v for the edges from `last` up, the one whose terms T are largest."""
    best, best_terms = None, -math.inf
    for weights in _candidates(rates, last, goal) if last < rates.high else ():
        if (terms := tail_bounds(rates, last, weights)[0]) > best_terms + _TIGHT / 4 * goal:
            best, best_terms = weights, terms
        if best_terms >= goal * (1 - _TIGHT):
            break
    return best


def _candidates(rates: BirthDeathRates, last: int, goal: float) -> Iterator[TailWeights]:
    """Choices of v. Where the rates are the constants a and b, the best is sqrt(a/b)."""
    tail = rates.tail(last - 1)
    half_log = (log_of(tail.down) - log_of(tail.at(tail.up, 1))) / 2
    places = [last - 1, *(x for x in (2**20, 2**40) if last < x < rates.high - 1)]
    if (period := period_of(half_log)) > 1:
        tables = dict.fromkeys(_periodic_weights(tail, x, period) for x in places[::2])
        yield from (TailWeights(values, 0.0, goal) for values in tables if values)
    near, *far = (float(np.nan_to_num(_value(half_log, tail, x)).clip(-50, 50)) for x in places)
    for value in dict.fromkeys(_short(math.exp(half)) for half in (near, 0.0, *(h for h in far[::-1] if h < near))):
        yield TailWeights((value,), 0.0, goal)
    if last > 1 and 0 < near < 0.5:
        yield TailWeights((1.0,), _short(math.expm1(near) * last, 6), goal)


@np.errstate(all="ignore")
def _periodic_weights(tail: Tail, start: int, period: int) -> tuple[float, ...]:
    """The best v for rates that repeat as they do from `start`, from the ground state of one period as a ring."""
    edges = sorted(range(start, start + period), key=lambda x: x % period)
    b, a = (np.array([_value(on_residue(e, x, period), tail, x) for x in edges]) for e in (tail.up, tail.down))
    ring = np.roll(np.diag(np.sqrt(a * np.roll(b, -1))), 1, axis=1)
    if not np.isfinite(matrix := np.diag(a + b) - ring - ring.T).all():
        return ()
    state = np.abs(np.linalg.eigh(matrix)[1][:, 0])
    return tuple(map(_short, np.sqrt(a / np.roll(b, -1)) * np.roll(state, -1) / state))


def _value(e: Expr, tail: Tail, x: int) -> float:
    return float(enclose(e, {tail.box.names[0]: Interval(float(x))}, tail.box.names).mid)


def _short(value: float, digits: int = 12) -> float:
    return float(f"{value:.{digits}g}")
