"""List the core of a drift inequality with enough of its surroundings that each of its states reaches a target."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from mcbound.job import Job
from mcbound.models.countable.projection import Projection, project
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.results import Fact
from mcbound.search.countable.sample_states import Frame
from mcbound.search.green_solver import GreenSolver
from mcbound.theorems.countable import drift_inequality, hitting_cost
from mcbound.theorems.countable.hitting_cost import HittingCost
from mcbound.truncations.growth import MOST_STATES, Measure, grow

NO_FUNCTION = Fact(
    drift_inequality.CLAIM,
    None,
    "no polynomial in the coordinates was found that falls on average wherever they are large. The chain may be "
    "overloaded or just balanced; if you know it is not, give a function that does so as `lyapunov`",
)
NO_CORE = Fact(
    hitting_cost.CLAIM,
    None,
    "those states are too many to list, or some were not shown to lead back to the rest; a conserved quantity should "
    "be fixed with `where`, and --effort allows a longer list",
)
_MOST_POINTS = 20 * MOST_STATES


def green_witnesses(job: Job, rel: float) -> hitting_cost.Solver:
    """Return a search for Green functions to this relative accuracy, which factorises each stopped chain once."""
    solvers = lru_cache(maxsize=1)(lambda stopped: GreenSolver(stopped, job))
    return lambda stopped, source, rows: solvers(stopped).witness(source, rows, rel)


def evenly(core: Ints, projection: Projection) -> Floats:
    """Return the uniform law on some listed states."""
    return np.isin(np.arange(len(projection)), projection.rows(core)) / max(1, len(core))


def frame_of(projection: Projection, weights: Floats) -> Frame:
    """Return the mean and the spread of some weights on the listed states."""
    points, mass = projection.points, weights / weights.sum()
    mean = np.nan_to_num(mass @ points)
    spread = np.maximum(np.sqrt(np.nan_to_num(mass @ (points - mean) ** 2)), 1.0)
    return Frame(projection.generator, tuple(map(int, np.rint(mean))), spread)


def bound_cost(
    first: Projection,
    valid: Fact,
    drift: drift_inequality.Witness,
    measure: Callable[[Ints], Measure],
    target: Callable[[Projection], Bools],
    job: Job,
) -> HittingCost | None:
    """Return a proved bound on the cost of hitting a target. `measure` is that of the ways to it from some states."""
    generator, most = first.generator, MOST_STATES * job.effort
    if math.prod(last - start + 1 for start, last in drift.box) > _MOST_POINTS * job.effort:
        return None
    core = drift_inequality.core(generator, drift)[0]
    if len(core) > most:
        return None
    job.stage(f"the way back from a core of {len(core):,} states")
    listed = first if np.all(first.rows(core) >= 0) else project(generator, np.vstack([first.points, core]), job)
    best, from_core = None, measure(core)
    # On average a state of the core should reach the target first. If some seldom do, ask it of each.
    for tolerance in (0.2, 0.3 / max(1, len(core))):
        listed = grow(listed, from_core, tolerance, min(most, 30 * len(listed) + 20_000), core, job).projection
        witness = hitting_cost.Witness(drift, listed, target(listed))
        cost = hitting_cost.verify(generator, valid, witness, green_witnesses(job, 0.1))
        best = cost if cost.proved and not (best and best.c < cost.c) else best
        if best and best.c <= 1e3 * (best.at(listed) - best.c).max():
            break
    return best
