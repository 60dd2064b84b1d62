"""Autocorrelation times of chains past the dense methods."""

import numpy as np
import pytest
from references.makers import chain_of, close, double_well, metropolis, torus_edges

from mcbound.estimates.observables import observe
from mcbound.job import Job

pytestmark = pytest.mark.filterwarnings("error")


def test_a_mode_that_symmetry_hides_gives_no_noise():
    chain, job = metropolis(double_well(41, 120)), Job()
    found = observe(chain, {"even": np.abs(np.arange(41) - 20.0), "one": np.ones(41)}, job)
    assert found["even"].variance > 0 and found["even"].autocorrelation_time is None
    assert (found["one"].mean, found["one"].variance, found["one"].autocorrelation_time) == (1, 0, None)
    assert "rounding" in job.notes[0]


@pytest.mark.parametrize(("side", "effort"), [(25, 0.05), (14, 1)], ids=["iteration", "factors"])
def test_an_autocorrelation_time_without_elimination(side, effort):
    chain = chain_of(torus_edges((side,) * 3, 0.2, 0.1), np.zeros(side**3))
    turn = np.exp(2j * np.pi / side)
    time = observe(chain, {"wave": np.cos(2 * np.pi * np.arange(side**3) / side)}, Job(effort=effort))["wave"]
    assert time.autocorrelation_time == close(2 * (1 / (0.3 - 0.2 * turn - 0.1 / turn)).real - 1)
