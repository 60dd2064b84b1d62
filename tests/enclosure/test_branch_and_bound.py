"""The regions cover the whole, whatever is chosen and whenever the search stops."""

import math
from dataclasses import dataclass

import numpy as np
import pytest

from mcbound.enclosure.branch_and_bound import LowerBounds, branch_and_bound


@dataclass
class Segments:
    ends: np.ndarray

    def __len__(self):
        return len(self.ends)

    def __getitem__(self, rows):
        return Segments(self.ends[rows])

    def __add__(self, other):
        return Segments(np.concatenate([self.ends, other.ends]))


def bounded(ends):
    """Lower bounds on x^2 - x for x >= 0, whose infimum is -1/4."""
    return LowerBounds(Segments(ends), ends[:, 0] ** 2 - ends[:, 1])


def halves(chosen):
    lo, hi = chosen.regions.ends.T
    return bounded(np.column_stack([np.append(lo, (lo + hi) / 2), np.append((lo + hi) / 2, hi)]))


WHOLE = bounded(np.array([[0.0, 4.0]]))


@pytest.mark.parametrize("rounds", [0, 1, 5, 12])
@pytest.mark.parametrize("as_mask", [False, True])
def test_any_choice_keeps_the_cover(rounds, as_mask):
    rng = np.random.default_rng(rounds)

    def choose(found):
        return rng.random(len(found)) < 0.8 if as_mask else rng.permutation(len(found))[:3]

    found = branch_and_bound(WHOLE, choose, halves, rounds)
    lo, hi = np.sort(found.regions.ends, axis=0).T
    assert [*lo, 4] == [0, *hi]
    assert found.least <= -0.25


def test_it_stops_at_the_goal_or_else_at_the_budget():
    assert -0.26 <= branch_and_bound(WHOLE, lambda found: found.below(-0.26), halves, math.inf).least <= -0.25
    found = branch_and_bound(WHOLE, lambda found: found.below(0.0)[:1], halves, 20, lambda _, pieces: len(pieces))
    assert len(found) == 11


def test_an_undefined_region_is_the_worst():
    found = LowerBounds(Segments(np.zeros((4, 2))), np.array([1.0, math.nan, 3.0, -2.0]))
    assert found.least == -math.inf
    assert found.below(2.0).tolist() == [1, 3, 0]
