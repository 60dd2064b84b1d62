"""A condition never holds past its outermost coordinate."""

import math

import pytest
from references.formulas import formula

from mcbound.enclosure.extent import outermost
from mcbound.enclosure.regions import Box

LINE = Box("x", [-math.inf], [math.inf])


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("x^2 <= 100", -10, 10),
        ("x == 5 or x == 123456789012", 5, 123456789012),
        ("x > 7", 8, math.inf),
        ("x < 3 or x == 10^18", -math.inf, math.inf),
        ("x^2 < 0", None, None),
    ],
)
def test_ends(text, first, last):
    assert [outermost(formula(text), LINE, 0, side) for side in (-1, 1)] == [first, last]


def test_the_other_axes_keep_their_ranges():
    assert outermost(formula("i + j <= 20"), Box("ij", [0, 3], [math.inf, 9]), 0, 1) == 17
