"""Tables that could be misread: each is read rightly, or refused with a setting that then works."""

import json
import os
import random
import re
import tracemalloc
from contextlib import suppress
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from spec.reading import entries, read, saved

from mcbound.errors import InputError
from mcbound.spec.load import load_spec, spec_from_object

LONG = int(os.environ.get("MCBOUND_LONG", 1))


def edges(spec):
    """The weights by the labels of their ends."""
    weights = entries(spec)
    labels = spec.chain.labels or [str(k) for k in range(len(weights))]
    return {(u, v): w for u, row in zip(labels, weights, strict=True) for v, w in zip(labels, row, strict=True) if w}


def directed(text, name="G.csv", **settings):
    return edges(read(text, name, directed=True, restrict="largest", **settings))


def ring(nodes, weights=(1,) * 5):
    return dict(zip(zip(nodes, [*nodes[1:], nodes[0]], strict=True), weights, strict=False))


def listed(pairs, delimiter=",", weighted=True):
    return "".join(delimiter.join([*ends, str(w)] if weighted else ends) + "\n" for ends, w in pairs.items())


WEIGHTS = (5, 1, 2, 3, 7)
RING, PLAIN = ring("abcde", WEIGHTS), ring("abcde")
NAMES = [
    ["#ai", "#ml", "b", "c", "d"],
    ["a", "%b", "//c.org/x", "d", "e"],
    ["#a", "#b", "#c", "#d", "#e"],
    ["a", "#", "c", "%", "e"],
    ["0|0", "0|1", "1|1", "1|0", "2|2"],
    ["a;x", "b;x", "c;y", "d;y", "e;z"],
    ["(0, 0)", "(0, 1)", "(1, 1)", "(1, 0)", "((2, 0), 'a')"],
    ["(0,1]", "(1,2]", "(2,3]", "(3,4]", "(4,5]"],
    ["chr1:5", "http://b", "name:c", "d", "e"],
]


@pytest.mark.parametrize("delimiter", ", \t")
@pytest.mark.parametrize("header", [[], ["source", "target", "weight"]])
@pytest.mark.parametrize("nodes", NAMES, ids=str)
def test_names_may_hold_any_mark(nodes, header, delimiter):
    weighted, plain = ring(nodes, WEIGHTS), ring(nodes)
    top = "# saved on a Monday in May\n" + delimiter.join(header)
    assert directed(f"{top}\n{listed(weighted, delimiter)}", "-") == weighted
    assert directed(delimiter.join(header[:2]) + "\n" + listed(plain, delimiter, False), "-") == plain


NUMBERED = ring("12345")
EDGE_LISTS = [
    ("# Nodes: 5 Edges: 5\n# FromNodeId\tToNodeId\n" + listed(NUMBERED, "\t", False), NUMBERED),
    ("% sym unweighted\n% 5 5 5\n" + listed(NUMBERED, " ") + "#1 3 9\n", NUMBERED),
    ("# a small graph\n" + listed(RING, " "), RING),
    ("# weight,source,target\n" + "".join(f"{w},{u},{v}\n" for (u, v), w in RING.items()), RING),
    ("a b\nb c\n# more\nc a\n", ring("abc")),
    ("[[False  True]\n [ True False]]", ring("01")),
    ("u,v,count\n" + listed(RING), RING),
    ("V1,V2,V3\n" + listed(RING), RING),
    ("0,1,2\n" + listed(RING), RING),
    ("sender,receiver\n" + listed(NUMBERED, weighted=False), NUMBERED),
    ("sender,receiver,kind\n" + listed(dict.fromkeys(RING, "mail")), PLAIN),
    (",sender,receiver\n" + "".join(f"{3 * k},{u},{v}\n" for k, (u, v) in enumerate(RING)), PLAIN),
    ("from,to\n99999,1e+05\n100000,1.5e+07\n1.5e+07,99999\n", ring(["99999", "100000", "15000000"])),
    ("from,to\n1,2.0\n2,3.0\n3,1.0\n", ring("123")),
    ('"from","to"\n"NA","ZA"\n"ZA","NA"\n', ring(["NA", "ZA"])),
    ("Smith, J;Doe, K;1,5\nDoe, K;Smith, J;2\n", ring(["Smith, J", "Doe, K"], [1.5, 2])),
    ("a|b|1,5\nb|c|2,5\nc|a|0,5\n", ring("abc", [1.5, 2.5, 0.5])),
    ("from,to,data\na,b,\"{'weight': 2}\"\nb,a,\"{'weight': 3, 'c': 1}\"\n", ring("ab", [2, 3])),
    (json.dumps([[*ends, w] for ends, w in RING.items()]), RING),
    (listed(RING) + "\nSource: a survey\n", RING),
]


@pytest.mark.parametrize(("text", "expected"), EDGE_LISTS)
def test_edge_lists(text, expected):
    assert directed(text) == expected


@pytest.mark.parametrize("delimiter", " ,\t")
def test_networkx_attributes(delimiter):
    graph = nx.grid_2d_graph(2, 3)
    weights = [1, np.float64(2.5), Fraction(1, 4), np.int64(4), 5, 6]
    for (*_, data), weight in zip(graph.edges(data=True), weights, strict=False):
        data.update(meta={"weight": 99}, note="it's \"'weight': 7, {", shape=object(), weight=weight, cost=3)
    text = saved(lambda f: nx.write_edgelist(graph, f, delimiter=delimiter))
    for name, weight in (("weight", "weight"), ("cost", "cost"), ("none", None)):
        expected = {(str(u), str(v)): data.get(weight, 1) for u, v, data in graph.to_directed().edges(data=True)}
        assert edges(read(text, "-", weight=name)) == expected == edges(spec_from_object(graph, {"weight": weight}))
    assert edges(read(text, "G.edgelist")) == edges(spec_from_object(graph))


UNSURE_EDGES = [
    ("sender,receiver\n" + listed(RING, weighted=False), "header=true", PLAIN),
    ("from,to\nto,be\nbe,from\n", "header=false", ring(["from", "to", "be"])),
    ("source,target,year\n" + listed(RING), "weight=none", PLAIN),
    ("sender,receiver,trips made\n" + listed(RING), "'weight=trips made'", RING),
    (",u,v\n0,7,8\n1,8,7\n", "layout=edges", ring("78")),
    ("0,1,2\n1,2,0.5\n2,3,1.0\n3,4,1.0\n4,1,2.0\n", "header=true", ring("1234", [0.5, 1, 1, 2])),
    ("from,to,0\n" + listed(RING), "weight=0", RING),
    (",a,b,year\n" + "".join(f"{k},{u},{v},2020\n" for k, (u, v) in enumerate(RING)), "weight=none", PLAIN),
    (listed(RING, " ").replace("\n", " 1700000000\n"), "weight=3", RING),
    ("from,to\nNA,ZA\nZA,NA\n", "verbatim=true", ring(["NA", "ZA"])),
    ("1 2\n2 3\n3 ?\n? 4\n4 1\n", "verbatim=true", ring("123?4")),
    ("ROME b\nb Rome\nRome b\n", "verbatim=true", {("ROME", "b"): 1, **ring(["Rome", "b"])}),
    (listed(RING) + "#a,c,9\n", "comments=true", RING),
    (listed(RING) + "#a,c,9\n", "comments=false", {**RING, ("#a", "c"): 9}),
    (listed(RING) + "Summe,Summe,18\n", "totals=true", RING),
    ("a,b,2\nb,a,3\nS,a,3\nS,b,2\na,S,2\nb,S,3\nS,S,5\n", "totals=true", ring("ab", [2, 3])),
    ("from;to;n\na;b;1.250\nb;a;2.000\n", "decimal=comma", ring("ab", [1250, 2000])),
    ('from,to,n\na,b,"1,250"\nb,a,7\n', "decimal=point", ring("ab", [1250, 7])),
    ("u|1,v|2\n", "delimiter=comma", {("u|1", "v|2"): 1, ("v|2", "v|2"): 1}),
    ("5 5\n" + listed(ring("01234"), " ", False), "header=true", ring("01234")),
]


def settled(reader, text, setting):
    """What the reader gives once the setting that its refusal names is made."""
    with pytest.raises(InputError, match=re.escape(f"`--set {setting}`")) as refusal:
        reader(text)
    assert refusal.value.location.line
    return reader(text, **dict([setting.strip("'").split("=")]))


@pytest.mark.parametrize(("text", "setting", "expected"), UNSURE_EDGES)
def test_an_unsure_edge_list_names_its_setting(text, setting, expected):
    assert settled(directed, text, setting) == expected


def test_columns_by_name_or_number():
    text = "day,receiver,sender,size\n" + "".join(f"1,{v},{u},{w}\n" for (u, v), w in RING.items())
    with pytest.raises(InputError, match="--set source=NAME"):
        directed(text)
    assert directed(text, source="sender", target="receiver", weight="size") == RING
    assert directed(text, source=3, target=2, weight=4) == RING


def counts(text, name="P.csv", **settings):
    return entries(read(text, name, normalize=True, **settings))


COUNTS = [[60, 20], [25, 30]]
MATRICES = [
    ",a,b,Summe\na,60,20,80\nb,25,30,55\nSumme,85,50,135\n",
    ",a,b,\na,60,20,80\nb,25,30,55\n,85,50,\n",
    "von,1,2,合計\n1,60,20,80\n2,25,30,55\n合計,85,50,135\n",
    ",Tous,a,b\nTous,135,85,50\na,80,60,20\nb,55,25,30\n",
    ",a,b,n\na,60,20,80\nb,25,30,55\n",
    ",a,b\na,60,20\nb,25,30\nΣ,85,50\n",
    "a,60,20\nb,25,30\nSuma,85,50\n",
    "a,b,Yhteensä\n60,20,80\n25,30,55\n",
    ",#a,#b\n#a,60,20\n#b,25,30\n",
    "#,b,a\na,20,60\nb,30,25\n",
    "%,2,1\n1,20,60\n2,30,25\n",
    ",0|0,0|1\n0|0,60,20\n0|1,25,30\n",
    "0|0,60,20\n0|1,25,30\n",
    "0|0,0|1\n60,20\n25,30\n",
    "| | a | b |\n| a | 60 | 20 |\n| b | 25 | 30 |\n",
    "60,20\n#70,10\n25,30\n",
    "[60 20; 25 30]",
    ">>> P\n[[Fraction(120, 2), 20], [25, 30]]",
    "P = np.array([[60, 20],\n  [25, 30]], dtype=int32)\n",
    "[[np.int64(60), np.int64(20)], [np.int64(25), np.int64(30)]]",
    "P =\n\n    60    20\n    25    30\n",
    "  Column 1\n\n    60\n    25\n\n  Column 2\n\n    20\n    30\n",
    "     [,1]\n[1,]   60\n[2,]   25\n     [,2]\n[1,]   20\n[2,]   30\n",
    "    a  \\\na  60   \nb  25   \n\n    b\na  20\nb  30\n\n[2 rows x 2 columns]\n",
    json.dumps(COUNTS, indent=2),
    "```json\n// counts\n[[60, 20], [25, 30]]\n```\n",
    "col_0   a   b\nrow_0        \na      60  20\nb      25  30",
    "b,a,from\n20,60,a\n30,25,b\n",
    ",\xe9,b\ne\u0301,60,20\nb,25,30\n",
]


@pytest.mark.parametrize("text", MATRICES)
def test_matrices(text):
    assert counts(text) == counts(text, "-") == COUNTS


@pytest.mark.parametrize("cell", ["1.250,5", "1,250.5", "1 250,5", "1\xa0250,5", "1'250.5"])
def test_thousands_that_cannot_be_decimals(cell):
    assert counts(f"{cell};3\n4;5") == [[1250.5, 3], [4, 5]]
    assert counts("1.250.000;3\n4;2.500") == counts("1,250,000;3\n4;2,500") == [[1250000, 3], [4, 2500]]
    assert counts("1.250,3.000\n4.500,2.500") == counts("1,250;3\n4,5;2,500") == [[1.25, 3], [4.5, 2.5]]


UNSURE_MATRICES = [
    ("1.250;310\n205;2.500", "decimal=comma", [[1250, 310], [205, 2500]]),
    ("1.250,310\n205,2.500", "decimal=point", [[1.25, 310], [205, 2.5]]),
    (";a;b;S\na;1.250;3;1.253\nb;4;5;9\nS;1.254;8;1.262", "decimal=comma", [[1250, 3], [4, 5]]),
    ("60,20,80\n25,30,55\n85,50,135", "totals=true", COUNTS),
    (",a,b,c\na,1,1,2\nb,1,0,1\nc,2,1,3", "totals=false", [[1, 1, 2], [1, 0, 1], [2, 1, 3]]),
    (",a,b,S\na,60,20,81\nb,25,30,55\nS,85,50,136", "totals=true", COUNTS),
    (",a,b,S\na,75,25,100\nb,50,50,100\nS,60,40,100", "totals=true", [[75, 25], [50, 50]]),
    (",a,b,S\na,60,20,70\nb,25,30,55\nS,75,50,125", "totals=true", COUNTS),
    ("#a,60,20\nb,25,30", "comments=false", COUNTS),
    ("0,1,2,3\n1,5,6,7\n2,8,9,4\n3,1,1,1", "header=true", [[5, 6, 7], [8, 9, 4], [1, 1, 1]]),
]


@pytest.mark.parametrize(("text", "setting", "expected"), UNSURE_MATRICES)
def test_an_unsure_matrix_names_its_setting(text, setting, expected):
    assert settled(counts, text, setting) == expected


def test_probabilities_are_never_totals():
    assert read(",a,b,c\na,.25,.25,.5\nb,.1,.4,.5\nc,.2,.3,.5").chain.labels == ("a", "b", "c")


@pytest.mark.parametrize("show", [str, repr, lambda m: repr(np.float32(m)), lambda m: json.dumps(m.tolist())])
@pytest.mark.parametrize("name", ["P.txt", "P.json", "-"])
def test_numpy_wraps_what_it_prints(show, name):
    matrix = np.random.default_rng(0).integers(1, 64, (20, 20)) / 64
    assert counts(show(matrix), name) == matrix.tolist()


REFUSED = [
    ("from,to\n1,2\n2,NA\n", {}, ":3: 'NA' marks a missing value"),
    ('"from","to"\n"a","b"\n"b",NA\n', {}, ":3: 'NA' marks a missing value"),
    ("a b\nb nan\n", {}, ":2: 'nan' marks a missing value"),
    ("from,to\na,b\nb,a\nc,\n", {}, ":4: this edge lacks an end"),
    ("a,b\nb,c\nc,a\nd,\nc,b\n", {}, ":4: this edge lacks an end"),
    ("a b\nb c\nc a\nd", {}, ":4: this line has 1 cells"),
    ("New York b 2\n" + listed(RING, " "), {}, ":1: this line has 4 cells"),
    ("from,to\n5,1.23457E+11\n", {}, ":2: .* lost its last digits"),
    ("0 1 {'weight': None}\n1 2 {}\n", {}, ":1: 'None' is not a finite number"),
    ("0 1 {'weight': 1}\n", {"weight": "wieght"}, "did you mean 'weight'"),
    ("0,5;0.5\n1;0", {"decimal": "comma"}, "'0.5' is not a finite number with a decimal comma"),
    ("[[0.5, 0.5],\n [0.5, 0.5]", {}, "cut short"),
    ("[[0.5, 0.5],\n [0.5, null]]", {}, ":2: 'null'"),
    ("[[NaN, 0.5], [0.5, 0.5]]", {}, ":1: 'NaN'"),
    ("#a,#b,about 5\n#b,c,1\nc,d,2\nd,e,1\ne,c,1\n", {"header": False}, ":1: 'about 5'"),
    (str(np.eye(40)), {}, ":1: the printed matrix leaves entries out"),
    ("   1.0e+03 *\n\n 1.2 0.5\n 0.1 0.2\n", {}, "common factor"),
    ("1,0\n0,1", {"layout": "matrix", "weight": "w"}, "'weight' does not apply"),
]


@pytest.mark.parametrize(("text", "settings", "message"), REFUSED)
def test_refusals(text, settings, message):
    with pytest.raises(InputError, match=message):
        read(text, **settings)


def column(text, keys=""):
    spec = f"params: {{y: {{file: y.csv, {keys}}}}}\nchain: {{kind: star, weight: 2^-i}}"
    return load_spec("a.yaml", text=spec, files={"y.csv": text.encode()}).params["y"]


COLUMNS = [
    ("y\n1\n2\n3\n\n", "", [1, 2, 3]),
    ("y\r\r\n1\r\r\n2\r\r\n4\r\r\n", "", [1, 2, 4]),
    ("y\n1.250\n2.375\n", "", [1.25, 2.375]),
    ("y\n1,5\n2,5\n", "decimal: comma", [1.5, 2.5]),
    ("y\n1.250\n310\n", "decimal: comma", [1250, 310]),
    ("0\n1.5\n2.5\n", "header: true", [1.5, 2.5]),
    ("0\n1.5\n2.5\n", "header: false", [0, 1.5, 2.5]),
    ("7,1\n8,2\n", "header: false, column: 2", [1, 2]),
    ("#,y\n1,5\n2,7\n", "column: y", [5, 7]),
    ("tag,y\n#a,5\nb,7\n#c,1\n", "column: y, comments: false", [5, 7, 1]),
    ("week,y\n1,10\n2,30\nGesamt,40\n", "column: y", [10, 30]),
    ("town,y\na,10\nb,30\nGesamt,40\n", "column: y, totals: true", [10, 30]),
    ("town,y\na,10\nb,30\nc,40\n", "column: y, totals: false", [10, 30, 40]),
    ("k,y\n0,9\n1,4\n2+,1\n", "column: y", [9, 4, 1]),
]


@pytest.mark.parametrize(("text", "keys", "values"), COLUMNS)
def test_columns(text, keys, values):
    assert column(text, keys) == values


BAD_COLUMNS = [
    ('y\n1\n""\n2\n', "", ":3: .* missing"),
    ('y\n1\n2\n""\n', "", ":4: .* missing"),
    ('""\n1\n2\n', "", ":1: .* missing"),
    ("y\n1\n\n2\n", "", ":3: .* missing"),
    ("NA\n1\n2\n", "", ":1: .* missing"),
    ("x,y\n1,1\n,\n2,2\n", "column: y", ":3: .* missing"),
    ("town,y\na,1\nb,2\nNew York,\n", "column: y", ":4: an empty cell"),
    ("0\n1.5\n2.5\n", "", "`header: true`"),
    ("y\n1.250\n310\n", "", "`decimal: comma`"),
    ("tag,y\n#a,5\nb,7\n", "column: y", ":2: .*`comments: false`"),
    ("tag,y\n#a,5\n#b,7\n", "column: y", ":2: .*`comments: false`"),
    ("town,y\na,10\nb,30\nGesamt,40\n", "column: y", ":4: .*`totals: true`"),
    ("week,y\n1,10\n2,30\nMittel,20\n", "column: y", ":4: .* mean"),
]


@pytest.mark.parametrize(("text", "keys", "message"), BAD_COLUMNS)
def test_bad_columns(text, keys, message):
    with pytest.raises(InputError, match=message):
        column(text, keys)


def test_a_table_of_counts_takes_little_memory():
    matrix = np.random.default_rng(0).integers(0, 100, (400, 400))
    text = saved(lambda f: np.savetxt(f, matrix, "%d", ","))
    read("1,2\n3,4", normalize=True)
    tracemalloc.start()
    spec = read(text, normalize=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(spec.chain.weights.toarray(), matrix)
    assert peak < 70 * matrix.size


@pytest.mark.filterwarnings("error")
def test_mistyped_tables_load_or_are_refused():
    rng = random.Random(0)
    samples = MATRICES + [text for text, *_ in EDGE_LISTS + UNSURE_EDGES + UNSURE_MATRICES + COLUMNS]
    choices = {"header": [True, False], "totals": [True, False], "comments": [True, False], "decimal": ["comma"]}
    for _ in range(1000 * LONG):
        text = rng.choice(samples)
        for _ in range(rng.randint(0, 3)):
            at = rng.randrange(len(text) + 1)
            mark = rng.choice(["", *"\n\t ,;|\"'-.0e#%[](){}:a", "9e307", "1e999"])
            text = text[:at] + mark + text[at + rng.choice([0, 1, 9, 99]) :]
        settings = {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.2}
        chain = rng.choice([{}, {"normalize": True}, {"layout": "edges"}, {"weight": 3}, {"source": 2, "target": 1}])
        with suppress(InputError):
            assert entries(read(text, **settings, **chain))
        with suppress(InputError):
            column(text, ", ".join(f"{k}: {v}" for k, v in {**settings, **rng.choice([{}, {"column": "y"}])}.items()))
