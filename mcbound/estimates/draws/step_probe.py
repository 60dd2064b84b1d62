"""A search for a state at which a statement is invalid, along paths too unlikely for any simulation to take.

The paths begin at the start, and each draw on them has a value that its law allows. So the chain can reach them all.
"""

from typing import Any

import numpy as np
from scipy.special import ndtr

from mcbound.errors import InputError
from mcbound.estimates.draws.quantile_step import quantile
from mcbound.formula.expr import INF, var
from mcbound.formula.floats import evaluate
from mcbound.formula.laws import LAWS
from mcbound.numerics.arrays import Bools, Floats
from mcbound.simulation.starts import float_ends
from mcbound.spec.model import DrawsSpec, Statement

_PATHS, _MOST_STEPS, _WORK = 64, 40, 600
_SLACK = 1e-9
"""A fault that so small a change would mend may be only rounding."""


def probe_step(chain: DrawsSpec, start: Floats) -> None:
    """Raise InputError if a parameter leaves its domain, or a value its declared range, on some path."""
    rng, (low, high) = np.random.default_rng(0), float_ends(chain.space)
    # A path leans the same way at a draw for many steps, so that it gets far.
    scores = rng.uniform(-7.5, 7.5, (len(chain.statements), _PATHS))
    states, live = np.repeat(start[:, None], _PATHS, axis=1), np.ones(_PATHS, dtype=bool)

    def refuse(statement: Statement, shows: Bools, fault: str) -> None:
        for path in np.flatnonzero(shows & live)[:1]:
            parts = [f"{name} = {x:.6g}" for name, x in zip(chain.names[:8], states[:, path], strict=False)]
            state = ", ".join(parts + ["..."] * (len(states) > 8))
            raise InputError(f"in a step from {state}, which the chain can reach, {fault}", statement.location)

    for _ in range(min(_MOST_STEPS, _WORK // len(chain.statements))):
        values: dict[str, Any] = dict(zip(chain.names, states, strict=True))
        for statement, score in zip(chain.statements, scores, strict=True):
            arguments = [evaluate(e, values) + np.zeros(_PATHS) for e in statement.arguments]
            live &= np.all(np.abs(arguments) < 1e100, axis=0)
            for requirement, (fails, plainly) in _failures(statement, arguments).items():
                refuse(statement, plainly, f"the draw of {statement.label} is invalid: {requirement}; correct it")
                live &= ~fails
            value = quantile(statement, values, ndtr(score)) + np.zeros(_PATHS) if statement.law else arguments[0]
            values[statement.result], live = value, live & np.isfinite(value)
            if (k := statement.axis) is not None:
                slack = _SLACK * np.maximum(np.abs(value), 1)
                outside = (value < low[k] - slack) | (value > high[k] + slack) | _never_ends(statement, low[k], high[k])
                remedy = "widen the range, or truncate the draw with T[a, b]"
                refuse(statement, outside, f"{statement.label} can leave [{low[k]:g}, {high[k]:g}]; {remedy}")
        scores = np.where(rng.random(scores.shape) < np.linspace(-0.2, 0.4, _PATHS), -scores, scores)
        states = np.array([values[name] for name in chain.results])
        # Cancellation in larger numbers would make faults of its own.
        live &= np.all(np.abs(states) < 1e6 * (1 + np.abs(start)[:, None]), axis=0)


def _never_ends(statement: Statement, low: float, high: float) -> bool:
    """Whether the draw's values go on for ever at an end where the declared range does not."""
    if not statement.law:
        return False
    ends, limits = LAWS[statement.law].ends(*statement.arguments), statement.limits or (-INF, INF)
    return (ends[0] is limits[0] is -INF and low > -np.inf) or (ends[1] is limits[1] is INF and high < np.inf)


def _failures(statement: Statement, arguments: list[Floats]) -> dict[str, tuple[Bools, Bools]]:
    """For each requirement, the paths on which it fails, and those on which it fails by more than rounding."""
    if not statement.law:
        return {}
    names = [f"#{k}" for k in range(len(arguments))]
    given, slack = dict(zip(names, arguments, strict=True)), _SLACK * np.maximum(np.abs(arguments).max(axis=0), 1)
    nearby = [given] + [given | {name: given[name] + by} for name in names[:3] for by in (slack, -slack)]
    found: dict[str, Any] = {}
    for requirement, condition in LAWS[statement.law].domain(*map(var, names)).items():
        fails = np.array([evaluate(condition, values) == 0 for values in nearby])
        found[requirement] = fails[0], fails.all(axis=0) & (len(names) <= 3)
    return found
