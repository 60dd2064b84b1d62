"""The set that a formula of `reach` names, and what a chain's graph shows about hitting it."""

import numpy as np

from mcbound.errors import InputError
from mcbound.formula.expr import COMPARISONS, nodes
from mcbound.models.finite_chain import Edges, States
from mcbound.models.state_values import Evaluator, describe, refusal
from mcbound.models.stopped_chain import spread
from mcbound.numerics.arrays import Bools
from mcbound.spec.model import Formula


def members(formula: Formula, states: States) -> Bools:
    """The states at which a formula of `reach` holds, decided exactly. There may be none."""
    evaluator = Evaluator(states)
    values = np.broadcast_to(evaluator.chances(formula)[0], len(states))
    for row in np.flatnonzero(np.isnan(values))[:1]:
        raise refusal(formula, evaluator.point(int(row)), "cannot be told from 0")
    if not any(node.op in COMPARISONS for node in nodes(formula.expr)):
        for row in np.flatnonzero((values != 0) & ~np.isclose(values, 1))[:1]:
            raise InputError(
                f"`{formula.text}` is a number, not a condition: at {describe(evaluator.point(int(row)))} it is "
                f"{values[row]:.6g}; compare it with something, as in `{formula.text} >= {values[row]:.6g}`",
                formula.location,
            )
    return np.asarray(values != 0)


class HittingSets:
    """The states, sorted by whether the chain hits a target surely, perhaps or never. The target's own are sure."""

    def __init__(self, edges: Edges, target: Bools, starts: Bools) -> None:
        self.edges, self.target = edges, target
        self.never = ~spread(edges, target, ~target, backward=True)
        self.sure = ~spread(edges, self.never, ~target, backward=True)
        self.on_the_way = spread(edges, starts, ~target) & ~target & ~self.never
        """The states that the starts lead to before the target, and that lead to the target."""

    @property
    def timed(self) -> Bools:
        """The states on the way from which the expected time is finite."""
        return self.on_the_way & self.sure
