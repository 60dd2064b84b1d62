"""A finite chain's true gap, norm and eigenvalues. What cannot be had accurately is None, with a note."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.linalg import eigvalsh
from scipy.sparse import csr_array

from mcbound.estimates.eigenvalues import LEADING, decay, true_slem
from mcbound.estimates.generator import VISIBLE, affords_extra, generator_of
from mcbound.estimates.norm import Modulus, beta_by_product, true_beta
from mcbound.estimates.operators import slowest_of_operator
from mcbound.estimates.slowest import CLEAR, Mode, line_eigenvalues, slowest
from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.models.reversal import Network, additive
from mcbound.numerics.arrays import Floats
from mcbound.numerics.eigen import lowest
from mcbound.numerics.interval import Interval
from mcbound.numerics.sparse import shifted

_LOG_SLOW = -7.0
_SLOW = "the slow eigenfunction and the bottleneck"


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The computed spectral figures of a finite chain. None of them is proved."""

    gap: float | None = None
    """The Poincare gap."""
    beta: float | None = None
    """The norm of P, or of e^L, on mean-zero functions."""
    beta_gap: float | None = None
    """1 - beta, or -log beta in continuous time, to relative accuracy."""
    slem: float | None = None
    """The largest modulus of an eigenvalue besides the 1."""
    slem_gap: float | None = None
    leading: list[complex] | None = None
    """Of P besides the 1, by falling modulus; in continuous time of L, by falling real part."""
    slow: Floats | None = None
    """The function that attains the gap, with mean 0 and variance 1."""

    @property
    def relaxation_time(self) -> float | None:
        """1 over `slem_gap`."""
        return None if self.slem_gap is None else 1 / self.slem_gap if self.slem_gap else math.inf


def poincare_gap(chain: FiniteChain, job: Job, hint: float | None = None) -> float | None:
    """The Poincare gap alone. `hint` is a guess, such as a smaller truncation's gap, which picks the method."""
    mode = _slowest_mode(chain, job, hint)
    return mode.gap if mode else None


def slow_function(chain: FiniteChain, job: Job) -> Floats | None:
    """The function that attains the gap alone, with mean 0 and variance 1."""
    mode = _slowest_mode(chain, job) if _affords_slow(chain, job) else None
    return _slow(chain, mode, job) if mode else None


def _slowest_mode(chain: FiniteChain, job: Job, hint: float | None = None) -> Mode | None:
    return slowest(additive(chain), job, hint) if chain.edges else slowest_of_operator(chain, job).mode


def spectrum(chain: FiniteChain, job: Job, hint: float | None = None) -> Spectrum:
    """The spectral figures of a chain. `hint` is a guess at the gap, which affects only the choice of method."""
    network = additive(chain) if chain.edges else None
    if network:
        mode, beta, slem = slowest(network, job, hint), None, None
    else:
        mode, beta, slem = slowest_of_operator(chain, job)
    gap = mode.gap if mode else None
    leading = None
    if chain.period > 1:
        beta = slem = Modulus(1.0, 0.0)
    if network and chain.reversible.holds:
        if gap is not None:
            values = _ends(network, gap, job)
            beta = slem = beta or _reversible_beta(chain, network, gap, values, job)
            leading = None if values is None else _leading(values, chain.continuous_time)
    elif network or chain.log_pi.min() > VISIBLE:
        generator = generator_of(chain)
        if chain.reversible.holds and chain.continuous_time:
            beta = Modulus.of(gap, True)
        beta = beta or true_beta(chain, generator, gap, job)
        slem = beta if chain.reversible.holds else slem
        if slem is None:
            slem, leading = true_slem(chain, generator, gap, job)
        elif affords_extra(job, "the leading eigenvalues", 1.2e-9 * chain.size**3):
            leading = true_slem(chain, generator, gap, Job(effort=job.effort))[1]
    slow = _slow(chain, mode, job) if mode else None
    return Spectrum(gap, *(beta or Modulus()), *(slem or Modulus()), leading, slow)


def independence_spectrum(chain: FiniteChain, log_ratio: Interval | None, lazy: Fraction, job: Job) -> Spectrum | None:
    """Liu's exact spectrum of a large and slow independence sampler, from its log inf q/pi. None for other chains.

    Its eigenvalues crowd at 1, where iteration stalls.
    """
    if log_ratio is None or chain.operator is None or log_ratio.hi > _LOG_SLOW or log_ratio.hi - log_ratio.lo > 1e-6:
        return None
    gap = math.exp(float(log_ratio.mid)) * float(1 - lazy)
    if gap < 1e-300:
        job.note("No value is given for the gap: it is past the floats.")
        return Spectrum()
    modulus = Modulus.of(gap, chain.continuous_time)
    return Spectrum(gap, *modulus, *modulus)


def _affords_slow(chain: FiniteChain, job: Job) -> bool:
    share = 1 / 300 if job.only == {"spectrum"} else 1 / 30
    return job.detail or affords_extra(job, _SLOW, 4e-6 * chain.size, share)


def _slow(chain: FiniteChain, mode: Mode, job: Job) -> Floats | None:
    if not _affords_slow(chain, job):
        return None
    slow = mode.function()
    if slow is None and job.detail:
        job.note(f"Left out {_SLOW}: where pi is tiny, its values pass the floats or cost too much to resolve.")
    return slow


def _ends(network: Network, gap: float, job: Job) -> Floats | None:
    """A reversible chain's lowest and highest few eigenvalues of -L, past the 0. NaN marks the unresolved."""
    size, line = network.edges.size, network.edges.line is not None
    if not affords_extra(job, "the leading eigenvalues", 3e-5 * size if line else 3e-10 * size**3):
        return None
    if line:
        count = min(LEADING, size - 1)
        values = line_eigenvalues(network, 1, count)
        if size - 1 > count:
            values = np.append(values, line_eigenvalues(network, max(size - LEADING, count + 1), size - 1))
    else:
        values = np.asarray(eigvalsh(network.matrix.toarray())[1:])
        values[values < CLEAR / 100 * network.leaving.max()] = np.nan
    return np.append(gap, values[1:] * math.exp(min(network.log_unit, 700.0)))


def _leading(values: Floats, continuous_time: bool) -> list[complex]:
    if continuous_time:
        return [complex(-value) for value in values[np.cumsum(np.isnan(values)) == 0][:LEADING]]
    values = np.where(np.isnan(values), values[0], values)
    order = np.argsort(decay(-values, False), kind="stable")
    return [complex(max(1 - value, -1.0)) for value in values[order[:LEADING]]]


def _reversible_beta(chain: FiniteChain, network: Network, gap: float, values: Floats | None, job: Job) -> Modulus:
    """The lesser of the gap and the distance from -1 to the spectrum."""
    if chain.holding is None or gap <= 2 * chain.holding.min():
        return Modulus.of(gap, chain.continuous_time)
    unit, size = math.exp(network.log_unit), chain.size
    if values is not None:
        highest = float(values[-1])
    elif unit * _ceiling(network) + 1e-12 <= 2 - gap:
        return Modulus.of(gap, False)
    elif network.edges.line is not None:
        highest = unit * float(line_eigenvalues(network, size - 1, size - 1)[0])
    elif (pair := lowest(shifted(csr_array(-network.matrix), -2 / unit), [], job)) is not None:
        highest = 2 - unit * pair.value
    else:
        job.note("The true beta is not given: the lowest eigenvalue did not settle. A larger --effort may do it.")
        return Modulus()
    if 2 - highest > min(CLEAR, 2 * gap + 1e-12):
        return Modulus.of(min(gap, 2 - highest), False)
    return beta_by_product(chain, job)


def _ceiling(network: Network) -> float:
    """Not below the top of the spectrum: a few steps of Collatz and Wielandt's bound for |H|."""
    matrix, weights = abs(network.matrix), np.ones(network.edges.size)
    for _ in range(10):
        weights = matrix @ weights / network.leaving.max() + 1e-100
    return float(np.max(matrix @ weights / weights))
