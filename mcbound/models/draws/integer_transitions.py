"""A step of draws as the transitions among listed integer states."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcbound.job import Job
from mcbound.models.draws.inlined_step import InlinedStep
from mcbound.models.draws.step_conditions import Unlisted
from mcbound.models.draws.step_matrix import StepMatrix
from mcbound.models.draws.step_stages import OpenTail
from mcbound.models.finite_chain import States
from mcbound.models.lattice import Ranges, list_states
from mcbound.models.transitions import Transitions, sorted_edges
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.log_matrices import LogMatrix
from mcbound.spec.model import Axis, Lattice, RealAxis

_MOST_STATES = 200_000


@dataclass(frozen=True)
class IntegerStep:
    """A step, seen on some integer coordinates that include all the carried ones."""

    step: InlinedStep
    axes: tuple[Axis | RealAxis, ...]
    """All that are declared."""
    kept: tuple[int, ...]
    space: Lattice
    """The axes that are kept."""

    def _matrix(self, ranges: Ranges, reach: int, drops_tails: bool, job: Job) -> tuple[States, LogMatrix]:
        """The chances from state to state. Those of results outside the ranges are left out."""
        if math.prod(high - low + 1 for low, high in ranges) > _MOST_STATES * job.effort:
            raise Unlisted("they are too many")
        points = list_states(self.space, ranges, job).points.astype(np.int64)
        states = States(tuple(axis.name for axis in self.space.axes), points)
        results = tuple(self.step.results[k] for k in self.kept)
        found = StepMatrix(self.step.statements, results, self.axes, states, reach, drops_tails, job)
        rows = {point: row for row, point in enumerate(map(tuple, points.tolist()))}
        matrix, heads = found.matrix, np.array([rows.get(tuple(point), -1) for point in found.points.tolist()])
        if not drops_tails and heads.min() < 0:
            raise Unlisted("a result is no state")
        heads = heads[matrix.columns]
        inside, shape = heads >= 0, (len(points), len(points))
        return states, LogMatrix.summed(shape, matrix.rows[inside], heads[inside], matrix.logs[inside], matrix.error)

    def whole(self, job: Job) -> Transitions:
        """Return the transitions on a finite space."""
        ranges = [(int(axis.low), int(axis.high)) for axis in self.space.axes]
        reach = max(max(high - low, abs(low), abs(high)) for low, high in ranges) + 2
        for wider in (1, 3):
            try:
                return _transitions(*self._matrix(ranges, wider * reach, False, job))
            except OpenTail:
                continue
        return _transitions(*self._matrix(ranges, 10 * reach + 100, False, job))

    def truncated(self, ranges: Ranges, job: Job) -> tuple[Transitions, Floats]:
        """Return the chain that holds if it would leave the ranges or a draw is far out, and that chance."""
        reach = 2 * max(max(high - low, abs(low), abs(high)) for low, high in ranges)
        states, matrix = self._matrix(ranges, reach, True, job)
        found = _transitions(states, matrix)
        slack = found.holding_error + (len(states) + 800) * EPS
        lost = np.maximum(1 - np.bincount(matrix.rows, np.exp(matrix.logs), len(states)), 0.0)
        return replace(found, holding=np.minimum(found.holding + lost, 1.0), holding_error=2 * slack), lost + slack


def _transitions(states: States, matrix: LogMatrix) -> Transitions:
    size, moves = len(states), matrix.rows != matrix.columns
    edges = sorted_edges(size, matrix.rows[moves], matrix.columns[moves], matrix.logs[moves], matrix.error)
    holding = np.zeros(size)
    holding[matrix.rows[~moves]] = np.exp(matrix.logs[~moves]).clip(1e-300, 1)
    return Transitions(states, edges, holding, math.expm1(min(matrix.error, 1.0)) + 4 * LIBM, np.zeros(size))


def integer_step(step: InlinedStep, axes: tuple[Axis | RealAxis, ...], kept: tuple[int, ...]) -> IntegerStep | None:
    """Return the step on these axes, or None unless there are some and all are integers."""
    found = [axis if isinstance(axis, Axis) else axis.whole for axis in (axes[k] for k in kept)]
    whole = tuple(axis for axis in found if axis)
    return IntegerStep(step, axes, kept, Lattice(whole)) if whole and len(whole) == len(kept) else None
