"""A lemma: from the distances of the carried coordinates to those of the whole state.

The whole state after a step is a random function of the carried coordinates before it, and no kernel stretches total
variation. So with d for the carried coordinates and D for all, d(k) <= D(k) <= d(k - 1).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache

from mcbound.theorems.envelope import Curve, DistanceBound
from mcbound.theorems.samplers.random_step_count import mean_distance

STATEMENT = (
    "That bounds the distance d(k) of the carried coordinates. The whole state after a step is a random function of "
    "those before it, so its distance is at most d(k - 1). With `lazy` or in continuous time, that is averaged over "
    "the count of steps taken."
)


def one_step_later(
    bounds: Callable[[int], Sequence[DistanceBound]], known: DistanceBound, rate: Fraction, continuous_time: bool
) -> Curve:
    """Return the bound for the whole state, from the bounds on d that `bounds` has for a count of steps.

    It uses those that are proved by the same method as `known`.
    """
    argument = known.argument

    @cache
    def after(count: int) -> float:
        usable = [b for b in bounds(count - 1) if b.argument.proved] if count else []
        found = (b.distance(count - 1) for b in usable if b.argument.method == argument.method)
        return min((x for x in found if x is not None), default=1.0)

    whole = replace(argument, theorem=f"{argument.theorem} {STATEMENT}", numbers=())
    return Curve(whole, lambda time: mean_distance(after, time, rate, continuous_time))
