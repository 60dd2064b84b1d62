"""Numbers as decimals. A lower bound only ever moves down and an upper bound up."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

Direction = Literal[-1, 0, 1]
DOWN: Direction = -1
NEAREST: Direction = 0
UP: Direction = 1

_MODES = {DOWN: ROUND_FLOOR, NEAREST: ROUND_HALF_EVEN, UP: ROUND_CEILING}


def show(value: float | Decimal, direction: Direction = NEAREST, digits: int = 6) -> str:
    """Returns `value` to so many significant digits. Integers of up to 12 digits are written in full."""
    if value in (math.inf, -math.inf):
        return str(float(value))
    if value == 0 or (isinstance(value, int) and abs(value) < 10**12):
        return str(int(value))
    context = Context(prec=digits, rounding=_MODES[direction])
    rounded = context.normalize(Decimal(value))
    return format(rounded, "f" if -4 <= rounded.adjusted() < 6 else "e").replace("e+", "e")


def outward(value: float, direction: Direction) -> float:
    """Returns a float whose shortest decimal, which is what JSON holds, lies on the safe side of `value`."""
    written, exact = Decimal(repr(value)), Decimal(value)
    unsafe = (direction == UP and written < exact) or (direction == DOWN and written > exact)
    return math.nextafter(value, direction * math.inf) if unsafe else value


def label(value: float, exact: bool = False) -> str:
    """Returns an epsilon or a time as a row's name.

    It is rounded up, since an upper bound at one holds at any larger one. A lower bound does not, so it needs `exact`.
    """
    number = value if isinstance(value, int) else Decimal(repr(float(value)))
    return show(number, UP, len(str(number)) if exact else 12)


def reliable_digits(value: float, error: float, most: int) -> int:
    """Returns how many significant digits of an estimate are no finer than its error, from 1 to `most`."""
    if not (value and 0 < error < math.inf and abs(value) < math.inf):
        return most
    return max(1, min(most, Decimal(value).adjusted() + 1 - math.ceil(math.log10(error))))
