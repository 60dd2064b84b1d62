"""Chains from exact rationals, and their distances by arithmetic that shares nothing with the package."""

import math
from dataclasses import fields, replace
from fractions import Fraction

import mpmath
import numpy as np
from flint import fmpq, fmpq_mat
from scipy.sparse import csr_array

from mcbound.analysis.distance_report import report_distance
from mcbound.analysis.listed_distance import listed_sources
from mcbound.estimates.truncated_distance import TruncatedDistances
from mcbound.job import Job
from mcbound.models.finite_chain import Edges, FiniteChain, Law, States, WholeChain
from mcbound.results import ChainSummary, Fact, Report
from mcbound.spec.model import Spec
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay

GIVEN = (Fact("the chain is valid", True, "by construction"),)


def log(value):
    with mpmath.workdps(40):
        return float(mpmath.log(mpmath.mpf(value.numerator) / value.denominator))


def stationary(size, rates):
    """Solve pi L = 0 exactly."""
    system = fmpq_mat(size, size)
    for (x, y), rate in rates.items():
        system[y, x] += fmpq(rate.numerator, rate.denominator)
        system[x, x] -= fmpq(rate.numerator, rate.denominator)
    for x in range(size):
        system[0, x] = 1
    solution = system.solve(fmpq_mat(size, 1, [1] + [0] * (size - 1)))
    return [Fraction(int(value.p), int(value.q)) for value in solution.entries()]


class Exact:
    def __init__(self, size, rates, continuous=False, pi=None, points=None):
        self.size, self.continuous = size, continuous
        self.rates = {edge: Fraction(rate) for edge, rate in sorted(rates.items()) if rate}
        self.pi = pi or stationary(size, self.rates)
        self.leaving = [Fraction(0)] * size
        for (x, _), rate in self.rates.items():
            self.leaving[x] += rate
        pattern = csr_array((np.ones(len(self.rates)), tuple(zip(*self.rates, strict=True))))
        logs = {value: log(value) for value in {*self.rates.values(), *self.pi}}
        log_rates, log_pi = (np.array([logs[v] for v in values]) for values in (self.rates.values(), self.pi))
        points = np.arange(size)[:, None] if points is None else points
        self.chain = WholeChain(
            States(tuple(f"x{k}" for k in range(points.shape[1])), points),
            Edges(pattern.indptr, pattern.indices, log_rates, 2e-16 * np.abs(log_rates).max()),
            log_pi,
            2e-16 * np.abs(log_pi).max(),
            None if continuous else np.array([float(1 - q) for q in self.leaving]),
            1e-16,
            Fact("reversible", None, "not looked at"),
            facts=GIVEN,
        )

    @staticmethod
    def line(up, down, continuous=False):
        weights = [Fraction(1)]
        for b, a in zip(up, down, strict=True):
            weights.append(weights[-1] * b / a)
        rates = {(x, x + 1): b for x, b in enumerate(up)} | {(x + 1, x): a for x, a in enumerate(down)}
        total = sum(weights)
        return Exact(len(weights), rates, continuous, [weight / total for weight in weights])

    def distances(self, time, digits=80):
        """From each start."""
        with mpmath.workdps(digits):
            generator = mpmath.zeros(self.size)
            for (x, y), rate in self.rates.items():
                generator[x, y] = mpmath.mpf(rate.numerator) / rate.denominator
                generator[x, x] -= generator[x, y]
            if self.continuous:
                time = Fraction(time)
                power = mpmath.expm(generator * time.numerator / time.denominator)
            else:
                power = (generator + mpmath.eye(self.size)) ** time
            pi = [mpmath.mpf(p.numerator) / p.denominator for p in self.pi]
            return [sum(abs(power[x, y] - pi[y]) for y in range(self.size)) / 2 for x in range(self.size)]

    def distance(self, time, start=None, digits=80):
        distances = self.distances(time, digits)
        return max(distances) if start is None else distances[start]

    def dense(self):
        matrix = np.diag([float(1 - q) for q in self.leaving])
        for edge, rate in self.rates.items():
            matrix[edge] = rate
        return matrix

    def point(self, state):
        return Law(np.where(np.arange(self.size) == state, 0.0, -math.inf))

    def report(self, start=None, *, steps=None, epsilon=("1/4", "1/100"), period=1, job=None, **given):
        job, time = job or Job(), "continuous" if self.continuous else "discrete"
        space = "countable" if given.keys() & {"exterior", "narrower"} else "finite"
        report = Report("", "", {}, ChainSummary("matrix", space, time, self.size, period=period))
        spec = Spec("", "", "matrix", None, steps=steps, epsilon=tuple(map(Fraction, epsilon)))
        start = self.point(start) if isinstance(start, int) else start
        exterior = given.get("exterior")
        chain = self.chain
        if space == "countable":
            chain = FiniteChain(**{field.name: getattr(chain, field.name) for field in fields(FiniteChain)})
        listed = ListedChain(chain, start, exterior)
        sources = listed_sources(report, listed, given.get("decay", Decay()), 0.0, job)
        if "narrower" in given:
            outside = exterior.mass if exterior else math.inf
            sources = replace(
                sources, truths=TruncatedDistances(sources.truths, lambda: given["narrower"], outside, 0.0)
            )
        report_distance(report, spec, sources, job)
        report.notes = job.notes
        return report
