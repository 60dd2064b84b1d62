"""beta for a chain that need not be reversible: the norm of P, or of e^L, on mean-zero functions."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm, svdvals

from mcbound.estimates.generator import Generator, listed, poisson_terms, with_kernel
from mcbound.estimates.slowest import CLEAR, slowest
from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.models.reversal import multiplicative, product_cost, product_is_irreducible
from mcbound.numerics.arrays import Floats
from mcbound.numerics.budget import allowance, fits
from mcbound.numerics.lanczos import Lanczos


class Modulus(NamedTuple):
    """A number in [0, 1], and 1 minus it (in continuous time, minus its log) to relative accuracy."""

    value: float | None = None
    gap: float | None = None

    @staticmethod
    def of(gap: float | None, continuous_time: bool) -> "Modulus":
        """The modulus that lies this far below 1, or in continuous time decays at this rate."""
        if gap is None:
            return Modulus()
        return Modulus(math.exp(-gap), gap) if continuous_time else Modulus(max(1 - gap, 0.0), min(gap, 1.0))


def true_beta(chain: FiniteChain, generator: Generator, gap: float | None, job: Job) -> Modulus:
    """beta as computed, or an empty Modulus and a note. `gap` is the Poincare gap, if known."""
    job.stage("beta")
    if chain.continuous_time:
        return Modulus.of(_decay_rate(chain, generator, gap, job), True)
    if chain.edges is not None and chain.holding is not None and not product_is_irreducible(chain, chain.holding):
        return Modulus(1.0, 0.0)
    unit, root = generator.unit, generator.root

    def loss(vector: Floats) -> Floats:
        """(I - P* P) / unit, with no 1 in it to swamp small rates."""
        moved = generator.forward(vector)
        return -moved - generator.adjoint(vector + unit * moved)

    lanczos = Lanczos(loss, chain.size, [root])
    most = min(allowance(job) / generator.step_seconds / 6, 20 * chain.size)
    if not (lanczos.run(min(300, most)) and lanczos.value > CLEAR):
        if chain.edges is not None and (found := beta_by_product(chain, job)).gap is not None:
            return found
        if not (lanczos.run(most) and lanczos.value > CLEAR):
            is_slow = chain.size < 10_000 or lanczos.value <= CLEAR
            whole = listed(chain, job) if chain.edges is None and is_slow else None
            if whole is None:
                job.note("The true beta is not given: its iteration did not settle.")
            return Modulus() if whole is None else beta_by_product(whole, job)
    if unit * lanczos.value < 0.99:
        return _from_square(unit * lanczos.value)
    vector = lanczos.vector()
    beta = float(np.linalg.norm(vector + unit * generator.forward(vector)))
    return Modulus(beta, 1 - beta)


def _from_square(loss: float) -> Modulus:
    """From 1 - beta^2."""
    beta = math.sqrt(max(1 - loss, 0.0))
    return Modulus(beta, min(loss / (1 + beta), 1.0))


def beta_by_product(chain: FiniteChain, job: Job) -> Modulus:
    """beta from 1 - beta^2, which is the gap of P P*. Its rates are sums of positive terms, so it may be tiny."""
    assert chain.holding is not None
    if not product_is_irreducible(chain, chain.holding):
        return Modulus(1.0, 0.0)
    network = multiplicative(chain, chain.holding) if fits(job, *product_cost(chain)) else None
    if network is None:
        job.note("The true beta is not given: P P* has too many entries, or its rates underflow.")
    mode = network and slowest(network, job, what="1 - beta")
    return _from_square(mode.gap) if mode else Modulus()


def _decay_rate(chain: FiniteChain, generator: Generator, gap: float | None, job: Job) -> float | None:
    """-log ||e^L||, which is at least the gap."""
    if gap is None:
        return None
    size, unit, root = chain.size, generator.unit, generator.root
    dense = (5e-11 * size**3 * (20 + max(math.log2(unit), 0.0)), 8e-8 * size**2)
    if dense[0] > 1 and gap < 5:
        lanczos = Lanczos(lambda v: v - generator.exponential(generator.exponential(v, unit), unit, True), size, [root])
        steps = min(dense[0], allowance(job) / 3) / (2 * poisson_terms(unit) * generator.step_seconds)
        if steps > 10 and lanczos.run(steps, 1e-7) and CLEAR * max(unit, 1.0) < lanczos.value < 1 - 1e-5:
            return -math.log1p(-lanczos.value) / 2
    if not job.affords("the true beta", *dense):
        return None
    if gap > 750:
        return gap  # A lower bound, but the norm is 0 in floats either way.
    if gap > CLEAR * max(unit, 1.0):
        # Sending the constants to 0 and taking out e^-gap leaves a norm that is seldom far below 1.
        exponent = unit * (generator.dense() - 4 * np.outer(root, root)) + gap * np.eye(size)
        norm = float(svdvals(expm(exponent) - math.exp(gap - 4 * unit) * np.outer(root, root))[0])
        if norm > 1e-300:
            return gap - math.log(norm)
    elif unit < 1e-9:
        return gap  # Over so short a time, the two differ only by a share `unit` of the gap.
    elif fits(job, 3 * dense[0]) and (whole := listed(chain, job)):
        found = beta_by_product(with_kernel(whole, _unit_time(whole), False), job)
        if found.gap is not None and 0 < found.gap < 1 - 1e-3:
            return -math.log1p(-found.gap)
    job.note("The true beta is not given: the rates span too wide a range to resolve it.")
    return None


def _unit_time(chain: FiniteChain) -> Floats:
    """e^L from nonnegative terms alone, so that small entries keep their digits."""
    assert chain.edges is not None
    leaving = chain.edges.leaving
    clock = 2 * float(leaving.max())
    squarings = max(math.ceil(math.log2(clock)), 0) + chain.size.bit_length() + 6
    jump = (chain.edges.rates.toarray() + np.diag(clock - leaving)) / 2.0**squarings
    kernel = np.eye(chain.size)
    for k in range(8, 0, -1):
        kernel = np.eye(chain.size) + jump @ kernel / k
    for _ in range(squarings):
        kernel /= kernel.sum(axis=1, keepdims=True)
        kernel = kernel @ kernel
        kernel[kernel < 1e-300] = 0.0
    return kernel
