"""What a spec of specs.py means, in dense NumPy matrices. Nothing here comes from mcbound.

An infinite range is cut where the stationary mass beyond is below 1e-13, so laws and distances are those of the
whole chain. Its gap is not: a cut only brackets it.
"""

import itertools
from collections import Counter
from functools import cached_property

import networkx as nx
import numpy as np
from scipy.linalg import eigvalsh, expm
from scipy.sparse.csgraph import connected_components

FUNCTIONS = {"max": np.maximum, "min": np.minimum, "sqrt": np.sqrt, "exp": np.exp, "log": np.log}
MARGIN = 4
"""States this near a cut are listed only so that the moves to them count."""


class NoChain(Exception):
    """The spec describes no chain with one stationary law."""


class Tie(Exception):
    """Two classes are equally large, so `restrict` may keep either."""


class Transient(Exception):
    """A finite chain has transient states that no `restrict` drops. absorbing.py is the reference for those."""


class Rates:
    """The states, and the dense matrix of rates between them, before `lazy` and `restrict`."""

    def __init__(self, chain, share):
        self.chain, self.share, self.target = chain, share, None
        self.is_kernel = chain.get("time") != "continuous"
        self.rates = getattr(self, chain["kind"].replace("-", "_"))()

    @np.errstate(all="ignore")
    def value(self, formula):
        columns = dict(zip(self.names, self.points.T.astype(float), strict=True))
        return eval(str(formula), FUNCTIONS | columns) + np.zeros(len(self.points))

    def space(self, axes):
        self.names, ends = list(axes), np.array(list(axes.values()), float)
        reach = int(self.share * (200 if len(axes) == 1 else 36))
        self.points = np.array(
            list(itertools.product(*(range(int(a), int(b) + 1) for a, b in ends.clip(-reach, reach))))
        )
        self.rim = (np.abs(self.points) > reach - MARGIN).any(axis=1)
        self.keep(self.value(self.chain.get("where", 1)) != 0)

    def keep(self, which):
        self.points, self.rim = self.points[which], self.rim[which]
        if not which.any():
            raise NoChain

    def targets(self):
        formula = self.chain.get("target") or self.chain["log_target"].removeprefix("log")
        self.keep(positive := self.value(formula) > 0)
        self.target = self.value(formula)
        return positive

    def moved(self, moves):
        rates, rows = np.zeros((len(self.points),) * 2), {tuple(x): row for row, x in enumerate(self.points.tolist())}
        for move in moves:
            ends = np.column_stack([self.value(move["to"].get(name, name)) for name in self.names])
            for row, (end, rate) in enumerate(zip(map(tuple, ends.tolist()), self.value(move["prob"]), strict=True)):
                if end in rows:
                    rates[row, rows[end]] += rate
        return rates

    def birth_death(self):
        self.space({"x": self.chain["states"]})
        return self.moved([{"to": {"x": f"x + {by}"}, "prob": self.chain[k]} for by, k in ((1, "up"), (-1, "down"))])

    def star(self):
        self.space({"i": [0, self.chain["leaves"]]})
        rates = np.zeros((len(self.points),) * 2)
        rates[0, 1:], rates[1:, 0] = self.value(self.chain["weight"])[1:], self.value(self.chain["back"])[1:]
        return rates

    def moves(self):
        self.space(self.chain["integers"])
        return self.moved(self.chain["moves"])

    def metropolis(self):
        self.space(self.chain["integers"])
        share = 1 / (2 * len(self.names))
        unit_steps = [{"to": {x: f"{x} + {by}"}, "prob": share} for x in self.names for by in (1, -1)]
        proposal = self.chain.get("proposal", {"moves": unit_steps})
        if "independent" in proposal:
            weights = self.value(proposal["independent"])
            proposed = np.tile(weights[self.targets()] / (weights.sum() or 1), (len(self.points), 1))
        else:
            self.targets()
            proposed = self.moved(proposal["moves"])
        return np.minimum(proposed, proposed.T * (self.target / self.target[:, None]))

    def gibbs(self):
        self.space(self.chain["integers"])
        self.targets()
        updates = []
        for k in range(len(self.names)):
            others = np.delete(self.points, k, axis=1)
            weights = (others[:, None] == others).all(axis=2) * self.target
            updates.append(weights / weights.sum(axis=1, keepdims=True))
        if self.chain["scan"] == "systematic" and len(updates) > 1:
            return updates[0] @ updates[1]
        return np.mean(updates, axis=0)

    def matrix(self):
        return self.weighted(np.array(self.chain["rows"], float), self.chain.get("normalize"))

    def graph(self):
        weights = np.zeros((max(max(edge[:2]) for edge in self.chain["edges"]) + 1,) * 2)
        for u, v, weight in self.chain["edges"]:
            weights[u, v] = weight
        return self.weighted(weights if self.chain["directed"] else np.maximum(weights, weights.T), True)

    def weighted(self, weights, normalize):
        self.space({"x": [0, len(weights) - 1]})
        self.is_kernel = bool(normalize)
        return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1) if normalize else weights


def stationary(rates):
    """By the elimination of Grassmann, Taksar and Heyman, which never subtracts."""
    rates, pi = rates.copy(), np.ones(len(rates))
    for k in range(len(rates) - 1, 0, -1):
        rates[:k, k] /= rates[k, :k].sum()
        into, out = np.flatnonzero(rates[:k, k]), np.flatnonzero(rates[k, :k])
        rates[np.ix_(into, out)] += np.outer(rates[into, k], rates[k, out])
    for k in range(1, len(rates)):
        pi[k] = pi[:k] @ rates[:k, k]
    return pi


class Chain:
    """The chain that a spec asks about. `share` scales the cut of an infinite range."""

    def __init__(self, spec, share=1.0):
        self.spec, self.written = spec, Rates(spec["chain"], share)
        self.continuous = spec["chain"].get("time") == "continuous"
        rates = self.written.rates * (1 - np.eye(len(self.written.points)))
        self.kept = kept = self._class(rates)
        self.points, self.inner = self.written.points[kept], ~self.written.rim[kept]
        self.finite = self.inner.all()
        lost = rates[np.ix_(kept, ~kept)].sum(axis=1) * self.written.is_kernel * self.finite
        self.rates = rates[np.ix_(kept, kept)] / (1 - lost[:, None]) * (1 - spec["chain"].get("lazy", 0))
        self.generator = self.rates - np.diag(self.rates.sum(axis=1))
        weights = stationary(self.rates) if self.written.target is None else self.written.target[kept]
        self.pi = weights / weights.sum()

    def _class(self, rates):
        labels, inner = connected_components(rates > 0, connection="strong")[1], ~self.written.rim
        restrict, sizes = self.spec["chain"].get("restrict"), np.bincount(labels)
        options = set(labels[inner])
        if len(options) > 1 and restrict != "connected":
            options -= set(labels[((rates > 0) & (labels[:, None] != labels)).any(axis=1) & inner])
            if restrict is None and inner.all() and len(options) == 1:
                raise Transient
            options &= {"largest": options, None: set()}.get(restrict, set(labels[self.weights(self.written) > 0]))
        best, *others = sorted(options, key=lambda label: -sizes[label]) or [None]
        if best is None or sizes[best] < 2 or (others and restrict == "start"):
            raise NoChain
        if others and sizes[others[0]] == sizes[best]:
            raise Tie
        return labels == best

    def weights(self, written):
        """The start's weight at each state that is written."""
        start = self.spec.get("start", {"weight": 1})
        return written.value(start["weight"]) if isinstance(start, dict) else (written.points == start).all(axis=1)

    def distance(self, start, time):
        """From the start as the report names it."""
        if start == "worst":
            laws = np.eye(len(self.pi))
        elif isinstance(start, dict):
            laws = self.weights(self.written)[None, self.kept]
        else:
            laws = (self.points == start).all(axis=1)[None]
        laws = laws / laws.sum(axis=1, keepdims=True)
        return np.abs(laws @ self.power(time) - self.pi).sum(axis=1).max() / 2

    def power(self, time):
        if self.continuous:
            return expm(self.generator * time)
        return np.linalg.matrix_power(self.generator + np.eye(len(self.pi)), time)

    def _balanced(self, matrix):
        root = np.sqrt(self.pi)
        return root[:, None] * matrix / root

    def _second_eigenvalue(self, states):
        form = self._balanced(-self.generator)[np.ix_(states, states)]
        return eigvalsh(form + form.T, subset_by_index=[1, 1])[0] / 2

    @cached_property
    def gap_at_most(self):
        """From the functions that are 0 on the rim. On a finite chain it is the gap."""
        return self._second_eigenvalue(self.inner)

    @cached_property
    def gap_at_least(self):
        """On an infinite chain, less twice what the gap fell by when the cut last doubled."""
        if self.finite:
            return self.gap_at_most
        return self.gap_at_most - 2 * abs(Chain(self.spec, 0.5).gap_at_most - self.gap_at_most)

    @cached_property
    def beta_at_least(self):
        """The norm of a block of P less its projection on constants. On a finite chain it is beta."""
        if self.continuous and not self.finite:
            return np.exp(-self.gap_at_most)
        return np.linalg.norm(self._balanced(self.power(1) - self.pi)[np.ix_(self.inner, self.inner)], 2)

    def constants_at_least(self, system):
        """eta, K and kappa, from the pairs among the 20 heaviest states."""
        graph = nx.from_numpy_array(self.rates, create_using=nx.DiGraph)
        flow, loads = self.pi[:, None] * self.rates, {name: Counter() for name in ("eta", "K", "kappa")}
        for x, y in itertools.permutations(np.argsort(-self.pi)[:20].tolist(), 2):
            paths = self._paths(graph, system, x, y)
            for edges in (list(itertools.pairwise(path)) for path in paths):
                mass, resistance = self.pi[x] * self.pi[y] / len(paths), sum(1 / flow[edge] for edge in edges)
                for edge in edges:
                    loads["eta"][edge] += mass / flow[edge]
                    loads["K"][edge] += mass * len(edges) / flow[edge]
                    loads["kappa"][edge] += mass * resistance
        return {name: max(load.values()) for name, load in loads.items()}

    def _paths(self, graph, system, x, y):
        if system in ("geodesic", "hub"):
            return [[x, y]] if graph.has_edge(x, y) else list(nx.all_shortest_paths(graph, x, y))
        if system == "coordinate-symmetric" and x > y:
            return [self._paths(graph, system, y, x)[0][::-1]]
        path = [x]
        for k, goal in enumerate(self.points[y]):
            others = np.delete(self.points, k, axis=1)
            line = np.flatnonzero((others == others[path[-1]]).all(axis=1)).tolist()
            first, last = line.index(path[-1]), self.points[line, k].tolist().index(goal)
            path += line[first + 1 : last + 1] if first < last else line[last:first][::-1]
        return [path]
