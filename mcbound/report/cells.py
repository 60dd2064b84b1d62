"""Single entries of a table. `<=`, `>=` and brackets mark what is proved, and `~` what is estimated."""

import math
from typing import Any

from mcbound.report.document import BLANK, Figure
from mcbound.report.record import plain
from mcbound.report.rounding import DOWN, NEAREST, UP, Direction, show
from mcbound.results import Gap, Report, State

_RELATIONS = {DOWN: ">= ", NEAREST: "", UP: "<= "}
_SHORT_VECTOR = 3
_NEAR_ONE = 1e-4
NOISE = 1e-13
"""A computed rate closer than this to 0 or 1 says nothing of how close it is."""


def figure(value: float | None, direction: Direction = NEAREST, *, rough: bool = False, digits: int = 6) -> str:
    """A proved bound if it has a direction; an estimate if `rough`; otherwise a computed value."""
    number = plain(value)
    if number is None or value is None:
        return BLANK
    value = number if isinstance(number, int) else float(value)
    if rough:
        return Figure("~" + show(value, digits=digits))
    return Figure(_RELATIONS[direction] + show(value, direction, digits))


def interval(lower: float, upper: float) -> str:
    if upper == math.inf:
        return figure(lower, DOWN) if lower > 0 else BLANK
    ends = show(lower, DOWN), show(upper, UP)
    return Figure(f"= {ends[0]}" if ends[0] == ends[1] else f"[{ends[0]}, {ends[1]}]")


def true_gap(gap: Gap) -> str:
    return figure(gap.truth, rough=gap.truth_status != "exact")


def truth(value: float | None, report: Report, digits: int = 6) -> str:
    return figure(value, rough=report.chain.space != "finite", digits=digits)


def by_paths(value: float | None, report: Report) -> str:
    return figure(value, UP, rough=report.paths_status != "proved")


def rate(value: float | None, margin: float | None, direction: Direction = NEAREST, rough: bool = False) -> str:
    """A number in [0, 1], written as `1 - margin` where its own digits would all be nines."""
    if margin is None and value is not None and (direction == UP or 1 - value > NOISE):
        margin = 1 - value  # exact wherever it is used
    if margin is None or not 0 < margin < _NEAR_ONE:
        return figure(value, direction, rough=rough)
    mark = "~" if rough else _RELATIONS[direction]
    return Figure(f"{mark}1 - {show(margin, DOWN if direction == UP else NEAREST, 3)}")


def state(value: State) -> str:
    """A state or a param as users write it."""
    value = plain(value)
    if isinstance(value, list):
        return _vector([state(item) for item in value])
    return show(value) if isinstance(value, float) else str(value)


def edge(tail: State, head: State) -> str:
    """Between long vectors, the arrow goes where they differ: [0,0,0->1,0]."""
    tail, head = plain(tail), plain(head)
    if not isinstance(tail, list) or len(tail) <= _SHORT_VECTOR:
        return f"{state(tail)} -> {state(head)}"
    pairs = zip(map(state, tail), map(state, head), strict=True)
    return _vector([old if old == new else f"{old}->{new}" for old, new in pairs])


def _vector(entries: list[str]) -> str:
    return "[" + (", " if len(entries) <= _SHORT_VECTOR else ",").join(entries) + "]"


def listing(items: list[str], most: int, total: int = 0) -> str:
    return ", ".join(items[:most] + (["..."] if max(total, len(items)) > most else []))


def param(value: Any) -> str:
    if isinstance(value, list) and len(value) > 6:
        return f"{len(value)} values"
    return Figure(show(value, digits=12)) if isinstance(value, int | float) else state(value)
