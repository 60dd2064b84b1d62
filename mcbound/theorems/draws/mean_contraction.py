"""The convergence of a step x <- F(x, z) that contracts on average in a weighted metric.

Let f take values in [0, 1]. If dF/dx = (a + b z) dF/dz for one draw z with density p, then integrating by parts in z
shows that Pf has a slope of at most l = E(|a| V(p) + |b| V(z p)) / 2, where V is total variation on the line and the
mean is over the other draws. F is continuous in x, with a bounded slope on each inner cell. So if g has a slope of at
most v, then Pg has one of at most Tv = E |dF/dx| v(F), and P^(k + 1) f has one of at most T^k l.

Let B(v) be the mean size of the integral of v from a point c to F(c, z). Then the laws from c after n + 1 and n + 2
steps differ by at most B(T^n l). If Tw <= rho w with rho < 1, l is at most a multiple of w, and B(w) is finite, these
terms are summable. So the laws from c converge in total variation, their limit is stationary, and the laws from any
other start approach it too. The distance after k + 1 steps from x is at most the integral of T^k l from x to c, plus
the sum of B(T^n l) over n >= k. Call that J. It bounds the mean size of the integral from x to a stationary state. The
part of that integral within a window may instead be bounded by its value at the window's worse end.

No distance exceeds 1, so in B the part of the integral in an end cell may be raised to a power s < 1. That serves draws
that have no mean. The rate is then rho^s, and there is no window.

All of this is on the range less any finite end that is not closed. No other state leads to such an end, but the chain
may never leave it, as x <- sqrt(x) exp(z) never leaves 0. So nothing is claimed from a start there.

If dF/dx = (b z + c/z) dF/dz, leave out the draws with |z| < d, whose chance is at most 2 d p(0). For d <= 1 the rest
give a slope of at most l/d, where l has the term 2 p(0) E|c|. So the distance is at most 2 d p(0) + J/d, and at
the best d it is at most sqrt(8 p(0) J) + J. The rate is then the root of rho.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import numpy as np

from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval, up
from mcbound.numerics.special import real_power
from mcbound.results import Bound, Fact, not_proved, rejected
from mcbound.theorems.draws.noise_cells import variations
from mcbound.theorems.draws.slope_operator import (
    FLOOR,
    MOST_BOXES,
    SLACK,
    Unbounded,
    coupling_rate,
    first_step,
    invalid,
    slope_operator,
)
from mcbound.theorems.draws.state_cells import Grid
from mcbound.theorems.envelope import Curve
from mcbound.theorems.samplers.random_step_count import mean_distance

METHOD = "contraction on average"
STATEMENT = (
    "Let a step be x <- F(x, z) with F continuous in x, let l(x) bound the rate at which the law of F moves with x in "
    "total variation, and let (Tw)(x) = E |dF/dx| w(F). For a point c, let B(v) be the mean size of the integral of v "
    "from c to F(c, z). If a weight w > 0 has Tw <= rho w with rho < 1, l is at most a multiple of w, and B(w) is "
    "finite, then there is one stationary law. From x, TV(k + 1) is at most the integral of T^k l between x and c "
    "plus the sum of B(T^n l) over n >= k, and so at most a constant times rho^k. Coordinates that are not carried "
    "cost one step more. The weight is constant between the edges, and beyond them it grows as the power g of |x|, or "
    "of the reciprocal of the distance to a finite end. Where the draw enters by its square, that bound J becomes "
    "sqrt(8 p(0) J) + J, with p the draw's density, and rho becomes its root. Where a draw has no mean, the part of B "
    "beyond the edges is raised to a power s < 1, and so is rho. A lazy or continuous-time chain takes a random count "
    "of steps. A finite end that has a power g is reached with chance 0, and is not counted as a state."
)
VALID = "every statement is valid, from every state, with chance 1"
CONTRACTS = "the step contracts on average"
SMOOTHS = "the law of the next value moves at a bounded rate"
MOVES = "one step moves a finite mean distance"
STARTS = "the start is a state that the proof covers"


@dataclass(frozen=True, eq=False)
class Witness:
    """Cells, a weight on each, and the points c."""

    grid: Grid
    weights: Floats
    centres: tuple[float, ...]
    window: tuple[float, float]
    """A range that holds most of the stationary law."""
    count: int
    """How many times to apply T before rho takes over."""
    moment: Fraction
    """The power s."""
    check: Grid
    """Coarser cells with the same closed ends, on which to show that the statements are valid."""


def verify(
    witness: Witness, start: Interval | None, rate: Fraction, continuous_time: bool
) -> tuple[Bound, list[Curve]]:
    """Return the bound on the contraction, and one on the distance from `start`, which must lie between the edges.

    In one unit of time the chain takes `rate` steps on average.
    """
    grid, check, w = witness.grid, witness.check, witness.weights
    if not _is_well_formed(witness):
        return rejected("contraction", METHOD, STATEMENT), []
    with np.errstate(all="ignore"):
        if reason := invalid(check):
            return open_claim(VALID, reason), []
        try:
            operator = slope_operator(grid)
        except Unbounded as error:
            return open_claim(CONTRACTS, str(error)), []
        used = grid.used
        rho = float(up(np.max((operator(w) / w)[used])))
        if not rho < 1:
            return open_claim(CONTRACTS, f"the best weight that was found gives a factor of {rho:.4g}"), []
        v = coupling_rate(grid)
        if not np.all(v < np.inf):
            return open_claim(SMOOTHS, "no bound was found on that rate"), []
        steps = np.array([first_step(grid, Interval(centre), witness.moment) for centre in witness.centres])
        if not np.all(steps @ w < np.inf):
            return open_claim(MOVES, "the tails of the draws are too heavy"), []
        if start is None or not grid.edges[0] <= start.lo <= start.hi <= grid.edges[-1]:
            return open_claim(STARTS, "the start is at or very near an end of the range; start further inside"), []
        facts = (
            Fact(VALID, True, "by enclosures on cells that cover the whole range"),
            Fact(CONTRACTS, True, f"Tw <= rho w on each of {len(w[used])} cells"),
            Fact(SMOOTHS, True, "a change in the state shifts or scales a draw"),
            Fact(MOVES, True, "by the moments of the draws"),
        )
        powers = tuple((f"g at the {('lower', 'upper')[side]} end", str(grid.powers[side])) for side in grid.sides)
        name = grid.step.axis.name
        powers += (("x", f"1/({name} - its lower end)" if grid.step.is_reciprocal else name),)
        powers += (("s", str(witness.moment)),) if witness.moment < 1 else ()
        slowest = real_power(Interval(rho), Interval.of(witness.moment)) if witness.moment < 1 else Interval(rho)
        vectors = (("the edges of the cells", grid.edges), ("the weight w on each cell", w[used]))
        argument = Bound("contraction", METHOD, STATEMENT, facts, numbers=(("rho", rho), *powers), vectors=vectors)
        loss = (1.0 - (slowest.sqrt() if grid.step.squared else slowest)) * Interval.of(rate)
        bound = replace(argument, upper=float(((-loss).exp() if continuous_time else 1.0 - loss).hi))
        after = cache(_Distances(witness, start, steps, float(slowest.hi), v).after)
    curve = cache(lambda time: mean_distance(after, time, rate, continuous_time))
    return bound, [Curve(replace(argument, quantity="distance", vectors=()), curve)]


class _Distances:
    """The bound after each count of steps. `steps` has a row for each centre, which gives B."""

    def __init__(self, witness: Witness, start: Interval, steps: Floats, rho: float, v: Floats) -> None:
        grid, w = witness.grid, witness.weights
        self.witness, self.steps, self.rho = witness, steps, Interval(rho)
        self.peak = max((variations(z)[0] for z in grid.step.squared), default=0.0)
        iterates, multiple, sums = self._iterated(v)
        # The last row stands for w, whose multiples bound all the later iterates.
        iterates, sums = np.vstack([iterates, w * multiple]), sums + FLOOR
        direct = np.min(iterates @ np.array([_lengths(grid, start, c) for c in witness.centres]).T + sums, axis=1)
        low, high = min(*witness.window, *witness.centres), max(*witness.window, *witness.centres)
        is_outside = np.concatenate([[True], (grid.edges[:-1] < low) | (grid.edges[1:] > high), [True]])
        outside = np.max((iterates / w)[:, is_outside & grid.used], axis=1, initial=0.0)
        inside = np.max(iterates @ np.array([_lengths(grid, start, end) for end in (low, high)]).T, axis=1)
        windowed = inside + outside * np.min(self._iterated(w * is_outside)[2][0])
        is_covered = witness.moment == 1 and grid.edges[0] <= low and high <= grid.edges[-1]
        bounds = np.fmin(direct, windowed if is_covered else np.inf) * SLACK**3 + FLOOR
        self.early, self.late = np.fmin.accumulate(np.fmin(bounds, np.inf)), Interval(bounds[-1])

    def _iterated(self, v: Floats) -> tuple[Floats, float, Floats]:
        """The first iterates of v, a multiple of w above the next, and the sums of B from each of those onwards."""
        grid, w, iterates = self.witness.grid, self.witness.weights, [v]
        for _ in range(self.witness.count):
            iterates.append(slope_operator(grid)(iterates[-1]))
        multiple = Interval(up(np.max((iterates.pop() / w)[grid.used]))) * SLACK
        rows = np.vstack([iterates, (multiple * w).hi])
        if self.witness.moment < 1:
            rows[:, [0, -1]] = real_power(Interval(rows[:, [0, -1]]), Interval.of(self.witness.moment)).hi
        moved = rows @ self.steps.T + FLOOR
        moved[-1] = (moved[-1] / (1.0 - self.rho)).hi
        return np.array(iterates), float(multiple.hi), np.cumsum(moved[::-1], axis=0)[::-1]

    def after(self, count: int) -> float:
        k, last = count - 1 - self.witness.grid.step.delay, len(self.early) - 1
        if k < 0:
            return 1.0
        bound = Interval(self.early[min(k, last)])
        if k > last:
            bound = Interval(np.fmin((self.late.log() + self.rho.log() * Interval.of(k - last)).exp().hi, bound.hi))
        return float(np.fmin((bound + (bound * self.peak * 8.0).sqrt() if self.peak else bound).hi, 1.0))


def open_claim(claim: str, reason: str) -> Bound:
    """Return the record that a hypothesis stayed open."""
    return not_proved("contraction", METHOD, STATEMENT, Fact(claim, None, reason))


def _is_well_formed(witness: Witness) -> bool:
    grid, check, w = witness.grid, witness.check, witness.weights
    if not (grid.is_proper and check.is_proper and check.step is grid.step and check.sides == grid.sides):
        return False
    boxes = sum(math.prod(map(len, grid.draws(grid.step.noises_in(branch.value)))) for branch in grid.step.branches)
    is_positive = w.shape == (len(grid),) and bool(np.all((w > 1e-250) & (w < np.inf)))
    is_inside = all(grid.edges[0] < centre < grid.edges[-1] for centre in witness.centres)
    is_small = 3 * boxes <= MOST_BOXES and len(grid) < 2**14 and 0 < witness.count <= MOST_BOXES
    has_moment = witness.moment == 1 or (0 < witness.moment < 1 and not grid.step.squared)
    return is_positive and is_inside and is_small and has_moment and bool(witness.centres)


def _lengths(grid: Grid, start: Interval, centre: float) -> Floats:
    """How much of each cell lies between the start and a centre."""
    clipped = np.clip(grid.edges, min(float(start.lo), centre), max(float(start.hi), centre))
    return np.concatenate([[0.0], np.diff(clipped), [0.0]])
