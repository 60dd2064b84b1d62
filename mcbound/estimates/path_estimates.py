"""The path constants of a truncation. They estimate those of the infinite chain, and prove nothing about it."""

import math
from dataclasses import dataclass, field

from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.models.state_values import Evaluator
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.interval import Interval
from mcbound.paths.congestion import LengthFormula
from mcbound.paths.constants import congestion_of, edge_terms, suprema, within_floats
from mcbound.paths.system import PathSystem
from mcbound.spec.model import Spec


@dataclass(frozen=True)
class PathEstimates:
    """eta, K, kappa and `lengths` by name, where they could be had, with no allowance for rounding."""

    values: dict[str, float] = field(default_factory=dict)
    congestion: Floats | None = None
    """Each edge's term in eta, if the job wants detail."""


def estimate_paths(system: PathSystem, job: Job, log_lengths: LengthFormula | None = None) -> PathEstimates:
    """The constants of a path system, as computed."""
    if (congestion := congestion_of(system, log_lengths, job)) is None:
        return PathEstimates()
    found = suprema(congestion, job).items()
    values = {name: math.exp(supremum.log) for name, supremum in found if within_floats(name, supremum, job)}
    return PathEstimates(values, edge_terms(congestion) if job.detail else None)


def log_lengths(spec: Spec, chain: FiniteChain) -> LengthFormula | None:
    """The spec's `lengths` at the chain's states, if it gives any."""

    def at(rows: Ints) -> Interval:
        assert spec.lengths is not None
        logs = Evaluator(chain.states, rows).logs(spec.lengths)
        return logs.enclosure()

    return at if spec.lengths else None
