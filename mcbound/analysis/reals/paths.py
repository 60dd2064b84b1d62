"""Theorem 5's constants in the report."""

import math

import numpy as np

from mcbound.analysis.pipeline import PathResults
from mcbound.errors import InputError
from mcbound.estimates.reals.linear_paths import NAMES, LinearPaths, Worst
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.proposals import Steps, UniformSteps
from mcbound.models.reals.real_chain import Gibbs, RealChain
from mcbound.models.reals.space_ends import Horizon
from mcbound.results import PathBound, TruncationRow
from mcbound.spec.model import Spec
from mcbound.theorems.canonical_paths import implied_gap
from mcbound.truncations.reals.grid import RealGrid

_LOG_RANGE = 700.0


def linear_paths(
    spec: Spec, chain: RealChain, rows: list[TruncationRow], grids: list[RealGrid], pilot: RealGrid, job: Job
) -> PathResults:
    """Return the constants of linear paths on the whole space, and enter those on each grid in its row."""
    if isinstance(chain.moves, Gibbs):
        job.note("No path constants: Theorem 5 needs moves with a density, and a Gibbs step on two reals has none.")
        return PathResults()
    results, cells = PathResults("linear"), chain.survey.cells
    support, origin = cells.boxes[~cells.empty].hull(), Horizon(chain.space).origin
    extent = np.maximum(support.hi[0] - origin, origin - support.lo[0])
    endless = (extent >= 0.99 * chain.survey.radius)[chain.space.unbounded].any()
    support = Boxes(np.maximum(support.lo, chain.space.low.hi), np.minimum(support.hi, chain.space.high.lo))
    step = float(spec.paths.step) if spec.paths.name == "linear" else _natural_step(chain, support)
    if spec.paths.name == "auto" and step != 1 and isinstance(chain.moves, Steps) and not endless:
        job.note(f"Linear paths are measured in steps of {step:.4g}, to suit the proposal.")
    windows = [Boxes.grid([axis[[0, -1]] for axis in grid.edges]) for grid in grids]
    whole = LinearPaths(chain, pilot.boxes.hull() if endless else support, step)
    if endless or chain.survey.singular:
        # The last step towards a far point carries a load in proportion to its distance, or to its density.
        results.constants.update({name: PathBound(math.inf, 0.0, "estimated") for name in NAMES})
        if spec.paths.name == "linear" and whole.reach < 1000:
            _check_edges(spec, whole, whole.on_grid([16] * len(chain.space)))
    elif job.affords(f"paths of up to {whole.reach:,} steps", 3e-3 * whole.reach * len(chain.space) ** 2):
        found = whole.supremum()
        _check_edges(spec, whole, found)
        for name, worst in zip(NAMES, found, strict=True):
            if (constant := _constant(worst)) is None:
                job.note(f"No value is given for {name}: it is past the floats.")
            else:
                digits = 5 - math.floor(math.log10(step))
                tail, head = (chain.space.show(end.round(digits) + 0.0) for end in (worst.tail, worst.head))
                gap = implied_gap(name, constant, float(chain.pace) if chain.continuous_time else 1.0)
                results.constants[name] = PathBound(constant, gap, "estimated", (tail, head))
    for row, grid, window in zip(rows, grids, windows, strict=True):
        paths = LinearPaths(chain, window, step)
        if paths.reach < 200 and paths.reach * chain.target.size < 50_000 and len(grid):
            row.eta, row.K, row.kappa = map(_constant, paths.on_grid(list(grid.shape)))
    return results


def _natural_step(chain: RealChain, support: Boxes) -> float:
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
