"""Chains that suit each path system, and their constants by a walk along every path."""

import itertools
import os

import mpmath
import networkx as nx
import numpy as np
from scipy.sparse import csr_array

from mcbound.estimates.path_estimates import estimate_paths
from mcbound.job import Job
from mcbound.models.finite_chain import Edges, States, WholeChain
from mcbound.paths.choose import path_system
from mcbound.results import Fact
from mcbound.search.path_lengths import path_bounds
from mcbound.spec.model import Paths

SEEDS = range(6 * int(os.environ.get("MCBOUND_LONG", 1)))

SYSTEMS = ["linear", "hub", "coordinate", "coordinate-symmetric", "geodesic", "explicit"]


def make_chain(points, log_pi, log_rates, reversible, error=0.0):
    """A chain in continuous time. `log_rates` maps pairs of indices."""
    points, pairs = np.array(points).reshape(len(points), -1), sorted(log_rates)
    pattern = csr_array((np.ones(len(pairs)), np.array(pairs).T), shape=(len(points),) * 2)
    edges = Edges(pattern.indptr, pattern.indices, np.array([float(log_rates[e]) for e in pairs]), error)
    states = States(tuple(f"x{k}" for k in range(points.shape[1])), points)
    facts = (Fact("pi is stationary", True, "by construction"),)
    log_pi = np.array([float(value) for value in log_pi])
    return WholeChain(states, edges, log_pi, error, None, 0.0, Fact("reversible", reversible, ""), 1, facts=facts)


def metropolis(points, log_target, graph):
    log_pi = np.array(log_target, dtype=float) - np.logaddexp.reduce(log_target)
    rates = {(u, v): min(0.0, log_pi[v] - log_pi[u]) for u, v in nx.DiGraph(graph).edges}
    return make_chain(points, log_pi, rates, True)


def uniform(graph, points=None):
    return metropolis(points or range(len(graph)), np.zeros(len(graph)), graph)


def grid_graph(points):
    values = [sorted(set(column)) for column in zip(*points, strict=True)]
    ranks = np.array([[axis.index(x) for axis, x in zip(values, p, strict=True)] for p in points])
    return nx.from_numpy_array(np.abs(ranks[:, None] - ranks).sum(axis=2) == 1)


def coordinate_route(points, x, y):
    here, route = list(points[x]), [x]
    for k, goal in enumerate(points[y]):
        values = sorted({p[k] for p in points})
        while here[k] != goal:
            here[k] = values[values.index(here[k]) + (1 if goal > here[k] else -1)]
            route.append(points.index(tuple(here)))
    return route


class Case:
    """A random chain that suits a system, with its exact pi and flows, and every pair's routes."""

    def __init__(self, name, seed, spread):
        self.name, self.rng = name, np.random.default_rng(seed)
        self.reversible = seed % 2 == 0
        self.points, base = self._space(seed)
        n = len(self.points)
        # A sum of circulations has every pi for its stationary law.
        cycles = [list(edge) for edge in base.edges]
        if name != "hub":
            cycles += [self.rng.permutation(n)[: 2 if self.reversible else 4].tolist() for _ in range(seed % 3)]
        if name == "geodesic" and not self.reversible:
            cycles = [list(range(n))] + [self.rng.permutation(n)[:3].tolist() for _ in range(4)]
        self.flow = {}
        for cycle in cycles:
            weight = mpmath.exp(spread * self.rng.normal())
            for edge in nx.utils.pairwise(cycle, cyclic=True):
                self.flow[edge] = self.flow.get(edge, 0) + weight
        mass = [mpmath.exp(spread * self.rng.normal()) for _ in range(n)]
        self.pi = [m / sum(mass) for m in mass]
        self.edges, self.graph = sorted(self.flow), nx.DiGraph(list(self.flow))
        log_rates = {e: mpmath.log(q / self.pi[e[0]]) for e, q in self.flow.items()}
        log_pi = [mpmath.log(p) for p in self.pi]
        error = 2e-16 * float(max(map(abs, [*log_pi, *log_rates.values()])))
        self.chain = make_chain(self.points, log_pi, log_rates, self.reversible, error)
        self.listed = self._list(base) if name == "explicit" else {}
        runs = tuple(tuple(self.points[v] for v in route) for route in self.listed.values())
        self.system = path_system(self.chain, Paths(name, explicit=runs), Job())
        self.routes = {pair: self._routes(*pair) for pair in itertools.permutations(range(n), 2)}

    def _space(self, seed):
        if self.name.startswith("coordinate"):
            shape = [(3, 4), (2, 3, 2), (2, 1, 2, 3), (5,), (4, 4), (2, 2, 2, 2)][seed % 6]
            points = list(itertools.product(*([k * k - 2 for k in range(size)] for size in shape)))
            if self.name == "coordinate-symmetric" and shape == (4, 4):
                points = [(i, j) for i, j in points if j <= i]
            return points, grid_graph(points)
        n = 2 + seed % 8 + 3 * (self.name in ("geodesic", "explicit"))
        graph = nx.path_graph(n)
        if self.name == "hub":
            self.centre = int(self.rng.integers(n)) if n > 2 else 0
            graph = nx.star_graph([self.centre, *(v for v in range(n) if v != self.centre)])
        elif self.name != "linear":
            graph.add_edges_from(nx.gnp_random_graph(n, 0.3, seed=seed).edges)
        return [(3 * k,) for k in range(n)], graph

    def _list(self, base):
        listed = {}
        for x, y in itertools.permutations(base, 2):
            if not (base.has_edge(x, y) or (y, x) in listed) or self.rng.random() < 0.3:
                routes = list(itertools.islice(nx.all_simple_paths(base, x, y), 5))
                listed[x, y] = routes[self.rng.integers(len(routes))]
        return listed

    def _routes(self, x, y):
        if self.name == "geodesic":
            return list(nx.all_shortest_paths(self.graph, x, y))
        if self.name == "hub":
            return [[x, y] if self.centre in (x, y) else [x, self.centre, y]]
        if self.name == "explicit":
            return [self.listed.get((x, y)) or self.listed.get((y, x), [y, x])[::-1]]
        if self.name == "coordinate-symmetric" and x > y:
            return [coordinate_route(self.points, y, x)[::-1]]
        return [coordinate_route(self.points, x, y)]

    def walks(self, pi):
        for (x, y), routes in self.routes.items():
            for route in routes:
                yield pi[x] * pi[y] / len(routes), list(itertools.pairwise(route))

    def loads(self, pi, lengths=None):
        total = dict.fromkeys(self.edges, mpmath.mpf(0))
        for weight, edges in self.walks(pi):
            load = weight * (sum(lengths[e] for e in edges) if lengths else 1)
            for e in edges:
                total[e] += load
        return total

    def terms(self, lengths=None):
        loads = self.loads(self.pi, lengths)
        return {e: loads[e] / self.flow[e] / (lengths[e] if lengths else 1) for e in self.edges}

    def best_constant(self):
        matrix = np.zeros((len(self.edges),) * 2)
        for weight, edges in self.walks(self.pi):
            index = [self.edges.index(e) for e in edges]
            matrix[np.ix_(index, index)] += float(weight)
        root = np.sqrt([float(self.flow[e]) for e in self.edges])
        return np.linalg.eigvalsh(matrix / np.outer(root, root))[-1]

    def gap(self):
        form = mpmath.zeros(len(self.pi))
        for (u, v), flow in self.flow.items():
            for a, b in itertools.product((u, v), repeat=2):
                form[a, b] += (1 if a == b else -1) * flow / 2 / mpmath.sqrt(self.pi[a] * self.pi[b])
        return sorted(mpmath.eigsy(form, eigvals_only=True))[1]


def estimates(chain, name="auto"):
    return estimate_paths(path_system(chain, Paths(name), Job()), Job()).values


def constants(chain, name="auto", job=None, **options):
    job = job or Job()
    return path_bounds(chain, path_system(chain, Paths(name), job), job, **{"tuned": False} | options)


LINE = uniform(nx.path_graph(3))
