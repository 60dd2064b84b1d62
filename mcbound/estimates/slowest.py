"""The gap of a reversible chain, to relative accuracy, and its eigenfunction.

A general eigensolver errs by a few roundings of the largest rate. A gap that is not well clear of that is
found again without subtraction: by bisection on a line, and otherwise through the inverse, which comes from
the GTH factors or, where those would fill in, from the chain's wells.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal
from scipy.linalg.lapack import dpttrf
from scipy.sparse import csr_array, diags_array

from mcbound.estimates.inverse import Inverse, inverse_by_elimination
from mcbound.estimates.wells import inverse_by_wells
from mcbound.job import Job
from mcbound.models.elimination import eliminate
from mcbound.models.elimination_order import elimination_cost, network_ordering
from mcbound.models.reversal import Network
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.budget import allowance, fits, step_seconds
from mcbound.numerics.eigen import Pair, lowest
from mcbound.numerics.gth import Elimination, Wide
from mcbound.numerics.lanczos import Lanczos
from mcbound.numerics.line_gap import isolated_log_gap
from mcbound.numerics.ordering import GTH, LU, QUICK, Ordering
from mcbound.numerics.sparse import Factors, permuted

CLEAR = 1e-7
"""An eigenvalue above this share of the norm gets eight digits from any solver."""

_LEAST_LOG = math.log(2.3e-308)
_WELL_STEPS = 60
_LONG_LINE = 10_000


@dataclass(frozen=True)
class Mode:
    """The gap, and the means to its eigenfunction."""

    gap: float
    function: Callable[[], Floats | None]
    """Works out the eigenfunction, with mean 0 and variance 1. None if it overflows or costs too much."""


def slowest(network: Network, job: Job, hint: float | None = None, what: str = "the gap") -> Mode | None:
    """A network's gap and eigenfunction, or None with a note. A tiny `hint` saves trying the general solver first."""
    if network.edges.line is not None:
        return _on_a_line(network, job, what)
    job.stage(what)
    clear = CLEAR * float(network.leaving.max())
    pair = None
    if not (hint and math.log(hint) - network.log_unit < math.log(clear) - 5 and _quick(network, job)):
        pair = lowest(network.matrix, [network.root], job)
    if pair is not None and pair.value > clear:
        return _from_pair(network, pair, job, what)
    if not _quick(network, job):
        if pair is not None and pair.value > clear / 1000:
            return _from_pair(network, pair, job, what)
        inverse = inverse_by_wells(network, job)
        if inverse and (found := _dominant(network, inverse, _WELL_STEPS)):
            log_gap, vector = found
            pair = Pair(math.exp(log_gap - network.log_unit), vector)
            return _mode(log_gap, partial(_extend, network, pair, job), job, what)
    return _by_elimination(network, job, what)


def _from_pair(network: Network, pair: Pair, job: Job, what: str) -> Mode | None:
    return _mode(math.log(pair.value) + network.log_unit, partial(_extend, network, pair, job), job, what)


def _dominant(network: Network, inverse: Inverse, steps: float) -> tuple[float, Callable[[], Floats]] | None:
    """The log of the gap, and its vector."""
    lanczos = Lanczos(lambda x: -inverse.apply(x), network.edges.size, [network.root], keep=True)
    return (-math.log(-lanczos.value) - inverse.log_scale, lanczos.vector) if lanczos.run(steps) else None


def _quick(network: Network, job: Job) -> bool:
    cost = network_ordering(network).cost(GTH, job, QUICK)
    return cost[0] <= QUICK and fits(job, *cost)


def _mode(log_gap: float, function: Callable[[], Floats | None], job: Job, what: str) -> Mode | None:
    if _LEAST_LOG < log_gap < 709:
        return Mode(math.exp(log_gap), function)
    job.note(f"No value is given for {what}: at about 1e{log_gap / math.log(10):.0f}, it is past the floats.")
    return None


def line_eigenvalues(network: Network, first: int, last: int) -> Floats:
    """A birth-death chain's eigenvalues from `first` to `last`, where the gap is 1, over e^log_unit.

    They are the squared singular values of a bidiagonal matrix, which bisection finds to relative accuracy.
    """
    size = network.edges.size
    roots = np.exp((network.edges.log_rates - network.log_unit) / 2)
    wanted = (size - 1 + first, size - 1 + last)
    values = eigvalsh_tridiagonal(np.zeros(2 * size - 1), roots, "i", wanted, False, 1e-165)
    return np.asarray(values**2)


def _clear_gap_of_line(network: Network) -> float | None:
    """The gap over e^log_unit, if it is clear of rounding: the least shift at which Cholesky fails.

    On a long line this takes a fifth of the time of bisecting the bidiagonal factor.
    """
    rates = np.exp(network.edges.log_rates - network.log_unit)
    diagonal, beside = rates[0::2] + rates[1::2], np.sqrt(rates[1:-1:2] * rates[2::2])
    return _lowest_by_cholesky(diagonal, beside, 100 * CLEAR * float(diagonal.max()))


def _lowest_by_cholesky(diagonal: Floats, beside: Floats, low: float) -> float | None:
    """A tridiagonal matrix's lowest eigenvalue, or None if it is below `low`."""

    def below(shift: float) -> bool:
        return bool(dpttrf(diagonal - shift, beside, overwrite_d=True)[2] == 0)

    high, part = float(diagonal.min()), len(diagonal) // 8
    if not below(low):
        return None
    # The eigenvalue of a leading block is no lower, by interlacing, and is often very near.
    if part > _LONG_LINE and (guess := _lowest_by_cholesky(diagonal[:part], beside[: part - 1], low)):
        high = min(high, guess * (1 + 1e-11))
        for trial in (high * (1 - distance) for distance in (3e-8, 1e-5)):
            if below(trial):
                low = trial
                break
            high = trial
    while high > low * (1 + 1e-11):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if below(middle) else (low, middle)
    return (low + high) / 2


def _on_a_line(network: Network, job: Job, what: str) -> Mode | None:
    size = network.edges.size
    if not job.affords(what, 1.2e-6 * size, 1.5e-7 * size):
        return None
    value = _clear_gap_of_line(network) if size > _LONG_LINE else None
    if not value and size > _LONG_LINE and (log_gap := isolated_log_gap(network.log_pi, network.edges.log_rates[::2])):
        value = math.exp(log_gap - network.log_unit)
    value = value or float(line_eigenvalues(network, 1, 1)[0])
    if value < 1e-285:
        return _by_elimination(network, job, what)

    def function() -> Floats | None:
        if value < CLEAR * network.leaving.max():
            mode = _by_elimination(network, Job(effort=job.effort), what)
            return mode.function() if mode else None
        beside = network.matrix.diagonal(1)
        vectors = eigh_tridiagonal(network.leaving, beside, select="i", select_range=(1, 1))[1]
        return _extend(network, Pair(value, lambda: np.asarray(vectors[:, 0])), job)

    return _mode(math.log(value) + network.log_unit, function, job, what)


def _by_elimination(network: Network, job: Job, what: str) -> Mode | None:
    ordering = network_ordering(network)
    if not job.affords(
        f"{what}, which iteration alone did not resolve", *elimination_cost(network.edges, ordering, job)
    ):
        return None
    elimination = eliminate(network.edges, ordering.order)
    steps = min(allowance(job) / ordering.solve_seconds, 20 * elimination.size)
    found = _dominant(network, inverse_by_elimination(elimination, network.log_pi), steps)
    if found is None:
        job.note(f"No value is given for {what}: the iteration did not settle. A larger --effort may do it.")
        return None
    log_gap, vector = found
    return _mode(log_gap, lambda: _relax(network, elimination, log_gap, vector(), job), job, what)


def faint_states(vector: Floats, root: Floats) -> Bools:
    """Where a unit vector v and sqrt(pi) are both so small that f = v / sqrt(pi) would be noise."""
    return np.asarray(np.maximum(np.abs(vector), root) < 1e-4 / math.sqrt(len(vector)))


@np.errstate(all="ignore")
def standardised(function: Floats, root: Floats) -> Floats | None:
    """The function with mean 0 and variance 1, rising from the first state to the last. None if it overflows."""
    function = function - root @ (root * function)
    function /= np.linalg.norm(root * function) * (1 if function[-1] >= function[0] else -1)
    return function if np.all(np.isfinite(function)) else None


@np.errstate(all="ignore")
def _extend(network: Network, pair: Pair, job: Job) -> Floats | None:
    """Fill in the faint states by solving -L f = gap f there."""
    faint = faint_states(pair.vector, network.root)
    function = np.where(faint, 0.0, pair.vector / network.root)
    if faint.any():
        edges, inside = network.edges, np.flatnonzero(faint)
        rates = edges.matrix(np.exp(edges.log_rates - network.log_unit))
        source, among = (rates @ function)[inside], permuted(rates, inside)
        diagonal = network.leaving[inside] - pair.value
        values = np.zeros(len(inside))
        whole = Ordering(network.matrix)
        seconds = min(whole.least_cost(LU)[0], allowance(job) / 6)
        for _ in range(int(min(seconds / step_seconds(len(inside), 2 * among.nnz), 3000))):
            previous, values = values, (source + among @ values) / diagonal
            if np.all(np.abs(values - previous) <= 1e-9 * (1 + np.abs(values))):
                break
        else:
            if not fits(job, *whole.cost(LU, job)):
                return None
            order = (np.cumsum(faint) - 1)[whole.order[faint[whole.order]]]
            try:
                values = Factors(csr_array(diags_array(diagonal) - among), order).solve(source)
            except RuntimeError:
                return None
        function[inside] = values
    return standardised(function, network.root)


@np.errstate(all="ignore")
def _relax(network: Network, elimination: Elimination, log_gap: float, vector: Floats, job: Job) -> Floats | None:
    """Fill in the faint states by inverse iteration on f itself, which errs there only in proportion to f."""
    function: Floats | None = np.where(faint_states(vector, network.root), 0.0, vector / network.root)
    gap = Wide.exp(np.array([log_gap]))
    for _ in range(int(min(100, allowance(job) / network_ordering(network).solve_seconds / 4))):
        if function is None:
            break
        previous = function
        function = standardised(elimination.solve(Wide.of(function).times(gap)).floats(), network.root)
        if function is not None and np.all(np.abs(function - previous) <= 1e-6 * (1 + np.abs(function))):
            return function
    return _extend(network, Pair(math.exp(log_gap - network.log_unit), lambda: vector), job)
