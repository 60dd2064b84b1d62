"""Which format a file is in, by its name or its first lines, and so which reader takes it."""

import io
import re
from dataclasses import replace

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.spec.data import edges
from mcbound.spec.data.array_files import read_mat, read_npz
from mcbound.spec.data.checkers import read_drn, read_tra
from mcbound.spec.data.entries import Entries, from_array
from mcbound.spec.data.files import library, suffix
from mcbound.spec.data.market import read_market
from mcbound.spec.data.numbers import is_number
from mcbound.spec.data.settings import TABLE_SETTINGS, AmbiguousError, Options
from mcbound.spec.data.square import read_square
from mcbound.spec.data.table import Table, read_table
from mcbound.spec.document import decode

TABLES = {".csv", ".tsv", ".txt", ".dat"}
EDGE_LISTS = {".edges", ".edgelist", ".el"}
_COMMENTS = rb"(?:\s*(?:#|//)[^\n]*\n)*+\s*"
SIGNATURES = {
    ".npy": rb"\x93NUMPY",
    ".mat": rb"MATLAB \d\.\d MAT-file",
    ".mtx": rb"\s*%%?MatrixMarket",
    ".drn": _COMMENTS + rb"@type:",
    ".tra": rb"# Transitions \(|\s*(?:[dc]tmc\s*\n\d|STATES \d+\s+TRANSITIONS|\d+ \d+\r?\n0 \S+:\d)",
}
"""How a format starts, for a file whose name does not tell."""
PRISM = rb"\d+ \d+\r?\n0 \d+ \S"

_AS_EDGES, _AS_TRA = "save the graph as an edge list", "export the chain's transitions as a plain .tra file"
UNREAD = [
    ("a workbook", ".xlsx .xlsm .xls .ods .numbers", rb"\xd0\xcf\x11\xe0", "save the sheet as CSV"),
    ("an archive", ".zip .bz2 .xz .zst .7z .tar .tgz", rb"PK\x03\x04|\x1f\x8b", "unpack it, or save it as CSV"),
    ("R's own format", ".rds .rda .rdata", rb"RD[XA]\d\n", "save the data with write.csv"),
    ("a binary table", ".parquet .feather .arrow .h5 .hdf5 .dta .sav", rb"PAR1\x15|\x89HDF", "save the data as CSV"),
    ("a pickle", ".pkl .pickle .gpickle", rb"\x80[\x02-\x05]", "save the data as CSV or .npy"),
    ("XML", ".graphml .gexf .xml", rb"\s*<(?:\?xml|graphml|gexf)", _AS_EDGES),
    ("GML", ".gml", rb"(?:Creator[^\n]*\n)?(?:Version[^\n]*\n)?\s*graph\s*\[", _AS_EDGES),
    ("Pajek's format", ".net .paj", rb"\s*\*(?i:vertices|network)\s", _AS_EDGES),
    ("Graphviz's format", ".dot .gv", rb"\s*(?:strict )?(?:di)?graph\b[^\n,]*\{\s*\n", _AS_EDGES),
    ("an adjacency list", ".adjlist", rb"#[^\n]*\n# GMT ", _AS_EDGES),
    ("the Harwell-Boeing format", ".hb .rb .rua .rsa", None, "save the matrix as .mtx"),
    ("a model checker's model", ".pm .sm .nm .prism .jani .umb", None, _AS_TRA),
    ("a model checker's list of states, labels or rewards", ".sta .lab .srew .trew", None, _AS_TRA),
    ("MATLAB code", "", rb"\s*\w+ = sparse\(", "save the matrix as .mat, or from PRISM as a plain .tra file"),
    ("JSON with named fields", "", rb'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:', "write a list of rows, or save it as CSV"),
]
"""Formats that are refused by name: their endings, how they start, and the remedy."""
PRINTED_SPARSE = rb"(?:[^\n(]*\n|<[^>]*>){0,5}(?:\s*\(\d+, ?\d+\)[ \t]+[-\d.e+]+\s*(?:\n|$)){2}"

DATA = {*TABLES, *EDGE_LISTS, *SIGNATURES, ".npz", *(ending for _, endings, *_ in UNREAD for ending in endings.split())}


def _head(data: bytes) -> bytes:
    return data[:4096].removeprefix(b"\xef\xbb\xbf")


def format_of(data: bytes, name: str) -> str:
    """Returns the usual ending for the file's format, which need not be its own."""
    ending, head = suffix(name), _head(data)
    if ending in (*SIGNATURES, ".npz"):
        return ending
    if head.startswith(b"PK\x03\x04") and b".npy" in head[:300]:
        return ".npz"
    if ending not in DATA and re.match(PRISM, head):
        return ".tra"
    return next((known for known, start in SIGNATURES.items() if re.match(start, head)), ending)


def table_of(data: bytes, name: str, options: Options) -> Table:
    """Returns the table that a file holds, and refuses by name a format that is not read."""
    ending, head = format_of(data, name), _head(data)
    if ending in (*SIGNATURES, ".npz"):
        raise InputError(f"a column is not read from a {ending} file; save it as CSV", Location(name))
    unread = [row for row in UNREAD if ending in row[1].split()]
    for what, _, _, remedy in unread or (row for row in UNREAD if row[2] and re.match(row[2], head)):
        raise InputError(f"this is {what}, which is not read; {remedy}", Location(name))
    return read_table(decode(data, name), name, options)


def read_entries(data: bytes, name: str, options: Options) -> Entries:
    """Returns the matrix or the edges that a file holds."""
    location, ending = Location(name), format_of(data, name)
    if ending not in (*SIGNATURES, ".npz"):
        return _read_text(data, name, options)
    allowed = ["variable"] if ending in (".npz", ".mat") else []
    if options.layout == "matrix" or ending in (".mtx", ".tra", ".drn"):
        allowed.append("layout")
    options.allow_only(allowed, f"a {ending} file", location)
    if ending in (".tra", ".drn"):
        return (read_tra if ending == ".tra" else read_drn)(decode(data, name), name)
    with library(f"a {ending} file", location):
        if ending == ".mtx":
            return read_market(data.decode("utf-8-sig", errors="replace"), name)
        if ending == ".npy":
            return from_array(np.load(io.BytesIO(data), allow_pickle=False), location)
        return (read_npz if ending == ".npz" else read_mat)(data, options.variable, location)


def _read_text(data: bytes, name: str, options: Options) -> Entries:
    if options.variable is not None:
        raise InputError("only .mat and .npz files hold several arrays; remove 'variable'", options.variable.location)
    if options.layout == "matrix":
        options.allow_only(["layout", *TABLE_SETTINGS], "`layout: matrix`", Location(name))
        return read_square(table_of(data, name, options))
    if options.layout is None and re.match(PRINTED_SPARSE, _head(data)):
        message = "this is a sparse matrix as SciPy or MATLAB prints it, which is not read; save it as .npz or .mat"
        raise InputError(message, Location(name))
    if suffix(name) in EDGE_LISTS or options.source or options.target or options.weight:
        options = replace(options, layout="edges")
    table = edges.without_index(table_of(data, name, options))
    if options.layout == "edges" or edges.names_its_ends(table):
        return edges.read_edges(table)
    if edges.could_be_edges(table):
        return edges.read_edges(table) if len(table.cells) > 4 else _read_small(table)
    entries = read_square(table)
    # As many numbered edges as columns, below an empty corner, have the shape of a labelled matrix.
    indexed = edges.without_index(replace(table, options=replace(options, layout="edges")))
    if options.kind != "matrix" and indexed.cells.shape != table.cells.shape and edges.could_be_edges(indexed):
        numbered = all(map(str.isdigit, side := table.cells[1:, 0])) and set(side) != set(indexed.cells[0])
        if numbered and not _is_chain(entries) and entries.values[entries.rows == entries.columns].any():
            raise _matrix_or_edges(table)
    return entries


def _is_chain(entries: Entries) -> bool:
    return entries.size > 1 and any(np.allclose(entries.row_sums(), total, atol=0.02) for total in (0, 1))


def _matrix_or_edges(table: Table) -> AmbiguousError:
    remedy = "`layout: matrix`" if table.options.kind else "`normalize: true`"
    message = f"this could be a matrix of counts or a list of edges; add {remedy} or else `layout: edges`"
    return AmbiguousError(message, table.at(0))


def _read_small(table: Table) -> Entries:
    """A table of at most four lines, which can be both a matrix and an edge list."""
    kind, directed = table.options.kind, table.options.directed
    try:
        entries = read_square(table)
    except AmbiguousError:
        raise
    except InputError:
        return edges.read_edges(table)
    square = np.zeros((entries.size, entries.size))
    square[entries.rows, entries.columns] = entries.values
    top, side = table.cells[0, 1:].tolist(), table.cells[1:, 0].tolist()
    unlabelled = table.cells.shape == square.shape
    is_adjacency = unlabelled and not square.diagonal().any()
    is_labelled = top == side and entries.size > 1 and not unlabelled
    if kind == "matrix" or _is_chain(entries) or is_adjacency or is_labelled:
        return entries
    lopsided = kind == "graph" and not directed and not np.array_equal(square, square.T)
    if lopsided or entries.size == 1 or (not unlabelled and is_number(table.cells[0, 0])):
        return edges.read_edges(table).noting(f"Read {table.file} as a list of edges, not as a matrix.")
    raise _matrix_or_edges(table)
