"""The drift theorem, for a reversible chain on an infinite lattice.

Take a finite box B and any V > 0. For x in B let W(x) be the sum over y outside B of q(x,y) (1 - V(y)/V(x)), and
let L_B suppress exits. If -LV/V >= theta outside B, then

    min(lambda_2(W - L_B), theta) <= gap <= lambda_2(-L killed outside B).

On each edge not inside B, with r = V(y)/V(x), (f(x) - f(y))^2 >= f(x)^2 (1 - r) + f(y)^2 (1 - 1/r). Sum this for f
of finite support, which suffices for a chain that does not explode; then shift f to be orthogonal on B to the ground
state. f = 1 gives pi(not B) <= -sum pi W/theta. If V tends to infinity and theta > 0, the chain is positive
recurrent and does not explode (Foster).

Boxes and V are chosen in floats. Only the last choice is proved.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from mcbound.enclosure.cones import REACH, cover, lower_bound
from mcbound.formula.expr import ONE, Expr
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.recurrent import LAW
from mcbound.hypotheses.countable.tails import falls, heavy_ray, rates, rays, tail_law, weights_are_summable
from mcbound.hypotheses.countable.truncation import Truncation, truncate
from mcbound.hypotheses.countable.valid import strictly_positive
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift
from mcbound.models.lattice import Ranges
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.eigen import lowest
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.search.countable import lyapunov
from mcbound.search.countable.lyapunov import GroundState, LyapunovFunction
from mcbound.search.shifts import enclose_eigenvalue
from mcbound.spec.model import Density
from mcbound.theorems.finite.symmetrised import symmetrised
from mcbound.truncations.placement import Placement, most_states

METHOD = "drift outside a box"
THEOREM = (
    "Let the chain be reversible, B a finite box and V > 0, with -LV/V >= theta outside B. For x in B let W(x) be "
    "the sum over y outside B of q(x,y) (1 - V(y)/V(x)), and let L_B suppress exits. Then "
    "min(lambda_2(W - L_B), theta) <= gap <= lambda_2(-L killed outside B). Both eigenvalues are enclosed by inertia."
)
_NO_GAP = (
    "A reversible chain with bounded jumps, bounded rates and a positive gap has a stationary law with "
    "exponential tails. So if pi falls more slowly than every exponential along some ray, the gap is 0."
)
_HEAVY = "pi falls more slowly than every exponential"
_DRIFTS = "some function V > 0 falls on average at a fixed rate theta > 0 (-LV/V >= theta) outside a finite box"

_TIGHT, _CLOSE = 0.025, 0.039
"""A small box, and a large one, stops growing when the estimated ends are this close."""
_SPARE = 0.01
"""How much of the drift is given up, so that finitely many cells prove the rest."""
_SMALL, _MOST_STATES = 12_000, 150_000
_MOST_CELLS = 15_000


@dataclass(frozen=True)
class Drift:
    bounds: list[Bound]
    law: Fact | None = None
    """That there is a stationary law, where this shows it."""
    witness: tuple[LyapunovFunction, float, Ranges] | None = None
    """V, theta, and the box outside which they hold."""
    slow_state: tuple[int, ...] | None = None
    """A state outside the box at which a drift that looked good was found to be far weaker."""

    def mass_outside(self, walk: LatticeWalk, truncated: Truncation) -> float:
        """Of a truncation that contains the box."""
        if self.witness is None or not truncated.complete:
            return math.inf
        v, theta, ranges = self.witness
        if any(a < c or d < b for (a, b), (c, d) in zip(ranges, truncated.ranges, strict=True)):
            return math.inf
        pi = Interval.around(truncated.chain.log_pi, truncated.chain.pi_error).exp()
        gain = Interval(np.maximum(-_across(v, truncated, v.terms).lo, 0.0))
        return float(np.nan_to_num(((pi * gain).sum() / theta).hi, nan=np.inf, posinf=np.inf))


def _outside(walk: LatticeWalk, ranges: Ranges, points: Floats) -> np.ndarray:
    first, last = np.array(ranges).T
    states = ((points >= walk.box.lo) & (points <= walk.box.hi)).all(axis=1)
    return np.asarray(states & ((points < first) | (points > last)).any(axis=1))


def _across(v: LyapunovFunction, truncated: Truncation, terms: Mapping[Shift, Expr]) -> Interval:
    """At each state, the sum of the terms of the moves that leave the truncation."""
    points = truncated.chain.states.points.astype(float)
    lo, hi = np.zeros((2, len(points)))
    for shift, term in terms.items():
        if (leaves := _outside(v.walk, truncated.ranges, points + shift)).any():
            total = Interval(lo[leaves], hi[leaves]) + v.at(points[leaves])(term)
            lo[leaves], hi[leaves] = total.lo, total.hi
    return Interval(lo, hi)


class _Matrix:
    """A diagonal less L_B, and an estimate of its second eigenvalue."""

    def __init__(self, truncated: Truncation, diagonal: Floats, job: Job) -> None:
        matrix, radius = symmetrised(truncated.chain)
        self.matrix, self.job = csr_array(matrix + diags_array(diagonal)), job
        self.ranges = truncated.ranges
        self.radius = radius + 2 * EPS * float(np.abs(self.matrix.diagonal()).max())
        ground = lowest(self.matrix, [], job) if math.isfinite(self.radius) else None
        second = ground and lowest(self.matrix, [ground.vector], job)
        self.estimate = second.value if second else -math.inf
        self.resolved = self.estimate > 10 * self.radius

    def bound(self, side: int) -> float:
        """From below (side 0) or above (side 1)."""
        sides = (side == 0, side == 1)
        return enclose_eigenvalue(self.matrix, 1, self.estimate, self.radius, self.job, sides)[side]


def _drifts(v: LyapunovFunction, ranges: Ranges, points: Floats) -> tuple[Floats, Floats]:
    """Those of the points that are outside the ranges, and an estimate of the drift at each."""
    points = points[_outside(v.walk, ranges, points) & (np.abs(points) < 2.0**45).all(axis=1)]
    drifts = v.at(points)(v.drift).hi if len(points) else 0.0
    return points, np.nan_to_num(np.broadcast_to(drifts, len(points)), nan=np.inf)


def _samples(walk: LatticeWalk, truncated: Truncation, distances: tuple[float, ...]) -> Floats:
    """States so many box widths out: on rays from the box's middle, and on lines along each of the walk's rays."""
    rim = truncated.chain.states.points[truncated.transitions.exits > 0].astype(float)
    rim = rim[:: max(1, len(rim) // 1500)]
    first, last = np.array(truncated.ranges, float).T
    centre = np.where(first == walk.box.lo, first, np.where(last == walk.box.hi, last, (first + last) / 2))
    found = [rim + shift for shift in walk.moves if 0 in distances]
    for far in filter(None, distances):
        found.append(np.rint(rim + (rim - centre) * 2 * far))
        for g in map(np.array, rays(walk)):
            found.append(rim[(rim - centre) @ g > 0] + g * math.ceil(far * (last - first).max()))
    return np.concatenate(found)


@dataclass(frozen=True)
class _Plan:
    """A box and a V, with estimates."""

    truncated: Truncation
    v: LyapunovFunction
    theta: float
    job: Job

    @cached_property
    def inner(self) -> _Matrix:
        return _Matrix(self.truncated, _across(self.v, self.truncated, self.v.terms).lo, self.job)

    @property
    def lower(self) -> float:
        return min(self.inner.estimate, self.theta)

    def width(self, upper: float) -> float:
        """How far the ends are apart. The eigenvalue is found only if theta leaves them close."""
        lower = self.lower if self.theta * (1 + _CLOSE) >= upper else self.theta
        return upper / lower - 1 if lower > 0 else math.inf

    def prove(self, slow_states: list[tuple[int, ...]]) -> tuple[float, float]:
        """The bound on the gap, and theta. States at which the drift is under half the estimate are listed."""
        self.job.stage("the drift outside the box")
        walk, ranges = self.v.walk, self.truncated.ranges

        def revised_goal(points: Floats) -> float:
            points, drifts = _drifts(self.v, ranges, points)
            slow_states.extend(map(tuple, points[drifts < self.lower / 2].astype(int).tolist()))
            return float(drifts.min(initial=math.inf)) * (1 - _SPARE)

        theta = lower_bound(
            self.v.drift_on,
            cover(walk.box, [(a + b) // 2 for a, b in ranges], rays(walk)),
            min(self.inner.estimate, self.theta * (1 - _SPARE)),
            _MOST_CELLS * self.job.effort,
            ranges,
            revised_goal,
            floor=0.0,
        )
        return (min(theta, self.inner.bound(0)) if theta > 0 else 0.0), theta


def _plan(
    options: Iterable[LyapunovFunction], truncated: Truncation, cap: float, job: Job
) -> tuple[_Plan | None, float]:
    """With the V whose drift looks best, if any is positive; and the best drift very far out."""
    best, theta, remote = None, 0.0, -math.inf
    for v in options:
        near, far = (
            float(_drifts(v, truncated.ranges, _samples(v.walk, truncated, distances))[1].min(initial=math.inf))
            for distances in ((0, 0.1, 0.5, 3), (1000,))
        )
        remote = max(remote, far)
        if min(near, far) > theta:
            best, theta = v, min(near, far)
        # Where a small box only needs to grow, that is cheaper to prove than a more elaborate V.
        if theta >= cap or (far >= 1.05 * cap and truncated.chain.size < _SMALL):
            break
    return (_Plan(truncated, best, theta, job) if best else None), remote


def _boxes(chain: CountableChain, known: Facts, layout: Placement, job: Job) -> Iterator[Truncation]:
    most = min(_MOST_STATES * job.effort, most_states(chain, job) / max(2, len(layout.core)))
    factor = next((f for f in (1, 0.7, 0.5, 0.35, 0.25) if layout.size(f) <= most), None)
    for _ in range(10):
        if factor is None or np.abs(ranges := layout.ranges(factor)).max() > REACH:
            return
        if (truncated := truncate(chain, known, ranges, job)).complete:
            job.stage(f"the drift outside a box of {truncated.chain.size:,} states")
            yield truncated
        wider = (2.0, 1.3) if len(ranges) == 1 else (1.6, 1.4, 1.25)
        factor = next((factor * by for by in wider if layout.size(factor * by) <= most), None)


def _search(
    chain: CountableChain, known: Facts, walk: LatticeWalk, layout: Placement, job: Job
) -> tuple[_Matrix | None, list[_Plan]]:
    """Grow the box until the ends meet, or growing stops helping. There is a plan for each source of V."""
    ground, given = GroundState(walk), _given(chain, walk)
    leaving = {shift: there for shift, (there, _) in rates(walk).items()}
    killed, failures, widths = None, 0, [math.inf]
    plans: dict[int, _Plan] = {}
    for truncated in _boxes(chain, known, layout, job):
        killed = _Matrix(truncated, _across(ground.plain, truncated, leaving).hi, job)
        if not killed.resolved:
            break
        remote, cap = -math.inf, killed.estimate
        sources = (given, ground.variants(truncated.ranges, cap), lyapunov.exponentials(walk, truncated))
        for source, options in enumerate(sources):
            plan, far = _plan(options, truncated, cap, job)
            remote = max(remote, far)
            if plan and (source not in plans or plan.width(cap) < plans[source].width(cap)):
                plans[source] = plan
            if source and plan and plan.width(cap) <= _TIGHT:
                break
        widths.append(min((plan.width(cap) for plan in plans.values()), default=math.inf))
        large = truncated.chain.size >= _SMALL
        failures += remote <= 0 or widths[-1] > 0.85 * widths[-2] or (large and not plans)
        if widths[-1] <= (_CLOSE if large else _TIGHT) or failures == 2:
            break
    return killed, [plans[source] for source in sorted(plans)]


def _given(chain: CountableChain, walk: LatticeWalk) -> list[LyapunovFunction]:
    formula = chain.spec.lyapunov
    positive = formula and strictly_positive(Density(formula), ONE, walk.box).holds
    return [lyapunov.given(walk, formula)] if formula and positive else []


def _law(chain: CountableChain, known: Facts, walk: LatticeWalk, v: LyapunovFunction | None) -> Fact:
    """`v` is proved to drift down."""
    law = known.law if known.law.holds else tail_law(walk, chain.largest_rate)
    if law.holds or v is None:
        return law
    shrinks = {shift: -step for shift, step in v.steps.items()}
    grows = falls(walk, shrinks, Fraction(1, 20)) if shrinks else weights_are_summable(walk)
    return Fact(LAW, True, "V drifts down and tends to infinity (Foster)") if grows else law


def _prove(
    plans: list[_Plan], cap: float, slow_states: list[tuple[int, ...]]
) -> tuple[float, tuple[LyapunovFunction, float, Ranges] | None]:
    """The most promising first. Among those that are about as good, the user's V keeps its place at the head."""
    lower, witness = 0.0, None
    narrowest = min((plan.width(cap) for plan in plans), default=0.0)
    for plan in sorted(plans, key=lambda plan: max(plan.width(cap), narrowest + _SPARE)):
        worthwhile = lower * (1 + 2 * _SPARE)
        if plan.theta > worthwhile and plan.lower > worthwhile and (found := plan.prove(slow_states))[0] > lower:
            lower, witness = found[0], (plan.v, found[1], plan.truncated.ranges)
    return lower, witness


def _obstacle(killed: _Matrix | None) -> str:
    if killed is None:
        return "a box that holds the mass is too large or too far out; raise --effort, or move the origin"
    if not killed.resolved:
        return "the gap is so small that floats cannot tell the box's eigenvalue from 0"
    return "none that was tried does so outside a box of workable size; if you know one, give it as `lyapunov`"


def _describe(walk: LatticeWalk, ranges: Ranges) -> str:
    return ", ".join(f"{name} = {a} to {b}" for name, (a, b) in zip(walk.box.names, ranges, strict=True))


def drift_bounds(chain: CountableChain, known: Facts, walk: LatticeWalk, layout: Placement, job: Job) -> Drift:
    """The walk is valid, irreducible and reversible."""
    sound = (known.valid, known.irreducible, known.reversible)
    if (ray := heavy_ray(walk)) and chain.largest_rate < math.inf:
        law, heavy = (_law(chain, known, walk, None), Fact(_HEAVY, True, f"its ratios have liminf >= 1 along {ray}"))
        return Drift([Bound("gap", "a heavy tail", _NO_GAP, (*sound, law, heavy), 0.0, 0.0)], law)
    killed, plans = _search(chain, known, walk, layout, job)
    slow_states: list[tuple[int, ...]] = []
    lower, witness = _prove(plans, killed.estimate if killed else 0.0, slow_states)
    upper, law = killed.bound(1) if killed else math.inf, _law(chain, known, walk, witness and witness[0])
    if (given := chain.spec.lyapunov) and not (witness and witness[0].text == given.text):
        better = witness and plans[0].v.text == given.text
        why = (
            "another function did better"
            if better
            else "it was not shown to be positive, and to drift down outside a box"
        )
        job.note(f"`lyapunov` is not used: {why}.")
    regions = (tuple(killed.ranges),) if killed else ()
    slow = min(slow_states, key=lambda state: max(map(abs, state)), default=None) if lower < upper / 2 else None
    if witness is None or killed is None:
        below = Bound("gap", METHOD, THEOREM, (Fact(_DRIFTS, None, _obstacle(killed)), *sound, law))
        return Drift(
            [below, Bound("gap", METHOD, THEOREM, (*sound, law), upper=upper, regions=regions)], law, None, slow
        )
    facts = (*sound, law, Fact(_DRIFTS, True, "by branch and bound in order arithmetic, on cones that cover it"))
    numbers = (
        ("B for the lower end", _describe(walk, witness[2])),
        ("V", witness[0].text),
        ("theta", witness[1]),
        ("B for the upper end", _describe(walk, killed.ranges)),
    )
    bound = Bound("gap", METHOD, THEOREM, facts, lower, upper, numbers, regions)
    return Drift([bound], law, witness if law.holds else None, slow)
