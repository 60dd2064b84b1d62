"""Branch and bound: enclose a function on regions, and cut up those on which the enclosure is too wide.

The invariant is that the regions always cover the set that the first ones covered. A region leaves only when
pieces that cover it take its place. So an enclosure that holds on every region, open or settled, holds on the
whole set, whichever regions were chosen and whenever the search stopped. A proof rests on the way to split and
the way to enclose, and never on the choice, the goal or the budget.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from mcbound.numerics.arrays import Bools, Floats, Ints


class Regions(Protocol):
    """A list of regions, held in arrays, with whatever is known of each. `+` joins two lists."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> Self: ...

    def __add__(self, other: Self, /) -> Self: ...


R = TypeVar("R", bound=Regions)


def branch_and_bound(
    regions: R,
    choose: Callable[[R], Ints | Bools],
    split: Callable[[R], R],
    budget: float,
    cost: Callable[[R, R], float] = lambda chosen, pieces: 1,
) -> R:
    """Return finer regions that cover the same set.

    In each round `choose` picks the rows that are still open, and `split` returns pieces that cover those, each
    with its enclosure. The search ends when no row is picked, or when the rounds' costs reach the budget.
    """
    while budget > 0:
        rows = choose(regions)
        if not len(chosen := regions[rows]):
            break
        kept = np.ones(len(regions), dtype=bool)
        kept[rows] = False
        pieces = split(chosen)
        regions = regions[kept] + pieces
        budget -= cost(chosen, pieces)
    return regions


@dataclass(frozen=True, eq=False)
class LowerBounds(Generic[R]):
    """Regions, each with a lower bound of one function on it, for a search for that function's infimum."""

    regions: R
    lower: Floats
    """NaN where the function may be undefined, and inf on a region with no point in it."""

    def __len__(self) -> int:
        return len(self.lower)

    def __getitem__(self, rows: Any) -> "LowerBounds[R]":
        return LowerBounds(self.regions[rows], self.lower[rows])

    def __add__(self, other: "LowerBounds[R]") -> "LowerBounds[R]":
        return LowerBounds(self.regions + other.regions, np.concatenate([self.lower, other.lower]))

    @property
    def least(self) -> float:
        """A lower bound on all the regions together, which is -inf if the function may be undefined."""
        least = float(self.lower.min(initial=math.inf))
        return -math.inf if math.isnan(least) else least

    def below(self, goal: float) -> Ints:
        """Return the rows whose bounds fall short of the goal: the worst first, and among equals the newest."""
        rows = np.flatnonzero(~(self.lower >= goal))[::-1]
        return rows[np.argsort(np.fmax(self.lower[rows], -math.inf), kind="stable")]
