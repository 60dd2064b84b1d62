"""States at every scale, on every face and along every kink of an infinite lattice, for the linear programs."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.enclosure.linear_forms import linear
from mcbound.enclosure.regions import branch_tests
from mcbound.enclosure.thresholds import thresholds
from mcbound.formula.expr import COMPARISONS, ONE, Expr, compare, every, nodes, var
from mcbound.formula.floats import at_points
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.lattice import axis_size
from mcbound.numerics.arrays import Bools, Floats, Ints

FAR = 2.0**14
"""How many spreads the samples reach past the centre, and past the last threshold."""
_MOST = 6000
_SHORT_AXIS, _MOST_PHASES = 16, 64


@dataclass(frozen=True, eq=False)
class Frame:
    """Where a chain's mass seems to lie, and how widely it is spread along each axis."""

    generator: FormulaGenerator
    centre: tuple[int, ...]
    spread: Floats

    @cached_property
    def is_wide(self) -> Bools:
        """Whether each axis is too long to take value by value."""
        return np.array([axis_size(axis) > _SHORT_AXIS and not axis.values for axis in self.generator.space.axes])

    @cached_property
    def phases(self) -> list[tuple[Expr, str]]:
        """An indicator and its text for each joint value of the short axes but the first, unless they are many."""
        axes = [axis for axis, wide in zip(self.generator.space.axes, self.is_wide, strict=True) if not wide]
        if math.prod(map(axis_size, axes)) > _MOST_PHASES:
            return []
        values = itertools.product(*(axis.values or range(int(axis.low), int(axis.high) + 1) for axis in axes))
        pairs = [list(zip((axis.name for axis in axes), phase, strict=True)) for phase in values][1:]
        return [
            (
                every(compare("eq", var(name), x) for name, x in pair),
                f"({' and '.join(f'{n} == {x}' for n, x in pair)})",
            )
            for pair in pairs
        ]

    def distance(self, points: Floats) -> Floats:
        """Return how many spreads each point is from the centre."""
        return np.asarray((np.abs(points - self.centre) / self.spread * self.is_wide).max(axis=1))

    def at(self, e: Expr, points: Floats | Ints) -> Floats:
        """Return a formula's values at some points."""
        return at_points(e, self.generator.box.names, points)

    def states(self, points: Floats) -> Floats:
        """Return the distinct states among some points."""
        box = self.generator.box
        points = points[((points >= box.lo) & (points <= box.hi) & (np.abs(points) < 2.0**50)).all(axis=1)]
        points = points[np.lexsort(points.T)]
        points = points[np.diff(points, axis=0, prepend=np.nan).any(axis=1)]
        return points if self.generator.is_state is ONE else points[self.at(self.generator.is_state, points) == 1]


def sample_states(frame: Frame, others: Sequence[Expr]) -> Floats:
    """Return sample states, one a row. They also straddle the thresholds of the `others`."""
    generator, box = frame.generator, frame.generator.box
    formulas = [generator.is_state, *others]
    formulas += [e for move in generator.moves for e in (move.rate.expr, *(to for _, to in move.to))]
    marks = [sorted({x for e in formulas for x in thresholds(e, box, k)}) for k in range(len(box.names))]
    ends = (
        (np.abs(np.subtract(xs or [c], c)).max() / s)
        for xs, c, s in zip(marks, frame.centre, frame.spread, strict=True)
    )
    reach, ratio = min(FAR * max(1.0, *ends), 1e13), (2**0.25, 2**0.5, 2.0)[min(int(frame.is_wide.sum()), 3) - 1]
    steps = np.append(
        ratio ** np.arange(math.log(64, ratio)), np.geomspace(64, reach, round(math.log(reach / 64, ratio) / 1.4))
    )
    values = [_axis_values(frame, k, marks[k], steps) for k in range(len(marks))]
    if math.prod(map(len, values)) <= _MOST:
        points = np.stack(np.meshgrid(*values), axis=-1).reshape(-1, len(values))
    else:
        rng = np.random.default_rng(0)
        points = np.column_stack([rng.choice(xs, _MOST) for xs in values])
        # The faces hold most of the difficulty, and a uniform draw would seldom meet them.
        on_face = (rng.random(points.shape) < 0.25) & frame.is_wide & np.isfinite(box.lo)
        points = np.where(on_face, box.lo, points)
    return frame.states(np.vstack([points, *_on_kinks(points[:: 1 + len(points) // 1500], formulas, tuple(box.names))]))


def scattered_states(frame: Frame) -> Floats:
    """Return points whose coordinates have sizes of their own, as on the parabola where two reactions balance."""
    rng, box = np.random.default_rng(0), frame.generator.box
    shape = (1500 * (frame.is_wide.sum() > 1), len(box.names))
    ways = np.where(np.isfinite(box.lo), 1, np.where(np.isfinite(box.hi), -1, rng.choice([-1, 1], shape)))
    far = np.clip(np.clip(0, box.lo, box.hi) + ways * np.floor(10 ** (7.5 * rng.random(shape)) - 1), box.lo, box.hi)
    phases = np.where(frame.is_wide, 0, [box.lo, box.hi])
    return np.where(frame.is_wide, far, rng.integers(phases[0], phases[1] + 1, shape))


def _axis_values(frame: Frame, k: int, marks: list[int], steps: Floats) -> Floats:
    axis, centre = frame.generator.space.axes[k], frame.centre[k]
    if not frame.is_wide[k]:
        return np.array(axis.values or range(int(axis.low), int(axis.high) + 1), dtype=float)
    near = [
        *(x + by for x in marks[:20] for by in (-1, 0, 1)),
        *(end + by for end in (axis.low, axis.high) for by in range(-2, 3)),
    ]
    found = np.unique(np.rint([*near, centre, *(centre + frame.spread[k] * np.append(steps, -steps))]))
    return np.asarray(found[(found >= axis.low) & (found <= axis.high) & np.isfinite(found)])


def _on_kinks(points: Floats, formulas: Sequence[Expr], names: tuple[str, ...]) -> list[Floats]:
    """Copies of the points, moved onto and beside each slanted plane at which a formula changes branch."""
    tests = {test for e in formulas for node in nodes(e) for test in branch_tests(node) if test.op in COMPARISONS}
    forms = {form for test in tests if (form := linear(test.args[0] - test.args[1], names))}
    found = []
    for weights, constant, _ in sorted(form for form in forms if np.count_nonzero(form.weights) > 1)[:8]:
        k = int(np.flatnonzero(weights)[-1])
        for by in (-1, 0, 1):
            found.append(moved := points.copy())
            moved[:, k] += by - np.rint((points @ weights + constant) / weights[k])
    return found
