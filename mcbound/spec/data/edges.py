"""Lists of edges: in a table, in a model checker's .tra file, or in a NetworkX graph."""

import re
import unicodedata
from dataclasses import replace
from itertools import count, filterfalse
from typing import Any

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.numerics.arrays import Ints
from mcbound.spec.data.entries import Entries, check_shape
from mcbound.spec.data.numbers import Cells, Numbers, is_number, parse_numbers
from mcbound.spec.data.square import check_labels, tidy, whole
from mcbound.spec.data.table import Table, content_lines
from mcbound.spec.document import brief

TAILS = {"source", "src", "from", "node1", "fromnodeid", "origin"}
HEADS = {"target", "dst", "to", "node2", "tonodeid", "destination", "dest"}
WEIGHTS = {"weight", "prob", "probability", "rate", "count", "value", "freq", "w", "p", "n"}


def without_attributes(text: str) -> str:
    """NetworkX ends each line with a dict, of which only the weight counts."""

    def weight(attributes: re.Match[str]) -> str:
        found = re.search(r"'weight': (?:np\.\w+\()?([^,)}]+)", attributes[0])
        return found[1] if found else "1"

    return re.sub(r"\{(?:'[^{}\n]*)?\}(?=\r?$)", weight, text, flags=re.M) if "{" in text else text


def named_columns(table: Table) -> list[int] | None:
    """The columns of the two ends and of any weight, if the header names them."""
    header = [re.sub(r"[\W_]", "", cell.lower()) for cell in table.cells[0]]
    tail, head, weight = ([k for k, h in enumerate(header) if h in names] for names in (TAILS, HEADS, WEIGHTS))
    if len(tail) != 1 or len(head) != 1:
        return None
    ends = table.cells[1:, tail + head]
    if table.cells[0, tail[0]] in table.cells[1:, 0] or not _are_nodes(ends[(ends != "").all(axis=1)]):
        return None  # These words label the states of a matrix.
    others = [k for k, name in enumerate(header) if name and name != "id" and k not in tail + head]
    if "weight" in header:
        weight = [header.index("weight")]
    elif not weight:
        weight = [k for k in others if is_number(table.cells[-1, k])]
    if len(weight) > 1:
        raise InputError("several columns could be the weight; name the right one 'weight'", table.at(0))
    return tail + head + weight


def _are_nodes(cells: Cells) -> bool:
    return all(end and (whole(end) is not None or not is_number(end)) for end in cells[:1000].flat)


def could_be_edges(table: Table) -> bool:
    """Two or three columns, of which the first two hold names or integers."""
    return table.cells.shape[1] in (2, 3) and _are_nodes(table.cells[:, :2])


def without_index(table: Table) -> Table:
    """R and pandas number an edge list's lines, under an empty corner."""
    height, width = table.cells.shape
    rest = replace(table, cells=table.cells[:, 1:])
    if table.cells[0, 0] or height <= width or not could_be_edges(rest):
        return table
    if not any(table.cells[1:, 0].tolist() == list(map(str, range(k, k + height - 1))) for k in (0, 1)):
        return table
    return rest if named_columns(rest) else rest.below(0)


def _has_header(table: Table) -> bool:
    """Words that name no node, above numbers. A first line of two other names is an edge like the rest."""
    first, rest = table.cells[0].tolist(), table.cells[1:]
    if not len(rest) or not all(first) or any(map(is_number, first)) or np.any(rest[:, :2] == first[0]):
        return False
    return len(first) == 3 or all(map(is_number, rest[:1000].flat))


def read_edges(table: Table) -> Entries:
    width = table.cells.shape[1]
    columns = named_columns(table)
    if columns is None and width not in (2, 3):
        raise InputError(f"the lines have {width} cells; an edge is `u v` or `u v weight`", table.at(0))
    if columns or _has_header(table):
        if len(table.cells) == 1:
            raise InputError("the file lists no edges; check that it was saved", table.at(0))
        table = table.below(0)
    columns = columns or list(range(width))
    ends = table.cells[:, columns[:2]]
    for row in np.flatnonzero((ends == "").any(axis=1))[:1]:
        raise InputError("this edge lacks an end; write `u v` or `u v weight`", table.at(row))
    numbers = table.numbers(columns[2]) if len(columns) == 3 else Numbers(np.ones(len(ends)))
    entries = from_ends(ends.ravel().tolist(), numbers, Location(table.file), table.lines)
    if (
        ends[0, 1] == str(len(ends) - 1)
        and ends[0, 1] not in (others := set(ends[1:].flat))
        and ends[0, 0] == str(len(others))
    ):
        message = "this line may count the nodes and edges; delete it, or move it down if it is an edge"
        raise InputError(message, table.at(0))
    return replace(entries, notes=table.notes + entries.notes)


def from_ends(ends: list[str], numbers: Numbers, location: Location, lines: Ints | None) -> Entries:
    labels, states = _plain_integers(ends) or _names(ends, location)
    rows, columns = states.reshape(-1, 2).T
    entries = Entries(len(labels), rows, columns, numbers, location, "edges", lines)
    return replace(entries, labels=check_labels(labels, location), notes=_lookalikes(labels))


def _plain_integers(ends: list[str]) -> tuple[list[str], Ints] | None:
    """What `_names` gives, several times faster, where no node is spelled like 007."""
    try:
        integers = np.fromiter(map(int, ends), np.int64, len(ends))
    except (ValueError, OverflowError):
        return None
    nodes, states, counts = np.unique(integers, return_inverse=True, return_counts=True)
    labels = list(map(str, nodes.tolist()))
    return (labels, states) if counts @ list(map(len, labels)) == sum(map(len, ends)) else None


def _names(ends: list[str], location: Location) -> tuple[list[str], Ints]:
    """Nodes that are all integers are put in order; others stay in order of first appearance."""
    labels = nodes = list(dict.fromkeys(ends))
    if all(whole(node) is not None for node in nodes):
        nodes.sort(key=float)
        labels = list(map(tidy, nodes))
        if len(set(labels)) < len(labels):
            node = next(node for node in nodes if tidy(node) != node)
            raise InputError(f"node numbers are spelled two ways, as in {brief(node)}; use one", location)
    index = dict(zip(nodes, count()))
    return labels, np.fromiter(map(index.__getitem__, ends), np.int64, len(ends))


def _lookalikes(nodes: list[str]) -> tuple[str, ...]:
    """A name typed two ways splits a node in two, which no later check would notice."""
    seen: dict[str, str] = {}
    for node in filterfalse(str.isdigit, nodes):
        first = seen.setdefault(unicodedata.normalize("NFKC", node).casefold().rstrip("."), node)
        if first != node:
            return (f"{brief(first)} and {brief(node)} are different nodes; if they are one, spell them alike.",)
    return ()


def read_transitions(text: str, file: str) -> Entries:
    """PRISM starts with `states transitions`, Storm with `dtmc` or `ctmc`, and MRMC with `STATES n`."""
    lines, numbers = content_lines(text, file)
    words, top = lines[0].lower().split(), Location(file, int(numbers[0]))
    is_mrmc = words[:1] == ["states"] and len(lines) > 1
    counts = (words[1:] + lines[1].split()[1:]) if is_mrmc else words
    counted = len(counts) == 2 and all(re.fullmatch(r"\d{1,18}", word) for word in counts)
    if not counted and words not in (["dtmc"], ["ctmc"]):
        raise InputError(
            "a Markov chain's .tra file starts with `STATES TRANSITIONS`, `dtmc` or `ctmc`; "
            "export a DTMC or CTMC, not an MDP",
            top,
        )
    rows = [line.split()[:3] for line in lines[1 + is_mrmc :]]
    numbers = numbers[1 + is_mrmc :]
    if not rows or (counted and len(rows) != int(counts[1])):
        raise InputError(f"the file lists {len(rows)} transitions, not what it declares; export it again", top)
    for k in (k for k, row in enumerate(rows) if len(row) < 3):
        raise InputError("a transition is `from to probability`; complete it", Location(file, int(numbers[k])))
    table = Table(file, np.array(rows, dtype=object), numbers)
    ends = np.stack([table.numbers(0).values, table.numbers(1).values]) - is_mrmc
    size = int(counts[0]) if counted else int(ends.max()) + 1
    for k in np.flatnonzero(((ends < 0) | (ends >= size) | (ends % 1 != 0)).any(axis=0))[:1]:
        states = f"{int(is_mrmc)} to {size - 1 + is_mrmc}"
        raise InputError(f"the states are {states}; correct this transition", table.at(k))
    check_shape((size, size), len(rows), top)
    tails, heads = ends.astype(np.int64)
    rates = words == ["ctmc"] or bool(re.match(r"#.*\(CTMC\)", text))
    return Entries(size, tails, heads, table.numbers(2), top, "sparse", numbers, continuous_time=rates)


def from_networkx(graph: Any, location: Location) -> Entries:
    index = dict(zip(graph, count()))
    edges = list(graph.edges(data="weight", default=1))
    check_shape((len(index), len(index)), len(edges), location)
    rows, columns = (np.array([index[edge[end]] for edge in edges], dtype=np.int64) for end in (0, 1))
    numbers = parse_numbers(np.array([str(edge[2]) for edge in edges], dtype=object), lambda _: location)
    labels = check_labels(list(map(str, graph)), location)
    return Entries(len(index), rows, columns, numbers, location, "edges", labels=labels)
