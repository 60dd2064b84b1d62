"""The truth about a chain on reals: figures on ever finer grids, extrapolated to cells of width 0.

A figure is given only if two extrapolations agree on it, and a narrower window leaves it unchanged.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import LinAlgError, cholesky
from scipy.sparse import csr_array, diags_array

from mcbound.estimates.estimate import Estimate
from mcbound.estimates.reals.correlation import gibbs_spectrum, grid_slack
from mcbound.estimates.reals.extrapolation import SETTLED, Figure, Unsettled, extrapolate
from mcbound.estimates.reals.grid_observables import observe_grid
from mcbound.estimates.reals.modes import BULK
from mcbound.estimates.spectrum import poincare_gap
from mcbound.hypotheses.reals.metropolis_facts import positive
from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.real_chain import Gibbs
from mcbound.numerics.arrays import EPS
from mcbound.numerics.eigen import lowest
from mcbound.numerics.sparse import shifted
from mcbound.spec.model import Formula
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mesh import AxisMesh
from mcbound.truncations.reals.partitioned_chain import PartitionedChain
from mcbound.truncations.reals.quadrature import leaving

WIDE = {1: math.inf, 2: 16.0}
"""By dimension: the depth of the window. The narrower one holds the bulk."""

_FINE = 1e-4
"""Refinement stops once two extrapolations differ by less."""
_SAFETY = {1: 2.0, 2: 3.0}
"""An error over that difference. It covers a figure that converges only to first order."""
_MOST_CELLS = {1: 1600, 2: 3200}
_GIBBS_CELLS = 20_000

Key = tuple[str, str]
"""A figure, and the observable that it belongs to, if any."""
GAP, MARGIN, SLEM, ACCEPTANCE = ((name, "") for name in ("gap", "beta", "eigenvalue modulus", "acceptance rate"))
SLACK = ("maximal correlation", "")
"""For a Gibbs sampler: 1 less that."""

GROWING = Unsettled("it keeps growing as the grids reach further out, and may be infinite")


def grid_of(
    chain: PartitionedChain, meshes: Sequence[AxisMesh], counts: Iterable[int], depth: float, multiple: int = 1
) -> RealGrid:
    """Return the grid with a multiple of so many cells on each axis."""
    return RealGrid(chain, [mesh.edges(count, multiple) for mesh, count in zip(meshes, counts, strict=True)], depth)


def refinements(
    chain: PartitionedChain,
    meshes: Sequence[AxisMesh],
    share: float,
    depth: float | None = None,
    also: tuple[LogDensity, ...] = (),
) -> list[RealGrid]:
    """Return refinements of one grid, of which the last has about this share of the most cells allowed."""

    def grid(counts: Iterable[int], multiple: int) -> RealGrid:
        return replace(grid_of(chain, meshes, counts, depth or WIDE[len(meshes)], multiple), also=also)

    lengths = np.array([mesh.length for mesh in meshes])
    most = share * (_GIBBS_CELLS if isinstance(chain.moves, Gibbs) else _MOST_CELLS[len(meshes)])
    if len(meshes) == 1:
        first = int(min(max(3 * lengths[0], 48), most / 4))
        return [grid([first], 1 << k) for k in range(6) if first << k <= most]
    shape = lengths / math.sqrt(lengths.prod())
    kept = max(len(grid(np.ceil(100 * shape).astype(int), 1)), 200) / 100**2
    base = np.maximum(np.round(shape * math.sqrt(most / kept) / 4), 3).astype(int)
    return [grid(base, k) for k in (2, 3, 4)]


@dataclass
class Refiner:
    """Computes a chain's figures on ever finer grids, and keeps them."""

    chain: PartitionedChain
    observables: Mapping[str, Formula]
    ceiling: float | None
    """The edge of the essential spectrum, which a grid's gap is held to; None if no gap is wanted."""
    holding: float
    job: Job
    levels: list[tuple[RealGrid, dict[Key, float]]] = field(default_factory=list)
    narrow: dict[Key, float] = field(default_factory=dict)
    """The figures on the bulk of the second grid."""

    def settle(self, grids: Sequence[RealGrid]) -> dict[Key, Figure]:
        """Return every figure, from as many of the grids as it takes."""
        size = len(self.chain.space)
        for blank in grids:
            self.job.stage(f"the chain on {len(blank):,} cells")
            # On a copy, so that its matrices are not kept.
            self.levels.append((blank, self.figures(replace(blank))))
            if len(self.levels) == 2:
                # Floats cannot follow a spike at an end as far down as they can a tail.
                bulk = replace(blank, depth=min(BULK[size], 12.0 if self.chain.partition.singular else math.inf))
                self.narrow = self.figures(bulk) if len(bulk) < len(blank) else self.levels[1][1]
            keys = [key for key in self.levels[-1][1] if key[0] != "spread"]
            if len(self.levels) > 2 and not any(map(self._improvable, keys)):
                break
        return {key: self._figure(key) for key in keys}

    def _limit(self, key: Key) -> Estimate:
        counts = [grid.shape[0] for grid, _ in self.levels]
        return extrapolate([level.get(key, math.nan) for _, level in self.levels], counts)

    def _drift(self, key: Key) -> float:
        """How much a figure changes with the window, relatively. A mean drifts if its spread does."""
        wide, keys = self.levels[1][1], [key, *[("spread", key[1])] * (key[0] == "mean")]
        shares = [_apart(one, wide, self.narrow) for one in keys if one in wide]
        return max(shares[:1] + [share for share in shares if share > SETTLED[len(self.chain.space)]], default=0.0)

    def _improvable(self, key: Key) -> bool:
        steady = not self._drift(key) > SETTLED[len(self.chain.space)]
        return steady and self._limit(key).error > _FINE * _scale(key, self.levels[-1][1])

    def _figure(self, key: Key) -> Figure:
        (grid, last), size = self.levels[-1], len(self.chain.space)
        limit, drift, scale = self._limit(key), self._drift(key), _scale(key, last)
        if not math.isfinite(limit.value):
            return Unsettled("it is past the floats, or the grid falls apart")
        if key in (GAP, MARGIN, SLACK) and size > 1:
            # At an edge of the essential spectrum, about twice the last change is still to come.
            drift *= 2
        if drift > SETTLED[size]:
            growing = self.levels[1][1][key] > 4 * self.narrow[key] > 0
            return GROWING if growing else Unsettled("it still changes as the grids reach further out")
        if not limit.error <= SETTLED[size] * scale:
            # Effort buys its own root in cells, so it makes up only a near miss.
            advice = "; a larger --effort may do it" * (limit.error < 4 * SETTLED[size] * scale)
            return Unsettled(f"it had not settled at {len(grid):,} cells{advice}")
        rounding = 1e-7 + 10 * EPS * abs(grid.log_total)
        error = _SAFETY[size] * limit.error + float(np.nan_to_num(drift) + rounding) * scale
        return Estimate(0.0 if key[0] == "mean" and abs(limit.value) < error / 2 else limit.value, error)

    def figures(self, grid: RealGrid) -> dict[Key, float]:
        """Return the figures on one grid, with NaN where one could not be had."""
        chain, quiet = self.chain, Job(frozenset({"spectrum"}), self.job.effort)
        found: dict[Key, float | None] = {}
        gibbs = isinstance(chain.moves, Gibbs)
        finite = grid.finite() if self.observables or (self.ceiling and not gibbs) else None
        if self.ceiling and gibbs:
            found[SLACK] = slack = grid_slack(grid)
            found[GAP] = gibbs_spectrum(chain, slack)[0] if slack > 0 else None
        elif self.ceiling:
            gap = poincare_gap(finite, quiet) if finite else None
            found[GAP] = gap and min(gap, self.ceiling)
            if finite and gap and not (positive(chain).holds or chain.continuous_time or gap <= 2 * self.holding):
                found[MARGIN] = _margin(finite, min(gap, self.ceiling), quiet)
        if not gibbs:
            found[ACCEPTANCE] = self._acceptance(grid)
        if self.observables:
            found |= observe_grid(grid, finite, self.observables, quiet)
        return {key: math.nan if value is None else value for key, value in found.items()}

    def _acceptance(self, grid: RealGrid) -> float:
        pi = np.exp(grid.log_pi)
        if not grid.coarse:
            return float(pi @ grid.leaving)
        moves, rows = self.chain.moves, pi > 1e-9
        assert isinstance(moves, Steps)
        edges = [
            axis if np.diff(axis).min() < spread / 4 else axis[[0, -1]]
            for axis, spread in zip(grid.edges, moves.spreads, strict=True)
        ]
        chances = leaving(self.chain, grid.boxes.centres[rows], edges)
        return float(np.average(chances[chances >= 0], weights=pi[rows][chances >= 0]))


def _margin(finite: FiniteChain, gap: float, job: Job) -> float | None:
    """1 - beta. A Cholesky factor shows at once when the spectrum is no nearer to -1 than to 1."""
    assert finite.edges is not None
    roots = finite.edges.rates.sqrt()
    raised = csr_array(roots * roots.T + diags_array(2 - finite.edges.leaving))
    try:
        cholesky(shifted(raised, gap - 1e-9).toarray(), overwrite_a=True, check_finite=False)
    except LinAlgError:
        pair = lowest(raised, [], job)
        return pair.value if pair else None
    return gap


def _scale(key: Key, figures: Mapping[Key, float]) -> float:
    """What a figure's error is measured against."""
    if key[0] == "mean":
        return figures["spread", key[1]] + 1e-9 * abs(figures[key]) + 1e-300
    return abs(figures[key]) + 1e-300


def _apart(key: Key, wide: Mapping[Key, float], narrow: Mapping[Key, float]) -> float:
    return abs(wide[key] - narrow.get(key, math.nan)) / _scale(key, narrow if key in narrow else wide)
