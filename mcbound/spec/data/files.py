"""Finding, reading and recognising a spec's files."""

import gzip
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import load_npz

from mcbound.errors import InputError, Location, McboundError
from mcbound.spec.data import edges
from mcbound.spec.data.entries import Entries, check_shape, from_array
from mcbound.spec.data.numbers import is_number
from mcbound.spec.data.square import read_square
from mcbound.spec.data.table import Table, read_table, without_brackets
from mcbound.spec.document import Text, brief, decode, suggest

MAX_FILE = 256 * 2**20
MAX_UNPACKED = 4 * MAX_FILE

EDGE_LISTS = {".edges", ".edgelist", ".el"}
UNREAD = {".xlsx", ".xls", ".ods", ".rds", ".rdata", ".parquet", ".pkl", ".pickle", ".h5", ".gml", ".graphml"}
DATA = {".csv", ".tsv", ".txt", ".dat", ".npy", ".npz", ".mtx", ".mat", ".tra"} | EDGE_LISTS | UNREAD


def suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


@dataclass(frozen=True)
class Files:
    """Reads through a cache of bytes by name, so that a spec can travel with its files."""

    folder: Path
    cache: MutableMapping[str, bytes]

    def read(self, name: str, asked: Location) -> bytes:
        if name not in self.cache:
            try:
                with open(name, "rb") as stream:
                    self.cache[name] = _limited(stream.read(MAX_FILE + 1), name)
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", None) or str(error)
                raise InputError(f"cannot read {name}: {cause.lower()}; check the path", asked) from None
        if not name.lower().endswith(".gz"):
            return self.cache[name]
        with _library("gzip", Location(name)):
            return _limited(gzip.open(io.BytesIO(self.cache[name])).read(MAX_FILE + 1), name)

    def beside_spec(self, file: Text) -> tuple[bytes, str]:
        name = str(self.folder / file)
        return self.read(name, file.location), name


def _limited(data: bytes, name: str) -> bytes:
    if len(data) > MAX_FILE:
        message = f"the file is larger than {MAX_FILE >> 20} MB; save a matrix as a sparse .npz file"
        raise InputError(message, Location(name))
    return data


@contextmanager
def _library(format_name: str, location: Location) -> Iterator[None]:
    """Readers of binary formats raise nearly anything on a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except McboundError:
        raise
    except Exception as error:
        cause = str(error).split(". ")[0].rstrip(".")[:150]
        if "pickle" in str(error):
            cause = "it is damaged or holds Python objects, which are never loaded"
        raise InputError(f"cannot read this as {format_name} ({cause}); save it again", location) from None


def table_of(data: bytes, name: str) -> Table:
    if suffix(name) in UNREAD:
        raise InputError(f"{suffix(name)} files are not read; save the data as CSV", Location(name))
    return read_table(without_brackets(edges.without_attributes(decode(data, name))), name)


def read_entries(data: bytes, name: str, options: Mapping[str, Any]) -> Entries:
    """The options are the chain's keys: kind (None if not yet known), variable, layout and directed."""
    location, variable, ending = Location(name), options.get("variable"), suffix(name)
    if ending in (".npz", ".mat"):
        with _library(f"a {ending} file", location):
            return (_read_npz if ending == ".npz" else _read_mat)(data, variable, location)
    if variable is not None:
        raise InputError("only .mat and .npz files hold several arrays; remove 'variable'", variable.location)
    if ending == ".npy":
        with _library("a .npy file", location):
            return from_array(np.load(io.BytesIO(data), allow_pickle=False), location)
    if ending == ".mtx" or data.startswith(b"%%MatrixMarket"):
        with _library("Matrix Market", location):
            return _read_market(data, location)
    if ending == ".tra":
        return edges.read_transitions(decode(data, name), name)
    layout = options.get("layout") or ("edges" if ending in EDGE_LISTS else None)
    return _read_text(table_of(data, name), layout, options.get("kind"), bool(options.get("directed")))


def _read_text(table: Table, layout: str | None, kind: str | None, directed: bool) -> Entries:
    """A matrix or an edge list. Only a table of at most four lines can be both."""
    if layout != "matrix":
        table = edges.without_index(table)
    if layout == "edges" or (layout is None and edges.named_columns(table)):
        return edges.read_edges(table)
    if layout == "matrix" or not edges.could_be_edges(table):
        return read_square(table)
    if len(table.cells) > 4:
        return edges.read_edges(table)
    try:
        entries = read_square(table)
    except InputError:
        return edges.read_edges(table)
    square = np.zeros((entries.size, entries.size))
    square[entries.rows, entries.columns] = entries.values
    top, side = table.cells[0, 1:].tolist(), table.cells[1:, 0].tolist()
    unlabelled = table.cells.shape == square.shape
    is_chain = entries.size > 1 and any(np.allclose(square.sum(axis=1), total, atol=0.02) for total in (0, 1))
    is_adjacency = unlabelled and not square.diagonal().any()
    if kind == "matrix" or is_chain or is_adjacency or (top == side and entries.size > 1 and not unlabelled):
        return entries
    lopsided = kind == "graph" and not directed and not np.array_equal(square, square.T)
    if lopsided or entries.size == 1 or (not unlabelled and is_number(table.cells[0, 0])):
        return edges.read_edges(table).noting(f"Read {table.file} as a list of edges, not as a matrix.")
    remedy = "`layout: matrix`" if kind else "`normalize: true`"
    message = f"this could be a matrix of counts or a list of edges; add {remedy} or else `layout: edges`"
    raise InputError(message, table.at(0))


def _read_market(data: bytes, location: Location) -> Entries:
    from scipy.io import mminfo, mmread

    data = data.removeprefix(b"\xef\xbb\xbf").rstrip() + b"\n"
    height, width, count, _, field, _ = mminfo(io.BytesIO(data))
    check_shape((height, width), count, location)
    # SciPy reads a number up to its first odd character, and says nothing.
    odd = rb"[^-+\d\s]" if field == "integer" else rb"[^-+\d\s.eE]|[eE]-0*(32[4-9]|3[3-9]\d|[4-9]\d\d|[1-9]\d{3})"
    body = re.match(rb"(?:\s*%[^\n]*\n)*", data)
    if found := re.compile(odd).search(data, body.end() if body else 0):
        line = data.count(b"\n", 0, found.start()) + 1
        message = f"this is not a plain {field} number that a float can hold; correct it"
        raise InputError(message, Location(location.file, line))
    entries = from_array(mmread(io.BytesIO(data), spmatrix=False), location)
    return replace(entries, form="pattern") if field == "pattern" else entries


def _read_npz(data: bytes, variable: Text | None, location: Location) -> Entries:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"the arrays take more than {MAX_UNPACKED >> 20} MB; save one, sparse", location)
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        if not {"format", "data", "shape"} <= set(arrays):
            return _choose(arrays, variable, location)
    return from_array(load_npz(io.BytesIO(data)), location)


def _read_mat(data: bytes, variable: Text | None, location: Location) -> Entries:
    from scipy.io import loadmat, whosmat

    if data.startswith(b"MATLAB 7.3"):
        raise InputError("MATLAB 7.3 files are not read; use save(..., '-v7')", location)
    stream: Any = io.BytesIO(data)
    for name, shape, kind in whosmat(stream):
        if kind != "sparse" and variable in (None, name) and 8 * np.prod(shape, dtype=float) > MAX_UNPACKED:
            raise InputError(f"{brief(name)} takes more than {MAX_UNPACKED >> 20} MB; save it sparse", location)
    arrays = {name: array for name, array in loadmat(stream).items() if not name.startswith("__")}
    return _choose(arrays, variable, location)


def _choose(arrays: Mapping[str, Any], variable: Text | None, location: Location) -> Entries:
    """The array that was named, or else the only square one."""
    if variable is not None:
        if variable not in arrays:
            message = f"{location.file} has no array {brief(variable)}; {suggest(variable, arrays)}"
            raise InputError(message, variable.location)
        return from_array(arrays[variable], location)
    square = [name for name, array in arrays.items() if array.ndim == 2 and array.shape[0] == array.shape[1] > 1]
    if len(square) != 1:
        names = ", ".join(map(brief, square or arrays))
        remedy = "name one with `variable: NAME`" if square else "a chain needs one"
        raise InputError(f"the file holds {len(square) or 'no'} square arrays ({names}); {remedy}", location)
    entries = from_array(arrays[square[0]], location)
    note = f"Read {brief(square[0])}, the only square array in {location.file}."
    return entries.noting(note) if len(arrays) > 1 else entries
