"""No witness for the chain of fibres gives a false bound on a Gibbs sampler's gap or beta."""

from fractions import Fraction

import numpy as np
import pytest
from references.gibbs_samplers import gibbs
from references.wrong_witnesses import wrong_gap_witnesses

from mcbound.job import Job
from mcbound.models.finite_chain import Scan
from mcbound.search.finite_gap import gap_witness
from mcbound.theorems.finite import gibbs_fibres
from mcbound.theorems.finite.networks import Networks

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("lazy", [Fraction(0), Fraction(1, 4)])
@pytest.mark.parametrize("systematic", [False, True])
@pytest.mark.parametrize("shape", [(4, 5), (4, 3, 4)])
def test_a_good_witness_proves_a_gap_and_wrong_ones_prove_nothing_false(shape, systematic, lazy):
    rng = np.random.default_rng(len(shape))
    _, chain = gibbs(2 * rng.normal(size=shape), Scan(systematic, lazy), False)
    root = np.sqrt(chain.pi)
    step = chain.operator.kernel * root[:, None] / root
    truth = {"gap": 1 - np.linalg.eigvalsh(step + step.T)[-2] / 2, "beta": np.linalg.svdvals(step)[1]}
    networks = Networks(chain)
    witnesses = [gap_witness(networks.fibres.network, None, Job()), *wrong_gap_witnesses(networks.fibres.network, rng)]
    bounds = [bound for witness in witnesses for bound in gibbs_fibres.verify(networks, witness)]
    assert bounds[0].proved and bounds[0].lower > 0
    assert all(bound.lower - 1e-13 <= truth[bound.quantity] <= bound.upper + 1e-13 for bound in bounds)
