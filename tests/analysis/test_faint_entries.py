"""Matrices with entries below the normal floats."""

import numpy as np
import pytest

import mcbound
from mcbound.errors import InputError

MARKET = "%%MatrixMarket matrix "
WALK, DIRECTED = "kind: matrix, normalize: true", "kind: graph, directed: true"


def report(folder, name, text, keys):
    (folder / name).write_text(text)
    (folder / "chain.yaml").write_text(f"chain: {{file: {name}, {keys}}}\nobserve: {{mean: x}}\n")
    return mcbound.bound(folder / "chain.yaml")


@pytest.mark.parametrize("name", ["P.npy", "P.csv"])
def test_an_entry_at_the_end_of_the_floats_leaves_the_gap_proved(tmp_path, name):
    matrix = np.array([[0.75, 0.25, 5e-324], [0.25, 0.5, 0.25], [0, 0.25, 0.75]])
    np.save(tmp_path / "P.npy", matrix)
    np.savetxt(tmp_path / "P.csv", matrix, delimiter=",")
    gap = mcbound.bound(tmp_path / name).gap
    assert 0.2499 < gap.lower <= 0.25 <= gap.upper < 0.2501


@pytest.mark.parametrize(
    ("name", "text", "keys", "gap"),
    [
        ("P.csv", "5e-324,7e-324\n1,1\n", WALK, 13 / 12),
        ("P.csv", "5e-324,1\n7e-324,1\n", f"{WALK}, transpose: true", 13 / 12),
        ("P.csv", "5e-324,7e-324\n1,1\n", f"{WALK}, teleport: 0.5", 25 / 24),
        ("P.mtx", f"{MARKET}coordinate real general\n2 2 4\n2 2 1\n1 2 7e-324\n1 1 5e-324\n2 1 1\n", WALK, 13 / 12),
        ("P.mtx", f"{MARKET}array real general\n2 2\n5e-324\n1\n7e-324\n0\n", WALK, 19 / 12),
        ("P.mtx", f"{MARKET}array real symmetric\n2 2\n5e-324\n7e-324\n3e-324\n", WALK, 7 / 12 + 7 / 10),
        ("P.csv", "source,target,weight\n0,0,6e-324\n0,1,7e-324\n0,1,7e-324\n1,0,1\n1,1,1\n", DIRECTED, 1.2),
    ],
)
def test_tiny_entries_are_taken_as_written_and_not_as_their_floats(tmp_path, name, text, keys, gap):
    """All of these round to 4.9e-324. On two states the gap is the sum of the two chances of moving."""
    found = report(tmp_path, name, text, keys).gap
    assert gap - 1e-6 < found.lower <= gap <= found.upper < gap + 1e-6


def test_rates_that_round_to_one_float_are_not_symmetric(tmp_path):
    states = np.arange(30)
    rows = (",".join({1: "1.0001e-320", -1: "1e-320"}.get(y - x, "0") for y in states) for x in states)
    found = report(tmp_path, "Q.csv", "\n".join(rows), "kind: matrix, time: continuous").to_dict()["observe"]["mean"]
    assert found["lower"] <= np.average(states, weights=1.0001**states) <= found["upper"]


def test_an_undirected_edge_cannot_have_two_tiny_weights(tmp_path):
    with pytest.raises(InputError, match="differs from its reverse"):
        report(tmp_path, "G.csv", "source,target,weight\n0,0,1\n0,1,7e-324\n1,0,3e-324\n1,1,1\n", "kind: graph")


@pytest.mark.skipif(np.finfo(np.longdouble).minexp > -2000, reason="long floats are doubles here")
def test_a_long_float_is_not_rounded_to_zero(tmp_path):
    np.save(tmp_path / "P.npy", np.array([["1", "1e-400"], ["0.5", "0.5"]]).astype(np.longdouble))
    with pytest.raises(InputError, match="too small for a float"):
        mcbound.bound(tmp_path / "P.npy")


def test_a_mixing_time_past_the_floats_is_reported(tmp_path):
    """The last state is left at a rate of 3.6e-312."""
    text = "0,3.3e-40,3.6e-312\n3.3e-40,0,8.4e-324\n3.6e-312,8.4e-324,0\n"
    found = report(tmp_path, "Q.csv", text, "kind: matrix, time: continuous").gap
    assert found.lower <= 5.4e-312 <= found.upper < 1e-300
