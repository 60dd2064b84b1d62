"""Specs of chains on lattices, and their gaps on a large box by SciPy alone."""

import functools
import itertools
import os

import numpy as np
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import eigsh

from mcbound.analysis import analyse
from mcbound.formula.bind import Binder
from mcbound.formula.expr import var
from mcbound.formula.parser import parse
from mcbound.hypotheses.countable.lattice_facts import lattice_facts
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.spec.load import load_spec
from mcbound.spec.model import Formula

LONG = int(os.environ.get("MCBOUND_LONG", 1))
QUADRANT, PLANE = "i: [0, inf], j: [0, inf]", "i: [-inf, inf], j: [-inf, inf]"
UNITS = [(1, 0), (-1, 0), (0, 1), (0, -1)]


def report_of(text, only=("proof",)):
    return analyse(load_spec("-", text=text), Job(only=frozenset(only)))


def chain_of(text):
    return CountableChain(load_spec("-", text=text))


@functools.cache
def chain_and_facts(text):
    return (chain := chain_of(text)), lattice_facts(chain)


def formula(text):
    return Formula(Binder().value(parse(text), {name: var(name) for name in "ijk"}), text)


def metropolis(log_target, space, rest=""):
    return f'chain: {{kind: metropolis, integers: {{{space}}}, log_target: "{log_target}"}}\n{rest}'


def network(rates, rest=""):
    moves = ", ".join(f'{{to: {{i: i + {a}, j: j + {b}}}, prob: "{rate}"}}' for (a, b), rate in rates.items())
    return f"chain: {{kind: moves, time: continuous, integers: {{{QUADRANT}}}, moves: [{moves}]{rest}}}"


POISSON = network({(1, 0): "2", (-1, 0): "i", (0, 1): "1", (0, -1): "2*j"})
"""Two M/M/inf queues. The gap is 1, and pi is Poisson(2) times Poisson(1/2)."""
GEOMETRIC = network({(1, 0): "1", (-1, 0): "4", (0, 1): "1", (0, -1): "9"})
"""Two M/M/1 queues. The gap is (2 - 1)^2 = 1, and pi(i, j) is proportional to 4^-i 9^-j."""
BAD_BOXES = [(), ((0, 5),), ((5, 0), (0, 5)), ((-3, 5), (0, 5)), ((0, 5.5), (0, 5)), ((0, np.nan), (0, 5))]
BAD_BOXES += [((0, np.inf), (0, 5)), ((0, 0), (0, 0)), ((0, 10**8), (0, 10**8)), ((2**40, 2**40 + 5), (0, 5))]
"""None of these is a box of a quadrant on which a theorem can work."""


def function_of(text):
    from scipy.special import gammaln

    names = {"log": np.log, "sqrt": np.sqrt, "exp": np.exp, "abs": np.abs, "lgamma": gammaln}
    names |= {"max": np.maximum, "min": np.minimum}
    return lambda i, j=0: eval(text.replace("^", "**"), names | {"i": i, "j": j}) + 0.0 * i


def box_gaps(rate, shifts, ranges, natural):
    """The second eigenvalue with exits suppressed, and with exits killed. `natural` sides are not cuts."""
    points = np.array(list(itertools.product(*(range(a, b + 1) for a, b in ranges))))
    (first, last), size = np.array(ranges).T, len(points)
    matrix, killed = coo_array((size, size)), np.zeros(size)
    for shift in map(np.array, shifts):
        to = points + shift
        rows = np.flatnonzero(natural(*to.T))
        there, back = rate(points[rows] * 1.0, shift), rate(to[rows] * 1.0, -shift)
        inside = ((to[rows] >= first) & (to[rows] <= last)).all(axis=1)
        killed[rows[~inside]] += there[~inside]
        rows, there, back = rows[inside], there[inside], back[inside]
        columns = np.ravel_multi_index((to[rows] - first).T, last - first + 1)
        for values, heads in ((there, rows), (-np.sqrt(there * back), columns)):
            matrix = matrix + coo_array((values, (rows, heads)), shape=(size, size))
    return [
        np.sort(eigsh((matrix + diags_array(extra)).tocsc(), 2, sigma=-1e-4, v0=np.cos(np.arange(size)))[0])[1]
        for extra in (0 * killed, killed)
    ]


def metropolis_rate(log_target, chance=0.25):
    f = function_of(log_target)
    return lambda x, shift: chance * np.exp(np.minimum(f(*(x + shift).T) - f(*x.T), 0))


def in_quadrant(i, j):
    return (i >= 0) & (j >= 0)


def anywhere(i, *_):
    return np.ones(len(i), dtype=bool)
