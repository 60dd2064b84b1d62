"""Matrix Market, model checkers' exports and MATLAB's files, and how a file's format is known."""

import struct
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from spec.reading import entries, read, saved

from mcbound.errors import InputError

RATES = [[0, 2, 1], [3, 0, Fraction(1, 4)], [4, 0, 0]]
DRN = """// Exported by a model checker
@type: CTMC
@value_type: double
@parameters

@reward_models
time cost
@nr_states
3
@nr_choices
3
@model
state 0 !3 [1, 0] init "all up"
//[x=0]
\taction 0 [0, 2]
\t\t1 : 2
\t\t2 : 1
state 1 !3.25 [1, 0]
\taction __NOLABEL__ [0, 0]
\t\t0 : 3
\t\t2 : 1/4
state 2 !4 [0, 0] down
\taction 0 [0, 0]
\t\t0 : 4
"""
MARKET = "%%MatrixMarket matrix coordinate real general\n"
FILES = [
    ("Q.drn", DRN),
    ("Q.tra", "3 5\n0 2:1 1:2\n1 3:0 0.25:2\n2 4:0\n"),
    ("Q.tra", "# Transitions (CTMC)\n3 6\n0 1:1:go 1:1:run 1:2\n1 3:0:back 0.25:2\n2 4:0\n"),
    ("Q.tra", "3 5\n0 1 2 go\n0 2 1\n1 0 3\n1 2 0.25\n2 0 4\n"),
    ("Q.mtx", MARKET + "% Fortran\n3 3 5\n1 2 0.2D+01\n1 3 +1\n\n2 1 0.3+001\n2 3 2.5-001\n3 1 4.\n"),
    ("Q.mtx", "%MatrixMarket matrix array integer general\r\n3 3\r\n0\n3\n4e0\n2\n0\n0\n1\n.25\n0"),
]


@pytest.mark.parametrize(("name", "text"), FILES)
def test_rates(name, text):
    assert entries(read(text, name, time="continuous")) == entries(read(text, "-", time="continuous")) == RATES


def test_drn_gives_the_kind_of_time():
    assert read(DRN, "Q.drn").continuous_time
    spec = read("@type: DTMC\n@nr_states\n2\n@model\nstate 0\n1 : 1\nstate 1\n0 : 0.5\n1 : 0.5\n", "P.drn")
    assert (entries(spec), spec.continuous_time) == ([[0, 1], [0.5, 0.5]], False)


def test_a_drn_file_cut_at_any_line_is_refused():
    lines = DRN.splitlines(keepends=True)
    for end in range(len(lines)):
        with pytest.raises(InputError):
            read("".join(lines[:end]), "Q.drn")


def element(kind, payload):
    """A data element of a level 5 MAT-file."""
    return struct.pack("=II", kind, len(payload)) + payload + bytes(-len(payload) % 8)


def test_a_mat_file_may_hold_other_things():
    others = {"title": "P", "names": np.array([["a", "b"], ["c", "d"]], dtype=object), "info": {"n": 2}}
    ids = element(6, struct.pack("=II", 13, 0)) + element(5, struct.pack("=ii", 1, 1)) + element(1, b"")
    names = b"".join(element(1, name) for name in (b"label", b"MCOS", b"string"))
    string = element(14, element(6, struct.pack("=II", 17, 0)) + names + element(14, ids + element(6, bytes(4))))
    data = saved(lambda f: scipy.io.savemat(f, {"P": np.eye(2)[::-1], **others}))
    for file in (data + string, data[:128] + string + data[128:]):
        assert entries(read(file, "P.mat")) == entries(read(file, "P.mat", variable="P")) == [[0, 1], [1, 0]]
    data = saved(lambda f: np.savez(f, P=np.eye(2)[::-1], names=others["names"]))
    assert entries(read(data, "P.npz")) == entries(read(data, "-")) == [[0, 1], [1, 0]]


RING = nx.cycle_graph(4)
REFUSED = [
    ("P.mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n", ":2: .* lists 2 entries and declares 3"),
    ("P.mtx", MARKET + "2 2 2\n1 2 1\n", ":2: .* lists 1 entries and declares 2"),
    *(("P.mtx", MARKET + f"2 2 2\n1 2 1\n2 1 {bad}\n", ":4: this line") for bad in ("1.2.3", "1e", "1-2", "1 5", "")),
    ("P.mtx", MARKET + "2 2 2\n1 2 1\n2 1.5 1\n", ":4: this line"),
    ("P.mtx", MARKET + "2 2 2\n1 2 1\n2 1 1e-400\n", ":4: .* too small"),
    ("P.mtx", MARKET + "2 2 2\n1 2 1\n\n% a note\n3 1 1\n", ":6: .* from 1 to 2"),
    ("P.mtx", MARKET.replace("real", "pattern") + "2 2 1\n1 2 7\n", ":3: this line is not `ROW COLUMN`"),
    ("P.mtx", MARKET.replace("general", "symmetric") + "2 2 2\n1 2 1\n2 1 1\n", "each pair of states once"),
    ("P.tra", "2 3\n0 1:1\n1 1:0\n", "lists 2 transitions and declares 3"),
    ("P.tra", "2 2\n0 1 [0.5,1]\n1 0 1\n", ":2: a chain with intervals is not read"),
    ("P.drn", DRN.replace("CTMC", "MDP"), "'MDP' is not read"),
    ("P.drn", DRN.replace("@parameters\n", "@parameters\np q"), "parametric model is not read"),
    ("P.drn", DRN.replace("\t\t2 : 1\n", ""), ":13: .* not its exit rate 3"),
    ("-", saved(lambda f: nx.write_gml(RING, f)), "GML, which is not read"),
    ("G.txt", saved(lambda f: nx.write_graphml(RING, f)), "XML, which is not read"),
    ("G.txt", saved(lambda f: nx.write_pajek(RING, f)), "Pajek's format, which is not read"),
    ("G.txt", saved(lambda f: nx.write_adjlist(RING, f)), "adjacency list, which is not read"),
    ("G.json", '{"directed": false, "nodes": [{"id": 0}]}', "JSON with named fields, which is not read"),
    ("P.json", '{"a": {"a": 0.5, "b": 0.5}, "b": {"a": 1, "b": 0}}', "JSON with named fields, which is not read"),
    ("P.txt", str(scipy.sparse.csr_array(np.eye(3))), "sparse matrix as SciPy or MATLAB prints it"),
    ("P.xlsx", b"PK\x03\x04", "workbook, which is not read"),
]


@pytest.mark.parametrize(("name", "text", "message"), REFUSED, ids=[message for *_, message in REFUSED])
def test_refusals(name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chian:\n  kidn: star\n", "did you mean 'chain'"),
        ("name: a\n", "lacks the key 'chain'"),
        ('{"chian": {"kind": "star"}}', "did you mean 'chain'"),
        ("", "the spec is empty"),
    ],
)
def test_a_mistyped_spec_on_standard_input_is_still_a_spec(text, message):
    with pytest.raises(InputError, match=message):
        read(text, "-")
