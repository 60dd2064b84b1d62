"""A step that carries one real, as a function of that real and of one uniform number for each draw. Floats only."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from mcbound.formula.expr import var
from mcbound.formula.families import CATEGORICAL
from mcbound.formula.floats import evaluate
from mcbound.formula.laws import LAWS
from mcbound.models.draws.inlined_step import InlinedStep
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import Statement


def stepped(step: InlinedStep, name: str, x: Any, levels: Sequence[Any]) -> Floats:
    """Return the new value of the carried coordinate, when each draw is at its quantile. All arrays broadcast."""
    values = {name: x}
    for draw, level in zip(step.draws, levels, strict=True):
        values[draw.result] = quantile(draw, values, level)
    shape = np.broadcast_shapes(np.shape(x), *map(np.shape, levels))
    return np.broadcast_to(evaluate(step.results[step.carried[0]], values), shape)


def quantile(draw: Statement, values: dict[str, Any], level: Any) -> Any:
    """Return a draw's quantile, given the values that its formulas read."""
    law, arguments = LAWS[draw.law or ""], draw.arguments
    shapes = [evaluate(shape, values) for shape in law.shapes(*arguments)]
    if law.family is CATEGORICAL:
        totals = np.cumsum(np.broadcast_arrays(*shapes), axis=0)
        return np.nan if draw.limits else sum(total < level * totals[-1] for total in totals[:-1])
    family = getattr(stats, law.family.name)
    if law.family.is_whole:
        # SciPy's search never ends where floats skip integers.
        shapes = [np.where(np.abs(shape) < 2.0**53, shape, np.nan) for shape in shapes]
    if draw.limits:
        least, greatest = (evaluate(end, values) for end in law.ends(*arguments))
        limits = (
            np.maximum(evaluate(draw.limits[0], values), least),
            np.minimum(evaluate(draw.limits[1], values), greatest),
        )
        ends = [evaluate(law.inverse(var("#v"), *arguments), values | {"#v": limit}) for limit in limits]
        low, high = ends if law.rises else ends[::-1]
        low = np.ceil(low) - 1 if law.family.is_whole else low
        # Each tail keeps its digits from its own side.
        below, above = ((side(low, *shapes), side(high, *shapes)) for side in (family.cdf, family.sf))
        left, right = (ends[0] + level * (ends[1] - ends[0]) for ends in (below, above))
        z = np.where(below[0] < 0.5, family.ppf(left, *shapes), family.isf(right, *shapes))
    else:
        z = family.ppf(level, *shapes)
    return evaluate(law.value(var("#z"), *arguments), values | {"#z": z})
