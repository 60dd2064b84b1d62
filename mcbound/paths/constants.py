"""Which constants of a path system can be had, for proofs and estimates alike. Each one left out gets a note."""

import math

import numpy as np

from mcbound.job import Job
from mcbound.numerics.arrays import Floats
from mcbound.numerics.logspace import magnitude
from mcbound.paths.congestion import Congestion, LengthFormula, Supremum
from mcbound.paths.system import PathSystem

LOG_RANGE = 700.0
_LARGEST_LOG = 1e12


def congestion_of(system: PathSystem, formula: LengthFormula | None, job: Job) -> Congestion | None:
    """The system's congestion, or None if its logarithms have no digits to spare."""
    if max(-system.log_pi.min(), magnitude(system.edges.log_rates)) > _LARGEST_LOG:
        job.note("No path constants: some probabilities are so small that even their logarithms lack digits.")
        return None
    return Congestion(system, formula)


def suprema(congestion: Congestion, job: Job) -> dict[str, Supremum]:
    """eta, K and kappa by name, and `lengths` if the spec gives usable ones and the job affords them."""
    found, system = {"eta": congestion.eta, "K": congestion.K, "kappa": congestion.kappa}, congestion.system
    if congestion.formula and job.affords("the constant for `lengths`", system.seconds):
        if congestion.lengths:
            return found | {"lengths": congestion.lengths}
        state = system.states.show(int(congestion.bad_lengths[0]))
        job.note(f"No bound from `lengths`: it was not shown to be positive and finite at {state}.")
    return found


def within_floats(name: str, supremum: Supremum, job: Job) -> bool:
    """Whether a float can hold this constant."""
    if abs(supremum.log) > LOG_RANGE:
        power = round(supremum.log / math.log(10))
        job.note(f"The path constant {name} is finite, but past the range of floats: about 10^{power}.")
    return abs(supremum.log) <= LOG_RANGE


def edge_terms(congestion: Congestion) -> Floats:
    """Each edge's term in eta."""
    return np.asarray(np.exp(np.minimum(congestion.log_loads - congestion.log_flow, LOG_RANGE)))
