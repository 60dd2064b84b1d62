"""The gap of a chain whose kernel has too many entries to list."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mcbound.estimates.generator import VISIBLE, Generator, generator_of, listed
from mcbound.estimates.norm import Modulus
from mcbound.estimates.slowest import CLEAR, Mode, faint_states, slowest, standardised
from mcbound.job import Job
from mcbound.models.fibres import Fibres, fibres_of
from mcbound.models.finite_chain import FiniteChain, Scan
from mcbound.models.reversal import additive
from mcbound.numerics.arrays import Floats
from mcbound.numerics.eigen import Pair, lowest_of_operator


class Found(NamedTuple):
    """The slowest mode, and the moduli where they came with it."""

    mode: Mode | None = None
    beta: Modulus | None = None
    slem: Modulus | None = None


def slowest_of_operator(chain: FiniteChain, job: Job) -> Found:
    """The gap and slow eigenfunction of a chain that is given as an operator."""
    scan = chain.scan
    if scan and len(chain.states.names) == 1:
        modulus = Modulus.of(moving := float(1 - scan.lazy), chain.continuous_time)
        return Found(Mode(moving, lambda: None), modulus, modulus)
    if scan and (len(chain.states.names) == 2 or not scan.systematic) and (fibres := fibres_of(chain)):
        return _by_fibres(chain, scan, fibres, job)
    if chain.log_pi.min() <= VISIBLE:
        job.note(
            "The true gap is not given: the kernel is too large to list, and pi falls below 1e-600. "
            "Narrow the ranges to where the mass is."
        )
        return Found()
    job.stage("the gap")
    generator = generator_of(chain)
    form = partial(_form, generator)
    pair = lowest_of_operator(form, chain.size, 2 * generator.operations, [generator.root], job)
    if pair is not None and pair.value > CLEAR:
        return Found(Mode(pair.value, partial(_function, generator, pair)))
    whole = listed(chain, job)
    return Found(slowest(additive(whole), job) if whole else None)


def _form(generator: Generator, vector: Floats) -> Floats:
    return -(generator.forward(vector) + generator.adjoint(vector)) / 2


@np.errstate(all="ignore")
def _function(generator: Generator, pair: Pair) -> Floats | None:
    """At faint states, iterate f = (P + P*) f / (2 - 2 gap)."""
    root = generator.root
    faint = faint_states(pair.vector, root)
    vector = np.where(faint, 0.0, pair.vector)
    for _ in range(200):
        change = np.where(faint, (pair.value * vector - _form(generator, vector)) / (1 - pair.value), 0.0)
        vector += change
        if np.all(np.abs(change) <= 1e-6 * (root + np.abs(vector))):
            return standardised(vector / root, root)
    return None


def _by_fibres(chain: FiniteChain, scan: Scan, fibres: Fibres, job: Job) -> Found:
    mode = slowest(fibres.network, job)
    if mode is None:
        return Found()

    def function() -> Floats | None:
        values = mode.function()
        return None if values is None else standardised(values[fibres.through].sum(0), np.exp(chain.log_pi / 2))

    g, moving, continuous = mode.gap, float(1 - scan.lazy), chain.continuous_time
    if not scan.systematic:
        return Found(Mode(moving * g, function), *[Modulus.of(moving * g, continuous)] * 2)
    beta = None if scan.lazy or continuous else Modulus.of(2 * g, False)
    slem = Modulus.of(moving * 4 * g * (1 - g), continuous)
    return Found(Mode(moving * g * (3 - 2 * g), function), beta, slem)
