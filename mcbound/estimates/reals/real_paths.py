"""Estimates of the constants of Rosenthal's Theorem 5, on the whole space and on each grid."""

import math
from typing import NamedTuple

import numpy as np

from mcbound.errors import InputError
from mcbound.estimates.reals.linear_paths import NAMES, LinearPaths, Worst
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.proposals import Steps, UniformSteps
from mcbound.models.reals.space_ends import PolarChart
from mcbound.results import State, TruncationRow
from mcbound.spec.model import Spec
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.partitioned_chain import PartitionedChain

_LOG_RANGE = 700.0


class PathConstant(NamedTuple):
    """An estimate of one constant, and the edge at which it is attained."""

    value: float
    bottleneck: tuple[State, State] | None = None


def linear_paths(
    spec: Spec, chain: PartitionedChain, rows: list[TruncationRow], grids: list[RealGrid], pilot: RealGrid, job: Job
) -> dict[str, PathConstant]:
    """Return the constants of linear paths on the whole space, and enter those on each grid in its row."""
    support, endless = _support(chain)
    step = float(spec.paths.step) if spec.paths.name == "linear" else _natural_step(chain, support)
    if spec.paths.name == "auto" and step != 1 and isinstance(chain.moves, Steps) and not endless:
        job.note(f"Linear paths are measured in steps of {step:.4g}, to suit the proposal.")
    whole, constants = LinearPaths(chain, pilot.boxes.hull() if endless else support, step), {}
    if endless or chain.partition.singular:
        # The last step towards a far point carries a load in proportion to its distance, or to its density.
        constants = dict.fromkeys(NAMES, PathConstant(math.inf))
        if spec.paths.name == "linear" and whole.reach < 1000:
            _check_edges(spec, whole, whole.on_grid([16] * len(chain.space)))
    elif job.affords(f"paths of up to {whole.reach:,} steps", 3e-3 * whole.reach * len(chain.space) ** 2):
        found, digits = whole.supremum(), 5 - math.floor(math.log10(step))
        _check_edges(spec, whole, found)
        for name, worst in zip(NAMES, found, strict=True):
            if (constant := _constant(worst)) is None:
                job.note(f"No value is given for {name}: it is past the floats.")
            else:
                tail, head = (chain.space.show(end.round(digits) + 0.0) for end in (worst.tail, worst.head))
                constants[name] = PathConstant(constant, (tail, head))
    for row, grid in zip(rows, grids, strict=True):
        paths = LinearPaths(chain, Boxes.grid([axis[[0, -1]] for axis in grid.edges]), step)
        if paths.reach < 200 and paths.reach * chain.target.size < 50_000 and len(grid):
            row.eta, row.K, row.kappa = map(_constant, paths.on_grid(list(grid.shape)))
    return constants


def _support(chain: PartitionedChain) -> tuple[Boxes, bool]:
    """The least box around the cells that may hold mass, and whether they reach as far as any cell does."""
    cells, space = chain.partition.cells, chain.space
    hull, origin = cells.boxes[~cells.empty].hull(), PolarChart(space).origin
    extent = np.maximum(hull.hi[0] - origin, origin - hull.lo[0])
    endless = (extent >= 0.99 * chain.partition.radius)[space.unbounded].any()
    return Boxes(space.clip(hull.lo), space.clip(hull.hi)), bool(endless)


def _natural_step(chain: PartitionedChain, support: Boxes) -> float:
    """Steps run up to twice this, and each must be a likely move."""
    moves = chain.moves
    if not isinstance(moves, Steps):
        return math.hypot(*support.widths[0])
    return float(moves.scales.mid.min()) / (2 if isinstance(moves, UniformSteps) else 1)


def _constant(worst: Worst) -> float | None:
    if math.isfinite(worst.log):
        return math.exp(worst.log) if abs(worst.log) < _LOG_RANGE else None
    return math.inf if worst.log > 0 else None


def _check_edges(spec: Spec, paths: LinearPaths, found: list[Worst]) -> None:
    """Paths that the user named must not cross an edge of probability 0."""
    worst, space = found[0], paths.chain.space
    if worst.log == math.inf and spec.paths.name == "linear":
        raise InputError(
            f"linear paths cross the edge from {space.spell(worst.tail)} to {space.spell(worst.head)}, which has "
            "probability 0; shorten their step, as in `paths: {linear: {step: 0.1}}`, or use `paths: auto`",
            spec.paths.location,
        )
