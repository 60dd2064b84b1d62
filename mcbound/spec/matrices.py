"""The kinds `matrix` and `graph`, written in the spec or read from a file."""

import math
import sys
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.formula.expr import Expr
from mcbound.spec import schema
from mcbound.spec.data import weights
from mcbound.spec.data.entries import Entries, from_array, from_square
from mcbound.spec.data.files import Files
from mcbound.spec.data.formats import read_entries
from mcbound.spec.data.nodes import from_ends
from mcbound.spec.data.numbers import DECIMAL, Numbers
from mcbound.spec.data.settings import FILE_SETTINGS, Options
from mcbound.spec.data.square import check_labels
from mcbound.spec.document import Items, Text, from_python
from mcbound.spec.model import Formula, MatrixSpec, Teleport
from mcbound.spec.python_values import Held
from mcbound.spec.scope import Scope, as_constant

_RAREST = Fraction(1, 10**100)


def entries_of(chain: schema.Matrix | schema.Graph, params: Scope, files: Files) -> Entries:
    """Returns the entries that the spec lists, or that its file holds."""
    inline = "rows" if isinstance(chain, schema.Matrix) else "edges"
    chain.one_of(inline, "file")
    if chain.file is not None:
        return read_entries(*files.beside_spec(chain.file), Options.of(chain))
    if isinstance(chain, schema.Matrix) and isinstance(chain.rows, Held):
        return from_object(chain.rows.value, Options.of(chain), chain.at("rows"))
    for setting in FILE_SETTINGS:
        chain.one_of(inline, setting)
    if isinstance(chain, schema.Matrix):
        return from_rows(chain.rows, params, chain.at("rows"))
    return _edges(chain.edges or [], params, chain.at("edges"))


def from_object(matrix: Any, options: Options, location: Location) -> Entries:
    """Returns the entries of a NumPy, SciPy or pandas matrix, or of nested lists."""
    if hasattr(matrix, "to_csv"):
        written = replace(options, delimiter="comma", decimal="point", comments=False)
        return read_entries(matrix.to_csv().encode(), "matrix", written)
    options.allow_only(["layout"] if options.layout == "matrix" else [], "an array", location)
    if getattr(matrix, "dtype", object) != np.dtype(object):
        return from_array(matrix, location)
    return from_rows(from_python(matrix, location), Scope({}), location)


def matrix_spec(
    chain: schema.Matrix | schema.Graph, entries: Entries, params: Scope
) -> tuple[MatrixSpec, tuple[str, ...]]:
    """Returns the chain that these entries make under the keys of its kind, and notes on it."""
    if chain.labels is not None:
        if len(chain.labels) != entries.size:
            message = f"there are {len(chain.labels)} labels for {entries.size} states; give each state one"
            raise InputError(message, chain.at("labels"))
        entries = replace(entries, labels=check_labels(list(chain.labels), chain.at("labels")))
    is_walk = isinstance(chain, schema.Graph) or chain.normalize
    if isinstance(chain, schema.Graph):
        entries = entries if chain.directed else weights.undirected(entries)
    elif chain.transpose:
        entries = entries.transposed()
    are_rates = not is_walk and is_continuous(chain, entries)
    if teleport := _teleport(chain, entries, are_rates, params):
        entries = entries.with_loops(np.flatnonzero(teleport.dangling))
    if is_walk:
        matrix, notes = weights.random_walk(entries, chain.restrict is not None)
    else:
        matrix, notes = weights.generator(entries) if are_rates else weights.transition_matrix(entries)
    return replace(matrix, teleport=teleport), notes


def _teleport(chain: schema.Data, entries: Entries, are_rates: bool, params: Scope) -> Teleport | None:
    if chain.teleport is None:
        return None
    if chain.teleport.lower() in ("true", "false"):
        raise InputError("teleport is the probability of a jump; write `teleport: 0.15`, say", chain.teleport.location)
    chance = params.constant(chain.teleport)
    if not isinstance(chance.value, Fraction) or not (chance.value == 0 or _RAREST <= chance.value <= 1 - _RAREST):
        raise chance.refuse("teleport", "0, or a rational number from 1e-100 to below 1")
    if chance.value and are_rates:
        raise InputError(
            "teleport is a probability, but this matrix holds rates; add the jumps' rate to every entry instead",
            chain.at("teleport"),
        )
    dangling = np.bincount(entries.rows[entries.values != 0], minlength=entries.size) == 0
    return Teleport(chance.value, dangling) if chance.value else None


def is_continuous(chain: schema.Chain, entries: Entries | None) -> bool:
    """Returns whether time is continuous. A file may say that it holds rates, but the spec has the last word."""
    return chain.time == "continuous" if chain.time else entries is not None and entries.continuous_time


def from_rows(node: Any, params: Scope, location: Location) -> Entries:
    """Returns the entries of a matrix that is written row by row."""
    rows = [_row(row, params) for row in node] if isinstance(node, list) else _formula_rows(node, params)
    if not rows:
        raise InputError("the matrix has no rows; write [[0.9, 0.1], [0.5, 0.5]], say", location)
    for k, (cells, place) in enumerate(rows):
        if len(cells) != len(rows):
            message = f"row {k} has {len(cells)} entries, but there are {len(rows)} rows; make the matrix square"
            raise InputError(message, place)
    numbers = _numbers([cell for cells, _ in rows for cell in cells], params)
    lines = None if location.line is None else np.array([place.line for _, place in rows])
    return from_square(numbers, len(rows), location, lines)


def _row(node: Any, params: Scope) -> tuple[list[Any], Location]:
    return node if isinstance(node, Items) else params.formulas(node), node.location


def _formula_rows(text: Text, params: Scope) -> list[tuple[list[Any], Location]]:
    rows = params.value(text)
    cells = params.formulas(text)
    if isinstance(rows, Expr) or not rows or any(isinstance(row, Expr) for row in rows):
        raise InputError("rows must be a list of lists; write [[0.9, 0.1], [0.5, 0.5]], say", text.location)
    if len(cells) != len(rows) ** 2 or any(len(row) != len(rows) for row in rows):
        raise InputError(f"each of the {len(rows)} rows needs {len(rows)} entries; make it square", text.location)
    return [(cells[k : k + len(rows)], text.location) for k in range(0, len(cells), len(rows))]


def _edges(edges: list[list[Text]], params: Scope, location: Location) -> Entries:
    for edge in edges or [[]]:
        if len(edge) not in (2, 3):
            raise InputError("an edge is [u, v] or [u, v, weight]; write it so", edge[0].location if edge else location)
    numbers = _numbers([edge[2] if len(edge) == 3 else Text("1") for edge in edges], params)
    lines = None if location.line is None else np.array([edge[0].location.line for edge in edges])
    return from_ends([str(end) for edge in edges for end in edge[:2]], numbers, location, lines)


def _numbers(cells: list[Any], params: Scope) -> Numbers:
    values, written = zip(*(_number(cell, params) for cell in cells), strict=True)
    return Numbers(np.array(values), np.array(written, dtype=object))


def _number(cell: Any, params: Scope) -> tuple[float, str | Fraction | None]:
    """A plain decimal keeps its text, whose digits show how it was rounded."""
    if isinstance(cell, Text):
        if cell == "0" or (DECIMAL.fullmatch(cell) and sys.float_info.min <= abs(float(cell)) < math.inf):
            return float(cell), str(cell)
        cell = params.formula(cell)
    elif not isinstance(cell, Formula):
        raise InputError("an entry is a number or a formula; remove the brackets", cell.location)
    entry = as_constant(cell)
    if entry.value != 0 and not sys.float_info.min <= abs(float(entry)) < math.inf:
        raise InputError("a matrix entry must lie within a float's range; write the chain by its moves", cell.location)
    return float(entry), entry.value if isinstance(entry.value, Fraction) else None
