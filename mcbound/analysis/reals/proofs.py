"""The proved gap and decay of a chain on reals."""

import math

import numpy as np

from mcbound.analysis.reals.spectrum import SpectrumEstimator
from mcbound.errors import InputError
from mcbound.formula.expr import Expr
from mcbound.formula.floats import evaluate
from mcbound.formula.logarithms import log_of
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.real_chain import Independent, RealChain
from mcbound.results import Bound
from mcbound.search.reals.partitions import cell_bounds
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay
from mcbound.theorems.independence import independence_bounds
from mcbound.theorems.reals.essential_spectrum import end_bounds
from mcbound.theorems.reals.importance_ratio import least_ratio
from mcbound.theorems.reals.one_step import OneStep


def one_step(spec: Spec, chain: RealChain) -> OneStep | None:
    """Return what bounds a walk's single step, with the spec's `lyapunov`; None for any other chain."""
    return OneStep(chain.target, chain.moves, _log_lyapunov(spec, chain)) if isinstance(chain.moves, Steps) else None


def prove(estimator: SpectrumEstimator, step: OneStep | None, guess: float) -> tuple[list[Bound], Decay, Boxes | None]:
    """Return the bounds on the gap, the decay that they give, and the cells that they used, if any.

    `guess` is about the gap without `lazy`, or NaN. It only steers.
    """
    chain, job, decay, cells = estimator.chain, estimator.grids.job, Decay(), None
    if step:
        bounds = [bound for bound in end_bounds(chain, step, estimator.hardest[1]) if bound.proved]
        ceiling = min((bound.upper for bound in bounds), default=math.inf) / float(chain.pace)
        seconds = chain.target.size * (1e-3 if len(chain.space) == 1 else 1e-2)
        if ceiling > 1e-16 and job.affords("the proof by cells", seconds):
            guess = guess if guess > 0 else estimator.essential.edge.value
            more, decay, cells = cell_bounds(chain, step, min(guess, ceiling), ceiling, job)
            bounds += more
    elif isinstance(chain.moves, Independent):
        ratio, facts = least_ratio(estimator.weight)
        bounds, decay = independence_bounds(ratio, chain.pace, chain.continuous_time, facts)
        if bounds[0].lower == 0 < bounds[0].upper and bounds[0].proved:
            job.note("The gap is not proved to be positive: intervals found no bound on target/proposal.")
    else:
        bounds = []
        job.note("The gap is not proved: a Gibbs step on two reals moves along a line, so it has no density.")
    return bounds, decay, cells


def _log_lyapunov(spec: Spec, chain: RealChain) -> Expr | None:
    if spec.lyapunov is None:
        return None
    points = chain.survey.heavy.boxes.centres
    log = log_of(spec.lyapunov.expr, True)
    if (bad := ~(evaluate(log, chain.space.columns(points)) + np.zeros(len(points)) > -math.inf)).any():
        message = f"`lyapunov` is not positive at {chain.space.spell(points[bad][0])}; it must be, everywhere"
        raise InputError(message, spec.lyapunov.location)
    return log
