"""The inverse by wells against the proof by elimination."""

import math

import numpy as np
import pytest
from references.makers import LONG, glauber

from mcbound.estimates.wells import inverse_by_wells
from mcbound.job import Job
from mcbound.models.reversal import additive
from mcbound.numerics.lanczos import Lanczos
from mcbound.search.finite_gap import green_witness
from mcbound.theorems.finite import green

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(6 * LONG))
def test_wells_and_elimination_agree_on_a_rugged_landscape(seed):
    rng = np.random.default_rng(seed)
    network = additive(glauber(rng.normal(size=2**7) * rng.choice([3, 20, 100])))
    log_gap = green.enclose(network, green_witness(network, Job())).gap.log()
    inverse = inverse_by_wells(network, Job())
    lanczos = Lanczos(lambda vector: -inverse.apply(vector), 2**7, [network.root], keep=True)
    assert lanczos.run(60)
    assert log_gap.lo - 1e-8 <= -math.log(-lanczos.value) - inverse.log_scale <= log_gap.hi + 1e-8
    assert log_gap.hi - log_gap.lo < 1e-6
