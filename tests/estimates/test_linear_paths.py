import math

import numpy as np
import pytest
from pytest import approx
from references.real_chains import normal_density, report, spec

from mcbound.errors import InputError
from mcbound.estimates.reals.linear_paths import LinearPaths
from mcbound.models.reals.boxes import Boxes
from mcbound.truncations.reals.partitioned_chain import partitioned_chain


def test_loads_in_the_plane_against_every_path_in_turn():
    chain = partitioned_chain(spec({"u": [0, 2], "v": [0, 1]}, target="(1 + u*v)/3", proposal={"normal": 0.5}))
    step, random = 0.3, np.random.default_rng(0)
    tails, angles = random.uniform([0.5, 0.4], [1.5, 0.6], (20, 2)), random.uniform(0, 2 * math.pi, 20)
    moves = step * random.uniform(0.9, 1.3, (20, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    loads = LinearPaths(chain, Boxes(np.zeros((1, 2)), np.array([[2.0, 1.0]])), step).loads(tails, moves)

    def h(p):
        return (1 + p[0] * p[1]) / 3 * (0 <= p[0] <= 2 and 0 <= p[1] <= 1)

    for z, d, found in zip(tails, moves, loads.T, strict=True):
        sums = np.zeros(3)
        for before, after in np.ndindex(9, 9):
            path = [z + k * d for k in range(-before, after + 2)]
            steps = max(1, math.floor(math.dist(path[0], path[-1]) / step))
            if steps == len(path) - 1 and (weight := h(path[0]) * h(path[-1]) * steps**2):
                costs = [1 / (min(h(p), h(p + d)) * normal_density(d, 0, 0.5).prod()) for p in path[:-1]]
                sums += weight * np.array([costs[before], steps * costs[before], sum(costs)])
        assert np.exp(found) == approx(sums, rel=1e-4)


def test_the_corrected_kappa_is_below_the_gap_where_the_printed_one_is_not():
    keys = {"target": "1", "proposal": {"uniform": 0.1}, "paths": {"linear": {"step": 0.05}}}
    found = report("spectrum,paths", {"x": [0, 1]}, **keys)
    assert all(0 < found.bounds[name].gap < found.gap.truth for name in ("eta", "K", "kappa"))
    assert found.bounds["kappa"].constant == approx(found.bounds["K"].constant, rel=1e-6)


def test_named_paths_across_an_impossible_edge_are_refused():
    keys = {"reals": {"x": [0, 3]}, "proposal": {"uniform": 0.5}}
    with pytest.raises(InputError, match="probability 0"):
        report("paths", paths="linear", **keys)
    assert report("paths", **keys).bounds["K"].gap > 0
