"""Total variation on the reals, by stepping bounds on the law's density from cell to cell.

Stop the chain when it first moves outside the inner cells. After k steps its law is then a part with density g h on
those cells, and a rest: the paths that were stopped, and those that have not yet left a starting point. By
reversibility the next g is Qg plus the first moves from that point, where Q is the stopped kernel. Q is monotone, so it
carries step functions below and above g to such functions again. It is applied to their differences from a constant,
which it keeps but for exits. So what the cells' width costs in each step dies away as the law settles.

With Z the integral of h, the distance is at most 1 less the integral of min(g, 1/Z) h, and at most half of the L1
distance. It never rises, so neither bound needs a gap. With a gap, Rosenthal's Proposition 1 takes over from any step
for the part min(g, T) h, and what is above T joins the rest.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover, log_total_mass
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval, down, up
from mcbound.results import RATE, Bound, Fact
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Curve, Time
from mcbound.theorems.reals.cell_kernel import UNDERFLOW, CellKernel
from mcbound.theorems.reals.one_step import rounding

METHOD = "bounds on the density, step by step"
STATEMENT = (
    "After j steps, the law is a part whose density over the target's lies between two step functions, and a rest. "
    "Bounds on the moves between cells carry those functions from each step to the next. They bound TV(j), which never "
    "rises. With a gap, also TV(k) <= r + chi/2 * beta^(k-j), where r is the rest with the mass above a cap on that "
    "ratio, and chi is the ratio's standard deviation once capped. In continuous time, TV is at most the mean of the "
    "bounds on TV(j) over the Poisson number N of steps by time t, and at most P(N < j) + r + chi/2 * e^(-gap t) / "
    "(1 - gap)^j. (Proved in theorems/reals/stepped_burn_in.py.)"
)
_CAPS = np.array([1.5, 2.0, 4.0, 16.0, 256.0, 1e4, 1e8, 1e16])[:, None]


@dataclass(frozen=True, eq=False)
class Witness:
    """A cover whose first `inner` boxes are the cells, and when to stop."""

    cover: Cover
    inner: int
    steps: int
    settled: float = 0.0
    """Stop sooner if the upper function is this near to a constant, in L1."""


@dataclass(frozen=True, eq=False)
class DensityStart:
    """A start with a density, the fact that it is one, and boxes on which to bound its integral."""

    density: LogDensity
    valid: Fact
    cover: Cover


@dataclass(frozen=True, eq=False)
class _Law:
    ratio: Interval
    """g on each cell."""
    unmoved: Interval
    stopped: float


def verify(chain: RealChain, valid: Fact, start: Boxes | DensityStart, decay: Decay, witness: Witness) -> Curve:
    """Return a bound at every time, from a density or any point of a box. `valid` says that the target is a density."""
    boxes, rows = witness.cover.boxes, np.empty((0, 1 + 2 * len(_CAPS)))
    if 0 < witness.inner <= len(boxes) and witness.cover.tiles(chain.space):
        rows = _bounds(CellKernel(chain, witness.cover, witness.inner), start, witness).reshape(-1, rows.shape[1])
    fact = Fact("the law's density is bounded on cells", None, "intervals could not enclose the target or the start")
    numbers: tuple[tuple[str, float], ...] = (("cells", witness.inner), ("steps taken", max(len(rows) - 1, 0)))
    if len(rows):
        fact = Fact(fact.claim, True, f"by intervals on {witness.inner:,} cells")
    facts = (valid, *([start.valid] if isinstance(start, DensityStart) else []), fact)
    if decay.rate > 0:
        facts, numbers = (*facts, *decay.facts), (*numbers, (RATE, decay.rate))
    vectors = (
        ("after each step: TV, r for each cap, and chi/2 for each cap, at most", rows),
        *boxes[: witness.inner].listed("the cells"),
        *boxes[witness.inner :].listed("the boxes outside"),
    )
    argument = Bound("distance", METHOD, STATEMENT, tuple(dict.fromkeys(facts)), numbers=numbers, vectors=vectors)
    return Curve(argument, partial(_continuous if chain.continuous_time else _distance, rows, decay.rate))


@np.errstate(all="ignore")
def _bounds(kernel: CellKernel, start: Boxes | DensityStart, witness: Witness) -> Floats:
    """One row for each step from 0 on: the bound on TV, r for each cap, and chi/2 for each."""
    mass, outside, slack = kernel.mass, kernel.outside, 1 + kernel.error
    rows: list[Floats] = []
    total = mass.sum() + outside
    if not 0 < total.lo <= total.hi < math.inf:
        return np.empty(0)
    flat = 1.0 / total
    for law in _laws(kernel, start):
        lo, hi, rest = law.ratio.lo, law.ratio.hi, law.unmoved.hi + law.stopped
        if len(rows) > witness.steps or not hi @ mass.hi + rest < 1e30:
            break
        # Each sum has terms of one sign, so `slack` covers its rounding.
        apart = (np.maximum(hi - flat.lo, flat.hi - lo) @ mass.hi + outside.hi * flat.hi + rest) / 2
        missed = up(1.0 - np.minimum(lo, flat.lo) @ mass.lo / slack)
        # A variance is at most the mean square about any constant. Outside the cells g is 0.
        squares = np.maximum(np.minimum(hi, _CAPS) - 1.0, 1.0 - np.minimum(lo, _CAPS)) ** 2 @ mass.hi + outside.hi
        found = [min(apart, missed, 1.0)], np.maximum(hi - _CAPS, 0.0) @ mass.hi + rest, np.sqrt(squares * total.hi) / 2
        rows.append(np.concatenate(found) * slack + UNDERFLOW)
        if np.abs(hi - _median(hi, mass.hi)) @ mass.hi + law.unmoved.hi < witness.settled:
            break
    return np.array(rows)


def _laws(kernel: CellKernel, start: Boxes | DensityStart) -> Iterator[_Law]:
    """The law after each step, from 0 on."""
    source, holding, first_exit = Interval(np.zeros(kernel.inner)), Interval(0.0), 0.0
    if isinstance(start, DensityStart):
        law = _from_density(kernel, start)
    else:
        law, level = _Law(source, Interval(1.0), 0.0), kernel.scaled(kernel.chain.target.on(start).level)
        if not (len(start) == 1 and level.lo[0] > -math.inf):
            return
        moves, exits = kernel.moves(start, kernel.chain.steps.mean_boxes(start), level)
        source, holding, first_exit = kernel.first_move(start, level), kernel.holding(moves, exits)[0], exits[0]
    (step, exits), mass = kernel.step, kernel.mass.hi
    kept = Interval(np.maximum(down(1.0 - exits), 0.0), 1.0)
    while True:
        yield law
        centre = Interval(_median(law.ratio.lo, mass), _median(law.ratio.hi, mass))
        below, above = down(law.ratio.lo - centre.lo), up(law.ratio.hi - centre.hi)
        # The entries of `step` are already widened for the rounding of these sums.
        least = np.maximum([below, -above], 0.0) @ step.lo.T
        most = np.maximum([-below, above], 0.0) @ step.hi.T + UNDERFLOW
        added = law.unmoved * source
        lo = down(down(least[0] - most[0]) + down(down(centre.lo * kept.lo) + added.lo))
        hi = up(up(most[1] - least[1]) + up(centre.hi + added.hi))
        stopped = up(law.stopped + (law.ratio.hi * mass) @ exits + law.unmoved.hi * first_exit, kernel.error)
        law = _Law(Interval(np.fmax(lo, 0.0), hi), law.unmoved * holding, float(stopped))


def _from_density(kernel: CellKernel, start: DensityStart) -> _Law:
    """What lies outside the cells, or on one where g has no bound, is stopped at once."""
    cells, total = start.density.on(kernel.cover.boxes[: kernel.inner]), log_total_mass(start.density, start.cover)
    ratio = (cells.level - total - kernel.level[: kernel.inner]).exp()
    kept = (ratio.hi * kernel.mass.hi < 1.0) & ~cells.empty
    inside = Interval(np.where(kept, np.fmax((cells.mass - total).exp().lo, 0.0), 0.0)).sum()
    ratio = Interval(np.where(kept, np.fmax(ratio.lo, 0.0), 0.0), np.where(kept, ratio.hi, 0.0))
    return _Law(ratio, Interval(0.0), float((1.0 - inside).hi))


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, below[-1] / 2)]])


def _distance(rows: Floats, rate: float, time: Time) -> float:
    """The least bound that any step so far gives."""
    if not len(rows := rows[: int(time) + 1]):
        return 1.0
    logs = -min(rate, 1e3) * (Interval.of(time) - np.arange(len(rows), dtype=float))
    return min(1.0, float(rows[:, 0].min()), _by_gap(rows, logs, np.zeros(len(rows))) if rate > 0 else 1.0)


def _continuous(rows: Floats, rate: float, time: Time) -> float:
    """Steps come at rate 1. The mean of falling bounds is the last, plus each excess over it times its chance."""
    if time == 0 or not len(rows):
        return 1.0
    mean, counts, falling = Interval.of(time), np.arange(len(rows), dtype=float), np.minimum.accumulate(rows[:, 0])
    # Lower bounds on the logs of the factorials. A sum of j logs has a relative error under (j + 100) 1e-15.
    factorials = np.cumsum(np.log(np.maximum(counts, 1.0))) * (1 - 1e-15 * (counts + 100))
    chances = (mean.log() * counts - mean - factorials).exp().hi
    mixed = ((Interval(falling) - falling[-1]) * chances).sum() + falling[-1]
    # If step j comes at time s, the mean of e^(gap s) is (1 - gap)^-j.
    gap = Interval(min(rate, 0.9))
    logs, early = (
        -gap * mean - (-gap).log1p() * counts,
        up(np.cumsum(np.append(0.0, chances[:-1])), rounding(len(rows))),
    )
    return min(1.0, float(mixed.hi), _by_gap(rows, logs, early) if rate > 0 else 1.0)


@np.errstate(all="ignore")
def _by_gap(rows: Floats, log_shrinks: Interval, unreached: Floats) -> float:
    """The least over steps and caps of r + chi/2 times what it has shrunk by, plus the chance of fewer steps."""
    rests, sizes = np.split(rows[:, 1:], 2, axis=1)
    return float(up(up(up(sizes * log_shrinks.exp().hi[:, None]) + rests) + unreached[:, None]).min())
