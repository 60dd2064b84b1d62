"""A matrix from Python or the command line, with observables, sets and a start in each form that they take."""

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array, diags_array

import mcbound
from mcbound.errors import InputError
from mcbound.spec.load import load_spec, spec_from_object

NAMES = ["broke", "low", "mid", "high", "rich"]
RUIN = np.array([[2, 0, 0, 0, 0], [1, 0, 1, 0, 0], [0, 1, 0, 1, 0], [0, 0, 1, 0, 1], [0, 0, 0, 0, 2]]) / 2
NAMED = {"chain": {"kind": "matrix", "rows": csr_array(RUIN), "labels": NAMES}, "start": "low"}
COIN = np.array([[0.9, 0.1], [0.4, 0.6]])


def holds(figure, truth):
    return figure.lower <= truth <= figure.upper and figure.upper - figure.lower < 1e-6 * max(1, truth)


@pytest.mark.parametrize(
    ("matrix", "ruin", "start"),
    [
        (RUIN, "x == 0", 3),
        (RUIN, 0, np.int64(3)),
        (RUIN, [0], [3]),
        (csr_array(RUIN), np.array([0]), np.eye(5)[3]),
        (RUIN, {0}, [0, 0, 0.5, 0, 0.5]),
        (RUIN, np.arange(5) == 0, {3: 1}),
        (RUIN, [True, False, False, False, False], {"weight": "x == 3"}),
        (NAMED, "broke", "high"),
        (NAMED, ["broke"], {"rich": 1, "mid": 1}),
        (NAMED, range(1), 3),
    ],
)
def test_a_set_and_a_start(matrix, ruin, start):
    assert holds(mcbound.bound(matrix, reach={"ruin": ruin}, start=start).reach["ruin"].probability, 0.25)


@pytest.mark.parametrize("cost", ["2 + 5*x", [2, 7], np.array([[2.0], [7.0]]), {1: 7, 0: 2}])
def test_an_observable(cost):
    spec = {"chain": {"kind": "matrix", "rows": COIN}, "observe": {"cost": cost}, "precision": {"cost": 0.1}}
    for report in (mcbound.bound(COIN, observe={"cost": cost}, start=0), mcbound.bound(spec)):
        assert holds(found := report.observe["cost"], 3)
        assert (found.variance, found.autocorrelation_time) == pytest.approx((4, 3))


def test_pandas_goes_by_label():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(RUIN, NAMES, NAMES)
    for spec in (frame, {"chain": {"kind": "matrix", "rows": frame}}):
        asked = {"reach": {"ruin": (frame["broke"] == 1)[::-1]}, "start": pd.Series({"rich": 1, "mid": 1})}
        assert holds(mcbound.bound(spec, **asked).reach["ruin"].probability, 0.25)
    report = mcbound.bound(pd.DataFrame(COIN, ["a", "b"], ["a", "b"]), observe={"f": pd.Series([2, 7])})
    assert holds(report.observe["f"], 3)


def test_rounded_rows_in_an_array_are_rescaled():
    rows = np.array([[0.333, 0.333, 0.333], [0.5, 0.25, 0.25], [0.1, 0.2, 0.7]])
    assert "Rescaled 1 of 3" in mcbound.bound({"chain": {"kind": "matrix", "rows": rows}}).notes[0]


def test_values_keep_their_states_under_restrict():
    graph = nx.disjoint_union(nx.path_graph(2), nx.complete_graph(3))
    report = mcbound.bound(graph, params={"restrict": "largest"}, observe={"f": [100, 100, 0.1, 0.2, 0.6]})
    assert holds(report.observe["f"], 0.3)


def test_nodes_that_are_tuples_or_numbers_go_by_label():
    square = mcbound.bound(nx.grid_2d_graph(2, 2), reach={"far": (1, 1), "near": [(0, 1), (1, 0)]}, start=(0, 0))
    assert holds(square.reach["far"].time, 4) and holds(square.reach["near"].time, 1)
    path = mcbound.bound(nx.path_graph([2, 0, 1]), reach={"end": [1]}, observe={"f": {0: 4}}, start=2)
    assert holds(path.reach["end"].time, 4) and holds(path.observe["f"], 2)


def test_a_large_vector_and_mask():
    size = 600_000
    walk = diags_array([np.ones(size - 1)] * 2, offsets=[-1, 1])
    rows = {"kind": "matrix", "rows": walk, "normalize": True}
    spec = spec_from_object({"chain": rows, "reach": {"top": np.arange(size) > 5}}, {"observe.f": np.arange(size) / 2})
    assert spec.reach["top"].values.sum() == size - 6 and spec.observe["f"].values[7] == 3.5


def test_states_of_a_lattice_and_a_spec_file(tmp_path):
    (path := tmp_path / "walk.yaml").write_text(
        "params: {start: 0.5}\nchain: {kind: birth-death, states: [0, 4], up: start, down: start}\nobserve: {a: x}"
    )
    report = mcbound.bound(path, observe={"b": "2*x"}, reach={"ends": [0, 4]}, start=1)
    assert holds(report.reach["ends"].time, 3) and holds(report.observe["a"], 2) and holds(report.observe["b"], 4)


def test_settings_on_a_bare_matrix():
    spec = load_spec(
        "P.csv", {"observe.cost": "x^2", "precision.cost": "0.5", "reach.up": "x == 1"}, text="0.9,0.1\n0.4,0.6\n"
    )
    assert (spec.observe["cost"].text, spec.precision["cost"], spec.reach["up"].text) == ("x^2", 0.5, "x == 1")
    with pytest.raises(InputError, match=r"--set observe\.NAME="):
        load_spec("P.csv", {"observe": "x^2"}, text="0.9,0.1\n0.4,0.6\n")


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"observe": "x"}, "takes a dict"),
        ({"observe": {"f": [1, 2]}}, "2 values for 5 states"),
        ({"observe": {"f": RUIN}}, "5 x 5 values"),
        ({"observe": {"f": [1, 2, 3, 4, np.nan]}}, "finite real"),
        ({"observe": {"f": NAMES}}, "finite real"),
        ({"observe": {"f": abs}}, "write it as a formula"),
        ({"reach": {"s": []}}, "is empty"),
        ({"reach": {"s": np.zeros(5, bool)}}, "is empty"),
        ({"reach": {"s": [-1]}}, "is no state"),
        ({"reach": {"s": ["rihc"]}}, "did you mean 'rich'"),
        ({"reach": {"s": [1, 0, 0, 0, 1]}}, "looks like a mask"),
        ({"reach": {"s": [True, False]}}, "2 values for 5 states"),
        ({"start": [1, -1, 0, 0, 0]}, "negative weight"),
        ({"start": np.zeros(5)}, "0 at every state"),
    ],
)
def test_bad_input(asked, words):
    with pytest.raises(InputError, match=words):
        mcbound.bound(NAMED, **asked)
