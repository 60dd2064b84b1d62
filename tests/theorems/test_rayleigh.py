"""No function gives a false bound on the gap."""

import numpy as np
import pytest
from references.makers import LONG
from references.wrong_witnesses import ABSURD, assert_true, small_chains

from mcbound.estimates.spectrum import spectrum
from mcbound.job import Job
from mcbound.theorems.finite import rayleigh

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("exact", small_chains(12 * LONG))
def test_the_slow_eigenfunction_is_tight_and_others_prove_nothing_false(exact):
    chain, rng = exact.chain, np.random.default_rng(0)
    slow = spectrum(chain, Job()).slow
    bound = rayleigh.verify(chain, rayleigh.Witness(slow))
    assert bound.proved and exact.gap <= bound.upper <= exact.gap * (1 + 1e-4)
    wrong = [slow[1:], slow[:0], slow[:, None], np.ones(chain.size), rng.integers(-128, 128, chain.size, dtype=np.int8)]
    wrong += [slow + 1e15, slow * 1e-320, slow * (1 + 1e-9 * rng.normal(size=chain.size))]
    wrong += [np.append(value, slow[1:]) for value in ABSURD]
    assert_true([rayleigh.verify(chain, rayleigh.Witness(function)) for function in wrong], exact)
