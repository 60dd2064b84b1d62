"""First passage in exact rationals."""

import math
from fractions import Fraction

import networkx as nx
import numpy as np
from scipy.linalg import expm, null_space


def exact_green(rates, live, source):
    """The h with -L h = source on the live states and 0 elsewhere, by Gauss-Jordan elimination."""
    rows = [x for x in range(len(live)) if live[x]]
    leaving = {x: sum(Fraction(rate) for y, rate in enumerate(rates[x]) if y != x) for x in rows}
    system = [[leaving[x] if x == y else -Fraction(rates[x][y]) for y in rows] + [Fraction(source[x])] for x in rows]
    for k in range(len(rows)):
        pivot = [entry / system[k][k] for entry in system[k]]
        system = [[a - row[k] * b for a, b in zip(row, pivot, strict=True)] for row in system]
        system[k] = pivot
    solved = {x: row[-1] for x, row in zip(rows, system, strict=True)}
    return [solved.get(x, Fraction(0)) for x in range(len(live))]


class Reducible:
    """A small chain, given by its rational rates or probabilities. Their diagonal is ignored."""

    def __init__(self, rates, timed):
        self.rates, self.timed, self.size = rates, timed, len(rates)
        moves = np.array(rates, float) * (1 - np.eye(self.size))
        self.generator = moves - np.diag(moves.sum(axis=1))
        self.graph = nx.from_numpy_array(moves, create_using=nx.DiGraph)
        self.closed = sorted(map(sorted, nx.attracting_components(self.graph)))

    def passage(self, target):
        """From each state, the expected time to the target and the chance of ever reaching it."""
        states = range(self.size)
        live = [x not in target and any(nx.has_path(self.graph, x, y) for y in target) for x in states]
        into = [sum(self.rates[x][y] for y in target) for x in states]
        chances = [1 if x in target else p for x, p in enumerate(exact_green(self.rates, live, into))]
        times = exact_green(self.rates, live, [1] * self.size)
        return [time if p == 1 else math.inf for time, p in zip(times, chances, strict=True)], chances

    def kernel(self, time, absorbing=()):
        generator = self.generator * ~np.isin(np.arange(self.size), absorbing)[:, None]
        return expm(time * generator) if self.timed else np.linalg.matrix_power(np.eye(self.size) + generator, time)

    def decay(self, law, target):
        graph = self.graph.subgraph(set(self.graph) - set(target))
        reached = {y for x in graph if law[x] for y in (x, *nx.descendants(graph, x))}
        blocks = map(sorted, nx.strongly_connected_components(graph.subgraph(reached)))
        rates = [-np.linalg.eigvals(self.generator[np.ix_(block, block)]).real.max() for block in blocks]
        return min(rates, default=math.inf if self.timed else 1)

    def stationary(self):
        law = null_space(self.generator.T)[:, 0]
        return law / law.sum()
