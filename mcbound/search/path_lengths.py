"""Find the edge lengths that make a path system's bound best (Kahale's problem).

With v = sqrt(Q) w, an edge's term in A(w) is (S v)(e) / v(e) for a symmetric nonnegative matrix S, so the least A(w)
is the largest eigenvalue of S. The power iteration crawls where the eigenvalues crowd, as on a long line with a
drift, and the eigenvector may span any range. So solve (t - S) v = 1 instead, for t just above that eigenvalue: any v
whose residual is below 1 on every edge is positive and has A(w) < t. Lanczos's recurrence solves it for all t at
once, and its top Ritz value shows how near the optimum t is. SciPy's solvers take one t at a time, and each product
is a pass over all paths.

Nothing here is trusted: the lengths are a proposal, whose constant is then computed like any other.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mcbound.job import GIGABYTES, Job
from mcbound.models.finite_chain import WholeChain
from mcbound.numerics.arrays import Floats
from mcbound.paths.congestion import Congestion, LengthFormula
from mcbound.paths.constants import LOG_RANGE, congestion_of, edge_terms, suprema, within_floats
from mcbound.paths.system import PathSystem
from mcbound.results import Bound, PathBound
from mcbound.theorems.canonical_paths import PathProof, Witness, verify

_TUNING_SECONDS = 10.0
_USUAL_PASSES, _MOST_PASSES = 30, 300

_EXCESSES = np.geomspace(1e-7, 1e4, 500)
"""The candidates for t, as shares by which it exceeds the Ritz value."""

_GOOD, _BEST = 0.008, 1e-6
_FREE_SECONDS = 0.01
"""Past a good answer, go on only while it is this cheap, or still improving fast."""


@dataclass
class PathConstants:
    """By name: eta, K, kappa and, if asked for, tuned and lengths. None, with a note, where not available."""

    bounds: dict[str, PathBound | None] = field(default_factory=dict)
    proofs: list[Bound] = field(default_factory=list)
    """For each constant, a bound on it and one on the gap."""
    congestion: Floats | None = None
    """Each edge's term in eta, if the job wants detail."""


def path_bounds(
    chain: WholeChain, system: PathSystem, job: Job, *, tuned: bool, log_lengths: LengthFormula | None = None
) -> PathConstants:
    """The proved constants of a path system on a whole chain."""
    result = PathConstants(dict.fromkeys(["eta", "K", "kappa"] + ["tuned"] * tuned + ["lengths"] * bool(log_lengths)))
    if (congestion := congestion_of(system, log_lengths, job)) is None:
        return result
    proofs = {name: verify(chain, congestion, Witness(name)) for name in suprema(congestion, job)}
    proofs["tuned"] = _tuned(chain, congestion, job) if tuned else None
    for name in result.bounds:
        if (proof := proofs.get(name)) and within_floats(name, proof.supremum, job):
            result.bounds[name] = proof.shown
            result.proofs += [proof.constant, proof.gap]
    result.congestion = edge_terms(congestion) if job.detail else None
    return result


def _tuned(chain: WholeChain, congestion: Congestion, job: Job) -> PathProof | None:
    untuned = verify(chain, congestion, Witness("tuned"))
    if untuned is None or untuned.supremum.log < congestion.eta.log + 1e-6:
        # No lengths beat eta, since a path is at least as long as its edge.
        return untuned
    system, gigabytes = congestion.system, congestion.log_flow.nbytes / 1e9
    seconds = system.seconds + 1e-8 * len(congestion.log_flow)
    if not job.affords("the tuning of path lengths", _USUAL_PASSES * seconds, _USUAL_PASSES * gigabytes):
        return None
    passes = min(job.effort * min(_TUNING_SECONDS / seconds, GIGABYTES / 2 / gigabytes), _MOST_PASSES)
    tuning = tune(system, congestion.log_flow, int(passes))
    found = verify(chain, congestion, Witness("tuned", tuning.log_lengths))
    best = found if found and found.supremum.log < untuned.supremum.log else untuned
    if best.supremum.log - tuning.log_floor > math.log(1.01):
        ratio = math.exp(min(best.supremum.log - tuning.log_floor, LOG_RANGE))
        job.note(
            f"Tuning of path lengths stopped early: its constant holds, but may be {ratio:.3g} times "
            "the best; a higher --effort tunes for longer."
        )
    return best


class Tuning(NamedTuple):
    """Proposed lengths, and how good any could be."""

    log_lengths: Floats
    log_floor: float
    """An estimate from below of the least constant that any lengths give."""


def tune(system: PathSystem, log_flow: Floats, passes: int) -> Tuning:
    """The best lengths found in at most so many passes over the paths. `log_flow` is log Q."""
    half = -log_flow / 2
    first = system.loads(half)
    log_scale = float(np.max(first.weighted + half))
    row_sums = np.exp(first.weighted + half - log_scale)
    norm = math.sqrt(len(half))

    def apply(vector: Floats) -> Floats:
        # Lengths must be positive, so shift the vector and take the shift's image off again.
        shift = 2 * np.abs(vector).max()
        image = system.loads(np.log(vector + shift) + half).weighted + half - log_scale
        return np.asarray(np.exp(image) - shift * row_sums)

    basis = [np.full(len(half), 1 / norm)]
    diagonal: list[float] = []
    couplings: list[float] = []
    residual = row_sums / norm
    noise, previous = min(max(first.error * norm, _BEST), _GOOD), math.inf
    while True:
        diagonal.append(float(residual @ basis[-1]))
        residual -= diagonal[-1] * basis[-1]
        ritz, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(couplings, -1))
        excess = _least_excess(ritz, couplings, norm * residual.max())
        worthwhile = excess < previous / 4 or len(basis) * system.seconds < _FREE_SECONDS
        if excess <= noise or (excess <= _GOOD and not worthwhile) or len(basis) >= passes:
            break
        previous = excess
        couplings.append(float(np.linalg.norm(residual)))
        basis.append(residual / couplings[-1])
        residual = apply(basis[-1]) - couplings[-1] * basis[-2]

    t = ritz[-1] * (1 + max(excess, noise))
    weights = vectors @ (norm * t * vectors[0] / (t - ritz))
    solution = sum(weight * vector for weight, vector in zip(weights, basis, strict=True))
    return Tuning(np.log(np.maximum(solution, 0.05)) + half, math.log(ritz[-1]) + log_scale)


def _least_excess(ritz: Floats, couplings: list[float], overshoot: float) -> float:
    """The least excess at which the largest residual, overshoot prod(couplings) / det(t - T), is 0.9."""
    if overshoot <= 0:
        return 0.0
    log_determinants = np.log(ritz[-1] * (1 + _EXCESSES[:, None]) - ritz).sum(axis=1)
    needed = math.log(overshoot / 0.9) + np.log(couplings).sum()
    return float(_EXCESSES[min(np.searchsorted(log_determinants, needed), len(_EXCESSES) - 1)])
