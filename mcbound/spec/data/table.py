"""Delimited text as a rectangle of cells, without its comments, titles and empty margins."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from statistics import median_low

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.numerics.arrays import Ints
from mcbound.spec.data.numbers import Cells, Numbers, is_number, parse_numbers
from mcbound.spec.document import Text, brief, suggest

MAX_CELLS = 26_000_000
MARGIN = 8
"""How many lines at each end may be titles or footnotes."""

TOTALS = {"total", "totals", "grand total", "all", "sum"}
SPACED_DECIMALS = re.compile(r"(?=.*,)(?:[^\s,]+ +)?-?\d+(?:,\d+)?(?: +-?\d+(?:,\d+)?)+")
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|%|//")
"""A spreadsheet's #N/A or #DIV/0! is a bad cell, not a comment."""


@dataclass(frozen=True)
class Table:
    file: str
    cells: Cells
    lines: Ints
    notes: tuple[str, ...] = ()

    def at(self, row: int) -> Location:
        return Location(self.file, int(self.lines[row]))

    def below(self, row: int) -> "Table":
        return replace(self, cells=self.cells[row + 1 :], lines=self.lines[row + 1 :])

    def numbers(self, column: int) -> Numbers:
        return parse_numbers(self.cells[:, column], self.at)


def without_brackets(text: str) -> str:
    """A matrix as NumPy or R prints it."""
    if text.lstrip().startswith("[["):
        return re.sub(r"\] *,?|\[", " ", re.sub(r"\] *, *\[", "\n", text))
    return re.sub(r"\[,(\d+)\]|\[(\d+),\]", r"\1\2", text) if "[,1]" in text or "[1,]" in text else text


def content_lines(text: str, file: str) -> tuple[list[str], Ints]:
    """The lines that are neither blank nor comments, and their numbers."""
    if "\0" in text:
        raise InputError("this is not UTF-8 text; save the table as CSV in UTF-8", Location(file, 1))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_CELLS // 2:
        raise _too_large(file)
    lines = text.split("\n")
    stripped = (line.lstrip(' \t,;"\xa0\x1a') for line in lines)
    kept = [bool(rest) for rest in stripped]
    if any(mark in text for mark in ("#", "%", "//")):
        kept = [keep and not COMMENT.match(line.lstrip()) for keep, line in zip(kept, lines, strict=True)]
    if not any(kept):
        raise InputError("the file holds no data; check that it was saved", Location(file, 1))
    return list(compress(lines, kept)), np.flatnonzero(kept) + 1


def _too_large(file: str) -> InputError:
    message = f"the table has more than {MAX_CELLS:,} cells; save it as a sparse .npz or .mtx file"
    return InputError(message, Location(file))


def _delimiter(lines: list[str]) -> str:
    """The first of the usual delimiters that most of the last lines have, outside quotes."""
    sample = [re.sub(r'"[^"]*"', "q", line.strip(" ")) for line in lines[len(lines) // 3 :][-20:]]
    decimal_commas = any(map(SPACED_DECIMALS.fullmatch, sample))
    for delimiter in "\t;|" if decimal_commas else "\t;|,":
        if 2 * sum(delimiter in line.strip("\t") for line in sample) > len(sample):
            return delimiter
    return " "


def _split(lines: list[str], numbers: Ints, file: str) -> Iterator[list[str]]:
    delimiter = _delimiter(lines)
    for k, line in enumerate(lines):
        if '"' not in line:
            row = line.split(None if delimiter == " " else delimiter)
        elif line.count('"') % 2:
            raise InputError("a quote is left open; close it on this line", Location(file, int(numbers[k])))
        else:
            try:
                line = line.strip() if delimiter == " " else line
                row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"{error}; shorten the cell", Location(file, int(numbers[k]))) from None
        padded = delimiter != " " and (" " in line or not line.isascii())
        yield [cell.strip() for cell in row] if padded else row


def _titles(cells: list[str], widths: Ints) -> list[int]:
    """The rows near either end that are prose: a lone phrase, or words that do not fit the columns."""
    count, ends = len(widths), np.cumsum(widths)

    def filled(row: int) -> list[str]:
        return [cell for cell in cells[ends[row] - widths[row] : ends[row]] if cell]

    body = range(count // 3, count)[-20:]
    usual, widest = median_low(len(filled(row)) for row in body), median_low(widths[body].tolist())
    titles: list[int] = []
    for row in sorted({*range(count)[:MARGIN], *range(count)[-MARGIN:]}):
        words = filled(row)
        if 2 * sum(map(is_number, words)) >= len(words):
            continue
        if len(words) == 1 < usual or (len(titles) == row and not usual - 1 <= len(words) <= widest):
            titles.append(row)
    return titles


def read_table(text: str, file: str) -> Table:
    lines, numbers = content_lines(text, file)
    flat: list[str] = []
    counts = []
    for row in _split(lines, numbers, file):
        flat += row
        counts.append(len(row))
        if len(flat) > MAX_CELLS:
            raise _too_large(file)
    widths = np.array(counts)
    kept = np.ones(len(widths), dtype=bool)
    kept[_titles(flat, widths)] = False
    if not np.any(widths[kept]):
        raise InputError("the file holds no table; check that it is the right one", Location(file, 1))
    notes = tuple(f"Skipped line {line} of {file} as a title or footnote." for line in numbers[~kept])
    cells = np.array(flat, dtype=object)[np.repeat(kept, widths)]
    return Table(file, _rectangle(cells, widths[kept], numbers[kept], file), numbers[kept], notes)


def _rectangle(flat: Cells, widths: Ints, lines: Ints, file: str) -> Cells:
    """Rows may differ in their empty cells at the end, and a header may lack its corner, as R's does."""
    usual, widest = int(np.sort(widths)[len(widths) // 2]), int(widths.max())
    odd = np.flatnonzero(widths != usual)
    if len(widths) * widest <= MAX_CELLS:
        cells = np.full((len(widths), widest), "", dtype=object)
        cells[np.arange(widest) < widths[:, None]] = flat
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
    raise InputError(
        f"this line has {widths[row]} cells where most have {usual}; give every line the same number",
        Location(file, int(lines[row])),
    )


def read_column(table: Table, name: Text | None) -> Numbers:
    """One column of data, by its name in the header."""
    header = table.cells[0].tolist()
    if table.cells[-1, 0].lower() in TOTALS:
        raise InputError("this line holds totals, not data; delete it", table.at(-1))
    if name is None:
        if len(header) > 1:
            raise InputError(f"the table has {len(header)} columns; add `column: NAME`", table.at(0))
        return (table if is_number(header[0]) else table.below(0)).numbers(0)
    for row, cells in enumerate(table.cells[:MARGIN].tolist()):
        if cells.count(name) > 1:
            raise InputError(f"two columns are named {brief(name)}; rename one", table.at(row))
        if name in cells:
            return table.below(row).numbers(cells.index(name))
        if any(map(is_number, cells)):
            break
    remedy = "add a header line" if all(map(is_number, header)) else suggest(name, filter(None, header))
    raise InputError(f"{table.file} has no column {brief(name)}; {remedy}", name.location)
