"""Numbers as they were written: floats at once, exact values and precision on demand."""

import math
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mcbound.errors import InputError, Location
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.spec.data.settings import AmbiguousError
from mcbound.spec.document import brief

Cells: TypeAlias = NDArray[Any]
"""An array of Python strings."""

DECIMAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
FRACTION = re.compile(r"([-+]?\d{1,300}) ?/ ?(0*[1-9]\d{0,300})")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""A number that reads both ways: with a decimal mark, or with a thousands separator."""
MARKS = {"point": ".", "comma": ","}
GROUPED = {
    name: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} '\u2019])(?:\d{{2,3}}\1)*\d{{3}}(?:[{MARKS[name]}]\d*)?")
    for name, other in (("point", ","), ("comma", "."))
}
"""For each decimal mark, a number with its thousands separated."""
SPELLINGS = str.maketrans({"\xa0": " ", "\u202f": " ", "\u2009": " ", "\u2212": "-"})
MISSING = {"NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "NULL", "null", "\\N", "<missing>"}
MISSING |= {"<undefined>", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
"""What R, pandas, MATLAB, databases and spreadsheets write in place of a value."""
SAMPLE = 64
"""How many entries of a row show the precision that it was written with."""


@dataclass(frozen=True)
class Numbers:
    """An array of numbers from a file, as floats and as they were written."""

    values: Floats
    written: NDArray[Any] | None = None
    """Decimal text, a Fraction, or None for an irrational. Left out where the source is binary."""

    def __getitem__(self, index: Any) -> "Numbers":
        return Numbers(self.values[index], None if self.written is None else self.written[index])

    def exact(self, index: int) -> Fraction | None:
        """Returns a number's exact value, or None if it is irrational.

        A binary float stands for the decimal that it prints as, if that has 12 digits or fewer.
        """
        value = float(self.values[index])
        if not value or (self.written is None and abs(value) < sys.float_info.min):
            return Fraction(value)
        if self.written is None:
            return Fraction(short if float(short := f"{value:.12g}") == value else value)
        written = self.written[index]
        return Fraction(Decimal(written)) if isinstance(written, str) else written

    def subnormal(self) -> Bools:
        """Marks the numbers below the normal floats, whose floats keep too few digits to stand for them."""
        return np.asarray((self.values != 0) & (self.values < sys.float_info.min) & (self.values > -sys.float_info.min))

    def are_whole(self) -> bool:
        """Returns whether all are integers that floats hold, and add, exactly."""
        if np.any(self.values % 1) or np.any(np.abs(self.values) > 1e8):
            return False
        if self.written is None:
            return True
        distinct = set(self.written.flat)
        return all(w is not None and (v := Decimal(w) if isinstance(w, str) else w) == int(v) for w in distinct)

    def precision(self, index: Ints) -> tuple[Floats, Floats]:
        """Returns, for these entries, the power of ten of the last digit and the count of significant digits."""
        written = (self.values if self.written is None else self.written)[index].tolist()
        distinct = {text: _precision(text) for text in set(written)}
        places, digits = np.array([distinct[text] for text in written]).reshape(-1, 2).T
        return places, digits


def _precision(written: object) -> tuple[float, float]:
    if not isinstance(written, str | float):
        return math.inf, 0
    _, digits, place = Decimal(str(written).removesuffix(".0")).as_tuple()
    return float(place), len(digits)


def hidden_by_rounding(numbers: Numbers, rows: Ints, size: int) -> tuple[Floats, Floats]:
    """Returns, for each row, the most that rounding can have moved its nonzero entries' sum, and hidden in a zero."""
    sample = np.flatnonzero(np.arange(len(rows)) - np.searchsorted(rows, rows) < SAMPLE)
    own, digits = numbers.precision(sample)
    finest, longest = np.full(size, np.inf), np.zeros(size)
    np.minimum.at(finest, rows[sample], own)
    np.maximum.at(longest, rows[sample], digits)
    finest[finest >= 0] = np.inf
    places = _last_places(numbers.values, finest[rows], longest[rows])
    places[sample] = np.where((digits >= 3) | np.isinf(own), own, np.minimum(own, places[sample] + 1))
    places[np.isinf(finest)[rows]] = np.inf
    return np.bincount(rows, _half_unit(places), size).astype(float), _half_unit(finest)


def relative_rounding(numbers: Numbers, known_rounded: bool) -> float:
    """Returns the largest relative error that the digits could hide. Entries such as 0.4 are taken at their word."""
    count = len(numbers.values)
    places, digits = numbers.precision(np.linspace(0, count - 1, min(count, 1000)).astype(int))
    if not count or places.min() >= 0 or (digits.max() < 3 and not known_rounded):
        return 0.0
    hidden = _half_unit(_last_places(numbers.values, places.min(), digits.max()))
    return max(float(np.max(np.minimum(hidden, numbers.values / 2) / numbers.values)), 2.0**-50)


def _last_places(values: Floats, finest: Any, longest: Any) -> Floats:
    """A writer keeps a fixed number of decimals or of significant digits: allow for either."""
    return np.asarray(np.maximum(finest, np.floor(np.log10(np.abs(values))) + 1 - longest))


def _half_unit(places: Floats) -> Floats:
    return np.where(np.isinf(places), 0.0, 0.5 * 10.0 ** np.minimum(places, 300))


def _respell(cell: str, decimal: str | None) -> str:
    """A cell with a decimal point and no thousands separators. With no mark given, both are decimal marks."""
    text = cell if cell.isascii() else cell.translate(SPELLINGS)
    if text.endswith("%"):
        return _respell(text.rstrip("% "), decimal) + "e-2" * text.count("%")
    if decimal and (grouped := GROUPED[decimal].fullmatch(text)):
        text = text.replace(grouped[1], "")
    elif decimal == "comma" and "." in text:
        return "nan"
    return text if decimal == "point" else text.replace(",", ".")


def is_number(cell: str) -> bool:
    """Returns whether a cell is a number, with either decimal mark."""
    return any(DECIMAL.fullmatch(_respell(cell, mark)) for mark in MARKS) or bool(FRACTION.fullmatch(cell))


def as_floats(cells: Cells, decimal: str) -> Floats:
    """Returns the cells' values, with 0 for an empty cell and NaN for text."""
    distinct = {cell: float(_written(cell or "0", decimal)) for cell in set(cells.flat)}
    return np.fromiter(map(distinct.__getitem__, cells.flat), float, cells.size)


def parse_numbers(
    cells: Cells, locate: Callable[[int], Location], decimal: str | None, semicolons: bool = False
) -> Numbers:
    """Returns the decimals, percentages and fractions in the cells. Semicolons go with a decimal comma."""
    written, values = cells, None
    with suppress(ValueError):
        values = cells.astype(float)
    if values is None or not any("." in cell and not THOUSANDS.fullmatch(cell) for cell in cells[:SAMPLE]):
        decimal = decimal or _decimal_mark(cells, locate, semicolons)
    if values is None or decimal == "comma":
        distinct = {cell: _written(cell, decimal) for cell in set(cells.flat)}
        written = np.fromiter(map(distinct.__getitem__, cells.flat), object, cells.size)
        values = written.astype(float)
    for index in np.flatnonzero(~np.isfinite(values))[:1]:
        cell = brief(cells[index]) if cells[index] else "an empty cell"
        mark = f" with a decimal {decimal}" if decimal and is_number(cells[index]) and "e" not in cell.lower() else ""
        example = f"1200{MARKS[decimal or 'point']}5"
        raise InputError(f"{cell} is not a finite number{mark}; write one, such as {example} or 1/3", locate(index))
    zeros = values == 0
    for text in sorted(text for text in set(written[zeros].tolist()) if isinstance(text, str)):
        if re.match(r"[^eE]*[1-9]", text):
            index = int(np.argmax(written == text))
            raise InputError(f"{brief(text)} is too small for a float; rescale, or write 0", locate(index))
    return Numbers(values, written)


def _written(cell: str, decimal: str | None) -> Fraction | str:
    if match := FRACTION.fullmatch(cell):
        return Fraction(int(match[1]), int(match[2]))
    text = _respell(cell, decimal)
    if not DECIMAL.fullmatch(text):
        text = _respell(cell, decimal or ("comma" if "," in cell else "point"))
    return text if DECIMAL.fullmatch(text) else "nan"


def _decimal_mark(cells: Cells, locate: Callable[[int], Location], semicolons: bool) -> str | None:
    """The decimal mark where thousands are separated, or None where every point and comma is a decimal mark."""
    spellings = set(cells.flat)
    distinct = {cell.translate(SPELLINGS).rstrip("% "): cell for cell in spellings if "." in cell or "," in cell}
    doubtful = set(filter(THOUSANDS.fullmatch, distinct))
    shown = {
        marks[0]
        for cell in distinct
        if len(marks := [mark for mark in MARKS if DECIMAL.fullmatch(_respell(cell, mark))]) == 1
    }
    grouped = {mark for mark in MARKS for cell in distinct.keys() - doubtful if _groups(cell, mark)}
    if len(grouped) == 1 and shown == grouped:
        return grouped.pop()
    used = {mark for mark in MARKS if any(MARKS[mark] in cell for cell in doubtful)}
    # Writers with a fixed number of decimals give them to every cell, so 1.250 is in doubt only beside 310.
    if used == {"point"} and not shown and not semicolons and not any(cell.lstrip("-").isdigit() for cell in spellings):
        return None
    if used <= shown and not (used and len(shown) > 1):
        return None
    originals = {distinct[cell] for cell in doubtful if shown != {"point" if "." in cell else "comma"}}
    index = next(k for k, cell in enumerate(cells.flat) if cell in originals)
    cell = cells[index]
    own, other = ("point", "comma") if "." in cell else ("comma", "point")
    raise AmbiguousError(
        f"{brief(cell)} may be a decimal or have a thousands separator; add `decimal: {own}` "
        f"to read it as {cell.replace(',', '.')}, or `decimal: {other}` for {cell.replace(MARKS[own], '')}",
        locate(index),
    )


def _groups(cell: str, decimal: str) -> bool:
    """Whether the other mark separates thousands in this cell."""
    found = GROUPED[decimal].fullmatch(cell)
    return found is not None and found[1] in ".,"
