"""Matrices as programs print them, rewritten as plain tables whose rows keep their line numbers."""

import re

from mcbound.errors import InputError, Location
from mcbound.spec.data.attributes import bare_numbers
from mcbound.spec.data.lines import all_lines

_PREAMBLE = r"(?:\s*(?:[#%`/>][^\n]*|[^\n\[]*:[ \r]*)\n)*+\s*+(?:\w+\s*=\s*)?"
_END = r";?[\s`]*+(?:[#%/][^\n]*\s*+)*+"
NESTED = re.compile(_PREAMBLE + r"""(?:[\w.]+\(\s*)?\[\s*(?=\[\s*(?:[-+.\d'"]|[^]]*\][^]]))""")
"""The start of a list of rows: JSON, Python, or NumPy's print or repr."""
LITERAL = re.compile(_PREAMBLE + r"\[([-+.\deE/\s,;]*)\]" + _END)
"""MATLAB's and Julia's [a b; c d]."""
ROW = re.compile(r"""\s*\[((?:[^]['"]++|"[^"]*+"|'[^']*+')*+)\]\s*,?""")
CELL = re.compile(r""""([^"]*)"|'([^']*)'|([^\s,]+)""")
TRUTH = re.compile("[Tt]rue|[Ff]alse")
COLUMNS = re.compile(r"\s*Columns? \d+(?: (?:through|and|to) \d+)?:?\s*")
ELIDED = re.compile(r"(?:\s|\], *)\.\.\.,?\s|\[ reached ")
SCALED = re.compile(r"^ *\d\.\d+e[-+]\d+ \*\s*$", re.M)


def _at(text: str, position: int, file: str) -> Location:
    return Location(file, text.count("\n", 0, position) + 1)


def bracketed_rows(text: str, file: str) -> list[tuple[int, str]] | None:
    """Returns each row of a matrix in brackets, as its line number and its cells between tabs, or else None."""
    if found := LITERAL.fullmatch(text):
        spans = [(found.start(1) + row.start(), row[0]) for row in re.finditer(r"[^;\s][^;\n]*", found[1])]
    elif found := NESTED.match(text):
        _check_whole(text, file)
        spans, end = [], found.end()
        while row := ROW.match(text, end):
            spans.append((row.start(1), row[1]))
            end = row.end()
        if not re.fullmatch(r"\s*\](?:[^][]*\))?" + _END, text[end:]):
            message = "the list of rows is cut short, or has more in it; write it as [[a, b], [c, d]]"
            raise InputError(message, _at(text, end, file))
    else:
        return None
    rows, line, last = [], 1, 0
    for start, cells in spans:
        line, last = line + text.count("\n", last, start), start
        cells = bare_numbers(cells)
        if not (quoted := '"' in cells or "'" in cells):
            cells = cells.lower().replace("true", "1").replace("false", "0") if TRUTH.search(cells) else cells
        rows.append((line, "\t".join(map("".join, CELL.findall(cells)) if quoted else cells.replace(",", " ").split())))
    return rows


def _check_whole(text: str, file: str) -> None:
    if "..." in text or "[ reached " in text:
        for found in filter(None, [ELIDED.search(text)]):
            message = "the printed matrix leaves entries out; save it whole, as CSV or .npy"
            raise InputError(message, _at(text, found.end() - 1, file))


def unwrapped(text: str, file: str) -> str:
    """Returns the text with the blocks of columns that R, pandas and MATLAB print joined side by side."""
    if "[,1]" in text or "[1,]" in text:
        _check_whole(text, file)
        text = re.sub(r"\[,(\d+)\]|\[(\d+),\]", r"\1\2", text)
    elif re.search(r"^\[\d+ rows x \d+ columns\]\s*\Z", text[-100:], re.M):
        _check_whole(text, file)
        text = text[: text.rindex("[")]
    if found := SCALED.search(text[:200]):
        message = "a matrix printed with a common factor is not read; save it as CSV or .mat"
        raise InputError(message, _at(text, found.start(), file))
    text = re.sub(r"\A(\s*)\w+ =[ \r]*$", r"\1", text, count=1, flags=re.M) if "=" in text[:100] else text
    titled = bool(COLUMNS.match(text))
    if not titled and not text.startswith(" "):
        return text
    lines = all_lines(text, file)
    filled = [k for k, line in enumerate(lines) if line.strip()]
    heads = [n for n, k in enumerate(filled) if (COLUMNS.fullmatch(lines[k]) if titled else lines[k][0] == " ")]
    height = heads[1] if len(heads) > 1 else 0
    if height < 3 or heads != list(range(0, len(filled), height)) or len(filled) % height:
        return text
    for n, k in enumerate(filled[height:], height):
        first, cells = filled[n % height], lines[k].split()
        if not titled and n % height and cells.pop(0) != lines[first].split(None, 1)[0]:
            return text
        lines[first], lines[k] = " ".join([lines[first].removesuffix("\\"), *cells]), ""
    lines[filled[0]] *= not titled
    return "\n".join(lines)
