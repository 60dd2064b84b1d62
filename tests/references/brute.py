"""What a finite spec means, by brute force in exact rationals. Nothing here comes from mcbound.

A spec is a dict whose params are Fractions and whose formulas are also Python, so `eval` reads them.
"""

import itertools
import json
import math
from collections import Counter
from fractions import Fraction
from functools import cached_property

import mpmath
import networkx as nx
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat


def text_of(spec):
    return json.dumps(spec, default=str)


def axis_values(axis):
    if isinstance(axis, list):
        return list(range(axis[0], axis[1] + 1))
    if "permutation" in axis:
        return list(itertools.permutations(range(axis["permutation"])))
    values = sorted(axis["values"]) if "values" in axis else axis_values(axis["range"])
    return list(itertools.product(values, repeat=axis["size"])) if "size" in axis else values


def flat(point):
    return tuple(x for value in point.values() for x in (value if isinstance(value, tuple | list) else [value]))


class Kernel:
    """The states, and the rates between them as {(x, y): Fraction}, before `lazy` and `restrict`."""

    def __init__(self, spec):
        self.chain, self.params = spec["chain"], spec.get("params", {})
        self.continuous = self.chain.get("time") == "continuous"
        self.rates = Counter()
        getattr(self, self.chain["kind"].replace("-", "_"))()
        self.rates = {pair: rate for pair, rate in self.rates.items() if rate and pair[0] != pair[1]}

    def value(self, formula, state, **more):
        return eval(str(formula), {**self.params, **self.points[state], **more})

    def space(self, axes):
        points = [dict(zip(axes, p, strict=True)) for p in itertools.product(*map(axis_values, axes.values()))]
        self.points = {flat(point): point for point in points}
        self.keep(self.chain.get("where", 1))

    def keep(self, formula):
        self.points = {x: point for x, point in self.points.items() if self.value(formula, x)}

    def targets(self):
        formula = self.chain.get("target") or self.chain["log_target"].removeprefix("log")
        self.keep(formula)
        return {x: Fraction(self.value(formula, x)) for x in self.points}

    def matrix(self):
        rows = self.chain["rows"]
        self.space({"x": [0, len(rows) - 1]})
        for x, row in enumerate(rows):
            total = sum(row) if self.chain.get("normalize") else 1
            self.rates.update({((x,), (y,)): Fraction(entry, total) for y, entry in enumerate(row) if entry})

    def graph(self):
        weights, totals = Counter(), Counter()
        for u, v, weight in self.chain["edges"]:
            for x, y in {(u, v)} if self.chain.get("directed") else {(u, v), (v, u)}:
                weights[x, y] += weight
                totals[x] += weight
        self.space({"x": [0, max(map(max, weights))]})
        self.rates.update({((x,), (y,)): Fraction(w, totals[x]) for (x, y), w in weights.items()})

    def birth_death(self):
        self.space({"x": self.chain["states"]})
        moves = [{"to": {"x": f"x + {by}"}, "prob": self.chain[key]} for by, key in ((1, "up"), (-1, "down"))]
        self.rates = self.moved(moves)

    def star(self):
        self.space({"i": [0, self.chain["leaves"]]})
        for leaf in list(self.points)[1:]:
            self.rates[(0,), leaf] = self.value(self.chain["weight"], leaf)
            self.rates[leaf, (0,)] = self.value(self.chain["back"], leaf)

    def moves(self):
        self.space(self.chain["integers"])
        self.rates = self.moved(self.chain["moves"])

    def moved(self, moves):
        rates = Counter()
        for move, x in itertools.product(moves, self.points):
            loops = move.get("for", {})
            for turn in itertools.product(*map(axis_values, loops.values())):
                names = dict(zip(loops, turn, strict=True))
                point = {k: list(v) if isinstance(v, tuple) else v for k, v in self.points[x].items()}
                for place, formula in move["to"].items():
                    name, _, index = place.rstrip("]").partition("[")
                    holder, key = (point[name], self.value(index, x, **names)) if index else (point, name)
                    holder[key] = self.value(formula, x, **names)
                if flat(point) in self.points:
                    rates[x, flat(point)] += self.value(move["prob"], x, **names)
        return rates

    def metropolis(self):
        self.space(self.chain["integers"])
        proposal = self.chain.get("proposal", "neighbour")
        if "independent" in proposal:
            q = {x: Fraction(self.value(proposal["independent"], x)) for x in self.points}
        target = self.targets()
        if "independent" in proposal:
            total = sum(q.values())
            proposed = Counter({(x, y): q[y] / total for x in target for y in target})
        else:
            proposed = self.neighbours() if proposal == "neighbour" else self.moved(proposal["moves"])
        for (x, y), chance in proposed.items():
            self.rates[x, y] = min(chance, proposed[y, x] * target[y] / target[x])

    def neighbours(self):
        boxes = (axis_values(axis) for axis in self.chain["integers"].values())
        box = [flat(dict(enumerate(point))) for point in itertools.product(*boxes)]
        axes = [sorted(set(column)) for column in zip(*box, strict=True)]
        steps = {x: [axis.index(a) for axis, a in zip(axes, x, strict=True)] for x in self.points}
        near = [(x, y) for x in steps for y in steps if math.dist(steps[x], steps[y]) == 1]
        return Counter(dict.fromkeys(near, Fraction(1, 2 * len(axes))))

    def gibbs(self):
        self.space(self.chain["integers"])
        target = self.targets()

        def update(law, k):
            result = Counter()
            for x, mass in law.items():
                fibre = [y for y in target if x[:k] + x[k + 1 :] == y[:k] + y[k + 1 :]]
                total = sum(target[y] for y in fibre)
                result.update({y: mass * target[y] / total for y in fibre})
            return result

        for x in target:
            law = {x: 1}
            if self.chain.get("scan") == "systematic":
                for k in range(len(x)):
                    law = update(law, k)
            else:
                law = sum((update({x: Fraction(1, len(x))}, k) for k in range(len(x))), Counter())
            self.rates.update({(x, y): mass for y, mass in law.items()})


def rational(x):
    return fmpq(*Fraction(x).as_integer_ratio())


def fraction(ball):
    mantissa, exponent = map(int, ball.mid().man_exp())
    return mantissa * Fraction(2) ** exponent if exponent > -100_000 else Fraction(0)


def eigenvalues(symmetric):
    with mpmath.workprec(ctx.prec):
        rows = [[mpmath.mpf(tuple(map(int, x.mid().man_exp()))) for x in row] for row in symmetric.tolist()]
        return sorted(fraction(arb(x)) for x in mpmath.eigsy(mpmath.matrix(rows), eigvals_only=True))


class Refused(Exception):
    """The spec describes no chain that converges. The text is what mcbound's message must hold."""


class Chain:
    """Structure and pi are exact. Spectra and distances need flint's precision set to `bits`."""

    def __init__(self, spec):
        self.spec, self.kernel = spec, Kernel(spec)
        self.continuous, rates = self.kernel.continuous, self.kernel.rates
        self.graph = nx.DiGraph(list(rates))
        self.graph.add_nodes_from(self.kernel.points)
        self.states = sorted(self._class())
        self.size = len(self.states)
        if self.size < 2:
            raise Refused("state")
        self.graph = self.graph.subgraph(self.states)
        scale = 1 - Fraction(spec["chain"].get("lazy", 0))
        self.rates = [[scale * rates.get((x, y), 0) for y in self.states] for x in self.states]
        self.leaving = [sum(row) for row in self.rates]
        self.pairs = list(itertools.product(range(self.size), repeat=2))
        self.generator, self.squares = fmpq_mat(self.size, self.size), []
        for x, y in self.pairs:
            self.generator[x, y] = rational(-self.leaving[x] if x == y else self.rates[x][y])

    def _class(self):
        if len(self.graph) < 2 or nx.is_strongly_connected(self.graph):
            return self.graph
        if not self.spec["chain"].get("restrict"):
            # A chain with transient states is answered, and absorbing.py is the reference for that.
            in_pieces = sum(map(len, nx.attracting_components(self.graph))) == len(self.graph)
            raise Refused("reducible" * in_pieces)
        *others, largest = sorted(nx.attracting_components(self.graph), key=len)
        if others and len(others[-1]) == len(largest):
            raise Refused("")  # A tie, which mcbound may break either way.
        return largest

    @cached_property
    def pi(self):
        system, unit = self.generator.transpose(), fmpq_mat(self.size, 1)
        for y in range(self.size):
            system[0, y] = unit[0, 0] = 1
        return [Fraction(int(p.p), int(p.q)) for p in system.solve(unit).entries()]

    @property
    def reversible(self):
        return all(self.pi[x] * self.rates[x][y] == self.pi[y] * self.rates[y][x] for x, y in self.pairs)

    @property
    def holding(self):
        return None if self.continuous else 1 - max(self.leaving)

    @property
    def period(self):
        if self.continuous or min(self.leaving) < 1:
            return None if self.continuous else 1
        depth = nx.shortest_path_length(self.graph, self.states[0])
        return math.gcd(*(depth[x] + 1 - depth[y] for x, y in self.graph.edges))

    @property
    def bits(self):
        numbers = [rate for row in self.rates for rate in row if rate] + self.pi
        return 2400 + 2 * max(abs(x.numerator.bit_length() - x.denominator.bit_length()) for x in numbers)

    def power(self, time):
        if self.continuous:
            return arb_mat(self.generator * rational(time)).exp()
        result = arb_mat(self.size, self.size, 1)
        self.squares = self.squares or [arb_mat(self.generator) + result]
        for k in range(time.bit_length()):
            if k == len(self.squares):
                self.squares.append(self.squares[-1] ** 2)
            result = result * self.squares[k] if time >> k & 1 else result
        return result

    def _balanced(self, matrix, centre):
        """The matrix in an orthonormal basis of L2(pi), less `centre` times the projection on constants."""
        root = [arb(rational(p)).sqrt() for p in self.pi]
        entries = [root[x] * (matrix[x, y] / root[y] - centre * root[y]) for x, y in self.pairs]
        return arb_mat(self.size, self.size, entries)

    @cached_property
    def gap(self):
        form = self._balanced(arb_mat(-self.generator), 0)
        return eigenvalues(form + form.transpose())[1] / 2

    @cached_property
    def beta(self):
        step = self._balanced(self.power(1), 1)
        return fraction(arb(rational(abs(eigenvalues(step * step.transpose())[-1]))).sqrt())

    @cached_property
    def slem(self):
        """By Gelfand's formula, from a power so high that its norm is below e^-1e7."""
        power, steps = self._balanced(self.power(1), 1), 1
        while (norm := max(abs(x.mid()) for x in power.entries())) > arb(-1e7).exp() and steps < 2**1000:
            power, steps = (power * power).mid(), 2 * steps
        return fraction((norm.log() / steps).exp()) if norm > 0 else Fraction(0)

    @cached_property
    def starts(self):
        start = self.spec.get("start", "worst")
        if isinstance(start, dict):
            weights = [self.kernel.value(start["weight"], x) for x in self.states]
            return [[Fraction(weight, sum(weights)) for weight in weights]]
        point = tuple(start) if isinstance(start, list) else (start,)
        return [[int(x == y) for y in self.states] for x in self.states if start == "worst" or x == point]

    def distance(self, time):
        excess = [[rational(mass - p) for mass, p in zip(law, self.pi, strict=True)] for law in self.starts]
        rows = (arb_mat(excess) * self.power(time)).tolist()
        return max(fraction(sum(abs(entry.mid()) for entry in row)) for row in rows) / 2

    def observed(self, formula):
        """The mean, the variance and the asymptotic variance of a function."""
        values = [self.kernel.value(formula, x) for x in self.states]
        mean = sum(p * value for p, value in zip(self.pi, values, strict=True))
        centred = fmpq_mat([[rational(value - mean)] for value in values])
        weighted = fmpq_mat([[rational(p * (value - mean)) for p, value in zip(self.pi, values, strict=True)]])
        solved = (fmpq_mat([list(map(rational, self.pi))] * self.size) - self.generator).solve(centred)
        variance, green = (Fraction(int(x.p), int(x.q)) for f in (centred, solved) for x in (weighted * f).entries())
        return mean, variance, 2 * green - (0 if self.continuous else variance)

    def _paths(self, system, x, y):
        if system == "linear":
            by = 1 if x < y else -1
            return [range(x, y + by, by)]
        if system == "hub":
            hub = self.states.index(max(self.states, key=self.graph.degree))
            return [dict.fromkeys([x, hub, y]) if hub in (x, y) else [x, hub, y]]
        if system == "geodesic":
            found = nx.all_shortest_paths(self.graph, self.states[x], self.states[y])
            return [list(map(self.states.index, path)) for path in found]
        if system == "coordinate-symmetric" and x > y:
            return [self._paths(system, y, x)[0][::-1]]
        path, point = [x], list(self.states[x])
        for k, goal in enumerate(self.states[y]):
            axis = sorted({state[k] for state in self.states}, reverse=goal < point[k])
            for value in axis[axis.index(point[k]) + 1 : axis.index(goal) + 1]:
                point[k] = value
                path.append(self.states.index(tuple(point)))
        return [path]

    def congestion(self, system):
        """eta, K and kappa."""
        loads = {name: Counter() for name in ("eta", "K", "kappa")}
        pi = [arb(rational(p)) for p in self.pi]
        flow = {(x, y): pi[x] * rational(self.rates[x][y]) for x, y in self.pairs}
        for x, y in itertools.permutations(range(self.size), 2):
            paths = self._paths(system, x, y)
            for edges in (list(itertools.pairwise(path)) for path in paths):
                mass, resistance = pi[x] * pi[y] / len(paths), sum(1 / flow[edge] for edge in edges)
                for edge in edges:
                    loads["eta"][edge] += mass / flow[edge]
                    loads["K"][edge] += mass * len(edges) / flow[edge]
                    loads["kappa"][edge] += mass * resistance
        return {name: max(map(fraction, load.values())) for name, load in loads.items()}
