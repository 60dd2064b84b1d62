"""The formats of a report, by name."""

from collections.abc import Sequence

from mcbound.report.blocks import Block
from mcbound.report.latex import latex
from mcbound.report.markdown import markdown
from mcbound.report.notebook import html


def render(blocks: Sequence[Block], format: str, width: int = 80, colour: bool = False) -> str:
    """Returns a page as text in the named format. Only `table` uses the width and the colour."""
    if format == "table":
        from mcbound.report.terminal import terminal  # only this format pays for importing rich

        return terminal(blocks, width, colour)
    return {"markdown": markdown, "latex": latex, "html": html}[format](blocks)
