"""Which path system a chain gets, and which it is refused."""

import itertools
from dataclasses import replace
from fractions import Fraction

import networkx as nx
import pytest
from references.path_walks import (
    LINE,
    grid_graph,
    uniform,
)

from mcbound.errors import InputError, Location
from mcbound.job import Job
from mcbound.paths.choose import path_system
from mcbound.spec.model import Paths

BOX = list(itertools.product(range(3), range(3)))


def without(graph, u, v):
    return nx.restricted_view(graph, [], [(u, v)])


UPPER = [(i, j) for i, j in BOX if i <= j]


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
