"""Finite chains built by hand, and their true values in high precision."""

import os
from dataclasses import dataclass
from functools import cache, cached_property

import mpmath
import numpy as np
import pytest
from scipy.sparse import csr_array, diags_array, kronsum
from scipy.special import logsumexp

from mcbound.hypotheses import stationary
from mcbound.hypotheses.stationary_search import stationary_witness
from mcbound.job import Job
from mcbound.models.finite_chain import Edges, States, WholeChain
from mcbound.results import Fact

LONG = int(os.environ.get("MCBOUND_LONG", 1))
mp = mpmath.MPContext()
mp.dps = 300


def edges_of(size, tails, heads, logs):
    places = csr_array((np.arange(1, len(logs) + 1), (tails.astype("i4"), heads.astype("i4"))), (size, size))
    places.sort_indices()
    return Edges(places.indptr, places.indices, logs[places.data - 1], 5e-16 * (1 + np.abs(logs).max()))


def stationary_law(edges, job):
    return stationary.verify(edges, stationary_witness(edges, job))


def chain_of(edges, log_pi=None, reversible=False, continuous=False, holding=None, period=1):
    if log_pi is None:
        log_pi, error = stationary_law(edges, Job())
    else:
        log_pi, error = log_pi - logsumexp(log_pi), 1e-14 * (1 + np.abs(log_pi).max())
    if holding is None and not continuous:
        holding = np.where(edges.leaving > 1 - 1e-13, 0.0, 1 - edges.leaving)
    return WholeChain(
        States(("x",), np.arange(edges.size)[:, None]),
        *(edges, log_pi, error, holding, 1e-13, Fact("reversible", reversible, "by hand"), period),
        facts=(Fact("valid", True, "by hand"),),
    )


def lattice_edges(shape):
    index = np.arange(np.prod(shape), dtype="i4").reshape(shape)
    low = np.concatenate([np.delete(index, -1, axis).ravel() for axis in range(len(shape))])
    high = np.concatenate([np.delete(index, 0, axis).ravel() for axis in range(len(shape))])
    return np.append(low, high), np.append(high, low)


def metropolis(log_target, scale=1.0):
    tails, heads = lattice_edges(log_target.shape)
    flat = log_target.ravel()
    logs = np.minimum(flat[heads] - flat[tails], 0) + np.log(scale / 2 / log_target.ndim)
    return chain_of(edges_of(flat.size, tails, heads, logs), flat, reversible=True)


def ising_ring(spins, b):
    states = np.arange(2**spins, dtype="i4")
    log_pi = b * (spins - 2.0 * np.bitwise_count(states ^ (states >> 1 | (states & 1) << spins - 1)))
    return glauber(log_pi)


def glauber(log_pi):
    spins = len(log_pi).bit_length() - 1
    tails = np.repeat(np.arange(len(log_pi), dtype="i4"), spins)
    heads = tails ^ np.tile(1 << np.arange(spins, dtype="i4"), len(log_pi))
    logs = -np.logaddexp(0, log_pi[tails] - log_pi[heads]) - np.log(spins)
    return chain_of(edges_of(len(log_pi), tails, heads, logs), log_pi, reversible=True)


def torus_edges(shape, forward, backward, log_speed=0.0):
    """A drift round each axis. Each state's rates are scaled by its speed, so pi is 1 / speed."""
    index = np.arange(np.prod(shape)).reshape(shape)
    heads = [np.roll(index, step, axis).ravel() for step in (-1, 1) for axis in range(len(shape))]
    tails = np.tile(index.ravel(), len(heads))
    logs = np.repeat(np.log([forward, backward]), len(shape) * index.size)
    return edges_of(index.size, tails, np.concatenate(heads), logs + (log_speed + 0.0 * index.ravel())[tails])


@dataclass
class Exact:
    """A small chain whose off-diagonal rates are exactly these floats."""

    rates: np.ndarray
    continuous: bool = False
    reversible: bool = False

    @cached_property
    def chain(self):
        tails, heads = np.nonzero(self.rates)
        edges = edges_of(len(self.rates), tails, heads, np.log(self.rates[tails, heads]))
        holding = None if self.continuous else np.array([float(1 + self.L[x, x]) for x in self.states])
        return chain_of(edges, None, self.reversible, self.continuous, holding)

    @property
    def states(self):
        return range(len(self.rates))

    @cached_property
    def L(self):
        matrix = mp.matrix(self.rates.tolist())
        return matrix - mp.diag(matrix * mp.ones(len(self.rates), 1))

    @cached_property
    def pi(self):
        system = self.L.T
        system[0, :] = mp.ones(1, len(self.rates))
        return mp.lu_solve(system, mp.eye(len(self.rates))[:, 0])

    @cached_property
    def tilted(self):
        return mp.diag([mp.sqrt(p) for p in self.pi]) * self.L * mp.diag([1 / mp.sqrt(p) for p in self.pi])

    @cached_property
    def gap(self):
        return sorted(mp.eigsy(-(self.tilted + self.tilted.T) / 2, eigvals_only=True))[1]

    @cached_property
    def beta(self):
        step = mp.expm(self.tilted) if self.continuous else mp.eye(len(self.rates)) + self.tilted
        return mp.sqrt(abs(sorted(mp.eigsy(step * step.T, eigvals_only=True))[-2]))

    @cached_property
    def slem(self):
        values = sorted(mp.eig(self.L, right=False), key=abs)[1:]
        return max(mp.exp(mp.re(value)) if self.continuous else abs(1 + value) for value in values)

    @property
    def margin(self):
        return 1 - self.beta

    def rate(self, modulus):
        return float(-mp.log(modulus) if self.continuous else 1 - modulus)

    def autocorrelation_time(self, function):
        ones, pi = mp.ones(len(function), 1), self.pi
        centred = mp.matrix(function.tolist())
        centred -= ones * (pi.T * centred)
        solution = mp.lu_solve(ones * pi.T - self.L, centred)
        weighted = mp.diag(pi) * centred
        return float(2 * (weighted.T * solution)[0] / (weighted.T * centred)[0] - (not self.continuous))


@cache
def random_exact(seed):
    """Sparse or full, reversible or not, in either time, with rates spread over up to 40 decades."""
    rng = np.random.default_rng(seed)
    size, bits = int(rng.integers(2, 8)), int(rng.choice([1, 8, 30, 130]))
    reversible, continuous = bool(rng.integers(2)), bool(rng.integers(2))
    pattern = rng.random((size, size)) < rng.choice([0, 0.2, 0.9])
    pattern |= np.eye(size, k=1, dtype=bool) if reversible else np.roll(np.eye(size, dtype=bool), 1, axis=1)
    rates = pattern * np.ldexp(rng.integers(1, 1000, (size, size)), -rng.integers(0, bits, (size, size)))
    np.fill_diagonal(rates, 0)
    if reversible:
        rates = np.ldexp(np.triu(rates) + np.triu(rates).T, rng.integers(0, bits, (size, 1)))
    power = np.frexp(rates.sum(axis=1).max() * (1 + 1e-9))[1] - continuous * int(rng.integers(-3, 6))
    rates = np.ldexp(rates, -power - int(rng.choice([0, 0, 0, 26, 60])))
    if not (continuous or reversible) and rng.random() < 0.4:
        # No holding but at state 0.
        rates = np.floor(rates / rates.sum(axis=1, keepdims=True) * (2.0**40 - 2)) / 2.0**40
        rates[np.arange(size), (np.arange(size) + 1) % size] += 1 - rates.sum(axis=1)
        rates[0] /= 2
    return Exact(rates, continuous, reversible)


def laplacian(*sides):
    matrix = csr_array((1, 1))
    for side in sides:
        matrix = kronsum(matrix, diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side)))
    return csr_array(matrix)


def close(value, rel=1e-7):
    return pytest.approx(float(value), rel=rel, abs=0)


def double_well(size, height):
    return -height * (np.linspace(-1.3, 1.3, size) ** 2 - 1) ** 2
