"""The dict of attributes with which NetworkX ends each line of an edge list."""

import re

ATTRIBUTES = re.compile(r"""(?<=[\s,;|])\{(?:(?:'[^']*'|"[^"]*"|\d+|\([^()]*\)): ?.*)?\}\s*$""")
TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^][(){},:'"]+|.""")
WRAPPED = re.compile(r"(?:np\.\w+|Decimal|array|tensor)\('?([^()']*)'?\)")
"""A number as the repr of its type shows it."""


def are_attributes(cell: str) -> bool:
    """Returns whether a cell is a dict."""
    return bool(ATTRIBUTES.match(" " + cell, 1))


def attributes(cell: str) -> dict[str, str]:
    """Returns the dict's own keys, with the text of their values. A repr need not be a literal, so none is parsed."""
    found: dict[str, str] = {}
    key, text, depth = "", "", 0
    for token in [*TOKEN.findall(cell[1:-1]), ","]:
        depth += (token in "([{") - (token in ")]}")
        if depth or token not in ",:":
            text += token
        elif token == ":":
            key, text = text, ""
        elif key:
            found[_plain(key)] = _plain(text)
            key, text = "", ""
    return found


def _plain(text: str) -> str:
    if "(" in text:
        text = re.sub(r"Fraction\((-?\d+), (\d+)\)", r"\1/\2", WRAPPED.sub(r"\1", text))
    return text.strip().strip("'\"")
