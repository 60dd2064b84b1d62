"""The ends of edges, as states in order with their labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, filterfalse, islice
from typing import Any

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.numerics.arrays import Ints
from mcbound.spec.data.entries import Entries, check_shape
from mcbound.spec.data.numbers import MISSING, Cells, Numbers, is_number, parse_numbers
from mcbound.spec.data.settings import AmbiguousError, Options
from mcbound.spec.data.square import check_labels, tidy, whole
from mcbound.spec.data.table import Table
from mcbound.spec.document import brief, suggest

SCIENTIFIC = re.compile(r"\d\.(\d{5,})[eE]\+(\d+)")


def from_ends(ends: list[str], numbers: Numbers, location: Location, lines: Ints | None) -> Entries:
    """Returns the entries for edges whose two ends are listed in turn."""
    labels, states = _plain_integers(ends) or _names(ends, location, lines)
    rows, columns = states.reshape(-1, 2).T
    entries = Entries(len(labels), rows, columns, numbers, location, "edges", lines)
    notes = tuple(
        f"{brief(one)} and {brief(other)} are different nodes; if they are one, spell them alike."
        for one, other in islice(_lookalikes(labels), 1)
    )
    return replace(entries, labels=check_labels(labels, location), notes=notes)


def from_table(ends: Cells, numbers: Numbers, table: Table) -> Entries:
    """Returns the entries for a table's two columns of ends, none of which may be missing or look mistyped."""
    uses = Counter(ends.flat)

    def at(node: str) -> Location:
        return table.at(np.argmax((ends == node).any(axis=1)))

    if "" in uses:
        raise InputError("this edge lacks an end; write `u v` or `u v weight`, or delete the line", at(""))
    for node, doubt in () if table.options.verbatim else _doubtful(uses, table.text):
        raise AmbiguousError(f"{brief(node)} {doubt}; correct it or, if it is a node, add `verbatim: true`", at(node))
    tail, head = ends[0]
    if table.options.header is None and head == str(len(ends) - 1) and uses[head] == 1 + (tail == head):
        others = len(uses) - 1 - (tail != head and uses[tail] == 1)
        if tail == str(others):
            message = "this line may count the nodes and edges; add `header: true` to skip it, or `header: false`"
            raise AmbiguousError(message, table.at(0))
    return from_ends(ends.ravel().tolist(), numbers, Location(table.file), table.lines)


def _doubtful(uses: Counter[str], text: str) -> Iterator[tuple[str, str]]:
    """The names that are more likely gaps or slips than nodes, each with the reason."""
    names = list(islice((node for node in filterfalse(str.isdigit, uses) if not is_number(node)), len(MISSING) + 1))
    for mark in sorted(uses.keys() & MISSING):
        # R quotes a name, and never its NA.
        if text.count(f'"{mark}"') < uses[mark] or set(names) <= MISSING:
            yield mark, "marks a missing value"
    if len(names) == 1 and len(uses) > 3 and (uses[names[0]] == 1 or not names[0][0].isalpha()):
        yield names[0], "is the only node that is not a number"
    for pair in _lookalikes(uses) if names else ():
        rare, usual = sorted(pair, key=uses.__getitem__)
        if uses[rare] == 1 and len(usual) > 2:
            yield rare, f"appears once, and looks like {brief(usual)}"


def _plain_integers(ends: list[str]) -> tuple[list[str], Ints] | None:
    """What `_names` gives, several times faster, where no node is spelled like 007."""
    try:
        integers = np.fromiter(map(int, ends), np.int64, len(ends))
    except (ValueError, OverflowError):
        return None
    nodes, states, counts = np.unique(integers, return_inverse=True, return_counts=True)
    labels = list(map(str, nodes.tolist()))
    return (labels, states) if counts @ list(map(len, labels)) == sum(map(len, ends)) else None


def _names(ends: list[str], location: Location, lines: Ints | None) -> tuple[list[str], Ints]:
    """Nodes that are all integers are put in order, and 7.0 is 7. Others stay in order of first appearance."""
    spelled = {node: tidy(node) if "+" in node else node for node in dict.fromkeys(ends)}
    if all(whole(node) is not None for node in spelled):
        spelled = {node: tidy(node) for node in sorted(spelled, key=float)}
    for node in spelled:
        if "+" in node and (found := SCIENTIFIC.fullmatch(node)) and len(found[1]) < int(found[2]):
            place = location if lines is None else Location(location.file, int(lines[ends.index(node) // 2]))
            raise InputError(f"the node {brief(node)} has lost its last digits; save the nodes in full", place)
    states = dict(zip(dict.fromkeys(spelled.values()), count()))
    index = {node: states[label] for node, label in spelled.items()}
    return list(states), np.fromiter(map(index.__getitem__, ends), np.int64, len(ends))


def _lookalikes(nodes: Iterable[str]) -> Iterator[tuple[str, str]]:
    """A name typed two ways splits a node in two, which no later check would notice."""
    seen: dict[str, str] = {}
    for node in filterfalse(str.isdigit, nodes):
        first = seen.setdefault(unicodedata.normalize("NFKC", node).casefold().rstrip("."), node)
        if first != node:
            yield first, node


def weight_attribute(names: set[str], options: Options) -> str | None:
    """Returns the attribute that weighs the edges, of those that they have, or None for equal weights."""
    if options.weight is None or options.weight in names:
        return options.weight or "weight"
    if options.weight.lower() != "none":
        message = f"no edge has the attribute {brief(options.weight)}; {suggest(options.weight, sorted(names))}"
        raise InputError(message, options.weight.location)
    return None


def from_networkx(graph: Any, options: Options, location: Location) -> Entries:
    """Returns the entries for a NetworkX graph."""
    options.allow_only(["weight"], "a NetworkX graph", location)
    index = dict(zip(graph, count()))
    edges = list(graph.edges(data=True))
    check_shape((len(index), len(index)), len(edges), location)
    rows, columns = (np.array([index[edge[end]] for edge in edges], dtype=np.int64) for end in (0, 1))
    name = weight_attribute({str(key) for edge in edges for key in edge[2]}, options)
    weights = np.array([str(edge[2].get(name, 1)) for edge in edges], dtype=object)
    numbers = parse_numbers(weights, lambda _: location, "point")
    labels = check_labels(list(map(str, graph)), location)
    return Entries(len(index), rows, columns, numbers, location, "edges", labels=labels)
