"""Columns of a table, as data for a param."""

from collections.abc import Sequence

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.spec.data import totals
from mcbound.spec.data.lines import all_lines
from mcbound.spec.data.numbers import MISSING, Numbers, is_number
from mcbound.spec.data.settings import AmbiguousError
from mcbound.spec.data.table import MARGIN, Table
from mcbound.spec.document import Text, brief, suggest

MAX_VALUES = 600_000
"""The numbers that one param may take from a file."""


def read_columns(table: Table, names: Sequence[Text]) -> tuple[list[Numbers], tuple[str, ...]]:
    """Returns the numbers in the columns of these names, or with none in the only column, and notes on them."""
    tops, columns = zip(*([_named_column(table, name) for name in names] or [_only_column(table)]), strict=True)
    data = table.below(top := max(tops))
    if not len(data.cells):
        raise InputError("the column has no values; check that the file was saved", table.at(0))
    if (count := len(data.cells) * len(columns)) > MAX_VALUES:
        raise InputError(f"a param holds at most {MAX_VALUES:,} values, not {count:,}; use less data", table.at(0))
    _check_gaps(data, int(table.lines[top]) if top >= 0 else 0)
    if table.options.totals or (table.options.totals is None and _has_totals(data, columns)):
        data = totals.without_line(data, -1)
    return [data.numbers(column) for column in columns], data.notes


def _has_totals(data: Table, columns: Sequence[int]) -> bool:
    """One column that shows the last line to be a total settles it for the others."""
    doubts = []
    for column in columns:
        try:
            if _ends_in_total(data, column):
                return True
        except AmbiguousError as doubt:
            doubts.append(doubt)
    if doubts:
        raise doubts[0]
    return False


def _only_column(table: Table) -> tuple[int, int]:
    """The header's row, or -1 without one, and the column."""
    if (width := table.cells.shape[1]) > 1:
        commas = ", or `decimal: comma` for decimal commas" if (table.delimiter, width) == (",", 2) else ""
        raise InputError(
            f"the table has {width} columns; add `column: NAME` or `columns: [NAME, ...]`{commas}", table.at(0)
        )
    first, *rest = table.cells[:, 0].tolist()
    if table.options.header is not None:
        return table.options.header - 1, 0
    # pandas calls a column with no name 0, and would have written the value as 0.0.
    if first in MISSING or (first == "0" and len(rest) > 1 and all("." in cell for cell in rest)):
        meaning = "a value" if first == "0" else "a missing value"
        remedy = "`header: true` or `header: false`" if first == "0" else "`header: true`, or fill the value in"
        raise AmbiguousError(f"{brief(first)} could be the column's name or {meaning}; add {remedy}", table.at(0))
    return -is_number(first), 0


def _named_column(table: Table, name: Text) -> tuple[int, int]:
    header = table.cells[0].tolist()
    if table.options.header is not False:
        for row, cells in enumerate(table.cells[:MARGIN].tolist()):
            if cells.count(name) > 1:
                raise InputError(f"two columns are named {brief(name)}; rename one", table.at(row))
            if name in cells:
                return row, cells.index(name)
            if any(map(is_number, cells)):
                break
        if table.heading.count(name) == 1:
            return -1, table.heading.index(name)
    elif name in (places := [str(k + 1) for k in range(len(header))]):
        return -1, places.index(name)
    unnamed = table.options.header is False or all(map(is_number, header))
    remedy = "with `header: false`, give its number from 1" if unnamed else suggest(name, filter(None, header))
    raise InputError(f"{table.file} has no column {brief(name)}; {remedy}", name.location)


def _check_gaps(data: Table, header_line: int) -> None:
    """Writers leave a row of missing values as "" or bare delimiters, or in a lone column as an empty line."""
    lone = data.cells.shape[1] == 1
    double_spaced = len(data.lines) > 2 and np.all(np.diff(data.lines) > 1)
    start, end = header_line or int(data.lines[0]), int(data.lines[-1])
    for number, line in enumerate(all_lines(data.text, data.file), 1):
        if line.strip(' \t,;"') or number < header_line:
            continue
        inside = start < number < end
        if (lone and line.strip() == '""') or (inside and (line.strip(" ") or (lone and not double_spaced))):
            message = "this line is empty, so a value is missing; fill it in, or delete the line"
            raise InputError(message, Location(data.file, number))


def _ends_in_total(data: Table, column: int) -> bool:
    """Whether the last value is surely the sum of the rest: another cell of its row breaks its column's pattern."""
    values = data.numbers(column).values
    if len(values) < 3:
        return False
    others = [data.cells[-MARGIN:, k].tolist() for k in range(data.cells.shape[1]) if k != column]
    marked = any(
        (not last and all(above)) or (not is_number(last) and all(map(is_number, above))) for *above, last in others
    )
    labelled = any(not is_number(cells[-1]) for cells in others)
    whole = not np.any(values % 1)
    if marked and np.isclose(values[-1], values[:-1].mean(), rtol=totals.EXACT if whole else 1e-3):
        raise totals.ask(data, -1, "this line holds the mean of the others")
    if not totals.is_total(values, -1, totals.EXACT if whole else totals.ROUNDED if marked or labelled else 1e-3):
        return False
    terms = np.count_nonzero(values[:-1])
    if marked and terms > 1 and values[-1] >= totals.BEYOND_CHANCE:
        return True
    if marked or (values[-1] and (terms > 2 or values[-1] >= totals.BEYOND_CHANCE or (labelled and values[-1] != 1))):
        raise totals.ask(data, -1)
    return False
