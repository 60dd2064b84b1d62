"""Where a chain starts, as a law on the states of a finite chain or a truncation."""

import numpy as np

from mcbound.errors import InputError
from mcbound.formula.exact import whole_number
from mcbound.models.finite_chain import Law, States
from mcbound.models.state_values import Evaluator
from mcbound.numerics.arrays import EPS
from mcbound.numerics.logspace import log_sum, magnitude
from mcbound.spec.model import Formula, Spec


def start_point(spec: Spec) -> list[int] | None:
    """The coordinates of the spec's start, if it is a single state."""
    if spec.start is None or spec.start.point is None:
        return None
    return [whole_number(coordinate) or 0 for coordinate in spec.start.point]


def start_row(spec: Spec, states: States, point: list[int] | None = None) -> int:
    """The row of this point, or else of the spec's start. It is bad input if that is no state."""
    point = point or start_point(spec)
    rows = np.flatnonzero((states.points == np.array(point or np.nan)).all(axis=1))
    if not len(rows):
        raise InputError(
            "the start is not a state of this chain: `where`, `restrict` or a target of 0 rules it out; "
            f"start elsewhere, such as at {states.show(0)}",
            spec.start.location if spec.start else spec.location,
        )
    return int(rows[0])


def point_law(size: int, row: int) -> Law:
    """The law with all its mass at one row."""
    return Law(np.where(np.arange(size) == row, 0.0, -np.inf))


def weighted_law(weight: Formula, states: States, outside: float = 0.0) -> Law:
    """The law in proportion to a formula on these states. `outside` bounds its mass on others."""
    logs = Evaluator(states).logs(weight)
    if not np.any(logs.values > -np.inf):
        raise InputError("the start's weight is 0 at every state; make it positive somewhere", weight.location)
    total, computed = logs.total(), log_sum(logs.values)
    log_mass = logs.values - computed
    error = logs.error + float(abs(total - computed).hi) + EPS * magnitude(log_mass)
    return Law(log_mass, error, outside)
