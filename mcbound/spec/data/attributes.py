"""The dict of attributes with which NetworkX ends each line of an edge list."""

import re

ATTRIBUTES = re.compile(r"""(?<=[\s,;|])\{(?:(?:'[^']*'|"[^"]*"|\d+|\([^()]*\)): ?.*)?\}\s*$""")
TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^][(){},:'"]+|.""")
WRAPPED = re.compile(r"(?:np\.\w+|Decimal|array|tensor)\('?([^()']*)'?\)")
FRACTION = re.compile(r"Fraction\((-?\d+), (\d+)\)")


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


def bare_numbers(text: str) -> str:
    """Returns the text with each number that a repr wraps in its type, as in np.float64(0.5), written plainly."""
    return FRACTION.sub(r"\1/\2", WRAPPED.sub(r"\1", text)) if "(" in text else text


def _plain(text: str) -> str:
    return bare_numbers(text).strip().strip("'\"")
