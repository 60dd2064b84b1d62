"""beta = 1 - gap only for a positive chain in discrete time."""

import pytest
from pytest import approx
from references.real_chains import spec

from mcbound.models.reals.real_chain import real_chain
from mcbound.results import Bound, Fact
from mcbound.theorems.reals.positivity import verify

GAP = Bound("gap", "given", "", (Fact("given", True, ""),), 0.1)
NEGATIVE = {"normal": 0.8, "mean": "-0.6*x"}


@pytest.mark.parametrize("keys", [{}, {"proposal": NEGATIVE, "lazy": 0.5}])
def test_a_positive_chain(keys):
    chain = real_chain(spec(**keys))
    assert verify(chain, GAP).proved and 0.9 <= verify(chain, GAP).beta == approx(0.9)
    assert verify(chain, Bound("gap", "given", "", (), 0.1)).rate == 0


@pytest.mark.parametrize(
    "keys", [{"proposal": NEGATIVE, "lazy": 0.1}, {"proposal": {"uniform": 1}}, {"time": "continuous"}]
)
def test_any_other_gets_nothing(keys):
    assert verify(real_chain(spec(**keys)), GAP).rate == 0
