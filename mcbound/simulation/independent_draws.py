"""Draws from a density that is a product over the axes, or normal."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import numpy as np

from mcbound.errors import LimitError
from mcbound.formula.expr import ZERO, Expr, add, factors_of, mul, substitute, summands, var
from mcbound.formula.floats import evaluate
from mcbound.formula.logarithms import log_density
from mcbound.models.samplers.quadratic_form import quadratic_of
from mcbound.numerics.arrays import Floats
from mcbound.simulation.program import opened
from mcbound.simulation.starts import float_ends
from mcbound.spec.model import Density, Lattice, Reals

Draw: TypeAlias = Callable[[int, np.random.Generator], Floats]
"""So many independent draws, one a row."""

_LISTED = 1 << 16
_HEAVY = 2e-5
"""A cell with more of the mass than this is split. Within a cell, draws are uniform."""


def draws_from(density: Density, space: Lattice | Reals) -> Draw:
    """Return draws from the density within the axes' ranges. The caller rejects any that are outside the space."""
    names, (low, high) = [axis.name for axis in space.axes], float_ends(space)
    logs, location = _by_axis(log_density(density.formula.expr, density.is_log)), density.formula.location
    runs = space.permutations if isinstance(space, Lattice) else ()
    if logs is None or any(names[k] in logs for run in runs for k in run):
        if isinstance(space, Reals) and (draw := _normal(density, names)):
            return draw
        raise LimitError(
            "on a space this large, an independent proposal must be normal or a product over the coordinates; "
            "write it so, or use a local proposal",
            location,
        )
    shared = cache(_on_axis)
    axes = []
    for name, axis, a, b in zip(names, space.axes, low, high, strict=True):
        log = substitute(logs.get(name, ZERO), {name: var("x")})
        if (found := shared(log, a, b, isinstance(space, Lattice), getattr(axis, "values", None))) is None:
            message = f"along {name} the proposal is undefined somewhere, or has no finite and positive total"
            raise LimitError(f"{message}; correct it, or narrow the range", location)
        axes.append(found)

    def product(count: int, rng: np.random.Generator) -> Floats:
        states = np.column_stack([axis(count, rng) for axis in axes])
        for run in runs:
            states[:, run] = rng.random((count, len(run))).argsort(axis=1)
        return states

    return product


def _by_axis(log: Expr) -> dict[str, Expr] | None:
    """A log density as a sum of one part an axis, if it is one."""
    parts, waiting = defaultdict(list), [e * by for e, by in opened(log)]
    while waiting:
        e = waiting.pop()
        if len(e.variables) == 1:
            parts[min(e.variables)].append(e)
        elif e.variables:  # perhaps a constant, such as log 2, times a sum
            varying = [factor for factor in factors_of(e) if factor.variables]
            if len(varying) > 1 or varying[0].op != "add":
                return None
            scale = mul(*(factor for factor in factors_of(e) if not factor.variables))
            waiting += [term * by * scale for term, by in summands(varying[0])]
    return {name: add(*found) for name, found in parts.items()}


def _normal(density: Density, names: list[str]) -> Draw | None:
    if (form := quadratic_of(density.formula.expr, names, not density.is_log)) is None:
        return None
    matrix = form.matrix(len(names)).mid
    values, vectors = np.linalg.eigh(-matrix[:-1, :-1])
    if not values[0] > 0:
        return None
    mean, root = vectors @ (matrix[-1, :-1] @ vectors / values), vectors / np.sqrt(values)
    return lambda count, rng: mean + rng.standard_normal((count, len(mean))) @ root.T


def _first_edges(low: float, high: float, whole: bool) -> Floats:
    """Cell edges at every scale around 0 and the ends. On integers a cell leaves out its upper edge."""
    reach = 2.0**52 if whole else 1e40
    low, high = max(low, -reach), min(high + whole, reach)
    if whole and high - low <= _LISTED:
        return np.arange(low, high + 1)
    steps = np.geomspace(1 if whole else 1 / reach, reach, 8000)
    edges = np.concatenate([steps, -steps, low + steps, high - steps, np.linspace(low, high, 4097)]).clip(low, high)
    return np.unique(np.floor(edges) if whole else edges)


@np.errstate(all="ignore")
def _on_axis(log: Expr, low: float, high: float, whole: bool, values: tuple[int, ...] | None) -> Draw | None:
    """Draws by inverting the distribution function, on cells that are split until each holds little mass."""
    edges = np.arange(len(values) + 1.0) if values else _first_edges(low, high, whole)
    for _ in range(30):
        lefts, widths = (np.array(values, float) if values else edges[:-1]), np.diff(edges)
        logs = evaluate(log, {"x": lefts + (widths // 2 if whole else widths / 2)}) + np.log(widths)
        logs[np.isnan(logs) & (abs(lefts) > 1e9)] = -np.inf  # overflow
        if not np.isfinite(logs.max()):
            return None
        mass = np.exp(logs - np.logaddexp.reduce(logs))
        split = np.convolve(mass > _HEAVY, [1, 1, 1])[1:-1] > 0
        finer = (edges[:-1][split, None] + widths[split, None] * np.arange(1, 4) / 4).ravel()
        if len(edges) == len(edges := np.union1d(edges, np.floor(finer) if whole else finer)):
            break
    far = abs(lefts) > (2.0**50 if whole else 1e38)
    if math.isinf(high - low) and mass[far].sum() > 1e-6:
        return None
    running = np.cumsum(mass)

    def draw(count: int, rng: np.random.Generator) -> Floats:
        cells = np.searchsorted(running, rng.random(count) * running[-1], "right")
        within = widths[cells] * rng.random(count)
        return np.asarray(lefts[cells] + (np.floor(within) if whole else within))

    return draw
