"""Every system and constant against a walk along every path, in 60-digit arithmetic."""

import itertools
import math
import os
from dataclasses import replace
from fractions import Fraction

import mpmath
import networkx as nx
import numpy as np
import pytest
from scipy.linalg import eigvalsh_tridiagonal
from scipy.sparse import csr_array

from mcbound.errors import InputError, Location
from mcbound.estimates.path_estimates import estimate_paths
from mcbound.job import Job
from mcbound.models.finite_chain import Edges, States, WholeChain
from mcbound.numerics.interval import Interval
from mcbound.paths import geodesic
from mcbound.paths.choose import path_system
from mcbound.paths.congestion import Congestion
from mcbound.results import Fact
from mcbound.search import path_lengths
from mcbound.search.path_lengths import path_bounds
from mcbound.spec.model import Paths
from mcbound.theorems.canonical_paths import Witness, implied_gap, verify

SEEDS = range(6 * int(os.environ.get("MCBOUND_LONG", 1)))
SYSTEMS = ["linear", "hub", "coordinate", "coordinate-symmetric", "geodesic", "explicit"]


@pytest.fixture(autouse=True)
def _precision():
    with mpmath.workdps(60):
        yield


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


@pytest.mark.parametrize("spread", [1, 400])
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", SYSTEMS)
def test_loads_are_within_their_error_bound(name, seed, spread):
    case = Case(name, seed, spread)
    log_lengths = spread * case.rng.normal(size=len(case.edges))
    loads = case.system.loads(log_lengths)
    pi = [mpmath.exp(value) for value in case.chain.log_pi]
    lengths = dict(zip(case.edges, map(mpmath.exp, log_lengths), strict=True))
    assert loads.error < 1e-9
    for computed, exact in (loads.plain, case.loads(pi)), (loads.weighted, case.loads(pi, lengths)):
        for log, load in zip(computed, exact.values(), strict=True):
            assert abs(mpmath.log(load) - log) <= loads.error if load else log == -np.inf


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", SYSTEMS)
def test_constants_are_tight_upper_bounds_and_their_gaps_hold(name, seed):
    case = Case(name, seed, spread=2)
    given = case.rng.normal(size=len(case.points))
    result = path_bounds(
        case.chain, case.system, Job(detail=True), tuned=True, log_lengths=lambda ends: Interval(given[ends])
    )
    values = estimate_paths(case.system, Job(), lambda ends: Interval(given[ends])).values
    for constant, lengths in {
        "eta": None,
        "K": dict.fromkeys(case.edges, 1),
        "kappa": {e: 1 / flow for e, flow in case.flow.items()},
        "lengths": {e: mpmath.exp(given[min(e)]) for e in case.edges},
    }.items():
        terms, bound = case.terms(lengths), result.bounds[constant]
        assert max(terms.values()) <= bound.constant <= max(terms.values()) * (1 + 1e-9)
        worst = tuple(case.points.index(tuple(np.atleast_1d(end))) for end in bound.bottleneck)
        assert float(terms[worst]) == pytest.approx(values[constant], rel=1e-12)
    np.testing.assert_allclose(result.congestion, [float(term) for term in case.terms().values()])
    assert 1 <= result.bounds["tuned"].constant / case.best_constant() <= 1.01
    gap = case.gap()
    assert all(0 < bound.gap <= gap and bound.status == "proved" for bound in result.bounds.values())
    assert all(proof.proved for proof in result.proofs)


def estimates(chain, name="auto"):
    return estimate_paths(path_system(chain, Paths(name), Job()), Job()).values


def constants(chain, name="auto", job=None, **options):
    job = job or Job()
    return path_bounds(chain, path_system(chain, Paths(name), job), job, **{"tuned": False} | options)


@pytest.mark.parametrize(("n", "ratio"), [(40, 0.9), (3000, 2 / 3), (20_000, 0.02), (5000, 1.0)])
def test_tuning_reaches_the_gap_of_a_long_line(n, ratio):
    chain = metropolis(range(n), np.arange(n) * math.log(ratio), nx.path_graph(n))
    gap = 1 + ratio - 2 * math.sqrt(ratio) * math.cos(math.pi / n)
    job = Job()
    assert 0.99 * gap <= constants(chain, job=job, tuned=True).bounds["tuned"].gap <= gap
    assert not job.notes


def rough_line(n):
    log_target = (0.05 * np.sin(np.arange(n) / 300) - 0.4).cumsum()
    return metropolis(range(n), log_target, nx.path_graph(n))


def test_tuning_copes_with_a_varying_drift_and_says_when_it_stops_early(monkeypatch):
    chain, job = rough_line(4000), Job()
    up, down = (np.exp(logs) for logs in chain.edges.line)
    gap = eigvalsh_tridiagonal(up + down, np.sqrt(up[1:] * down[:-1]), select="i", select_range=(0, 0))[0]
    assert 0.99 * gap <= constants(chain, tuned=True).bounds["tuned"].gap <= gap
    monkeypatch.setattr(path_lengths, "_MOST_PASSES", 2)
    assert 0 < constants(chain, job=job, tuned=True).bounds["tuned"].gap <= gap
    assert "stopped early" in job.notes[0]


@pytest.mark.parametrize("room", [660.0, 340.0], ids=["floats", "partly-logs"])
def test_geodesics_past_the_floats_compiled_and_in_threads(monkeypatch, room):
    """Layers of three, each joined to the next: 3^658 geodesics run from end to end."""
    monkeypatch.setattr(geodesic, "_RANGE", room)
    monkeypatch.setattr(geodesic, "_BATCH_STEPS", 5_000_000)
    graph = nx.Graph((3 * i + a, 3 * i + 3 + b) for i in range(659) for a in range(3) for b in range(3))
    chain = uniform(graph)
    congestion = Congestion(path_system(chain, Paths("geodesic"), Job()))
    # The middle edges share the pairs that straddle them, and carry some pairs within their two layers.
    eta = (990 * 990 / 9 + 2 * 2 / 6) / 1980
    assert math.exp(congestion.eta.log) == pytest.approx(eta, rel=1e-10)
    assert eta <= verify(chain, congestion, Witness("eta")).constant.upper <= eta * (1 + 1e-7)


def test_compiled_geodesics_agree_with_networkx():
    graph = nx.random_regular_graph(8, 360, seed=1)
    betweenness = nx.edge_betweenness_centrality(graph, normalized=False)
    assert estimates(uniform(graph))["eta"] == pytest.approx(max(betweenness.values()) / 360)


BOX = list(itertools.product(range(3), range(3)))


@pytest.mark.parametrize(
    ("chain", "name"),
    [
        (uniform(nx.path_graph(3)), "linear"),
        (uniform(nx.star_graph([2, 0, 1, 3])), "hub"),
        (uniform(grid_graph(BOX), BOX), "coordinate"),
        (uniform(nx.cycle_graph(9), BOX), "geodesic"),
        (uniform(nx.cycle_graph(9)), "geodesic"),
        (uniform(nx.wheel_graph(9)), "geodesic"),
        (uniform(nx.cycle_graph(30_000)), "linear"),
    ],
)
def test_auto_follows_the_structure(chain, name):
    assert path_system(chain, Paths(), Job()).name == name


def without(graph, u, v):
    return nx.restricted_view(graph, [], [(u, v)])


UPPER = [(i, j) for i, j in BOX if i <= j]
LINE = uniform(nx.path_graph(3))


@pytest.mark.parametrize(
    ("chain", "paths", "message"),
    [
        (uniform(nx.star_graph(3)), Paths("linear"), "from 1 to 2"),
        (uniform(nx.path_graph(4)), Paths("hub"), "from 3 to 1"),
        (uniform(without(grid_graph(BOX), 4, 5), BOX), Paths("coordinate"), "from [1, 1] to [1, 2]"),
        (uniform(without(grid_graph(BOX), 5, 8), BOX), Paths("coordinate-symmetric"), "[1, 2] to [2, 2]"),
        (uniform(grid_graph(UPPER), UPPER), Paths("coordinate"), "from [0, 0] to [1, 0]"),
        (uniform(nx.path_graph(720), list(itertools.permutations(range(8)))[::56]), Paths("coordinate"), "box"),
        (LINE, Paths("linear", step=Fraction(2)), "remove `step`"),
        (LINE, Paths("explicit"), "joins 0 to 2"),
        (LINE, Paths("explicit", explicit=(((0,), (2,)),)), "from 0 to 2"),
        (LINE, Paths("explicit", explicit=(((0,), (7,)),)), "not a state"),
        (LINE, Paths("explicit", explicit=(((0,), (1,), (0,), (1,), (2,)),)), "twice"),
    ],
)
def test_a_system_that_does_not_suit_is_refused(chain, paths, message):
    place = Location("spec.yaml", 7)
    with pytest.raises(InputError) as refusal:
        path_system(chain, replace(paths, location=place), Job())
    assert message in refusal.value.message
    assert refusal.value.location == place


def test_what_costs_too_much_is_skipped_with_a_note():
    job = Job(effort=1e-3)
    assert path_system(uniform(nx.cycle_graph(3000)), Paths("geodesic"), job) is None
    assert "--effort" in job.notes[0]
    assert path_system(replace(LINE, edges=None), Paths(), job) is None


def test_a_constant_past_the_floats_is_no_divergence():
    job = Job()
    result = constants(metropolis(range(3), [0, -2000, 0], nx.path_graph(3)), job=job, tuned=True)
    assert set(result.bounds.values()) == {None}
    assert not result.proofs
    assert "10^868" in job.notes[0]


def test_logs_too_large_to_subtract_give_no_constant():
    job = Job()
    chain = metropolis(range(60), -np.exp(np.arange(60)), nx.path_graph(60))
    assert set(constants(chain, job=job, tuned=True).bounds.values()) == {None} and not estimates(chain)
    assert "logarithms" in job.notes[0]


def test_an_unverified_law_proves_nothing_and_a_rough_one_costs_its_error():
    exact = estimates(LINE)["K"]
    unverified = constants(replace(LINE, pi_error=math.inf))
    assert (unverified.bounds["K"].status, unverified.bounds["K"].constant) == ("estimated", exact)
    assert not any(proof.proved for proof in unverified.proofs)
    assert constants(replace(LINE, pi_error=0.01)).bounds["K"].constant >= exact * math.exp(0.03)


def test_lengths_that_vanish_give_no_bound():
    job = Job()
    result = constants(LINE, job=job, log_lengths=lambda ends: Interval(ends).log())
    assert result.bounds["lengths"] is None
    assert "at 0" in job.notes[0]


def test_implied_gaps_round_down():
    assert implied_gap("K", 0.5) == 2
    assert Fraction(implied_gap("kappa", 10.0)) < Fraction(1, 10) < Fraction(0.1)
    assert implied_gap("eta", 2.0, 4.0) == 1 / 128
    assert implied_gap("eta", 2.0, math.inf) == implied_gap("K", math.inf) == implied_gap("eta", 1e200) == 0
