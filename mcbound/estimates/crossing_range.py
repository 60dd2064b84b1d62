"""When an estimated distance first falls below epsilon, and how far its error could move that time."""

from collections.abc import Callable
from fractions import Fraction

from mcbound.estimates.estimate import Estimate
from mcbound.evolution.crossing import first_time_below


def crossing_range(after: Callable[[int], Estimate], epsilon: Fraction, longest: float) -> tuple[int, int] | None:
    """Return the count of steps, and the width of the range that the errors allow. None means past `longest`."""

    def first(errors: int) -> int | Fraction | None:
        def distance(count: int | Fraction) -> float:
            return (found := after(int(count))).value + errors * found.error

        return first_time_below(distance, float(epsilon), False, 0, lambda t: 2 * t or 1 if t < longest else None)

    early, middle, late = first(-1), first(0), first(1)
    return None if early is None or middle is None or late is None else (int(middle), int(late - early))
