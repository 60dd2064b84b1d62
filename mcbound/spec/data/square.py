"""A table read as a square matrix, with labels along its top, its side, both or neither."""

import re
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.spec.data.entries import Entries, from_square
from mcbound.spec.data.numbers import MISSING, is_number
from mcbound.spec.data.settings import AmbiguousError
from mcbound.spec.data.table import Table
from mcbound.spec.data.totals import without_totals
from mcbound.spec.document import brief

WHOLE = re.compile(r"[-+]?\d{1,15}(\.0*)?|[-+]?\d(\.\d+)?[eE]\+\d\d")


def whole(label: str) -> int | None:
    """Returns the integer that a label spells, also as NumPy and R write it, or else None."""
    return int(value) if WHOLE.fullmatch(label) and (value := Decimal(label)) == int(value) else None


def tidy(label: str) -> str:
    """Returns a label such as 7.0 or 1e+05 as the integer in full, and any other as it is."""
    return str(number) if ("." in label or "+" in label[1:]) and (number := whole(label)) is not None else label


def check_labels(labels: list[str], location: Location) -> tuple[str, ...] | None:
    """Returns the labels, which must differ, or None if they only count from 0."""
    if len(set(labels)) < len(labels):
        ((label, _),) = Counter(labels).most_common(1)
        raise InputError(f"two states are labelled {brief(label)}; give each its own label", location)
    return None if all(label == str(k) for k, label in enumerate(labels)) else tuple(map(str, labels))


def _is_text(cells: list[str]) -> bool:
    sample = cells[:200]
    return 2 * sum(bool(cell) and not is_number(cell) for cell in sample) > len(sample)


def _are_labels(cells: list[str]) -> bool:
    """Text, or integers in order: what a row of a matrix is unlikely to be."""
    if not all(cells):
        return False
    if not all(map(is_number, cells)):
        return _is_text(cells) or len(set(cells)) == len(cells)
    numbers = [number for cell in cells if (number := whole(cell)) is not None]
    return len(numbers) == len(cells) and all(a < b for a, b in pairwise(numbers))


def _margins(table: Table) -> tuple[int, int]:
    """The number of label rows and of label columns. The shape decides, and the labels must bear it out."""
    height, width = table.cells.shape
    top, side = table.cells[0].tolist(), table.cells[:, 0].tolist()
    if top[0] in MISSING and height == width and not _is_text(top[1:]):
        return 0, 0  # The corner is an entry, which is refused as missing.
    if (given := table.options.header) is not None:
        if (extra := width - (height - given)) in (0, 1) and height > given:
            return int(given), extra
    elif height == width > 3 and top == side and [whole(cell) for cell in top] == list(range(width)):
        message = "the first row and column could be labels or entries; add `header: true` or `header: false`"
        raise AmbiguousError(message, table.at(0))
    elif height == width > 1 and not is_number(top[0]):
        if set(top[1:]) == set(side[1:]) or (_are_labels(top[1:]) and _are_labels(side[1:])):
            return 1, 1
    elif height == width + 1 and _are_labels(top) and not _is_text(side[1:]):
        return 1, 0
    elif width == height + 1 and _are_labels(side) and not _is_text(top[1:]):
        return 0, 1
    header, stub = _is_text(top[1:]) if given is None else given, _is_text(side[1:])
    if height == width and not given and (is_number(top[0]) or not (header or stub)):
        return 0, 0
    raise _not_square(table, header, stub)


def _not_square(table: Table, header: bool, stub: bool) -> InputError:
    """Returns the error for a table that is no square matrix, naming the state that lacks a row or a column."""
    height, width = table.cells.shape
    top, side = table.cells[0].tolist(), table.cells[:, 0].tolist()
    above, beside = set(top[1:]), set(side[1:])
    if header and stub and above & beside:
        for row in (row for row in range(1, height) if side[row] not in above):
            message = f"row {brief(side[row])} has no column; give every state a row and a column"
            return InputError(message, table.at(row))
        for label in (label for label in top[1:] if label not in beside):
            message = f"column {brief(label)} has no row; give every state a row and a column"
            return InputError(message, table.at(0))
    keys = "`source: NAME` and `target: NAME`" if header else "`weight: 3`, say, or `weight: none`"
    return InputError(
        f"the table has {height - header} rows of {width - stub} numbers; a matrix must be square, "
        f"and an edge list has two or three columns{f', or else needs {keys}' if width > 3 else ''}",
        table.at(0),
    )


def read_square(table: Table) -> Entries:
    """Returns the entries of a table that is a square matrix."""
    while len(table.cells) > 2 and all(_is_text(row[1:]) for row in table.cells[:2].tolist()):
        table = table.below(0)
    if table.heading and table.options.header is not False and _labels_columns(table):
        table = table.under_heading()
    if _is_text(last := table.cells[1:, -1].tolist()) and set(last) == set(table.cells[0, :-1]):
        table = replace(table, cells=np.roll(table.cells, 1, axis=1))  # The rows' labels are on the right.
    table = without_totals(table)
    header, stub = _margins(table)
    body = table.cells[header:, stub:]
    top = [tidy(cell) for cell in table.cells[0, stub:]] if header else None
    side = [tidy(cell) for cell in table.cells[header:, 0]] if stub else None
    notes = list(table.notes)
    for labels in filter(None, (top, side)):
        check_labels(labels, table.at(0))
    if top and side and set(top) == set(side):
        position = {label: k for k, label in enumerate(top)}
        body = body[:, [position[label] for label in side]]
    elif top and side:
        side = _choose_labels(top, side, table.at(0))
    elif (top or side) and all(map(is_number, top or side or ())):
        notes.append(f"Read the first {'row' if top else 'column'} of {table.file} as labels.")
    if np.any(blank := body == ""):
        body = np.where(blank, "0", body)
        notes.append(f"Read the empty cells of {table.file} as 0.")
    rows, names = table.below(header - 1), side or top or []
    entries = from_square(rows.parse(body), len(body), table.at(0), rows.lines)
    return replace(entries, labels=check_labels(names, table.at(0)), notes=tuple(notes))


def _labels_columns(table: Table) -> bool:
    """Whether the comment above the table is its header: it repeats the rows' labels, or none other can be."""
    height, width = len(table.cells), len(table.heading)
    if table.options.header and height in (width, width - 1) and all(map(is_number, table.cells[0, 1:])):
        return height == width - 1 or not np.array_equal(table.cells[0, 1:], table.cells[1:, 0])
    return height == width - 1 and set(table.heading[1:]) == set(table.cells[:, 0])


def _choose_labels(top: list[str], side: list[str], location: Location) -> list[str]:
    """Rows and columns with no label in common are matched by position, as in R's 1, 2 and V1, V2."""
    if shared := set(top) & set(side):
        stray = next(label for label in side if label not in shared)
        raise InputError(f"row {brief(stray)} has no column; label rows and columns alike", location)
    numbered = all(map(str.isdigit, side))
    return top if numbered and not all(re.fullmatch(r"[VX]\d+", label) for label in top) else side
