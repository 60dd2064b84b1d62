"""A page as HTML, which is how a notebook shows a report."""

from collections.abc import Sequence
from html import escape

from mcbound.report.blocks import Block, Heading, Items, Paragraph, Table, printable


def html(blocks: Sequence[Block]) -> str:
    """Returns the page as HTML."""
    # These classes keep MathJax away from dollar signs in users' text.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_block, blocks))}</div>'


def _tags(tag: str, *texts: str) -> str:
    return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return _tags("h3", text)
        case Paragraph(text):
            return _tags("p", text)
        case Items(title, items):
            return f"{_tags('h4', title)}<ul>{_tags('li', *items)}</ul>"
        case Table(title, header, rows):
            body = "".join(f"<tr>{_tags('td', *row)}</tr>" for row in rows)
            return f"{_tags('h4', title)}<table><tr>{_tags('th', *header)}</tr>{body}</table>"
