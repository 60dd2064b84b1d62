"""A lemma: from the distances of the carried coordinates to those of the whole state.

The whole state after a step is a random function of the carried coordinates before it, and no kernel stretches total
variation. So with d for the carried coordinates and D for all, d(k) <= D(k) <= d(k - 1).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache

from mcbound.theorems.envelope import Curve, DistanceBound, Time
from mcbound.theorems.samplers.random_step_count import mean_distance

STATEMENT = (
    "That bounds the distance d(k) of the carried coordinates. The whole state after a step is a random function of "
    "those before it, so its distance is at most d(k - 1). With `lazy` or in continuous time, that is averaged over "
    "the count of steps taken."
)


def one_step_later(carried: Curve, rate: Fraction = Fraction(1), continuous_time: bool = False) -> Curve:
    """Return the bound for the whole state, from a bound on d after each count of steps."""

    @cache
    def after(count: int) -> float:
        return carried.bound_at(count - 1) if count else 1.0

    whole = replace(carried.argument, theorem=f"{carried.argument.theorem} {STATEMENT}")
    return Curve(whole, lambda time: mean_distance(after, time, rate, continuous_time))


def least_like(known: DistanceBound, bounds: Callable[[int], Sequence[DistanceBound]]) -> Curve:
    """Return the least of the bounds for each count of steps that are proved by the same method as `known`."""
    argument = known.argument

    def least(count: Time) -> float:
        usable = [b for b in bounds(int(count)) if b.argument.proved and b.argument.method == argument.method]
        return min((x for b in usable if (x := b.distance(count)) is not None), default=1.0)

    return Curve(replace(argument, numbers=()), least)
