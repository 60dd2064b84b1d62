"""Matrices with entries below the normal floats."""

import numpy as np
import pytest

import mcbound
from mcbound.spec.data.numbers import Numbers, lost_to_underflow


@pytest.mark.parametrize("name", ["P.npy", "P.csv"])
def test_an_entry_at_the_end_of_the_floats_leaves_the_gap_proved(tmp_path, name):
    matrix = np.array([[0.75, 0.25, 5e-324], [0.25, 0.5, 0.25], [0, 0.25, 0.75]])
    np.save(tmp_path / "P.npy", matrix)
    np.savetxt(tmp_path / "P.csv", matrix, delimiter=",")
    gap = mcbound.bound(tmp_path / name).gap
    assert 0.2499 < gap.lower <= 0.25 <= gap.upper < 0.2501


def test_a_tiny_rate_is_taken_as_written_and_not_as_its_float():
    """7e-324 is read as 4.9e-324, so an enclosure of the float's mass would miss the true one."""
    numbers = Numbers(np.array([7e-324, 0.5]), np.array(["7e-324", "0.5"], dtype=object))
    assert np.log(7 / 4.9406) <= lost_to_underflow(numbers) < 0.5
