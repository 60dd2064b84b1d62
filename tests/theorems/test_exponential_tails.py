"""The bound from an exponential tail, against its integral."""

import numpy as np
import pytest
from references.real_chains import HALF, normal_density
from references.real_witnesses import all_strips, chain_of
from scipy.integrate import quad

from mcbound.theorems.reals.exponential_tails import verify


def proved(chain):
    return [bound for strips in all_strips(chain) if (bound := verify(chain, chain.partition.valid, strips)).proved]


def test_only_the_strip_to_the_tail_proves_it():
    (bound,) = proved(chain_of(HALF, log_target="-3*x", proposal={"normal": 0.5}, lazy=0.2))
    edge = 0.8 * quad(lambda z: normal_density(z, sd=0.5) * np.expm1(-1.5 * z) ** 2, 0, 9)[0]
    assert edge <= bound.upper < 1.01 * edge


@pytest.mark.parametrize(
    "keys", [{}, {"target": "abs(x) < 1"}, {"log_target": "-abs(x)", "proposal": {"normal": 1, "mean": "x/2"}}]
)
def test_other_chains_get_nothing(keys):
    assert not proved(chain_of(**keys))
