"""Geodesics on graphs large enough for the compiled kernel."""

import math

import networkx as nx
import pytest
from references.path_walks import estimates, uniform

from mcbound.job import Job
from mcbound.paths import geodesic
from mcbound.paths.choose import path_system
from mcbound.paths.congestion import Congestion
from mcbound.spec.model import Paths
from mcbound.theorems.canonical_paths import Witness, verify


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
