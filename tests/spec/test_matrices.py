"""Matrices, graphs and columns, as people save them."""

import gzip
import os
import random
from decimal import Decimal
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from spec.reading import entries, read, saved

from mcbound.errors import InputError, McboundError
from mcbound.spec.load import load_spec, spec_from_object

LONG = int(os.environ.get("MCBOUND_LONG", 1))
P = np.array([[0.7, 0.25, 0.05], [0.3, 0.6, 0.1], [0, 0.5, 0.5]])
EXACT = [[Fraction(str(p)) for p in row] for row in P]
ABC = ("a", "b", "c")


def inline(chain, rest=""):
    return load_spec("a.yaml", text=f"chain: {{{chain}}}\n{rest}")


TABLES = {
    "plain": ("0.7,0.25,0.05\n0.3,0.6,0.1\n0,0.5,0.5", None),
    "spaces": ("# P\n 7e-1  .25 0.05\n 0.3   0.6 0.1\n\n 0   0.5 0.5\n", None),
    "R": ('"","a","b","c"\n"a",0.7,0.25,0.05\n"b",0.3,0.6,0.1\n"c",0,0.5,0.5\n', ABC),
    "R unnamed": ('"","V1","V2","V3"\n"1",0.7,0.25,0.05\n"2",0.3,0.6,0.1\n"3",0,0.5,0.5\n', ("1", "2", "3")),
    "R table": ('"a" "b b" "c"\n"a" 0.7 0.25 0.05\n"b b" 0.3 0.6 0.1\n"c" 0 0.5 0.5\n', ("a", "b b", "c")),
    "R print": (
        "     [,1] [,2] [,3]\n[1,]  0.7 0.25 0.05\n[2,]  0.3 0.60 0.10\n[3,]  0.0 0.50 0.50\n",
        ("1", "2", "3"),
    ),
    "NumPy print": ("[[0.7  0.25 0.05]\n [0.3  0.6  0.1 ]\n [0.   0.5  0.5 ]]", None),
    "pandas": (",0,1,2\n0,0.7,0.25,0.05\n1,0.3,0.6,0.1\n2,0.0,0.5,0.5\n", None),
    "pandas columns": (",a,b,c\n0,0.7,0.25,0.05\n1,0.3,0.6,0.1\n2,0.0,0.5,0.5\n", ABC),
    "states named like edge columns": (
        ",source,b,target\nsource,0.7,0.25,0.05\nb,0.3,0.6,0.1\ntarget,0,0.5,0.5\n",
        ("source", "b", "target"),
    ),
    "numeric header": ("1,2,3\n0.7,0.25,0.05\n0.3,0.6,0.1\n0,0.5,0.5\n", ("1", "2", "3")),
    "header": ("a\tb\tc\n0.7\t0.25\t0.05\n0.3\t0.6\t0.1\n0\t0.5\t0.5\n", ABC),
    "side": ("a,0.7,0.25,0.05\nb,0.3,0.6,0.1\nc,0,0.5,0.5\n", ABC),
    "shuffled columns": ("from,c,a,b\na,0.05,0.7,0.25\nb,0.1,0.3,0.6\nc,0.5,0,0.5\n", ABC),
    "Excel": ("\ufeffWeather, daily;;;\r\n;;;\r\n;a;b;c\r\na;0,7;0,25;0,05\r\nb;0,3;0,6;0,1\r\nc;;0,5;0,5\r\n", ABC),
    "margins": (",,,,\n,0.7,0.25,0.05,\n,0.3,0.6,0.1,\n,0,0.5,0.5,\nSource: a survey,,,,\n", None),
    "title": ("The weather in the year 2020\n0.7 0.25 0.05\n0.3 0.6 0.1\n0 0.5 0.5\n", None),
    "percent": ("70%,25%,5%\n30 %,60.0%,10%\n0%,50%,50%\n", None),
    "fractions": ("7/10 1/4 1/20\n3/10 0.6 1/10\n0 1/2 1/2\n", None),
    "spaces and decimal commas": ("0,7 0,25 0,05\n0,3 0,6 0,1\n0 0,5 0,5\n", None),
    "triples": ("from,to,p\na,a,.7\na,b,.25\na,c,.05\nb,a,.3\nb,b,.6\nb,c,.1\nc,b,.5\nc,c,.2\nc,c,.3", ABC),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables(name):
    text, labels = TABLES[name]
    spec = read(text)
    assert (entries(spec), spec.chain.labels, spec.kind) == (EXACT, labels, "matrix")


def transitions(base):
    return "".join(f"{i + base} {j + base} {p}\n" for (i, j), p in np.ndenumerate(P) if p)


FILES = {
    "P.npy": saved(lambda f: np.save(f, P)),
    "single.npy": saved(lambda f: np.save(f, P.astype(np.float32))),
    "dense.npz": saved(lambda f: np.savez(f, P=P, pi=np.ones(3))),
    "sparse.npz": saved(lambda f: scipy.sparse.save_npz(f, scipy.sparse.csc_array(P))),
    "dense.mtx": saved(lambda f: scipy.io.mmwrite(f, P)),
    "sparse.mtx": saved(lambda f: scipy.io.mmwrite(f, scipy.sparse.coo_array(P))),
    "P.mat": saved(lambda f: scipy.io.savemat(f, {"n": 3, "P": scipy.sparse.csc_array(P), "title": "P"})),
    "prism.tra": "3 8\n" + transitions(0),
    "storm.tra": "dtmc\n" + transitions(0),
    "mrmc.tra": "STATES 3\nTRANSITIONS 8\n" + transitions(1),
    "P.csv.gz": gzip.compress(TABLES["plain"][0].encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_formats(name):
    assert entries(read(FILES[name], name)) == EXACT


@pytest.mark.parametrize("name", FILES)
def test_damaged_files_are_refused_without_a_traceback(name):
    data = FILES[name].encode() if isinstance(FILES[name], str) else FILES[name]
    for end in range(0, len(data) // 2, 5):
        with pytest.raises(McboundError):
            read(data[:end], name)


def test_objects():
    for matrix in (P, P.tolist(), EXACT, np.array(EXACT), scipy.sparse.csr_matrix(P), scipy.sparse.lil_array(P)):
        assert entries(spec_from_object(matrix)) == EXACT
    assert entries(spec_from_object(P.T, {"transpose": True})) == EXACT
    for graph in (
        nx.karate_club_graph(),
        nx.MultiGraph([(1, 0), (0, 1), (1, 1)]),
        nx.DiGraph([(0, 1), (1, 2), (2, 0)]),
    ):
        assert entries(spec_from_object(graph)) == nx.to_numpy_array(graph).tolist()


def test_long_decimals_and_formulas_stay_exact():
    assert entries(read("1e-30,0.999999999999999999999999999999\n0.5,0.5"))[0][1] == 1 - Fraction(1, 10**30)
    spec = inline("kind: matrix, rows: [[1 - p, p], [1/pi, 1 - 1/pi]]", "params: {p: 1/3}")
    assert [spec.chain.exact(k) for k in range(4)] == [Fraction(2, 3), Fraction(1, 3), None, None]
    assert entries(inline("kind: matrix, rows: M", f"params: {{M: {P.tolist()}}}")) == EXACT


@pytest.mark.parametrize("style", ["%.2f", "%.4f", "%.3g", "%.6e", "%.18e"])
def test_rounded_rows_are_rescaled_and_wrong_rows_refused(style):
    rng = np.random.default_rng(1)
    for _ in range(20 * LONG):
        matrix = rng.dirichlet(np.full(4, 0.5), 4)
        spec = read(saved(lambda f, m=matrix: np.savetxt(f, m, style)))
        missed = max(abs(sum(row) - 1) for row in entries(spec))
        assert any("Rescaled" in note for note in spec.notes) == (missed > 1e-12)
        matrix[2, 1] += 0.05 if style == "%.2f" else 0.013
        row = [Decimal(style % p) for p in matrix[2]]
        if sum(row) - 1 <= min(sum(Decimal(10) ** p.as_tuple().exponent / 2 for p in row), 0.02):
            continue  # Dropped trailing zeros leave digits that explain even this.
        with pytest.raises(InputError, match=r"P\.csv:3: row 2 sums to"):
            read(saved(lambda f, m=matrix: np.savetxt(f, m, style)))


def test_generators():
    spec = read("-3,1,2\n0.333,-1,0.666\n0,5,-5", time="continuous")
    assert entries(spec) == [[0, 1, 2], [Fraction("0.333"), 0, Fraction("0.666")], [0, 5, 0]]
    assert spec.continuous_time and not spec.chain.normalize
    assert entries(read("0.9,0.1\n2,0", time="continuous")) == [[0, Fraction(1, 10)], [2, 0]]
    assert read("ctmc\n0 1 3\n1 0 4\n", "Q.tra").continuous_time


PATH = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
GRAPHS = [
    ("0 1\n1 2\n", {"layout": "edges"}, PATH),
    ("1 2\n2 1\n3 2\n2 3\n", {}, PATH),
    ("u v\n10 9\n11 10\n", {"kind": "graph"}, PATH),
    ("a b\nb c\n", {}, PATH),
    ("001 002\n002 010\n010 002\n002 001\n", {}, PATH),
    ('"","V1","V2"\n"1",7,8\n"2",8,9\n"3",9,8\n"4",8,7\n', {}, PATH),
    ("0 1\n1 2\n2 0\n", {}, [[0, 1, 1], [1, 0, 1], [1, 1, 0]]),
    ("0,1,0\n1,0,1\n0,1,0\n", {"kind": "graph"}, PATH),
    ("0,1,0\n0,0,1\n0,0,0\n", {"kind": "graph", "layout": "matrix"}, PATH),
    ("0 1 {}\n1 2 {'color': 'red', 'weight': 3}\n", {}, [[0, 1, 0], [1, 0, 3], [0, 3, 0]]),
    ("Source,Target,Type,Id,Weight\na,b,Undirected,0,2\n", {}, [[0, 2], [2, 0]]),
    ("a a 3\na b 0.1\na b 0.2\nb a 0.3\n", {}, [[3, Fraction("0.3")], [Fraction("0.3"), 0]]),
    ("a b\nb c\nc a\nc a\n", {"directed": "true"}, [[0, 1, 0], [0, 0, 1], [2, 0, 0]]),
    ("0,1,0\n1,0,0\n0,0,0\n", {"kind": "graph", "restrict": "largest"}, [[0, 1, 0], [1, 0, 0], [0, 0, 1]]),
    ("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n", {}, PATH),
]


@pytest.mark.parametrize(("text", "settings", "weights"), GRAPHS)
def test_graphs(text, settings, weights):
    spec = read(text, "G.txt", **settings)
    assert (entries(spec), spec.kind, spec.chain.normalize) == (weights, "graph", True)


def test_edge_lists_agree_with_networkx():
    for seed in range(10 * LONG):
        graph = nx.connected_watts_strogatz_graph(12, 4, 0.5, seed=seed)
        nx.set_edge_attributes(graph, {edge: 1 + sum(edge) % 5 for edge in graph.edges}, "weight")
        for write in (nx.write_edgelist, nx.write_weighted_edgelist):
            spec = read(saved(lambda f, g=graph, w=write: w(g, f)), "G.txt")
            assert entries(spec) == nx.to_numpy_array(graph, range(12)).tolist()


def test_states_go_by_label_first():
    spec = inline("kind: graph, edges: [[1, 2], [2, 5]]", "start: 2\npaths: {explicit: [[1, 2, 5]]}")
    assert (spec.start.point[0].rational, spec.paths.explicit) == (1, (((0,), (1,), (2,)),))
    assert inline("kind: graph, edges: [[no, e], [e, pi]]", "start: e").start.point[0].rational == 1
    assert inline("kind: graph, edges: [[no, e], [e, pi]]", "start: 2").start.point[0].rational == 2
    with pytest.raises(InputError, match="no state is labelled '0'"):
        inline("kind: graph, edges: [[1, 2], [2, 5]]", "start: 0")


def test_files_are_found_beside_the_spec_and_travel_with_it(tmp_path):
    (tmp_path / "data.csv").write_text("Counts\nweek;y\n1;0,1\n2;-3\n")
    (tmp_path / "a.yaml").write_text("params: {y: {file: data.csv, column: y}}\nchain: {kind: star, weight: sum(y)}")
    files = {}
    assert load_spec(tmp_path / "a.yaml", files=files).params == {"y": [0.1, -3]}
    for path in tmp_path.iterdir():
        path.unlink()
    assert load_spec(tmp_path / "a.yaml", files=files).chain.weight.expr.rational == Fraction("-2.9")


MARKET = "%%MatrixMarket matrix coordinate real general\n"
REFUSED = [
    ("0.9,0.6\n0.5,0.5", {}, r":1: row 0 sums to 1.5"),
    ("0.5,0.5\n0.5000,0.4900", {}, r":2: row 1 sums to 0.99"),
    ("0.5,0.5\n1/3,0.66", {}, r":2: row 1"),
    ("0.9,0.5\n0.1,0.5", {}, "--set transpose=true"),
    (",a,b\na,5,3\nb,2,8", {}, ":2: row 'a' .* counts"),
    ("90.5,9.5\n50,50", {}, "percentages"),
    ("-1,1\n2,-2", {}, "--set time=continuous"),
    ("-1.5,1.5\n2.5,-3.5", {"time": "continuous"}, ":2: row 1 of the generator sums to -1"),
    ("-1.5,2.5\n1.5,-2.5", {"time": "continuous"}, "transpose"),
    ("1.5,-0.5\n0.5,0.5", {}, ":1: the entry from 0 to 1 is negative"),
    ("0.5,0.5\n0.5,NA", {}, ":2: 'NA' is not a finite number"),
    ("0.5,0.5\n#N/A,0.5", {}, ":2: '#N/A'"),
    ("0.5,0.5,0\n0.5,0.5\n0,0,1", {}, ":2: this line has 2 cells"),
    ("0.5,0.5,0\n0.5,0.5,0", {}, "must be square"),
    (",a,b,c\na,0.5,0.5,0\nb,0.5,0,0.5", {}, "column 'c' has no row"),
    (",a,a\na,0.5,0.5\na,0.5,0.5", {}, "two states are labelled 'a'"),
    (",a,b,All\na,1,2,3\nb,3,4,7\nAll,4,6,10", {"normalize": "true"}, ":4: .* sums of the others"),
    ("1,250;3\n4;2,500", {"normalize": "true"}, "thousands separator"),
    ("0 1\n1 2", {"kind": "graph"}, "a matrix of counts or a list of edges"),
    ("a b 1\nb c 1\nc d 1\nb a 2", {}, ":1: .* its reverse 2.*directed=true"),
    ("0,1,1\n1,0,1\n0,1,0", {"kind": "graph"}, "directed=true"),
    ("a b NA\nb c 1\nc d 1\nd e 1\ne a 1", {}, ":1: 'NA'"),
    ("4 5\n0 1\n1 2\n2 3\n3 0\n0 2", {}, "count the nodes and edges"),
    ("0.5,0.5\n0.5,0.5", {"normalise": "true"}, "did you mean 'normalize'"),
    ("0.5,0.5".encode("utf-16"), {}, "UTF-8"),
    (MARKET + "2 2 2\n1 2 1\n2 1 1,5\n", {}, ":4: this line is not `ROW COLUMN VALUE`"),
]


@pytest.mark.parametrize(("text", "settings", "message"), REFUSED)
def test_refusals(text, settings, message):
    with pytest.raises(InputError, match=message):
        read(text, **settings)


def test_binary_refusals():
    with pytest.raises(InputError, match="never loaded"):
        read(saved(lambda f: np.save(f, np.array(EXACT))), "P.npy")
    two = saved(lambda f: np.savez(f, A=P, B=P.T))
    with pytest.raises(InputError, match="2 square arrays"):
        read(two, "P.npz")
    assert entries(read(two, "P.npz", variable="A")) == EXACT
    for array, message in ((P + 0j, "complex"), (P[:2], "2 x 3"), (P * np.nan, "row 0, column 0 is nan")):
        with pytest.raises(InputError, match=message):
            spec_from_object(array)
    with pytest.raises(InputError, match="not an MDP"):
        read("2 2 2\n0 0 1 1\n1 0 0 1\n", "P.tra")


@pytest.mark.parametrize("text", ["1e-400,1\n0.5,0.5", MARKET + "1000000000 1000000000 1\n1 1 1\n"])
def test_limits(text):
    with pytest.raises(InputError, match=r"too small|rows|states"):
        read(text)


def test_sparse_stays_sparse():
    ring = scipy.sparse.diags_array([1, 1], offsets=[1, 1 - 10**6], shape=(10**6, 10**6), dtype=float)
    assert spec_from_object(ring).chain.weights.nnz == 10**6


@pytest.mark.filterwarnings("error")
def test_mistyped_tables_load_or_are_refused():
    rng = random.Random(0)
    samples = [text for text, _ in TABLES.values()] + [text for text, *_ in GRAPHS] + [FILES["prism.tra"]]
    for _ in range(1500 * LONG):
        text = sample = rng.choice(samples)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(["", *'\n\t ,;"-.0e/%a', "9e307"]) + text[at + rng.choice([0, 1, 9]) :]
        settings = rng.choice([{}, {"normalize": "true"}, {"kind": "graph"}, {"time": "continuous"}])
        try:
            assert entries(read(text, "P.tra" if sample is samples[-1] else "P.csv", **settings))
        except McboundError as error:
            assert error.location.file
