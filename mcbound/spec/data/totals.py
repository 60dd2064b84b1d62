"""Rows and columns of totals, known by their sums and not by their labels."""

from dataclasses import replace
from itertools import islice

import numpy as np

from mcbound.numerics.arrays import Floats
from mcbound.spec.data.numbers import MARKS, Cells, as_floats, is_number
from mcbound.spec.data.settings import AmbiguousError
from mcbound.spec.data.table import Table

ROUNDED = 0.02
"""How far, relatively, a total may be from the sum of entries that were rounded."""
EXACT = 1e-9
BEYOND_CHANCE = 20
"""Sums of smaller counts often agree by chance."""


def ask(table: Table, row: int, what: str = "this line holds the sums of the others") -> AmbiguousError:
    """Returns the refusal for what may be totals or data."""
    return AmbiguousError(f"{what}; add `totals: true` to leave totals out, or `totals: false`", table.at(row))


def is_total(values: Floats, place: int, tolerance: float = ROUNDED) -> bool:
    """Returns whether the value at this place is the sum of the others, of which there are at least two."""
    with np.errstate(all="ignore"):
        return len(values) > 2 and bool(abs(values.sum() - 2 * values[place]) <= tolerance * abs(values[place]))


def without_line(table: Table, row: int) -> Table:
    """Returns the table without a row of totals."""
    kept = slice(-1) if row == -1 else np.arange(len(table.cells)) != row
    return table.rows(kept).noting(f"Left out line {table.lines[row]} of {table.file}, which holds totals.")


def _sums(body: Cells, place: int, mark: str, tolerance: float = ROUNDED, slips: int = 0) -> bool:
    """Whether the row at this place sums the others. Where it meets a column of totals, the cell may be empty."""
    columns = [k for k in range(body.shape[1]) if body[place, k] or k != place % body.shape[1]]
    wrong = (k for k in columns if not is_total(as_floats(body[:, k], mark), place, tolerance))
    if next(islice(wrong, slips, None), None) is not None:
        return False
    return bool(np.any(as_floats(body[place], mark) > 0))


def _margins(cells: Cells) -> list[tuple[int, int]]:
    """The numbers of label rows and label columns that the text among the cells allows."""
    top, side = (any(cell and not is_number(cell) for cell in line[1:]) for line in (cells[0], cells[:, 0]))
    if is_number(cells[0, 0]):
        return [(top, side)]
    return list(dict.fromkeys([(top, side), (1, 1)] if cells[0, 0] and top != side else [(1, 1)]))


def without_totals(table: Table) -> Table:
    """Returns a matrix's table without the first or last row and column, where they are the sums of the rest."""
    if table.options.totals is False or min(table.cells.shape) < 2:
        return table
    margins = [(int(header), int(stub)) for header, stub in _margins(table.cells)]
    for header, stub in margins:
        body = table.cells[header:, stub:]
        for mark in [table.options.decimal] if table.options.decimal else MARKS:
            row, column = (next((k for k in (-1, 0) if _sums(part, k, mark)), None) for part in (body, body.T))
            if (row, column) != (None, None) and _are_totals(table, header, stub, row, column, mark):
                if table.options.totals and body.shape[0] == body.shape[1]:
                    row, column = (column if row is None else row), (row if column is None else column)
                return _without(table, header, stub, row, column)
    header, stub = margins[0]
    if not table.options.totals:
        body, mark = table.cells[header:, stub:], table.options.decimal or "point"
        if (header or stub) and len(body) == len(body.T) > 2:
            nearly = all(_sums(part, -1, mark, EXACT, slips=1) for part in (body, body.T))
            if nearly and _is_telling(as_floats(body.ravel(), mark)):
                raise ask(table, -1, "this line holds the sums of the others, in all but one column")
        return table
    excess = (len(table.cells) - header) - (table.cells.shape[1] - stub)
    return _without(table, header, stub, -1 if excess >= 0 else None, -1 if excess <= 0 else None)


def _is_telling(values: Floats) -> bool:
    """Whether these entries are varied enough that their sums would not agree by chance."""
    return len(np.unique(values)) > 3 and bool(values.max() >= BEYOND_CHANCE or np.any(values != np.floor(values)))


def _are_totals(table: Table, header: int, stub: int, row: int | None, column: int | None, mark: str) -> bool:
    """Whether a row or column that holds sums is surely totals. Where it may be a state's, a setting must say."""
    body = table.cells[header:, stub:]
    height, width = body.shape
    both = row is not None and column is not None
    if height != width and (both or height - (row is not None) != width - (column is not None)):
        return False
    if table.options.totals:
        return True
    values, labelled = as_floats(body.ravel(), mark).reshape(height, width), bool(header or stub)
    if any(np.allclose(values.sum(axis=axis), one, rtol=ROUNDED) for axis in (0, 1) for one in (1, 100)):
        return False  # Probabilities that already sum to 1 leave no room for totals.
    telling = _is_telling(values)
    if row is not None and column is not None:
        if telling and labelled and _sums(body, row, mark, EXACT) and _sums(body.T, column, mark, EXACT):
            return True
    elif telling and labelled and height != width:
        return True
    elif not telling and not (labelled and np.any((values != 0) & (values != 1))):
        return False
    if row is not None:
        raise ask(table, -1 if row else header)
    raise ask(table, 0, f"the {'last' if column else 'first'} column holds the sums of the others")


def _without(table: Table, header: int, stub: int, row: int | None, column: int | None) -> Table:
    if row is not None:
        table = without_line(table, row or header)
    if column is not None:
        table = replace(table, cells=np.delete(table.cells, column or stub, axis=1))
        table = table.noting(
            f"Left out the {'last' if column else 'first'} column of {table.file}, which holds totals."
        )
    return table


def among_edges(ends: Cells, values: Floats, table: Table) -> list[int]:
    """Returns the rows of totals: a last edge apart from the rest, or all the edges of a node that sums the others."""
    if table.options.totals is False:
        return []
    tail, head = ends[-1]
    involved = ((ends == tail) | (ends == head)).any(axis=1)
    alone = involved.sum() == 1
    rest = values[~involved].sum() if np.abs(values).max() < 1e300 else 0
    margins = [] if alone else [involved & (ends[:, k] != tail) for k in (0, 1)]
    summed = all(abs(values[part].sum() - rest) <= ROUNDED * rest for part in [*margins, -1])
    if summed and rest and np.sum(~involved) > 1 and (alone or tail == head):
        if table.options.totals is None:
            raise ask(table, -1)
        return [int(row) for row in np.flatnonzero(involved)]
    return [len(ends) - 1] if table.options.totals else []
