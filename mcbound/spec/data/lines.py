"""Text as lines of cells: which lines are comments, and what separates the cells."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.numerics.arrays import Bools, Ints
from mcbound.spec.data.attributes import ATTRIBUTES
from mcbound.spec.data.numbers import MISSING, is_number
from mcbound.spec.data.settings import AmbiguousError, Options
from mcbound.spec.document import brief

MAX_CELLS = 26_000_000
SAMPLE = 20
"""How many lines show the shape of a table."""

DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
SPACED_DECIMALS = re.compile(r"(?=.*,)(?:[^\s,]+ +)?-?\d+(?:,\d+)?(?: +-?\d+(?:,\d+)?)+")
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//)")
"""A spreadsheet's #N/A or #DIV/0! is a bad cell, not a comment."""
_INSIDE = r'[^][()"]'
BRACKETS = re.compile(rf"[(\[](?![\s,;|])(?:{_INSIDE}|\((?:{_INSIDE}|\({_INSIDE}*+\))*+\))*+[)\]]")
"""A tuple or an interval, which is one cell whatever it holds."""


@dataclass(frozen=True)
class Lines:
    """The lines of a table that hold its cells, with their numbers in the file."""

    texts: list[str]
    numbers: Ints
    delimiter: str
    heading: tuple[str, ...] = ()
    """The cells of the comment just above, where NumPy and others put a header."""
    notes: tuple[str, ...] = ()


def too_large(file: str) -> InputError:
    """Returns the error for a table past the limit."""
    message = f"the table has more than {MAX_CELLS:,} cells; save it as a sparse .npz or .mtx file"
    return InputError(message, Location(file))


def all_lines(text: str, file: str) -> list[str]:
    """Returns every line of the text, whatever its line ends."""
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError("this is not UTF-8 text; save the table as CSV in UTF-8", Location(file, line))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_CELLS // 2:
        raise too_large(file)
    return text.split("\n")


def _filled_lines(text: str, file: str) -> tuple[list[str], Ints, Bools]:
    """The lines that hold anything, their numbers, and which of them start like a comment."""
    lines = all_lines(text, file)
    filled = [bool(line.lstrip(' \t,;"\xa0\x1a')) for line in lines]
    if not any(filled):
        raise InputError("the file holds no data; check that it was saved", Location(file, 1))
    lines = list(compress(lines, filled))
    marked = np.zeros(len(lines), dtype=bool)
    if any(mark in text for mark in ("#", "%", "//")):
        marked[:] = [bool(COMMENT.match(line)) for line in lines]
    return lines, np.flatnonzero(filled) + 1, marked


def _keep(lines: list[str], numbers: Ints, kept: Bools, file: str) -> tuple[list[str], Ints]:
    if not kept.any():
        raise InputError("the file holds only comments; check that it was saved", Location(file, 1))
    return list(compress(lines, kept.tolist())), numbers[kept]


def content_lines(text: str, file: str) -> tuple[list[str], Ints]:
    """Returns the lines that are neither blank nor comments, and their numbers, for a format with no names."""
    lines, numbers, marked = _filled_lines(text, file)
    return _keep(lines, numbers, ~marked, file)


def split(line: str, delimiter: str) -> list[str]:
    """Returns the cells of a line. Quotes, brackets and NetworkX's attributes hold a cell together."""
    if "}" in line and (found := ATTRIBUTES.search(line)):
        *cells, last = _split_outside_brackets(line[: found.start()] + "{", delimiter)
        return [*cells, last[:-1] + found[0].rstrip()]
    return _split_outside_brackets(line, delimiter)


def _split_outside_brackets(line: str, delimiter: str) -> list[str]:
    if "(" in line or "[" in line:
        hidden = BRACKETS.sub(lambda group: group[0].replace(delimiter, "\0"), line)
        return [cell.replace("\0", delimiter) for cell in _split(hidden, delimiter)]
    return _split(line, delimiter)


def _split(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        row = line.split(None if delimiter == " " else delimiter)
    else:
        row = next(csv.reader([line.strip() if delimiter == " " else line], delimiter=delimiter, skipinitialspace=True))
    padded = delimiter != " " and (" " in line or not line.isascii())
    return [cell.strip() for cell in row] if padded else row


def _delimiter(lines: list[str], options: Options, location: Location) -> str:
    """Of the delimiters that most lines have, the one that makes the best table of them."""
    if options.delimiter:
        return DELIMITERS[options.delimiter]
    sample = lines[len(lines) // 3 :][-SAMPLE:]
    bare = [BRACKETS.sub("q", re.sub(r'"[^"]*"', "q", ATTRIBUTES.sub("q", line))).strip(" ") for line in sample]
    found = [d for d in "\t;|," if 2 * sum(d in line.strip("\t") for line in bare) > len(bare)]
    quoted = any('"' in line for line in sample)
    if any(map(SPACED_DECIMALS.fullmatch, bare)) or (options.decimal == "comma" and not quoted):
        found = [d for d in found if d != ","]
    if not found or found[0] == "\t":
        return found[0] if found else " "
    merits = {d: _merit(lines[:3], lines[-SAMPLE:], d) for d in (*found, " ")}
    best = max(found, key=merits.__getitem__)
    if merits[" "][0] > merits[best][0] and merits[" "][1] >= merits[best][1]:
        return " "
    if best == "|" and "," in found and merits["|"][:2] == merits[","][:2]:
        message = "either '|' or ',' could separate the cells; add `delimiter: pipe` or `delimiter: comma`"
        raise AmbiguousError(message, location)
    return best


def _merit(first: list[str], last: list[str], delimiter: str) -> tuple[bool, int, bool]:
    """Whether two columns share names, as an edge list's do; how many lines fit; and whether numbers follow."""
    rows = [split(line, delimiter) for line in last]
    ((width, _),) = Counter(map(len, rows)).most_common(1)
    rows = [row for row in rows if len(row) == width > 1]
    shared = {row[0] for row in rows} & {row[1] for row in rows}
    fitting = len(rows) + sum(len(split(line, delimiter)) == width for line in first)
    numeric = bool(rows) and all(map(is_number, [*rows[-1][2:SAMPLE], rows[-1][-1]]))
    return any(shared) and (width == 2 or numeric or rows[-1][-1].endswith("}")), fitting, numeric


def table_lines(text: str, file: str, options: Options) -> Lines:
    """Returns the lines of a table, less its comments. A line that starts like a comment may yet be a row."""
    lines, numbers, marked = _filled_lines(text, file)
    plain = list(compress(lines, (~marked).tolist())) if marked.any() else lines
    try:
        delimiter = _delimiter(plain or lines, options, Location(file, int(numbers[np.argmin(marked)])))
        if not marked.any():
            return Lines(lines, numbers, delimiter)
        rows = {k: split(lines[k], delimiter) for k in np.flatnonzero(marked).tolist()}
        data = [] if options.comments else _marked_rows(rows, plain, delimiter, options, numbers, file)
    except csv.Error as error:
        raise InputError(f"{error}; shorten the cell", Location(file)) from None
    marked[data] = False
    above = lines[top - 1].lstrip(" #%/") if (top := int(np.argmin(marked))) else ""
    notes = (f"Read the lines of {file} that start like comments but fit the table as rows.",) if data else ()
    return Lines(*_keep(lines, numbers, ~marked, file), delimiter, tuple(split(above, delimiter)), notes)


def _marked_rows(
    marked: dict[int, list[str]], plain: list[str], delimiter: str, options: Options, numbers: Ints, file: str
) -> list[int]:
    """Which marked lines are rows: those shaped like a row, where the table has names with that mark."""
    sample = [split(line, delimiter) for line in plain[-SAMPLE:]] or list(marked.values())[-SAMPLE:]
    ((width, _),) = Counter(map(len, sample)).most_common(1)
    body = [row for row in sample if len(row) == width]
    numeric = [k for k in range(min(width, SAMPLE)) if 2 * sum(is_number(row[k]) for row in body) >= len(body)]
    fitting = {k: row for k, row in marked.items() if len(row) == width}
    if not fitting:
        return []
    others = [split(line, delimiter) for line in plain if any(mark in line for mark in ("#", "%", "//"))]
    names = {cell for row in (*others, *marked.values()) if len(row) == width for cell in row[1:]}
    names |= {row[0] for row in others}
    marks = {row[0][0] for row in fitting.values() if row[0] in names and row[0].strip("#%/ ")}
    top = next(k for k in range(len(marked) + 1) if k not in marked)
    cells = cache(lambda: {cell for line in plain for cell in split(line, delimiter)})
    rows = []
    for k, row in fitting.items():
        name, spaced = row[0], not row[0].lstrip("#%/")[:1].strip()
        shaped = all(is_number(row[j]) or row[j] in MISSING or not row[j] for j in numeric if j)
        is_name = (name in names and k > top and shaped) if spaced else (name in names or name[0] in marks)
        if is_name or (shaped and options.comments is False):
            rows.append(k)
        elif shaped and 0 not in numeric:
            is_remark = spaced and name not in names
            if is_remark and (k < top or (delimiter == " " and cells().isdisjoint(row))):
                continue
            raise AmbiguousError(
                f"this line could be a comment, or a row that starts with the name {brief(name)}; "
                "add `comments: true` or `comments: false`",
                Location(file, int(numbers[k])),
            )
    return rows
