"""What a report says, apart from how a format writes it. A plain `str` is text, and never markup."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias


class Figure(str):
    """A number or an interval in ASCII, such as `<= 1.2e-40`, `~inf` or `[0.1, 0.2]`."""


class Symbol(str):
    """The name of a Greek letter or of a constant."""


BLANK = Figure("-")


@dataclass(frozen=True)
class Heading:
    """The title of a page, or of a part of one."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """A run of text, which a format may wrap."""

    text: str
    apart: bool = False
    """Whether it stands apart from what comes before, rather than commenting on it."""


@dataclass(frozen=True)
class Items:
    """A list with a title."""

    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """A table with a title and a header row."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def is_numeric(self, column: int) -> bool:
        """Returns whether every cell of this column is a number."""
        return all(isinstance(row[column], Figure) for row in self.rows)


Block: TypeAlias = Heading | Paragraph | Items | Table


def items(title: str, lines: Sequence[str]) -> list[Block]:
    """Returns a titled list of these lines, or no block if there are none."""
    return [Items(title, lines)] if lines else []


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], keys: int = 1) -> list[Block]:
    """Returns a table without its blank columns, or no block if only the first `keys` columns would be left."""
    kept = [k for k in range(len(header)) if k < keys or any(row[k] is not BLANK for row in rows)]
    if len(kept) <= keys:
        return []
    return [Table(title, [header[k] for k in kept], [[row[k] for k in kept] for row in rows])]


def printable(text: str) -> str:
    """Returns one line that is safe for a terminal and legal in XML: any other character is spelled out."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in "\ufffe\uffff" else c
        for c in text.replace("\n", " ")
    )
