"""Matrix Market files. SciPy reads a number up to its first odd character, so each line is checked first."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.spec.data.entries import Entries, check_shape, from_array
from mcbound.spec.data.lines import all_lines
from mcbound.spec.data.numbers import Numbers

BANNER = re.compile(r"\s*%%?MatrixMarket[ \t]+matrix[ \t]+(\w+)[ \t]+(\w+)[ \t]+([\w-]+)", re.I)
NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
FORTRAN = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d)|(?<=[\d.])(?=[-+]\d{3}\b)")
"""Fortran writes D for E, and drops the letter before an exponent of three digits."""
LONG_EXPONENT = re.compile(r"-\d{3}")


def read_market(text: str, file: str) -> Entries:
    """Returns the entries of a Matrix Market file."""
    if not (banner := BANNER.match(text)):
        message = "a Matrix Market file starts with a line such as `%%MatrixMarket matrix coordinate real general`"
        raise InputError(f"{message}; add it", Location(file, 1))
    layout, field, symmetry = (word.lower() for word in banner.groups())
    if field == "complex":
        raise InputError("the matrix holds complex values; a chain needs real numbers", Location(file, 1))
    lines = all_lines(text, file)
    numbers = [k for k, line in enumerate(lines, 1) if line.lstrip()[:1] not in ("", "%")]
    top = Location(file, numbers[0] if numbers else 1)
    sizes = lines[numbers[0] - 1].split() if numbers else []
    names = "ROWS COLUMNS" if layout == "array" else "ROWS COLUMNS ENTRIES"
    if len(sizes) != len(names.split()) or not all(re.fullmatch(r"[0-9]{1,18}", size) for size in sizes):
        raise InputError(f"the first line below the comments must be `{names}`; correct it", top)
    height, width = int(sizes[0]), int(sizes[1])
    triangle = {"general": height * width, "skew-symmetric": height * (height - 1) // 2}
    count = triangle.get(symmetry, height * (height + 1) // 2) if layout == "array" else int(sizes[2])
    check_shape((height, width), count, top)
    parts = (["ROW", "COLUMN"] if layout != "array" else []) + (["VALUE"] if field != "pattern" else [])
    entry = re.compile(r"[ \t]+".join(NUMBER if part == "VALUE" else r"\d+" for part in parts), re.A)
    body = [_checked(lines[k - 1].strip(), entry, parts, file, k) for k in numbers[1:]]
    if len(body) != count:
        raise InputError(f"the file lists {len(body):,} entries and declares {count:,}; save it again", top)
    # Read as reals, integers can neither overflow nor lose a fraction.
    head = f"%%MatrixMarket matrix {layout} {field if field == 'pattern' else 'real'} {symmetry}"
    try:
        matrix = _read([head, " ".join(sizes), *body])
    except (ValueError, OverflowError):
        for line, number in zip(body, numbers[1:], strict=True) if layout == "coordinate" else ():
            if not all(1 <= int(index) <= height for index in line.split()[:2]):
                message = f"rows and columns count from 1 to {height}; correct this entry"
                raise InputError(message, Location(file, number)) from None
        raise
    entries = from_array(matrix, Location(file))
    if symmetry != "general" and layout != "array" and len(np.unique(entries.keys())) < len(entries.rows):
        message = f"a {symmetry} file lists each pair of states once; delete the repeats, or call it general"
        raise InputError(message, Location(file, 1))
    if entries.numbers.subnormal().any():
        entries = replace(entries, numbers=_as_written([head, " ".join(sizes)], body, file))
    return replace(entries, form="pattern") if field == "pattern" else entries


def _read(lines: list[str]) -> Any:
    from scipy.io import mmread

    return mmread(io.BytesIO("\n".join([*lines, ""]).encode()), spmatrix=False)


def _as_written(top: list[str], body: list[str], file: str) -> Numbers:
    """The entries with their text. SciPy lays out each line's number in place of its value, which shows its source."""
    texts = [line.split()[-1] for line in body]
    numbered = [body[k].removesuffix(text) + str(k + 1 if float(text) else 0) for k, text in enumerate(texts)]
    sources = from_array(_read([*top, *numbered]), Location(file)).values.astype(np.intp)
    # A skew-symmetric file's mirrored entries have negative numbers, which count from the end.
    negated = [text[1:] if text.startswith("-") else f"-{text}" for text in reversed(texts)]
    written = np.array(["0", *texts, *negated], dtype=object)[sources]
    return Numbers(written.astype(float), written)


def _checked(line: str, entry: re.Pattern[str], parts: list[str], file: str, number: int) -> str:
    """An entry's line as SciPy reads it whole."""
    if not entry.fullmatch(line):
        line = re.sub(r"(?<!\S)\+", "", FORTRAN.sub("e", line))
        if not entry.fullmatch(line):
            message = f"this line is not `{' '.join(parts)}` in plain numbers; correct it"
            raise InputError(message, Location(file, number))
    if LONG_EXPONENT.search(line) and not float(value := line.split()[-1]) and re.match(r"[^eE]*[1-9]", value):
        raise InputError("this number is too small for a float; rescale, or write 0", Location(file, number))
    return line
