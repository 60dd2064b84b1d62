"""Find a polynomial V with LV <= -f outside a box, by a linear program over sample states.

LV is linear in V's coefficients. The program makes it negative with the widest margin, so that it survives rounding and
its check is quick. A state at which the check fails joins the samples, and the program is solved again.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from mcbound.formula.expr import ZERO, Expr, add
from mcbound.formula.logarithms import log_of
from mcbound.job import Job
from mcbound.numerics.arrays import Bools, Floats
from mcbound.search.countable.margin_program import decimal, normalised, widest_margin
from mcbound.search.countable.polynomial_bases import Term, bases
from mcbound.search.countable.sample_states import Frame, sample_states, scattered_states
from mcbound.spec.model import Formula
from mcbound.theorems.countable import drift_inequality
from mcbound.theorems.countable.drift_inequality import Witness

_DEGREES = (2, 1, 3, 4, 6, 8)
_REPAIRS, _MOST_CHECKS = 6, 16
_CHEAP_BOX = 60_000
_SHARE = 0.3
"""How much of the sampled fall of V is claimed for the constant in f, and as much again for the observables."""


class LyapunovSearch:
    """Proposes and checks drift inequalities for one chain."""

    def __init__(self, frame: Frame, observables: Sequence[Formula], job: Job, exempt: Expr = ZERO) -> None:
        self.frame, self.generator, self.job, self.exempt = frame, frame.generator, job, exempt
        self.samples = sample_states(frame, [exempt, *(formula.expr for formula in observables)])
        self.reach = float(frame.distance(self.samples).max())
        """How far out the samples are dense. Those beyond only catch what lies between the rays."""
        self.samples = frame.states(np.vstack([self.samples, scattered_states(frame)]))
        self._checks_left = _MOST_CHECKS * job.effort
        self.wanted = list(observables)
        """The observables that f should dominate. The caller takes off those that it is done with."""
        self.wants_any = True
        """Whether a witness is of use even if it dominates none of them."""

    def witnesses(self, given: Formula | None) -> Iterator[Witness]:
        """Yield checked witnesses, for as long as some are wanted: first the user's V, and then polynomials."""
        if given and (witness := self._from_hint(given)):
            yield witness
        elif given:
            self.job.note("`lyapunov` is not used for stability: it was not shown to grow, and to fall outside a box.")
        for degree in _DEGREES:
            for terms in bases(self.frame, degree):
                growths = [] if self.wants_any else [self._growth(h.expr) for h in self.wanted]
                if (self.wants_any and degree <= 4) or any(degree / 2 - 1.1 < g < degree + 0.1 for g in growths):
                    self.job.stage(f"a Lyapunov function of degree {degree}")
                    if witness := self._checked(None, terms, self.wanted):
                        yield witness

    def _from_hint(self, given: Formula) -> Witness | None:
        """The witness of the user's V, with a constant if it needs one, for all the observables or else the bounded."""
        wanted, values = self.wanted, self.frame.at(given.expr, self.samples)
        if (least := float(np.nanmin(values, initial=math.inf))) <= 0:
            constant = decimal(1 - 2 * max(least, -1e200))
            given = Formula(given.expr + constant, f"{given.text} + {float(constant)!r}", given.location)
        bounded = [h for h in wanted if self._growth(h.expr) < 0.01]
        return self._checked(given, None, wanted) or (
            self._checked(given, None, bounded) if bounded != wanted else None
        )

    def _checked(self, given: Formula | None, terms: list[Term] | None, wanted: list[Formula]) -> Witness | None:
        """The witness of the given V, or of one made of these terms, mended until it passes its check."""
        found, radius = given, 0.0
        for _ in range(_REPAIRS):
            if self._checks_left <= 0:
                break
            if found is None and terms:
                found, radius = self._solve(terms)
            if (
                found is None
                or (witness := self._witness(found, wanted)) is None
                or not (self.wants_any or witness.weights)
            ):
                return None
            checked = drift_inequality.check(self.generator, witness)
            if checked.fact.holds:
                return witness
            self._checks_left -= 1 if checked.counterexample else 4
            if checked.counterexample is None:
                return None
            point = np.array([checked.counterexample], dtype=float)
            # Twice as far out too, or a box would creep outward a state at a time.
            further = [point + by * np.rint((point - self.frame.centre) * self.frame.is_wide) for by in (0, 1, 7)]
            self.samples = self.frame.states(np.vstack([self.samples, *further]))
            found = None if terms and self.frame.distance(point)[0] > 2 * radius else found
        return None

    def _is_free(self) -> Bools:
        """Whether V must fall at each sample."""
        return np.asarray(self.frame.at(self.exempt, self.samples) == 0)

    def _fall(self, v: Expr, with_radius: bool = False) -> Floats:
        """-Lv at the samples, or NaN."""
        if (change := self.generator.apply(v)) is None:
            return np.full(len(self.samples), np.nan)
        return -self.frame.at(add(*change) if with_radius else change[0], self.samples)

    def _solve(self, terms: list[Term]) -> tuple[Formula | None, float]:
        """The V with the smallest core among those with a fair margin, and the radius of that core."""
        distance, free = self.frame.distance(self.samples), self._is_free()
        falls = normalised(np.column_stack([-self._fall(term.expr) / term.size for term in terms]))
        is_far = distance >= self.reach / 16
        rises = -normalised(np.column_stack([self.frame.at(t.expr, self.samples[is_far]) / t.size for t in terms]))
        top = max(term.degree for term in terms)
        limits = np.array([min(30.0 ** (top - term.degree), 1e4) for term in terms])

        def outside(radius: float) -> tuple[Floats, float]:
            rows = np.vstack([falls[free & (distance >= radius)], rises])
            return widest_margin(rows, np.ones(len(rows)), -limits, limits)

        low, high = 0, math.floor(math.log2(max(self.reach / 64, 2)))
        best, widest = outside(2.0**high)
        if widest <= 0:
            return None, 0.0
        margin, middle = widest, min(2, high - 1)
        while high - low > 1:
            x, t = outside(2.0**middle)
            low, high, best, margin = (low, middle, x, t) if t >= widest / 4 else (middle, high, best, margin)
            middle = min((low + high) // 2, low + 2 * max(1, low // 2))
        return self._formula(terms, best, margin), 2.0**high

    def _formula(self, terms: list[Term], x: Floats, margin: float) -> Formula:
        """V with short decimals, and a constant that keeps it above its steepest fall below 0."""
        grain = margin / (20 * len(terms))
        kept = [
            (decimal(value / term.size, math.ceil(math.log10(abs(value) / grain)) + 1), term)
            for value, term in zip(x.tolist(), terms, strict=True)
            if abs(value) > grain / 10
        ]
        v = add(*(coefficient * term.expr for coefficient, term in kept))
        constant = decimal(2 * max(0.0, -float(self.frame.at(v, self.samples).min())) + 1)
        text = " + ".join([*(f"{float(c)!r}*{term.text}" for c, term in reversed(kept)), repr(float(constant))])
        return Formula(v + constant, text.replace("+ -", "- "))

    def _growth(self, e: Expr) -> float:
        """The power of the distance at which a formula's size grows."""
        distance, sizes = self.frame.distance(self.samples), np.abs(self.frame.at(e, self.samples))
        far, near = (sizes[distance <= self.reach / by].max(initial=0.0) for by in (1, 32))
        return 0.0 if far == 0 else math.log(far / near, 32) if 0 < near <= far < math.inf else math.inf

    @np.errstate(all="ignore")
    def _witness(self, v: Formula, wanted: list[Formula]) -> Witness | None:
        """V with the f and the box that the samples suggest, or None if it does not fall far out."""
        frame, free = self.frame, self._is_free()
        fall, distance, values = self._fall(v.expr, True), frame.distance(self.samples), frame.at(v.expr, self.samples)
        # A V that outgrows the floats is judged where it has not.
        free &= np.isfinite(values) & np.isfinite(fall) | (np.abs(values) < 1e250)
        farthest, core = min(self.reach, distance[free].max(initial=0.0)), distance[free & ~(fall > 0)].max(initial=0.0)
        outer = free & (distance > max(1.5 * core, 2.0))
        if np.any(free & (distance > 1e3)) and core > farthest / 16:
            return None

        def weight(sizes: Floats) -> float:
            """The greatest multiple of the sizes that the fall dominates, or 0 if that is still shrinking far out."""
            ratio = np.nan_to_num(fall / sizes, nan=0.0, posinf=math.inf)
            near, far = (ratio[outer & (distance <= end)].min(initial=math.inf) for end in (farthest / 32, math.inf))
            return 0.0 if far < near / 4 < math.inf else float(far) if far < 1e200 else 1.0

        if not (least := decimal(_SHARE * weight(np.ones(len(fall))))) > 0:
            return None
        sizes = {formula: np.abs(frame.at(formula.expr, self.samples)) for formula in wanted}
        weights = {formula: w for formula, size in sizes.items() if (w := weight(size)) > 1e-200}
        weights = {formula: _SHARE * w / len(weights) for formula, w in weights.items()}
        f = float(least) + sum(w * sizes[formula] for formula, w in weights.items())
        offsets = self.samples - frame.centre
        box = self._box(offsets[free & ~(fall > 1.2 * f)])
        offset = (
            decimal(5 + abs(np.log(np.nanmin(values)))) if self._growth(v.expr) > 20 and np.nanmin(values) > 0 else None
        )
        heights = values if offset is None else frame.at(log_of(v.expr, True), self.samples) + float(offset)
        slope = float(np.nanmin(heights / np.abs(offsets).sum(axis=1))) / 10
        return Witness(
            v,
            least,
            tuple((formula, decimal(w)) for formula, w in weights.items()),
            box,
            decimal(slope) if 0 < slope < math.inf else Fraction(0),
            frame.centre,
            self.exempt,
            int(6000 * self.job.effort),
            offset,
        )

    def _box(self, failing: Floats) -> tuple[tuple[int, int], ...]:
        """A box around these offsets from the centre. Listing its points costs far less than bounding near them."""
        frame, space = self.frame, self.generator.box
        reach = np.array([failing.min(axis=0, initial=-1), failing.max(axis=0, initial=1)])
        for factor in (6, 4, 3, 2, 1.45):
            ends = np.clip(np.rint(frame.centre + factor * reach), space.lo, space.hi)
            lo, hi = np.where(frame.is_wide, ends, [space.lo, space.hi]).astype(np.int64)
            if np.prod(hi - lo + 1.0) <= _CHEAP_BOX:
                break
        return tuple(zip(lo.tolist(), hi.tolist(), strict=True))
