"""The stationary mean, variance and autocorrelation time of functions of the state.

If -L g = f - mean, the asymptotic variance of the ergodic average is 2 <f - mean, g>, less the variance of f
in discrete time.
"""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator

from mcbound.chains.finite import FiniteChain
from mcbound.chains.reversal import eliminate, ordering_of
from mcbound.job import Job
from mcbound.numerics.arrays import Floats
from mcbound.numerics.budget import allowance, fits
from mcbound.numerics.gth import GTH, QUICK, Elimination, Wide
from mcbound.numerics.krylov import Krylov
from mcbound.numerics.ordering import Ordering
from mcbound.results import Observable
from mcbound.truth.generator import Generator, generator_of, listed


def _total(terms: Wide) -> Wide:
    top = float(np.max(terms.exponent))
    mantissa, exponent = Wide.of(np.array([terms.floats(top).sum()]))
    return Wide(mantissa, exponent + top)


def _float(number: Wide) -> float:
    return float(number.floats()[0])


class _Poisson:
    """Solves the Poisson equation: by elimination if that is quick, and otherwise first by iteration."""

    def __init__(self, chain: FiniteChain, job: Job) -> None:
        self.chain, self.job = chain, job

    @cached_property
    def ordering(self) -> Ordering | None:
        return self.chain.edges and ordering_of(self.chain.edges, int(np.argmax(self.chain.log_pi)))

    @cached_property
    def elimination(self) -> Elimination | None:
        if self.chain.edges is None or self.ordering is None:
            whole = self.generator and listed(self.chain, self.job)
            return whole and _Poisson(whole, self.job).elimination
        if not self.job.affords("an autocorrelation time", *self.ordering.cost(GTH, self.job)):
            return None
        return eliminate(self.chain.edges, self.ordering)

    @cached_property
    def generator(self) -> Generator | None:
        return generator_of(self.chain, self.job)

    def correlation(self, centred: Floats, variance: Wide) -> float | None:
        """<f, g> / <f, f>"""
        root = Wide.exp(self.chain.log_pi / 2)
        cost = self.ordering.cost(GTH, self.job, QUICK) if self.ordering else (math.inf, 0.0)
        if not (cost[0] <= QUICK and fits(self.job, *cost)):
            vector = Wide.of(centred).times(root)
            found = self._iterate(vector.floats(float(vector.exponent.max())), cost[0])
            if found is not None:
                return found
        if self.elimination is None:
            return None
        source = Wide.of(centred)
        terms = self.elimination.solve(source).times(source).times(root).times(root)
        return _float(_total(terms).over(variance))

    def _iterate(self, source: Floats, seconds: float) -> float | None:
        if (generator := self.generator) is None:
            return None
        self.job.stage("an autocorrelation time")
        size, root = generator.size, generator.root
        source = source / np.linalg.norm(source)
        operator = LinearOperator(
            (size, size), lambda v: (root @ v) * root - generator.forward(v), dtype=float
        )
        krylov = Krylov(size, generator.operations, min(seconds, allowance(self.job)))
        solution = krylov.solve(operator, source, 1e-11)
        # A solution this long has met eigenvalues that rounding hides.
        if np.linalg.norm(operator @ solution - source) > 1e-8 or not np.linalg.norm(solution) < 1e8:
            return None
        return float(source @ solution) / generator.unit


def observe(chain: FiniteChain, values: Mapping[str, Floats], job: Job) -> dict[str, Observable]:
    poisson, pi = _Poisson(chain, job), Wide.exp(chain.log_pi)
    pi = pi.over(_total(pi))
    found = {}
    for name, given in values.items():
        function = np.broadcast_to(np.asarray(given, dtype=np.float64), chain.size)
        if not np.abs(function).max() < 1e307:
            job.note(f"The observable {name} is undefined or past the floats at some state.")
            found[name] = Observable()
            continue
        mean = _float(_total(Wide.of(function).times(pi)))
        # Measured from the heaviest state, a function that is nearly always constant keeps its digits.
        centred = function - function[np.argmax(chain.log_pi)]
        if not centred.any():
            job.note(f"The observable {name} is constant, so it has no autocorrelation time.")
            found[name] = Observable(float(function[0]), 0.0)
            continue
        centred -= _float(_total(Wide.of(centred).times(pi)))
        variance = _total(Wide.of(centred).times(Wide.of(centred)).times(pi))
        time = poisson.correlation(centred, variance)
        if time is not None and not math.isfinite(2 * time):
            job.note(f"The autocorrelation time of {name} is past the floats.")
            time = None
        if time is not None:
            time = max(2 * time - (not chain.continuous_time), 0.0)
        found[name] = Observable(mean, _float(variance), time)
    return found
