"""A page as plain text. Text wraps; a number is never cut, however narrow the terminal."""

import textwrap
from collections.abc import Sequence
from io import StringIO

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from mcbound.report.blocks import Block, Heading, Items, Paragraph, Table, printable

_GUTTER = 2
_NARROWEST = 16
"""No column of text is wrapped tighter than this."""


def terminal(blocks: Sequence[Block], width: int = 80, colour: bool = False) -> str:
    """Returns the page as text of this width, with terminal colours if asked."""
    out = StringIO()
    console = Console(
        file=out,
        width=10_000,
        height=25,
        force_terminal=colour,
        force_jupyter=False,
        color_system="standard" if colour else None,
    )
    for previous, block in zip([None, *blocks], blocks, strict=False):
        if previous and (not isinstance(block, Paragraph) or block.apart):
            console.line()
        match block:
            case Heading(text):
                console.print(_wrapped(text, width, "bold underline"))
            case Paragraph(text):
                console.print(_wrapped(text, width))
            case Items(title, items):
                console.print(_wrapped(title, width, "bold"))
                for item in items:
                    console.print(_wrapped(item, width, bullet="  - "))
            case Table():
                console.print(_wrapped(block.title, width, "bold"))
                console.print(_table(block, width))
    return "".join(line.rstrip() + "\n" for line in out.getvalue().splitlines())


def _wrapped(text: str, width: int, style: str = "", bullet: str = "") -> Text:
    lines = textwrap.fill(
        printable(text),
        width,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return Text(lines, style)


def _table(table: Table, width: int) -> RichTable:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    texts = [k for k in range(len(widths)) if not table.is_numeric(k)]
    for k in sorted(texts, key=lambda k: -widths[k]):
        excess = max(sum(widths) + _GUTTER * len(widths) - width, 0)
        widths[k] = max(widths[k] - excess, min(widths[k], _NARROWEST))
    grid = RichTable(box=None, padding=(0, 0, 0, _GUTTER), header_style="italic")
    for k, name in enumerate(rows[0]):
        grid.add_column(Text(name), justify="left" if k in texts else "right", width=widths[k], overflow="fold")
    for row in rows[1:]:
        grid.add_row(*(Text(cell, "yellow" if cell.startswith("~") else "") for cell in row))
    return grid
