"""Delimited text as a rectangle of cells, without its comments, titles and empty margins."""

import csv
import unicodedata
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.numerics.arrays import Ints
from mcbound.spec.data.lines import MAX_CELLS, SAMPLE, Lines, split, table_lines, too_large
from mcbound.spec.data.numbers import MISSING, Cells, Numbers, is_number, parse_numbers
from mcbound.spec.data.printed import bracketed_rows, unwrapped
from mcbound.spec.data.settings import Options

MARGIN = 8
"""How many lines at each end may be titles or footnotes."""
MOST_SHARED = 20_000
"""How many distinct cells are remembered, so that equal ones in a wide table can be one string in memory."""


@dataclass(frozen=True)
class Table:
    """The cells of a file, with the line of each row and the options that say how to read them."""

    file: str
    cells: Cells
    lines: Ints
    options: Options
    notes: tuple[str, ...] = ()
    text: str = ""
    delimiter: str = " "
    heading: tuple[str, ...] = ()
    """The cells of the comment just above the table, if it has one for each column."""

    def at(self, row: Any) -> Location:
        """Returns the place of a row."""
        return Location(self.file, int(self.lines[row]))

    def rows(self, index: Any) -> "Table":
        """Returns the table of these rows."""
        return replace(self, cells=self.cells[index], lines=self.lines[index])

    def below(self, row: int) -> "Table":
        """Returns the table of the rows below this one."""
        return self.rows(slice(row + 1, None))

    def under_heading(self) -> "Table":
        """Returns the table with the comment above it as its first row."""
        cells = np.vstack([np.array(self.heading, dtype=object), self.cells])
        return replace(self, cells=cells, lines=np.append(self.lines[0] - 1, self.lines), heading=())

    def noting(self, note: str) -> "Table":
        """Returns the table with one more note."""
        return replace(self, notes=(*self.notes, note))

    def parse(self, cells: Cells) -> Numbers:
        """Returns the numbers in some of the columns, given as one row of cells for each row of the table."""
        width = cells.size // max(len(cells), 1)
        return parse_numbers(cells.ravel(), lambda k: self.at(k // width), self.options.decimal, self.delimiter == ";")

    def numbers(self, column: int) -> Numbers:
        """Returns the numbers in a column."""
        return self.parse(self.cells[:, column])


def read_table(text: str, file: str, options: Options) -> Table:
    """Returns the table in a file's text."""
    text = unicodedata.normalize("NFC", text)
    if rows := bracketed_rows(text, file):
        lines = Lines([cells for _, cells in rows], np.array([line for line, _ in rows]), "\t")
        options = replace(options, decimal="point")
    else:
        lines = table_lines(unwrapped(text, file), file, options)
    flat, widths = _cells(lines, file)
    kept = np.ones(len(widths), dtype=bool)
    if titles := [] if rows else _titles(flat, widths, lines.numbers):
        kept[titles] = False
        flat = flat[np.repeat(kept, widths)]
    if not len(flat):
        raise InputError("the file holds no table; check that it is the right one", Location(file, 1))
    notes = (*lines.notes, *(f"Skipped line {line} of {file} as a title or footnote." for line in lines.numbers[~kept]))
    cells = _rectangle(flat, widths[kept], lines.numbers[kept], file)
    heading = lines.heading if len(lines.heading) == cells.shape[1] and kept[0] else ()
    return Table(file, cells, lines.numbers[kept], options, notes, text, lines.delimiter, heading)


def _cells(lines: Lines, file: str) -> tuple[Cells, Ints]:
    """All the cells, row by row, and the number in each row."""
    flat: list[str] = []
    widths = []
    shared: dict[str, str] = {}
    for line, number in zip(lines.texts, lines.numbers.tolist(), strict=True):
        if '"' in line and line.count('"') % 2 and not line.rstrip().endswith("}"):
            raise InputError("a quote is left open; close it on this line", Location(file, number))
        try:
            row = split(line, lines.delimiter)
        except csv.Error as error:
            raise InputError(f"{error}; shorten the cell", Location(file, number)) from None
        if len(shared) > MOST_SHARED:
            shared.clear()
        flat += map(shared.setdefault, row, row) if len(row) > 3 else row
        widths.append(len(row))
        if len(flat) > MAX_CELLS:
            raise too_large(file)
    return np.fromiter(flat, object, len(flat)), np.array(widths)


def _titles(cells: Cells, widths: Ints, lines: Ints) -> list[int]:
    """The rows at either end that are prose: a lone phrase, or words that do not fit the columns.

    A row whose other cells are missing is a lone word too, and must stay to be refused.
    """
    count, ends = len(widths), np.cumsum(widths)

    def filled(row: int) -> list[str]:
        return [cell for cell in cells[ends[row] - widths[row] : ends[row]] if cell]

    def recurs(word: str) -> bool:
        return word in MISSING or (not is_number(word) and any(map(str.isalnum, word)) and np.sum(cells == word) > 1)

    body = range(count // 3, count)[-SAMPLE:]
    usual = max(median_low(len(filled(row)) for row in body), 2 * (max(len(filled(row)) for row in body) > 1))
    widest = median_low(widths[body].tolist())
    titles: list[int] = []
    for row in range(min(count, MARGIN)):
        words = filled(row)
        misfit = len(words) == 1 < usual or not usual - 1 <= len(words) <= max(widest, usual)
        if not misfit or 2 * sum(map(is_number, words)) >= len(words):
            break
        if (len(words) == 1 or is_number(words[-1])) and any(map(recurs, words[:SAMPLE])):
            break
        titles.append(row)
    # pandas prints the name of the rows' labels on a line of its own, below a matrix's header.
    if count - len(titles) - 1 >= widest > 2 and len(words := filled(row := len(titles) + 1)) == 1:
        labels = {cells[ends[k] - widths[k]] for k in range(row + 1, count)[:SAMPLE]}
        if labels <= set(filled(row - 1)) and not recurs(words[0]) and not is_number(words[0]):
            titles.append(row)
    lone = []
    for row in range(count - 1, max(len(titles), count - 1 - MARGIN), -1):
        if not len(words := filled(row)) == 1 < usual or is_number(words[0]) or recurs(words[0]):
            break
        lone.append(row)
    if lone:
        names = [words[0] for row in range(len(titles), lone[-1])[-SAMPLE:] if (words := filled(row))]
        apart = lines[lone[-1]] - lines[lone[-1] - 1] > 1 + (lines[-1] >= 2 * count - 1)
        if apart or all(_is_prose(filled(row)[0], names) for row in lone):
            titles += lone
    return titles


def _is_prose(phrase: str, names: list[str]) -> bool:
    """Whether a phrase is unlike the names that start the rows above it."""
    if not any(map(str.isalnum, phrase)) or (": " in phrase and not any(": " in name for name in names)):
        return True
    if " " in phrase and all(map(is_number, names[1:])):
        return True
    return len(phrase.split()) > 2 + max((len(name.split()) for name in names), default=0)


def _rectangle(flat: Cells, widths: Ints, lines: Ints, file: str) -> Cells:
    """Rows may differ in their empty cells at the end, and a header may lack its corner, as R's does."""
    usual, widest = int(np.sort(widths)[len(widths) // 2]), int(widths.max())
    odd = np.flatnonzero(widths != usual)
    if len(widths) * widest <= MAX_CELLS:
        if len(odd):
            cells = np.full((len(widths), widest), "", dtype=object)
            cells[np.arange(widest) < widths[:, None]] = flat
        else:
            cells = flat.reshape(-1, widest)
        used = [k for k in range(widest) if any(cells[:, k])] or [0]
        end = used[-1] + 1
        if end <= usual:
            odd = np.flatnonzero(widths < end)
            if len(odd) == 1 and widths[0] == end - 1:
                cells[0, :end] = ["", *cells[0, : end - 1]]
                odd = odd[:0]
        if not len(odd):
            return cells[:, used[0] : end]
    row = odd[np.argmax(odd > 0)] if len(odd) else 0
    ragged = " (adjacency lists and triangles are not read)" if len(np.unique(widths)) > 2 else ""
    raise InputError(
        f"this line has {widths[row]} cells where most have {usual}; give every line the same number{ragged}",
        Location(file, int(lines[row])),
    )
