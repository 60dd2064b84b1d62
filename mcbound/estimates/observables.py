"""The stationary mean, variance and autocorrelation time of functions of the state.

If -L g = f - mean, the asymptotic variance of the ergodic average is 2 <f - mean, g>, less the variance of f
in discrete time.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.sparse.linalg import LinearOperator

from mcbound.estimates.generator import Generator, generator_of, listed
from mcbound.estimates.inverse import Inverse, inverse_by_elimination, inverse_by_factors
from mcbound.estimates.wells import inverse_by_wells
from mcbound.job import Job
from mcbound.models.elimination import eliminate
from mcbound.models.elimination_order import ordering_of
from mcbound.models.finite_chain import FiniteChain
from mcbound.models.reversal import additive
from mcbound.models.state_values import Evaluator
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.budget import allowance, fits
from mcbound.numerics.gth import Wide
from mcbound.numerics.krylov import Krylov
from mcbound.numerics.ordering import GTH, INSTANT, LU, QUICK, Ordering
from mcbound.results import Observable
from mcbound.spec.model import Spec

_DENSE = 1000


def _total(terms: Wide) -> Wide:
    top = float(np.max(terms.exponent))
    mantissa, exponent = Wide.of(np.array([terms.floats(top).sum()]))
    return Wide(mantissa, exponent + top)


def _expectation(terms: Wide, pi: Wide) -> float:
    return float(_total(terms.times(pi)).floats()[0])


def observe(chain: FiniteChain, values: Mapping[str, Floats], job: Job, times: bool = True) -> dict[str, Observable]:
    """The figures of each named function, given by its values at the states. `times` are the costly ones."""
    pi, root = Wide.exp(chain.log_pi), Wide.exp(chain.log_pi / 2)
    pi = pi.over(_total(pi))
    methods = cache(lambda: [cache(method) for method in _methods(chain, job)])
    found = {}
    for name, given in values.items():
        function = np.broadcast_to(np.asarray(given, dtype=np.float64), chain.size)
        if not np.abs(function).max() < 1e307:
            job.note(f"The observable {name} is undefined or past the floats at some state.")
            found[name] = Observable()
            continue
        # Measured from the heaviest state, a function that is nearly always constant keeps its digits.
        offset = function - function[np.argmax(chain.log_pi)]
        if not offset.any():
            job.note(f"The observable {name} is constant at stationarity, so it has no autocorrelation time.")
            found[name] = Observable(float(function[0]), 0.0)
            continue
        centred = Wide.of(offset - _expectation(Wide.of(offset), pi))
        source = centred.times(root)
        time = _time(chain, name, source.floats(float(source.exponent.max())), methods(), job) if times else None
        mean, variance = _expectation(Wide.of(function), pi), _expectation(centred.times(centred), pi)
        # A mean that cancels to within rounding is 0 by symmetry, and its digits would be noise.
        cancels = abs(mean) < 16 * EPS * _expectation(Wide.of(np.abs(function)), pi)
        found[name] = Observable(0.0 if cancels else mean, variance, time)
    return found


def _time(
    chain: FiniteChain, name: str, source: Floats, methods: Sequence[Callable[[], Inverse | None]], job: Job
) -> float | None:
    job.stage(f"the autocorrelation time of {name}")
    source = source / np.linalg.norm(source)
    reason = "its equation could not be solved"
    for inverse in filter(None, (method() for method in methods)):
        if not math.isfinite(value := float(source @ inverse.apply(source))):
            continue
        # By symmetry a function may be blind to a very slow mode. Rounding is not, so see what it would add.
        noise = source * np.random.default_rng(0).standard_normal(chain.size)
        rounding = min(chain.pi_error, 1e-12) + 4 * EPS
        if value <= 0 or (value < 1e-9 and not rounding**2 * (noise @ inverse.apply(noise)) < 1e-5 * value):
            reason = "the chain is so slow that rounding in pi would change it"
        elif (log_time := math.log(2 * value) + inverse.log_scale) > 709:
            reason = "it is past the floats"
        else:
            return max(math.exp(log_time) - (not chain.continuous_time), 0.0)
        break
    job.note(f"The autocorrelation time of {name} is not given: {reason}.")
    return None


def _methods(chain: FiniteChain, job: Job) -> Iterator[Callable[[], Inverse | None]]:
    """Ways to solve the Poisson equation, the most promising first."""
    if chain.size <= _DENSE and chain.edges is not None and chain.edges.log_rates.max() > -600:
        yield partial(_by_lapack, chain)
    if chain.edges is None:
        yield partial(_by_iteration, chain, math.inf, job)
        yield partial(_by_listing, chain, job)
        return
    ordering = ordering_of(chain.edges, int(np.argmax(chain.log_pi)))
    if chain.edges.line is None:
        yield partial(_by_factors, chain, ordering, job)
    cost = ordering.cost(GTH, job, QUICK)
    if not (cost[0] <= QUICK and fits(job, *cost)):
        if chain.reversible.holds and chain.edges.line is None:
            yield partial(inverse_by_wells, additive(chain), job)
        elif not chain.reversible.holds:
            yield partial(_by_iteration, chain, cost[0], job)
    yield partial(_by_elimination, chain, ordering, job)


def _by_elimination(chain: FiniteChain, ordering: Ordering, job: Job) -> Inverse | None:
    assert chain.edges is not None
    if not job.affords("an autocorrelation time by elimination", *ordering.cost(GTH, job)):
        return None
    return inverse_by_elimination(eliminate(chain.edges, ordering.order), chain.log_pi)


def _by_listing(chain: FiniteChain, job: Job) -> Inverse | None:
    whole = listed(chain, job)
    if whole is None or whole.edges is None:
        return None
    return _by_elimination(whole, ordering_of(whole.edges, int(np.argmax(chain.log_pi))), job)


def _by_lapack(chain: FiniteChain) -> Inverse | None:
    generator = generator_of(chain)
    # The shift, of a few roundings, keeps the matrix from being exactly singular.
    matrix = np.outer(generator.root, generator.root) - generator.dense() + 1e-15 * np.eye(chain.size)
    return _if_well_conditioned(generator, partial(lu_solve, lu_factor(matrix)))


def _by_factors(chain: FiniteChain, ordering: Ordering, job: Job) -> Inverse | None:
    # Counting the fill would take longer than factorising a narrow graph.
    is_narrow = ordering.size < 10_000 and ordering.least_cost(LU)[0] < INSTANT
    if not is_narrow and ((cost := ordering.cost(LU, job, QUICK))[0] > QUICK or not fits(job, *cost)):
        return None
    generator = generator_of(chain)
    solve = inverse_by_factors(generator, ordering)
    return solve and _if_well_conditioned(generator, solve, 1e6)


def _by_iteration(chain: FiniteChain, seconds: float, job: Job) -> Inverse | None:
    generator = generator_of(chain)
    size, root = generator.size, generator.root
    operator = LinearOperator((size, size), lambda v: (root @ v) * root - generator.forward(v), dtype=float)

    def solve(source: Floats) -> Floats:
        krylov = Krylov(size, generator.operations, min(seconds, allowance(job)) / 2)
        solution = krylov.solve(operator, source, 1e-10)
        return solution if np.linalg.norm(operator @ solution - source) < 1e-7 else solution * np.nan

    return _if_well_conditioned(generator, solve)


@np.errstate(over="ignore")
def _if_well_conditioned(generator: Generator, solve: Callable[[Floats], Floats], most: float = 1e8) -> Inverse | None:
    """A random source meets every mode, so it shows any that is too slow for a plain solver."""
    probe = np.random.default_rng(0).standard_normal(generator.size)
    longest = np.linalg.norm(solve(probe / np.linalg.norm(probe))) * math.sqrt(generator.size)
    return Inverse(solve, -math.log(generator.unit)) if longest < most else None


def observables(spec: Spec, chain: FiniteChain, job: Job, times: bool = True) -> dict[str, Observable]:
    """The mean, variance and autocorrelation time of each of the spec's observables."""
    values = {name: Evaluator(chain.states).values(formula).mid for name, formula in spec.observe.items()}
    return observe(chain, values, job, times) if values else {}
