"""No drift condition gives a stationary law to a chain that is transient or explodes."""

import math
from dataclasses import replace

import pytest
from references.lattices import POISSON, chain_and_facts, chain_of, formula, network

from mcbound.results import Fact
from mcbound.theorems.countable import foster
from mcbound.theorems.countable.drift_condition import DriftCondition, check_drift
from mcbound.theorems.countable.lyapunov_function import InverseRoot

BOX, OPEN = ((0, 14), (0, 8)), Fact("it is so", None, "open")


def verify(chain, v, theta=0.5, box=BOX, **changes):
    facts = replace(chain_and_facts(POISSON)[1], law=OPEN, **changes)
    return foster.verify(chain, facts, DriftCondition(box, v, theta, 600))


@pytest.mark.parametrize("v", [InverseRoot(), formula("2^(i + j)")], ids=["pi^(-1/2)", "formula"])
def test_a_good_witness_proves_a_law(v):
    assert verify(chain_of(POISSON), v).holds


def test_wrong_witnesses_and_open_hypotheses_are_rejected():
    chain = chain_of(POISSON)
    assert not verify(chain, InverseRoot(), theta=math.nan).holds
    assert not verify(chain, InverseRoot(), box=((0, math.inf), (0, 8))).holds
    assert not verify(chain, formula("-2^(i + j)")).holds
    assert not verify(chain, InverseRoot(), reversible=OPEN).holds


@pytest.mark.parametrize("v", [InverseRoot(), formula("0.5^i * 1.1^j")], ids=["pi^(-1/2)", "formula"])
def test_a_transient_chain_has_a_drift_but_no_law(v):
    chain = chain_of(network({(1, 0): "9", (-1, 0): "1", (0, 1): "1", (0, -1): "2"}))
    assert check_drift(chain.walk, DriftCondition(BOX, v, 0.5, 600)).fact.holds
    assert not verify(chain, v).holds


@pytest.mark.parametrize("v", [InverseRoot(), formula("1.2^(i + j)")], ids=["pi^(-1/2)", "formula"])
def test_a_chain_with_summable_weights_that_explodes_has_no_law(v):
    chain = chain_of(network({(1, 0): "2*3^i", (-1, 0): "3^i", (0, 1): "1", (0, -1): "2*j"}))
    assert not verify(chain, v).holds
