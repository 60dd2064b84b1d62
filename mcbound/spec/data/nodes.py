"""The ends of edges, as states in order with their labels."""

import re
import unicodedata
from dataclasses import replace
from itertools import count, filterfalse
from typing import Any

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.numerics.arrays import Ints
from mcbound.spec.data.entries import Entries, check_shape
from mcbound.spec.data.numbers import Numbers, parse_numbers
from mcbound.spec.data.options import Options
from mcbound.spec.data.square import check_labels, tidy, whole
from mcbound.spec.document import brief, suggest

SCIENTIFIC = re.compile(r"\d\.(\d{5,})[eE]\+(\d+)")


def from_ends(ends: list[str], numbers: Numbers, location: Location, lines: Ints | None) -> Entries:
    """Returns the entries for edges whose two ends are listed in turn."""
    labels, states = _plain_integers(ends) or _names(ends, location, lines)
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


def _lookalikes(nodes: list[str]) -> tuple[str, ...]:
    """A name typed two ways splits a node in two, which no later check would notice."""
    seen: dict[str, str] = {}
    for node in filterfalse(str.isdigit, nodes):
        first = seen.setdefault(unicodedata.normalize("NFKC", node).casefold().rstrip("."), node)
        if first != node:
            return (f"{brief(first)} and {brief(node)} are different nodes; if they are one, spell them alike.",)
    return ()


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
