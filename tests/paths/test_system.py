"""Every system's loads against a walk along every path, in 60-digit arithmetic."""

import mpmath
import numpy as np
import pytest
from references.path_walks import (
    SEEDS,
    SYSTEMS,
    Case,
)


@pytest.fixture(autouse=True)
def _precision():
    with mpmath.workdps(60):
        yield


@pytest.mark.parametrize("spread", [1, 400])
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", SYSTEMS)
def test_loads_are_within_their_error_bound(name, seed, spread):
    case = Case(name, seed, spread)
    log_lengths = spread * case.rng.normal(size=len(case.edges))
    loads = case.system.loads(log_lengths)
    pi = [mpmath.exp(value) for value in case.chain.log_pi]
    lengths = dict(zip(case.edges, map(mpmath.exp, log_lengths), strict=True))
    assert loads.error < 1e-9
    for computed, exact in (loads.plain, case.loads(pi)), (loads.weighted, case.loads(pi, lengths)):
        for log, load in zip(computed, exact.values(), strict=True):
            assert abs(mpmath.log(load) - log) <= loads.error if load else log == -np.inf
