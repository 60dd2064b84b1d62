"""The truth about a chain on reals: figures on ever finer grids, extrapolated to cells of width 0.

A figure is given only if two extrapolations agree on it, and a narrower window leaves it unchanged.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import LinAlgError, cholesky, expm, svd
from scipy.sparse import csr_array, diags_array

from mcbound.chains.finite import FiniteChain
from mcbound.chains.reals.grid import Grid
from mcbound.chains.reals.kernel import Gibbs, RealChain
from mcbound.chains.reals.leaving import leaving
from mcbound.chains.reals.mesh import Ruler
from mcbound.chains.reals.steps import Steps
from mcbound.job import Job
from mcbound.numerics.eigen import lowest, shifted
from mcbound.spec.model import Formula
from mcbound.truth.reals.observe import observe_grid
from mcbound.truth.spectrum import poincare_gap

WIDE, NARROW = {1: math.inf, 2: 16.0}, {1: 60.0, 2: 11.0}
"""By dimension: the depths of the two windows."""
SETTLED = {1: 2e-3, 2: 2e-2}
"""By dimension: how far estimates may differ, relatively."""

_FINE = 1e-4
"""Refinement stops once they differ by less."""
_MOST_CELLS = {1: 1600, 2: 3200}
_GIBBS_CELLS = 20_000

Key = tuple[str, str]
"""A figure, and the observable that it belongs to, if any."""
GAP, MARGIN, SLEM, ACCEPTANCE = ((name, "") for name in ("gap", "beta", "eigenvalue modulus", "acceptance rate"))


def grid_of(chain: RealChain, rulers: Sequence[Ruler], counts: Iterable[int], depth: float, multiple: int = 1) -> Grid:
    return Grid(chain, [ruler.edges(count, multiple) for ruler, count in zip(rulers, counts, strict=True)], depth)


def ladder(chain: RealChain, rulers: Sequence[Ruler], share: float, depth: float | None = None) -> list[Grid]:
    """Refinements of one grid, of which the last has about this share of the most cells allowed."""
    lengths, depth = np.array([ruler.length for ruler in rulers]), depth or WIDE[len(rulers)]
    most = share * (_GIBBS_CELLS if isinstance(chain.moves, Gibbs) else _MOST_CELLS[len(rulers)])
    if len(rulers) == 1:
        first = int(min(max(3 * lengths[0], 48), most / 4))
        return [grid_of(chain, rulers, [first], depth, 1 << k) for k in range(6) if first << k <= most]
    shape = lengths / math.sqrt(lengths.prod())
    kept = max(len(grid_of(chain, rulers, np.ceil(100 * shape).astype(int), depth)), 200) / 100**2
    base = np.maximum(np.round(shape * math.sqrt(most / kept) / 4), 3).astype(int)
    return [grid_of(chain, rulers, base, depth, k) for k in (2, 3, 4)]


def extrapolate(values: Sequence[float], counts: Sequence[int]) -> tuple[float, float]:
    """The limit of a figure whose error falls as 1/count^2 or faster, and its doubt."""
    limits = [
        b + (b - a) / ((n / m) ** 2 - 1) for a, b, m, n in zip(values, values[1:], counts, counts[1:], strict=False)
    ]
    change = abs(values[-1] - values[-2])
    doubt = abs(limits[-1] - limits[-2]) if len(limits) > 1 else change / 2
    return (values[-1], change) if change < doubt else (limits[-1], doubt)


@dataclass
class Refiner:
    chain: RealChain
    rulers: Sequence[Ruler]
    observables: Mapping[str, Formula]
    ceiling: float
    """What the essential spectrum allows the gap to be."""
    holding: float
    job: Job
    spectral: bool
    levels: list[tuple[Grid, dict[Key, float]]] = field(default_factory=list)

    def settle(self) -> dict[Key, float | None]:
        """Every figure; None, with a note, if it has not settled."""
        size, survey = len(self.rulers), self.chain.survey
        for blank in ladder(self.chain, self.rulers, math.sqrt(self.job.effort)):
            self.job.stage(f"the chain on {len(blank):,} cells")
            # On a copy, so that its matrices are not kept.
            self.levels.append((blank, self.figures(replace(blank))))
            if len(self.levels) == 2:
                # Floats cannot follow a spike at an end as far down as they can a tail.
                narrow = replace(blank, depth=min(NARROW[size], 12.0 if survey.singular else math.inf))
                wide = self.levels[1][1]
                other = self.figures(narrow) if len(narrow) < len(blank) else wide
                drifting = {key for key in wide if _apart(key, wide, other) > SETTLED[size]}
                drifting |= {("mean", name) for part, name in drifting if part == "spread"}
            if len(self.levels) > 2:
                limits, doubts = self._limits()
                if not any(doubt > _FINE for key, doubt in doubts.items() if key not in drifting):
                    break
        found: dict[Key, float | None] = {}
        for key, value in limits.items():
            subject = f"The {key[0]} of {key[1]}" if key[1] else f"The true {key[0]}"
            found[key] = None
            if math.isnan(value):
                self.job.note(f"{subject} is left out: it is past the floats, or the grid falls apart.")
            elif key in drifting and key[1] and key[0] != "mean" and wide[key] > 4 * other[key]:
                found[key] = math.inf
                self.job.note(
                    f"{subject} is shown as inf, since it keeps growing as the window widens; it may only be huge."
                )
            elif key in drifting:
                self.job.note(f"{subject} is left out: it still changes as the window widens.")
            elif doubts[key] <= SETTLED[size]:
                found[key] = 0.0 if key[0] == "mean" and abs(value) < _FINE * _scale(key, wide) / 10 else value
            else:
                self.job.note(
                    f"{subject} is left out: it had not settled at {len(blank):,} cells. A larger --effort may do it."
                )
        return found

    def _limits(self) -> tuple[dict[Key, float], dict[Key, float]]:
        """The figures, and their relative doubts."""
        last, counts = self.levels[-1][1], [grid.shape[0] for grid, _ in self.levels]
        pairs = {
            key: extrapolate([level.get(key, math.nan) for _, level in self.levels], counts)
            for key in last
            if key[0] != "spread"
        }
        return {key: pair[0] for key, pair in pairs.items()}, {
            key: pair[1] / _scale(key, last) for key, pair in pairs.items()
        }

    def figures(self, grid: Grid) -> dict[Key, float]:
        """NaN where one could not be had."""
        chain, quiet = self.chain, Job(frozenset({"spectrum"}), self.job.effort)
        found: dict[Key, float | None] = {}
        gibbs = isinstance(chain.moves, Gibbs)
        spectral = self.spectral and self.ceiling > 0
        finite = grid.finite() if self.observables or (spectral and not gibbs) else None
        if self.spectral and gibbs:
            found |= gibbs_spectrum(grid)
        elif spectral:
            gap = poincare_gap(finite, quiet) if finite else None
            found[GAP] = gap and min(gap, self.ceiling)
            if finite and gap and not (chain.positive or chain.continuous_time or gap <= 2 * self.holding):
                found[MARGIN] = _margin(finite, min(gap, self.ceiling), quiet)
        if not gibbs:
            found[ACCEPTANCE] = self._acceptance(grid)
        if self.observables:
            found |= observe_grid(grid, finite, self.observables, quiet)
        return {key: math.nan if value is None else value for key, value in found.items()}

    def _acceptance(self, grid: Grid) -> float:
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


def gibbs_spectrum(grid: Grid) -> dict[Key, float]:
    """Each update is a projection, so all follows from the maximal correlation of the two coordinates."""
    chain, table = grid.chain, np.zeros(grid.shape)
    assert isinstance(chain.moves, Gibbs)
    table[grid.places] = np.exp(grid.log_pi)
    table = table[np.ix_(table.any(axis=1), table.any(axis=0))]
    values = svd(table / np.sqrt(table.sum(axis=1))[:, None] / np.sqrt(table.sum(axis=0)), compute_uv=False)
    if len(values) < 2 or values[1] > 1 - 1e-12:
        return {GAP: math.nan}
    rho, pace = float(values[1]), float(chain.pace)
    if chain.moves.scan == "random":
        return {GAP: pace * (1 - rho) / 2}
    # On the plane of the two singular functions a sweep acts as this matrix, and elsewhere it does less.
    sweep = pace * (np.array([[rho**2, rho * math.sqrt(1 - rho**2)], [0.0, 0.0]]) - np.eye(2))
    step = expm(sweep) if chain.continuous_time else np.eye(2) + sweep
    modulus = pace * (1 - rho**2)
    return {
        GAP: pace * (1 - rho * (1 + rho) / 2),
        MARGIN: 1 - float(np.linalg.norm(step, 2)),
        SLEM: -math.expm1(-modulus) if chain.continuous_time else modulus,
    }


def _scale(key: Key, figures: Mapping[Key, float]) -> float:
    """What a figure's error is measured against."""
    if key[0] == "mean":
        return figures["spread", key[1]] + 1e-9 * abs(figures[key]) + 1e-300
    return abs(figures[key]) + 1e-300


def _apart(key: Key, wide: Mapping[Key, float], narrow: Mapping[Key, float]) -> float:
    return abs(wide[key] - narrow.get(key, math.nan)) / _scale(key, narrow if key in narrow else wide)
