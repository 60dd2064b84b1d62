"""A table read as a list of edges: its header, the columns of the two ends, and the weight."""

import re
from dataclasses import replace

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.spec.data import totals
from mcbound.spec.data.attributes import are_attributes, attributes
from mcbound.spec.data.entries import Entries
from mcbound.spec.data.nodes import from_table, weight_attribute
from mcbound.spec.data.numbers import MISSING, Cells, Numbers, is_number
from mcbound.spec.data.settings import AmbiguousError
from mcbound.spec.data.square import whole
from mcbound.spec.data.table import Table
from mcbound.spec.document import Text, brief, suggest

TAILS = {"source", "src", "from", "node1", "fromnodeid", "origin"}
HEADS = {"target", "dst", "to", "node2", "tonodeid", "destination", "dest"}
WEIGHTS = {"weight", "prob", "probability", "rate", "count", "value", "freq", "w", "p", "n"}
SAMPLE = 1000
"""How many rows show what a column holds."""


def _called(header: list[str], names: set[str]) -> list[int]:
    return [k for k, cell in enumerate(header) if re.sub(r"[\W_]", "", cell.lower()) in names]


def _named_ends(header: list[str]) -> list[int] | None:
    tail, head = _called(header, TAILS), _called(header, HEADS)
    return tail + head if len(tail) == len(head) == 1 else None


def _are_nodes(cells: Cells) -> bool:
    return all(whole(end) is not None or not is_number(end) for end in cells[:SAMPLE].flat)


def names_its_ends(table: Table) -> bool:
    """Returns whether a header names the two ends, in words that are not the labels of a matrix's states."""
    top = table.cells[0].tolist()
    ends = (None if table.options.header is False else _named_ends(top)) or _named_ends(list(table.heading))
    if ends is None or (len(table.cells) == len(top) > 2 and set(top[1:]) == set(table.cells[1:, 0])):
        return False
    return _are_nodes(table.cells[1:, ends])


def could_be_edges(table: Table) -> bool:
    """Returns whether there are two or three columns, of which the first two hold names or integers."""
    ends = table.cells[:, :2]
    return table.cells.shape[1] in (2, 3) and _are_nodes(ends) and (len(ends) > 4 or all(ends.flat))


def _are_placeholders(header: list[str]) -> bool:
    """Names that only number the columns, as V1, V2, V3 do."""
    stem = header[0].rstrip("01")
    return any(header == [f"{stem}{k + first}" for k in range(len(header))] for first in (0, 1))


def without_index(table: Table) -> Table:
    """Returns an edge list without the row names that R and pandas put under an empty corner."""
    height, width = table.cells.shape
    rest = replace(table, cells=table.cells[:, 1:], options=replace(table.options, header=True), heading=())
    if table.cells[0, 0] or table.options.header is False or width < 3:
        return table
    header, index = rest.cells[0].tolist(), table.cells[1:, 0].tolist()
    if any(map(is_number, header)) and not (_are_placeholders(header) and table.delimiter != " "):
        return table
    if table.options.layout == "edges":
        return rest
    numbered = all(map(str.isdigit, index)) and set(index).isdisjoint(header[1:]) != _are_placeholders(header)
    numbered = numbered or any(index == list(map(str, range(k, k + height - 1))) for k in (0, 1))
    return rest if height > width and numbered and could_be_edges(rest) else table


def _has_header(table: Table) -> bool:
    """Words above numbers are a header. So are the usual names for the ends, unless they are nodes too."""
    first, rest = table.cells[0].tolist(), table.cells[1:]
    options, named = table.options, _named_ends(first)
    if options.header is not None:
        return options.header
    if any(name in first and not name.isdigit() for name in (options.source, options.target, options.weight) if name):
        return True
    if are_attributes(first[-1]) or not len(rest):
        return named is not None
    ends = named or [0, 1]
    words = {k for k, cell in enumerate(first) if cell and cell not in MISSING and not is_number(cell)}
    if not words and not _are_placeholders(first):
        return False
    apart = not any(np.any(rest[:, ends] == first[k]) for k in ends)
    numeric = [is_number(end) for end in rest[:SAMPLE, ends].flat if end and end not in MISSING]
    # pandas numbers columns that have no names, and would have written a weight of 2 as 2.0.
    if not words and (any(numeric) or not apart):
        if len(first) < 3 or table.delimiter == " " or not all("." in cell for cell in rest[:SAMPLE, 2]):
            return False
        raise _header_or_edge(table, ends)
    if not words:
        return True
    if not words >= set(ends) or not (named or apart):
        return False
    if words > set(ends) or (apart and (named or all(numeric))):
        return True
    # pandas calls a column with no name 0.
    if named or first[2:] in ([], ["0"]):
        raise _header_or_edge(table, ends)
    return False


def _header_or_edge(table: Table, ends: list[int]) -> AmbiguousError:
    tail, head = map(brief, table.cells[0, ends])
    message = f"this line could be a header, or an edge from {tail} to {head}; add `header: true` or `header: false`"
    return AmbiguousError(message, table.at(0))


def _split_header(table: Table) -> tuple[list[str], Table]:
    """The names of the columns, which are empty without a header, and the edges."""
    options, first = table.options, table.cells[0].tolist()
    asked = {name for name in (options.source, options.target, options.weight) if name and not name.isdigit()}
    if table.heading and options.header is not False and not (_named_ends(first) or asked & set(first)):
        heading = list(table.heading)
        if _named_ends(heading) or asked & set(heading) or (options.header and any(map(is_number, first))):
            return heading, table
    if not _has_header(table):
        return [""] * len(first), table
    if len(table.cells) == 1:
        raise InputError("the file lists no edges; check that it was saved", table.at(0))
    return first, table.below(0)


def _column(header: list[str], name: Text) -> int:
    """A column by its name, or else by its number from 1."""
    for names in (header, [str(k + 1) for k in range(len(header))]):
        if names.count(name) == 1:
            return names.index(name)
    remedy = suggest(name, filter(None, header)) if any(header) else f"give its number, from 1 to {len(header)}"
    raise InputError(f"no one column is named {brief(name)}; {remedy}", name.location)


def _end_columns(header: list[str], table: Table, top: Location) -> list[int]:
    options = table.options
    if given := [_column(header, name) for name in (options.source, options.target) if name]:
        if len(set(given)) < 2:
            raise InputError("the two ends need two columns; give both `source: NAME` and `target: NAME`", top)
        return given
    if named := _named_ends(header):
        return named
    if len(header) > 3 and not options.weight:
        remedy = "`source: NAME` and `target: NAME`" if any(header) else "`weight: 3`, say, or `weight: none`"
        raise InputError(f"the lines have {len(header)} cells, and an edge is `u v` or `u v weight`; add {remedy}", top)
    return [k for k, name in enumerate(header) if name != options.weight or len(header) == 2][:2]


def _weight_column(header: list[str], ends: list[int], table: Table, top: Location) -> int | None:
    """The column that is named as the weight, or the third of three that have no names. No other is guessed."""
    if name := table.options.weight:
        if name not in header and name.lower() == "none":
            return None
        if (column := _column(header, name)) in ends:
            raise InputError(f"column {brief(name)} holds nodes; add `source: NAME` and `target: NAME`", top)
        return column
    others = [k for k in range(len(header)) if k not in ends]
    if not any(header) or _are_placeholders(header):
        if len(others) < 2:
            return others[0] if others else None
        raise AmbiguousError("several columns could be the weight; add `weight: 3`, say, or `weight: none`", top)
    named = [k for k in _called(header, {"weight"}) or _called(header, WEIGHTS) if k in others]
    if len(named) == 1:
        return named[0]
    indexes = _called(header, {"id"}) + [k for k in others if k < min(ends) and not header[k]]
    numeric = named or [k for k in others if k not in indexes and any(map(is_number, table.cells[:SAMPLE, k]))]
    if not numeric:
        return None
    names = " or ".join(brief(header[k]) for k in numeric[:5])
    raise AmbiguousError(
        f"column {names} may or may not be the weight of the edge from {brief(header[ends[0]])} to "
        f"{brief(header[ends[1]])}; add `weight: {header[numeric[0]] or numeric[0] + 1}` or `weight: none`",
        top,
    )


def _attribute_weights(table: Table) -> tuple[Numbers, Table]:
    """The weights in a last column of dicts. As in NetworkX, an edge that has none weighs 1."""
    cells = table.cells[:, -1].tolist()
    for row in (row for row, cell in enumerate(cells) if not (cell.startswith("{") and cell.endswith("}"))):
        raise InputError("this edge's attributes are not a dict, as the others' are; complete it", table.at(row))
    dicts = {cell: attributes(cell) for cell in set(cells)}
    names = {name for found in dicts.values() for name in found}
    name = weight_attribute(names, table.options)
    numeric = sorted({key for found in dicts.values() for key, value in found.items() if is_number(value)})
    if name and name not in names and numeric:
        table = table.noting(f"No edge has a 'weight', so each weighs 1; to weigh them, add `weight: {numeric[0]}`.")
    weights = np.array([dicts[cell].get(name, "1") if name else "1" for cell in cells], dtype=object)
    return replace(table, options=replace(table.options, decimal="point")).parse(weights), table


def read_edges(table: Table) -> Entries:
    """Returns the entries of a table that lists one edge a line."""
    top = table.at(0)
    if table.cells.shape[1] < 2:
        raise InputError("the lines have one cell each, and an edge is `u v` or `u v weight`; add the ends", top)
    header, table = _split_header(table)
    columns = _end_columns(header, table, top)
    ends, last = table.cells[:, columns], len(header) - 1
    if last not in columns and are_attributes(table.cells[0, last]) and not _weighs(header, table.options.weight):
        numbers, table = _attribute_weights(table)
    elif (weight := _weight_column(header, columns, table, top)) is None:
        numbers = Numbers(np.ones(len(ends)))
    else:
        numbers = table.numbers(weight)
    if rows := totals.among_edges(ends, numbers.values, table):
        kept = ~np.isin(np.arange(len(ends)), rows)
        if not kept.any():
            raise InputError("the file lists only totals; remove 'totals'", top)
        table = table.rows(kept).noting(f"Left out the totals in {table.file} ({len(rows)} of its lines).")
        ends, numbers = ends[kept], numbers[kept]
    entries = from_table(ends, numbers, table)
    return replace(entries, notes=table.notes + entries.notes)


def _weighs(header: list[str], name: Text | None) -> bool:
    return name in header if name else bool(_called(header, WEIGHTS))
