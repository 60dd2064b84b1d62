"""Numbers as they were written: floats at once, exact values and precision on demand."""

import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mcbound.errors import InputError, Location
from mcbound.numerics.arrays import Floats, Ints
from mcbound.spec.document import brief

Cells: TypeAlias = NDArray[Any]
"""An array of Python strings."""

DECIMAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
FRACTION = re.compile(r"([-+]?\d{1,300}) ?/ ?(0*[1-9]\d{0,300})")
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")
SPELLINGS = {"\xa0": " ", "\u202f": " ", " %": "%", "%": "e-2", "\u2212": "-", ",": "."}
SAMPLE = 64
"""How many entries of a row show the precision that it was written with."""


@dataclass(frozen=True)
class Numbers:
    values: Floats
    written: NDArray[Any] | None = None
    """Decimal text, a Fraction, or None for an irrational. Left out where the source is binary."""

    def __getitem__(self, index: Any) -> "Numbers":
        return Numbers(self.values[index], None if self.written is None else self.written[index])

    def exact(self, index: int) -> Fraction | None:
        """A binary float stands for the decimal that it prints as, if that has 12 digits or fewer."""
        value = float(self.values[index])
        if abs(value) < sys.float_info.min:
            return Fraction(value)
        if self.written is None:
            return Fraction(short if float(short := f"{value:.12g}") == value else value)
        written = self.written[index]
        return Fraction(Decimal(written)) if isinstance(written, str) else written

    def are_whole(self) -> bool:
        """Whether all are integers that floats hold, and add, exactly."""
        if np.any(self.values % 1) or np.any(np.abs(self.values) > 1e8):
            return False
        if self.written is None:
            return True
        distinct = set(self.written.tolist())
        return all(w is not None and (v := Decimal(w) if isinstance(w, str) else w) == int(v) for w in distinct)

    def precision(self, index: Ints) -> tuple[Floats, Floats]:
        """For these entries, the power of ten of the last digit and the count of significant digits."""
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
    """For each row, the most that rounding can have moved its nonzero entries' sum, and hidden in a zero.

    Writers drop trailing zeros, so 0.5 beside 0.2501 is not taken to have been rounded to one digit.
    """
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
    """The largest relative error that the digits could hide. Entries such as 0.4 are taken at their word."""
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


def _respell(text: str) -> str:
    for old, new in SPELLINGS.items():
        text = text.replace(old, new)
    return text


def is_number(cell: str) -> bool:
    return bool(DECIMAL.fullmatch(_respell(cell)) or FRACTION.fullmatch(cell))


def parse_numbers(cells: Cells, locate: Callable[[int], Location]) -> Numbers:
    """Decimals with a point or a comma, percentages and fractions."""
    written = cells
    try:
        values = cells.astype(float)
    except ValueError:
        _check_separators(cells, locate)
        written = np.array(_respell("\n".join(cells)).split("\n"), dtype=object)
        try:
            values = written.astype(float)
        except ValueError:
            distinct = {text: _fraction(text) for text in set(written.tolist())}
            written = np.array([distinct[text] for text in written.tolist()], dtype=object)
            values = written.astype(float)
    for index in np.flatnonzero(~np.isfinite(values))[:1]:
        cell = brief(cells[index]) if cells[index] else "an empty cell"
        raise InputError(f"{cell} is not a finite number; write one, such as 1200.5 or 1/3", locate(index))
    zeros = values == 0
    for text in sorted(text for text in set(written[zeros].tolist()) if isinstance(text, str)):
        if re.match(r"[^eE]*[1-9]", text):
            index = int(np.argmax(written == text))
            raise InputError(f"{brief(text)} is too small for a float; rescale, or write 0", locate(index))
    return Numbers(values, written)


def _fraction(text: str) -> Fraction | str:
    if match := FRACTION.fullmatch(text):
        return Fraction(int(match[1]), int(match[2]))
    return text if DECIMAL.fullmatch(text) else "nan"


def _check_separators(cells: Cells, locate: Callable[[int], Location]) -> None:
    """A comma is a decimal mark unless it, or a point elsewhere, may be separating thousands."""
    commas = [cell for cell in cells.tolist() if "," in cell]
    if not commas:
        return
    points = (cell for cell in cells.tolist() if "." in cell)
    doubtful = commas[0] if all(map(THOUSANDS.fullmatch, commas)) else next(filter(THOUSANDS.fullmatch, points), "")
    if doubtful:
        raise InputError(
            f"{brief(doubtful)} may be a decimal or have a thousands separator; "
            "write decimals with a point, and thousands with no separator",
            locate(int(np.argmax(cells == doubtful))),
        )
