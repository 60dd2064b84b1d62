"""The search on time, against closed forms."""

import math

import pytest

from mcbound.evolution.crossing import first_time_below


@pytest.mark.parametrize("rate", [3.0, 0.07, 1e-9])
@pytest.mark.parametrize("level", [0.9, 0.25, 1e-30])
def test_the_crossing_of_an_exponential(rate, level):
    def distance(time):
        return math.exp(-rate * time)

    exact = -math.log(level) / rate
    assert first_time_below(distance, level, False) == math.floor(exact) + 1
    found = first_time_below(distance, level, True)
    assert distance(found) < level and found == pytest.approx(exact, rel=1e-11)


def test_a_tie_is_not_below_and_a_floor_is_never_crossed():
    assert first_time_below(lambda time: 0.5**time, 0.25, False) == 3
    assert first_time_below(lambda time: 0.1, 0.25, True) == 0
    assert first_time_below(lambda time: 0.5, 0.25, False, 0, lambda time: time + 1 if time < 9 else None) is None
