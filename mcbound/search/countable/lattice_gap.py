"""Find witnesses for the gap of a reversible walk: a heavy ray, or else a box and a Lyapunov function.

The box grows until estimates of the two ends meet. Only the most promising witnesses are then checked.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcbound.enclosure.cones import REACH
from mcbound.formula.floats import evaluate
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.hypotheses.countable.tails import tail_law
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.models.countable.weight_ratios import log_ratios_with_valleys
from mcbound.numerics.eigen import lowest
from mcbound.numerics.inertia import SymmetricMatrix
from mcbound.results import Bound, Fact, not_proved
from mcbound.search.countable.fit_corrections import corrected_functions
from mcbound.search.countable.fit_exponentials import fitted_exponentials
from mcbound.search.countable.lyapunov import SMALL_BOX, choose_function, sums_of_exponentials
from mcbound.search.shifts import find_shifts
from mcbound.theorems.countable import drift, foster, heavy_tail, killed_chain
from mcbound.theorems.countable.box_generator import restricted_to
from mcbound.theorems.countable.drift_condition import CLAIM, TOLERANCE, DriftCondition, check_drift
from mcbound.theorems.countable.lyapunov_function import LyapunovFunction, is_positive
from mcbound.truncations.placement import Placement, most_states

_TIGHT, _CLOSE = 0.025, 0.039
"""A small box, and a large one, stops growing when the estimated ends are this close."""
_MOST_STATES, _MOST_CELLS = 150_000, 15_000


@dataclass(frozen=True)
class LatticeGap:
    """What was proved of a walk's gap, and what that showed on the way."""

    bounds: list[Bound]
    facts: Facts
    """The chain's facts, to which Foster's criterion may have added a stationary law."""
    condition: DriftCondition | None = None
    """The drift condition behind a proved lower end."""
    slow_state: tuple[int, ...] | None = None
    """A state outside the box at which a drift that looked good was found to be far weaker."""


def prove_lattice_gap(
    chain: CountableChain, facts: Facts, walk: LatticeWalk, placement: Placement, job: Job
) -> LatticeGap:
    """Return bounds on the gap of a walk that is valid, irreducible and reversible."""
    if not facts.law.holds:
        facts = replace(facts, law=tail_law(walk, chain.largest_rate))
    for ray in _heavy_rays(walk) if chain.largest_rate < math.inf else ():
        if (bound := heavy_tail.verify(chain, facts, ray)).upper == 0:
            return LatticeGap([bound], facts)
    killed, candidates = _grow_box(chain, facts, walk, placement, job)
    best = _best_lower_end(chain, facts, candidates, killed.estimate if killed else 0.0)
    if killed and killed.resolved and not (best.bounds or walk.target) and len(walk.box.names) > 1:
        wider, fitted = _grow_box(chain, facts, walk, placement, job, fitted=True)
        if wider and (found := _best_lower_end(chain, facts, fitted, wider.estimate)).bounds:
            killed, best, candidates = min(killed, wider, key=lambda box: box.estimate), found, fitted
    lower = best.bounds or [
        not_proved("gap", drift.METHOD, drift.STATEMENT, _obstacle(killed), *facts.with_reversibility)
    ]
    if killed and len(walk.box.names) > 2 and 0 < lower[0].lower * (1 + _CLOSE) < killed.estimate:
        killed = min([killed, *_long_boxes(chain, facts, walk, placement, job)], key=lambda box: box.estimate)
    upper = _upper_end(chain, walk, best.facts, killed, job) if killed else []
    _note_unused_function(chain, candidates, best.condition, job)
    far_apart = lower[0].lower < min((bound.upper for bound in upper), default=math.inf) / 2
    return LatticeGap(
        lower + upper,
        best.facts,
        best.condition if best.facts.law.holds else None,
        best.slow_state if far_apart else None,
    )


def _heavy_rays(walk: LatticeWalk) -> Iterator[heavy_tail.Witness]:
    """Yield the rays from the state nearest 0 along which pi seems to fall slowly far out."""
    start = tuple(int(min(max(0, lo), hi)) for lo, hi in zip(walk.box.lo, walk.box.hi, strict=True))
    for step in log_ratios_with_valleys(walk):
        fall = heavy_tail.log_fall(walk, ray := heavy_tail.Witness(start, step))
        if fall is not None and not evaluate(fall, {"t": 1e11}) > 0.02:
            yield ray


def _second_eigenvalue(matrix: SymmetricMatrix, job: Job) -> float:
    """Estimate the second lowest eigenvalue, or return -inf."""
    first = lowest(matrix.scaled, [], job) if math.isfinite(matrix.radius) else None
    second = first and lowest(matrix.scaled, [first.vector], job)
    return second.value * matrix.unit if second else -math.inf


@dataclass(frozen=True)
class _Killed:
    """A box, with an estimate of the upper end that it gives."""

    truncation: Truncation
    estimate: float
    resolved: bool
    """Whether the estimate stands well clear of the matrix's rounding error."""


@dataclass(frozen=True)
class _Candidate:
    """A box and a V, with estimates of the lower end that they give."""

    walk: LatticeWalk
    truncation: Truncation
    v: LyapunovFunction
    theta: float
    job: Job

    @property
    def matrix(self) -> SymmetricMatrix:
        return drift.matrix_on_box(self.walk, self.truncation, self.v)

    @cached_property
    def eigenvalue(self) -> float:
        return _second_eigenvalue(self.matrix, self.job)

    def width(self, upper: float) -> float:
        """Return how far the ends are apart. The eigenvalue is found only if theta leaves them close."""
        lower = min(self.eigenvalue, self.theta) if self.theta * (1 + _CLOSE) >= upper else self.theta
        return upper / lower - 1 if lower > 0 else math.inf

    def condition(self) -> DriftCondition:
        theta = min(self.eigenvalue, self.theta * (1 - TOLERANCE))
        return DriftCondition(tuple(self.truncation.ranges), self.v, theta, int(_MOST_CELLS * self.job.effort))


def _most_states(chain: CountableChain, job: Job) -> float:
    return min(_MOST_STATES * job.effort, most_states(chain, job) / max(2, len(chain.space.axes)))


def _killed_outside(walk: LatticeWalk, truncation: Truncation, job: Job) -> _Killed:
    matrix = killed_chain.matrix_on_box(walk, truncation)
    upper = _second_eigenvalue(matrix, job)
    return _Killed(truncation, upper, upper > 10 * matrix.radius)


def _long_boxes(
    chain: CountableChain, facts: Facts, walk: LatticeWalk, placement: Placement, job: Job
) -> Iterator[_Killed]:
    """Yield boxes that are long on one axis each. A slow mode along one long queue needs length more than width."""
    most = _most_states(chain, job)
    for k in range(len(placement.core)):
        for width in (1, 0.7, 0.5):
            narrow = placement.ranges(width)
            boxes = ((*narrow[:k], placement.ranges(length)[k], *narrow[k + 1 :]) for length in (6, 4, 3, 2.3))
            if box := next((box for box in boxes if math.prod(b - a + 1 for a, b in box) <= most), None):
                truncation = restricted_to(chain, facts, box, job)
                if truncation and (killed := _killed_outside(walk, truncation, job)).resolved:
                    yield killed
                break


def _boxes(chain: CountableChain, facts: Facts, placement: Placement, job: Job) -> Iterator[Truncation]:
    """Yield ever larger boxes around the mass, as far as the effort allows."""
    most = _most_states(chain, job)
    factor = next((f for f in (1, 0.7, 0.5, 0.35, 0.25) if placement.size(f) <= most), None)
    for _ in range(10):
        if factor is None or np.abs(box := tuple(placement.ranges(factor))).max() > REACH:
            return
        if truncation := restricted_to(chain, facts, box, job):
            job.stage(f"the drift outside a box of {truncation.chain.size:,} states")
            yield truncation
        wider = (2.0, 1.3) if len(box) == 1 else (1.6, 1.4, 1.25)
        factor = next((factor * by for by in wider if placement.size(factor * by) <= most), None)


def _grow_box(
    chain: CountableChain, facts: Facts, walk: LatticeWalk, placement: Placement, job: Job, fitted: bool = False
) -> tuple[_Killed | None, list[_Candidate]]:
    """Grow the box until the ends meet, or growing stops helping.

    Return the last box, and the best candidate from each family of functions, with the user's first.
    With `fitted`, the one family is that of fitted exponentials, which are slow to find.
    """
    given = [v for v in [chain.spec.lyapunov] if v and is_positive(walk, v)]
    killed, setbacks, width = None, 0, math.inf
    best: dict[int, _Candidate] = {}
    for truncation in _boxes(chain, facts, placement, job):
        upper = (killed := _killed_outside(walk, truncation, job)).estimate
        if not killed.resolved:
            break
        far_theta = -math.inf
        families: tuple[Iterable[LyapunovFunction], ...] = (
            given,
            corrected_functions(walk, truncation.ranges, upper),
            sums_of_exponentials(walk, truncation),
        )
        for family, options in enumerate([fitted_exponentials(walk, truncation, upper)] if fitted else families):
            choice = choose_function(walk, truncation, options, upper)
            far_theta = max(far_theta, choice.far_theta)
            if choice.v is None:
                continue
            candidate = _Candidate(walk, truncation, choice.v, choice.theta, job)
            if family not in best or candidate.width(upper) < best[family].width(upper):
                best[family] = candidate
            # The user's V may look good and yet fail its check, so it never ends the search.
            if options is not given and candidate.width(upper) <= _TIGHT:
                break
        before, width = width, min((candidate.width(upper) for candidate in best.values()), default=math.inf)
        large = truncation.chain.size >= SMALL_BOX
        setbacks += far_theta <= 0 or width > 0.85 * before or (large and not best)
        if width <= (_CLOSE if large else _TIGHT) or setbacks == 2:
            break
    return killed, [best[family] for family in sorted(best)]


def _best_lower_end(chain: CountableChain, facts: Facts, candidates: list[_Candidate], upper: float) -> LatticeGap:
    """Check the most promising candidate, and then any that might do clearly better.

    Among those that look about as good, the user's V keeps its place at the head.
    """
    best, lower = LatticeGap([], facts), 0.0
    slow_states: list[tuple[int, ...]] = []
    narrowest = min((candidate.width(upper) for candidate in candidates), default=0.0)
    for candidate in sorted(candidates, key=lambda c: max(c.width(upper), narrowest + TOLERANCE)):
        worthwhile, job = lower * (1 + 2 * TOLERANCE), candidate.job
        if not (candidate.theta > worthwhile and candidate.eigenvalue > worthwhile):
            continue
        job.stage("the drift outside the box")
        checked = check_drift(candidate.walk, condition := candidate.condition())
        slow_states += checked.slow_states
        if checked.theta <= lower:
            continue
        for shift in find_shifts(candidate.matrix, 1, candidate.eigenvalue, job, (True, False)):
            law = facts.law if facts.law.holds else foster.verify(chain, facts, condition)
            known = replace(facts, law=law) if law.holds else facts
            if (bound := drift.verify(chain, known, drift.Witness(condition, shift), job)).lower > lower:
                best, lower = LatticeGap([bound], known, condition), bound.lower
    nearest = min(slow_states, key=lambda state: max(map(abs, state)), default=None)
    return replace(best, slow_state=nearest)


def _upper_end(chain: CountableChain, walk: LatticeWalk, facts: Facts, killed: _Killed, job: Job) -> list[Bound]:
    shifts = find_shifts(killed_chain.matrix_on_box(walk, killed.truncation), 1, killed.estimate, job, (False, True))
    box = tuple(killed.truncation.ranges)
    return [killed_chain.verify(chain, facts, killed_chain.Witness(box, shift), job) for shift in shifts]


def _obstacle(killed: _Killed | None) -> Fact:
    """Return the drift condition as an open hypothesis, with the reason that none was found."""
    if killed is None:
        return Fact(
            CLAIM, None, "a box that holds the mass is too large or too far out; raise --effort, or move the origin"
        )
    if not killed.resolved:
        return Fact(CLAIM, None, "the gap is so small that floats cannot tell the box's eigenvalue from 0")
    return Fact(
        CLAIM,
        None,
        "none that was tried does so outside a box of workable size; if you know one, give it as `lyapunov`",
    )


def _note_unused_function(
    chain: CountableChain, candidates: list[_Candidate], used: DriftCondition | None, job: Job
) -> None:
    given = chain.spec.lyapunov
    if given and not (used and used.v == given):
        outdone = used and candidates[0].v == given
        why = (
            "another function did better"
            if outdone
            else "it was not shown to be positive, and to drift down outside a box"
        )
        job.note(f"`lyapunov` is not used: {why}.")
