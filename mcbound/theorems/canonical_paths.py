"""Lower bounds on the Poincare gap by canonical paths.

Write f(y) - f(x) as a sum along the path from x to y, and apply Cauchy-Schwarz with the weights w. Summing over pairs
gives Var f <= A(w) E(f, f). K is A(1) and kappa is A(1/Q). For eta, the paths out of a set S load its boundary with
pi(S) (1 - pi(S)), so the conductance is at least 1/(2 eta), and Cheeger's inequality gives the rest.

The only hypothesis is that pi is stationary. Neither the chain nor the paths need be reversible: (P + P*)/2 has the
same Dirichlet form, the same flow across every cut and the same rates of leaving. The bound may exceed 1.
`paths.congestion` takes the suprema over edges, and each path system sums its own loads.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mcbound.models.finite_chain import Edges, WholeChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval, exp_up, up
from mcbound.numerics.logspace import log_error
from mcbound.paths.congestion import Congestion, Supremum
from mcbound.results import Bound, Fact, PathBound

_SETTING = "Give each ordered pair a path, and let Q(u, v) = pi(u) P(u, v) on directed edges. "
_SUM = "the sum, over the pairs (x, y) whose path crosses e, of pi(x) pi(y)"
_WITH_LENGTHS = (
    f"{_SETTING}For edge lengths w > 0, let A(w) be the supremum over edges e of 1/(Q(e) w(e)) times {_SUM} "
    "times the path's length in w. Then gap >= 1/A(w) (Kahale, 1997). "
)

STATEMENTS = {
    "eta": f"{_SETTING}Let eta be the supremum over edges e of 1/Q(e) times {_SUM}. Then "
    "gap >= 1/(8 eta^2 q), where q is 1 in discrete time, and with rates the largest rate of leaving a state "
    "(Sinclair, 1992).",
    "K": f"{_SETTING}Let K be the supremum over edges e of 1/Q(e) times {_SUM} times the path's number of "
    "edges. Then gap >= 1/K (Sinclair, 1992).",
    "kappa": f"{_SETTING}Let kappa be the supremum over edges e of {_SUM} times the sum of 1/Q along the "
    "path. Then gap >= 1/kappa (Diaconis and Stroock, 1991).",
    "tuned": _WITH_LENGTHS + "Here w was tuned to make A(w) small.",
    "lengths": _WITH_LENGTHS + "Here w is the spec's `lengths`.",
}


@dataclass(frozen=True, eq=False)
class Witness:
    """The name of a constant in STATEMENTS. Only "tuned" has lengths to choose: without any it takes 1 or 1/Q."""

    name: str
    log_lengths: Floats | None = None
    """One for each edge, in the order of their tails and then their heads."""


class PathProof(NamedTuple):
    """An upper bound on a constant, the lower bound on the gap that follows, and both as the report shows them."""

    constant: Bound
    gap: Bound
    shown: PathBound
    supremum: Supremum


def implied_gap(name: str, constant: float, largest_rate: float = 1.0) -> float:
    """The gap that a constant guarantees, rounded down. `largest_rate` is sup q, or 1 in discrete time."""
    factors = (8, constant, constant, largest_rate) if name == "eta" else (constant,)
    if not all(0 < factor < math.inf for factor in factors):
        return 0.0
    return float(Interval.of(1 / math.prod(map(Fraction, factors), start=Fraction(1))).lo)


def verify(chain: WholeChain, congestion: Congestion, witness: Witness) -> PathProof | None:
    """The bounds that the paths prove with the witness's lengths, or None if those are no lengths."""
    system, name = congestion.system, witness.name
    if system.chain is not chain:
        raise ValueError("the paths belong to another chain")
    if (supremum := _supremum(congestion, witness)) is None:
        return None
    enclosed = supremum.error < 1
    constant = exp_up(up(supremum.log + 1.001 * supremum.error)) if enclosed else math.exp(min(supremum.log, 709.0))
    rate = _largest_rate(system.edges) if name == "eta" and chain.continuous_time else 1.0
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
    if name == "tuned" and witness.log_lengths is None:
        numbers += (("w", "1" if supremum is congestion.K else "1/Q"),)
    vectors = (("log w", witness.log_lengths),) if name == "tuned" and witness.log_lengths is not None else ()
    method = f"{system.name} paths, {name}"
    bound = Bound(name, method, STATEMENTS[name], facts, upper=constant, numbers=numbers, vectors=vectors)
    on_gap = Bound("gap", method, STATEMENTS[name], facts, lower=gap, numbers=numbers, vectors=vectors)
    return PathProof(bound, on_gap, PathBound(constant, gap, bound.status, (tail, head)), supremum)


def _supremum(congestion: Congestion, witness: Witness) -> Supremum | None:
    if witness.name != "tuned":
        found: Supremum | None = getattr(congestion, witness.name) if witness.name in STATEMENTS else None
        return found
    if witness.log_lengths is None:
        return min(congestion.K, congestion.kappa)
    logs = np.asarray(witness.log_lengths, dtype=np.float64)
    # Logs past this have too few digits to prove anything, and larger ones could overflow.
    usable = logs.shape == congestion.log_flow.shape and np.abs(logs).max() < 1e15
    return congestion.weighted(logs) if usable else None


def _largest_rate(edges: Edges) -> float:
    """An upper bound on the largest rate of leaving a state."""
    top = float(edges.log_rates.max())
    largest = np.add.reduceat(np.exp(edges.log_rates - top), edges.indptr[:-1]).max()
    error = edges.error + log_error(3, abs(top) + 1000) + edges.size * EPS
    return exp_up(up(top + math.log(largest) + error))
