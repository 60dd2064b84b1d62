"""Lower bounds on the Poincare gap from the congestion of a path system.

Let Q(u, v) = pi(u) P(u, v) on directed edges, and give each ordered pair of states a path. For lengths w > 0,

    A(w) = sup_e 1/(Q(e) w(e)) sum over (x, y) with e on their path of pi(x) pi(y) |path|_w.

Cauchy-Schwarz along each path gives Var f <= A(w) E(f, f), so gap >= 1/A(w). K is A(1) and kappa is A(1/Q).
eta leaves |path|_w and w(e) out. The paths out of a set S load its boundary with pi(S) (1 - pi(S)), so the
conductance is at least 1/(2 eta), and Cheeger's inequality gives gap >= 1/(8 eta^2 sup q), where q is the
rate of leaving a state, and sup q may be taken as 1 in discrete time.

The only hypothesis is that pi is stationary. Neither the chain nor the paths need be reversible: (P + P*)/2
has the same Dirichlet form, the same flow across every cut and the same q. The bound may exceed 1.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mcbound.job import GIGABYTES, Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.interval import Interval, exp_up, up
from mcbound.numerics.logspace import log_error, magnitude
from mcbound.paths.system import PathSystem
from mcbound.results import Bound, Fact, PathBound
from mcbound.search.path_lengths import tune

_SETTING = "Give each ordered pair a path, and let Q(u, v) = pi(u) P(u, v) on directed edges. "
_SUM = "the sum, over the pairs (x, y) whose path crosses e, of pi(x) pi(y)"
_WITH_LENGTHS = (
    f"{_SETTING}For edge lengths w > 0, let A(w) be the supremum over edges e of 1/(Q(e) w(e)) times {_SUM} "
    "times the path's length in w. Then gap >= 1/A(w) (Kahale). "
)

THEOREMS = {
    "eta": f"{_SETTING}Let eta be the supremum over edges e of 1/Q(e) times {_SUM}. Then "
    "gap >= 1/(8 eta^2 q), where q is 1 in discrete time, and with rates the largest rate of leaving a state "
    "(Sinclair).",
    "K": f"{_SETTING}Let K be the supremum over edges e of 1/Q(e) times {_SUM} times the path's number of "
    "edges. Then gap >= 1/K (Sinclair).",
    "kappa": f"{_SETTING}Let kappa be the supremum over edges e of {_SUM} times the sum of 1/Q along the "
    "path. Then gap >= 1/kappa (Diaconis and Stroock).",
    "tuned": _WITH_LENGTHS + "Here w was tuned to make A(w) small.",
    "lengths": _WITH_LENGTHS + "Here w is the spec's `lengths`.",
}

_LOG_RANGE = 700.0
_LARGEST_LOG = 1e12
_TUNING_SECONDS = 10.0
_USUAL_PASSES, _MOST_PASSES = 30, 300


@dataclass
class PathConstants:
    """By name: eta, K, kappa and, if asked for, tuned and lengths. None, with a note, where not available."""

    values: dict[str, float | None] = field(default_factory=dict)
    """As computed, with no allowance for rounding."""
    bounds: dict[str, PathBound | None] = field(default_factory=dict)
    proofs: list[Bound] = field(default_factory=list)
    """For each constant, a bound on it and one on the gap."""
    congestion: Floats | None = None
    """Each edge's term in eta, if the job wants detail."""


class _Supremum(NamedTuple):
    log: float
    error: float
    edge: int


def implied_gap(name: str, constant: float, largest_rate: float = 1.0) -> float:
    """The gap that a constant guarantees, rounded down. `largest_rate` is sup q, or 1 in discrete time."""
    factors = (8, constant, constant, largest_rate) if name == "eta" else (constant,)
    if not all(0 < factor < math.inf for factor in factors):
        return 0.0
    return float(Interval.of(1 / math.prod(map(Fraction, factors), start=Fraction(1))).lo)


def path_bounds(
    chain: FiniteChain,
    system: PathSystem,
    job: Job,
    *,
    tuned: bool,
    log_lengths: Callable[[Ints], Interval] | None = None,
) -> PathConstants:
    """`log_lengths` encloses the log length of the edges whose smaller ends it is given."""
    names = ["eta", "K", "kappa"] + ["tuned"] * tuned + ["lengths"] * bool(log_lengths)
    result = PathConstants(dict.fromkeys(names), dict.fromkeys(names))
    if max(-chain.log_pi.min(), magnitude(system.edges.log_rates)) > _LARGEST_LOG:
        job.note("No path constants: some probabilities are so small that even their logarithms lack digits.")
        return result
    terms = _Terms(chain, system)
    kappa = terms.weighted(-terms.log_flow, terms.flow_error)
    found: dict[str, _Supremum | None] = {"eta": terms.eta, "K": terms.unit, "kappa": kappa}
    if tuned:
        found["tuned"] = _tuned(terms, job, min(terms.unit, kappa))
    if log_lengths:
        found["lengths"] = _given(terms, job, log_lengths)
    for name, supremum in found.items():
        if supremum and abs(supremum.log) > _LOG_RANGE:
            power = round(supremum.log / math.log(10))
            job.note(f"The path constant {name} is finite, but past the range of floats: about 10^{power}.")
        elif supremum:
            _record(result, name, supremum, chain, system)
    if job.detail:
        result.congestion = np.exp(np.minimum(terms.plain - terms.log_flow, _LOG_RANGE))
    return result


class _Terms:
    """The suprema over edges, each with a bound on the error of its log."""

    def __init__(self, chain: FiniteChain, system: PathSystem) -> None:
        self.system, edges = system, system.edges
        self.log_flow = chain.log_pi[edges.tails] + edges.log_rates
        if chain.reversible.holds and edges.reverse is not None:
            # Both are within the error of one true value. Made equal, they halve some systems' work.
            np.minimum(self.log_flow, self.log_flow[edges.reverse], out=self.log_flow)
        self.flow_error = chain.pi_error + edges.error + EPS * magnitude(self.log_flow)
        self.input_error = 2 * chain.pi_error + self.flow_error
        zeros = np.zeros(len(self.log_flow))
        loads = system.loads(zeros)
        self.plain = loads.plain
        self.eta = self._supremum(loads.plain, np.zeros(()), loads.error)
        self.unit = self._supremum(loads.weighted, zeros, loads.error)

    def weighted(self, log_lengths: Floats, radius: float = 0.0) -> _Supremum:
        """A(w), for true log lengths within `radius` of these."""
        spread = float(np.ptp(log_lengths))
        if spread < 1e-11:
            # A(w) ignores scale, so equal lengths give K. That is kappa on any unweighted graph.
            return self.unit._replace(error=self.unit.error + 2 * (spread + radius))
        loads = self.system.loads(log_lengths)
        return self._supremum(loads.weighted, log_lengths, loads.error + 2 * radius)

    def _supremum(self, log_loads: Floats, log_lengths: Floats, error: float) -> _Supremum:
        terms = log_loads - self.log_flow
        terms -= log_lengths
        largest = magnitude(log_loads) + magnitude(self.log_flow) + magnitude(log_lengths)
        edge = int(terms.argmax())
        return _Supremum(float(terms[edge]), error + self.input_error + log_error(2, largest), edge)


def _tuned(terms: _Terms, job: Job, untuned: _Supremum) -> _Supremum | None:
    if untuned.log < terms.eta.log + 1e-6:
        # No lengths beat eta, since a path is at least as long as its edge.
        return untuned
    system, gigabytes = terms.system, terms.log_flow.nbytes / 1e9
    seconds = system.seconds + 1e-8 * len(terms.log_flow)
    if not job.affords("the tuning of path lengths", _USUAL_PASSES * seconds, _USUAL_PASSES * gigabytes):
        return None
    passes = min(job.effort * min(_TUNING_SECONDS / seconds, GIGABYTES / 2 / gigabytes), _MOST_PASSES)
    tuning = tune(system, terms.log_flow, int(passes))
    best = min(terms.weighted(tuning.log_lengths), untuned)
    if best.log - tuning.log_floor > math.log(1.01):
        ratio = math.exp(min(best.log - tuning.log_floor, _LOG_RANGE))
        job.note(
            f"Tuning of path lengths stopped early: its constant holds, but may be {ratio:.3g} times "
            "the best; a higher --effort tunes for longer."
        )
    return best


def _given(terms: _Terms, job: Job, log_lengths: Callable[[Ints], Interval]) -> _Supremum | None:
    system, used = terms.system, terms.plain > -np.inf
    if not job.affords("the constant for `lengths`", system.seconds):
        return None
    ends = np.minimum(system.edges.tails, system.edges.heads)[used]
    logs = log_lengths(ends).broadcast(ends.shape)
    valid = np.isfinite(logs.lo) & np.isfinite(logs.hi)
    if not valid.all():
        state = system.states.show(int(ends[valid.argmin()]))
        job.note(f"No bound from `lengths`: it was not shown to be positive and finite at {state}.")
        return None
    centres = np.full(len(used), logs.lo[0])
    centres[used] = logs.lo
    return terms.weighted(centres, float(up(np.max(logs.hi - logs.lo))))


def _record(result: PathConstants, name: str, supremum: _Supremum, chain: FiniteChain, system: PathSystem) -> None:
    value, enclosed = math.exp(supremum.log), supremum.error < 1
    constant = exp_up(up(supremum.log + 1.001 * supremum.error)) if enclosed else value
    rate = _largest_rate(system, chain) if name == "eta" else 1.0
    gap = implied_gap(name, constant, rate)
    facts = (
        *chain.facts,
        Fact(f"{system.name} paths join every pair of states", True, "every edge they cross has a positive rate"),
        Fact(
            "the sums over paths are enclosed",
            True if enclosed else None,
            f"the constant is raised by {supremum.error:.0e} of itself, for rounding in pi, rates and sums"
            if enclosed
            else "the error of pi, or the rounding, has no useful bound",
        ),
    )
    ends = system.edges.tails[supremum.edge], system.edges.heads[supremum.edge]
    tail, head = (chain.states.show(int(end)) for end in ends)
    numbers: tuple[tuple[str, float | str], ...] = ((name, constant), ("worst edge", f"{tail} to {head}"))
    if name == "eta" and chain.continuous_time:
        numbers += (("q", rate),)
    method = f"{system.name} paths, {name}"
    bound = Bound(name, method, THEOREMS[name], facts, upper=constant, numbers=numbers)
    result.values[name] = value
    result.bounds[name] = PathBound(constant, gap, bound.status, (tail, head))
    result.proofs += [bound, Bound("gap", method, THEOREMS[name], facts, lower=gap, numbers=numbers)]


def _largest_rate(system: PathSystem, chain: FiniteChain) -> float:
    """An upper bound on sup q."""
    if not chain.continuous_time:
        return 1.0
    edges = system.edges
    top = float(edges.log_rates.max())
    largest = np.add.reduceat(np.exp(edges.log_rates - top), edges.indptr[:-1]).max()
    error = edges.error + log_error(3, abs(top) + 1000) + chain.size * EPS
    return exp_up(up(top + math.log(largest) + error))
