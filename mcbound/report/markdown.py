"""A page as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Sequence

from mcbound.report.blocks import Block, Heading, Items, Paragraph, Table, printable

_INLINE = re.compile(r"[\\`*_\[\]|&#~$]|<(?![= ])")
_LINE_START = re.compile(r"^(\d*)([-+>.)])")


def markdown(blocks: Sequence[Block]) -> str:
    """Returns the page as Markdown."""
    return "\n\n".join(_block(block) for block in blocks) + "\n"


def _escape(text: str) -> str:
    return _INLINE.sub(r"\\\g<0>", printable(text).strip())


def _line(text: str) -> str:
    """At the start of a line, lists and quotes would open too."""
    return _LINE_START.sub(r"\1\\\2", _escape(text))


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"## {_escape(text)}"
        case Paragraph(text):
            return _line(text)
        case Items(title, items):
            return "\n".join([f"### {_escape(title)}\n", *(f"- {_line(item)}" for item in items)])
        case Table(title, header, rows):
            rule = _row("--:" if block.is_numeric(k) else ":--" for k in range(len(header)))
            head, *body = (_row(map(_escape, row)) for row in (header, *rows))
            return "\n".join([f"### {_escape(title)}\n", head, rule, *body])
