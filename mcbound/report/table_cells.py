"""Single entries of a table. `<=`, `>=` and brackets mark what is proved, and `~` what is estimated."""

import math
from typing import Any

from mcbound.report.blocks import BLANK, Figure
from mcbound.report.json_report import plain
from mcbound.report.rounding import DOWN, NEAREST, UP, Direction, reliable_digits, show
from mcbound.results import Distance, Enclosed, Gap, Mixing, Observable, Report, State

OBSERVABLE = ("proved mean", "mean", "standard error", "variance", "autocorrelation time")
_RELATIONS = {DOWN: ">= ", NEAREST: "", UP: "<= "}
_SHORT_VECTOR, _LONG_VECTOR = 3, 32
_ROUGH_DIGITS = 3
"""Those of an estimate with no error of its own, which has settled to a few parts in a thousand."""
_NEAR_ONE = 1e-4
NOISE = 1e-13
"""A computed rate closer than this to 0 or 1 says nothing of how close it is."""


def figure(value: float | None, direction: Direction = NEAREST, digits: int = 6) -> str:
    """Returns the cell for a proved bound if a direction is given, and otherwise for a computed value."""
    number = plain(value)
    if number is None or value is None:
        return BLANK
    return Figure(_RELATIONS[direction] + show(number if isinstance(number, int) else float(value), direction, digits))


def estimate(value: float | None, error: float | None = None, digits: int = 6) -> str:
    """Returns the cell for an estimate, with only the digits that its error leaves it."""
    number = plain(value)
    if number is None or value is None:
        return BLANK
    digits = min(digits, _ROUGH_DIGITS) if error is None else reliable_digits(value, error, digits)
    is_whole = isinstance(number, int) and (abs(number) < 10**digits or (error is not None and error <= 1))
    return Figure("~" + show(number if is_whole else float(value), digits=digits))


def interval(lower: float, upper: float) -> str:
    """Returns the cell for a proved interval, or for its lower end alone if the upper is infinite."""
    if upper == math.inf:
        return figure(lower, DOWN) if lower > 0 else BLANK
    low, high = show(lower, DOWN), show(upper, UP)
    return Figure(f"= {low}" if low == high else f"[{low}, {high}]")


def ends(lower: float | None, upper: float | None) -> str:
    """Returns the cell for whichever proved ends a figure of either sign has."""
    if lower is None or lower == -math.inf:
        return BLANK if upper == math.inf else figure(upper, UP)
    if lower != math.inf and (upper is None or upper == math.inf):
        return figure(lower, DOWN)
    return Figure("= inf") if upper is None or lower == math.inf else interval(lower, upper)


def proved(row: Distance | Mixing) -> str:
    """Returns the cell for the proved ends of a distance or a mixing time."""
    return ends(row.lower, row.bound) if row.lower else figure(row.bound, UP)


def simulated(row: Distance | Mixing) -> str:
    """Returns the cell for the range that simulation gives."""
    low, high = (
        end if end is None else show(end, digits=2 if isinstance(row, Distance) else 3)
        for end in ((row.simulated.low, row.simulated.high) if row.simulated else (None, None))
    )
    if low is None and high is None:
        return BLANK
    if low == high:
        return Figure(f"~{low}")
    return Figure(f"~{low} or more" if high is None else f"~{high} or less" if low is None else f"~{low} to {high}")


def enclosed(value: Enclosed, report: Report) -> list[str]:
    """Returns the cells for the proved ends and the truth of a figure that cannot be negative."""
    lower = None if value.lower == 0 and value.upper != 0 else value.lower
    return [ends(lower, value.upper), truth(value.truth, report, value.error)]


def true_gap(gap: Gap) -> str:
    """Returns the gap's cell in the column of truths."""
    return figure(gap.truth) if gap.truth_status == "exact" else estimate(gap.truth, gap.error)


def truth(value: float | None, report: Report, error: float | None = None, digits: int = 6) -> str:
    """Returns the cell for a value that is computed on a finite chain, and estimated on any other."""
    return figure(value, digits=digits) if report.chain.is_listed and not error else estimate(value, error, digits)


def observable(row: Observable, report: Report) -> list[str]:
    """Returns the cells for an observable under OBSERVABLE."""
    names = ("mean", "variance", "autocorrelation_time")
    mean, *rest = (truth(getattr(row, name), report, row.errors.get(name)) for name in names)
    if row.error and row.mean is not None:
        mean = estimate(row.mean, row.error / 20)  # The error stands beside it, so it can show an uncertain digit.
    return [ends(row.lower, row.upper), mean, estimate(row.error, digits=2), *rest]


def by_paths(value: float | None, report: Report) -> str:
    """Returns the cell for a distance or a mixing time that follows from the path constants."""
    return figure(value, UP) if report.paths_status == "proved" else estimate(value)


def rate(value: float | None, margin: float | None, direction: Direction = NEAREST) -> str:
    """Returns the cell for a number in [0, 1], written as `1 - margin` where its own digits would all be nines."""
    if margin is None and value is not None and (direction == UP or 1 - value > NOISE):
        margin = 1 - value  # exact wherever it is used
    if margin is None or not 0 < margin < _NEAR_ONE:
        return figure(value, direction)
    return Figure(f"{_RELATIONS[direction]}1 - {show(margin, DOWN if direction == UP else NEAREST, 3)}")


def estimated_rate(value: float | None, margin: float | None, relative_error: float) -> str:
    """Returns the cell that `rate` would, for an estimate whose margin has this relative error."""
    if margin is None or not 0 < margin < _NEAR_ONE:
        return estimate(value, None if margin is None else relative_error * margin)
    return Figure(f"~1 - {show(margin, digits=reliable_digits(margin, relative_error * margin, 3))}")


def state(value: State) -> str:
    """Returns a state or a param as users write it."""
    value = plain(value)
    if isinstance(value, list):
        return _vector([state(item) for item in value])
    return show(value) if isinstance(value, float) else str(value)


def time_unit(report: Report) -> str:
    """Returns the word for how long the chain has run."""
    return "steps" if report.chain.time == "discrete" else "time"


def start(report: Report, worst: State = None) -> str:
    """Returns where the chain starts, as in "from 0". `worst` is the state that is worst for the figure at hand."""
    if isinstance(report.start, dict):
        return f"from the law with weight {report.start['weight']}"
    if report.start == "worst":
        return "from the worst start" + ("" if worst is None else f", {state(worst)}")
    return "" if report.start is None else f"from {state(report.start)}"


def edge(tail: State, head: State) -> str:
    """Returns an edge as text. Between long vectors, the arrow goes where they differ: [0,0,0->1,0]."""
    tail, head = plain(tail), plain(head)
    if not isinstance(tail, list) or len(tail) <= _SHORT_VECTOR:
        return f"{state(tail)} -> {state(head)}"
    pairs = zip(map(state, tail), map(state, head), strict=True)
    return _vector([old if old == new else f"{old}->{new}" for old, new in pairs])


def _vector(entries: list[str]) -> str:
    if len(entries) > _LONG_VECTOR:
        return f"[{', '.join(entries[:3])}, ... ({len(entries):,} values)]"
    return "[" + (", " if len(entries) <= _SHORT_VECTOR else ",").join(entries) + "]"


def listing(items: list[str], most: int, total: int = 0) -> str:
    """Returns the first `most` items with commas between them, and "..." if there are more."""
    return ", ".join(items[:most] + (["..."] if max(total, len(items)) > most else []))


def param(value: Any) -> str:
    """Returns a param's value as text, or only its length if it is a long list."""
    if isinstance(value, list) and len(value) > 6:
        return f"{len(value)} values"
    return Figure(show(value, digits=12)) if isinstance(value, int | float) else state(value)
