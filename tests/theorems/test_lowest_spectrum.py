"""The bound on beta from the lowest spectrum, for an autoregression whose beta is set by its eigenvalue -0.6."""

from dataclasses import replace

from references.real_witnesses import false_windows, perturbed_comparisons, trial

from mcbound.job import Job
from mcbound.results import Bound
from mcbound.theorems.reals.lowest_spectrum import verify


def test_no_witness_proves_too_much():
    found = trial("autoregression")
    chain, valid, for_the_gap = found.region.chain, found.region.chain.partition.valid, found.gap_witness(Job())
    gap, good = Bound("gap", "exact", "", (valid,), 0.63), found.lowest_spectrum_witness(1.0, Job())
    assert verify(chain, valid, gap, good).proved
    assert 0.6 <= verify(chain, valid, gap, good).beta < 0.75
    for witness in (for_the_gap, *perturbed_comparisons(good, 1)):
        assert verify(chain, valid, gap, witness).beta >= 0.6
    for witness in (None, *(replace(good, window=window) for window in false_windows(good.window))):
        assert verify(chain, valid, gap, witness).rate == 0
    assert verify(chain, valid, replace(gap, facts=()), good).rate == 0
    assert verify(replace(chain, continuous_time=True), valid, gap, good).rate == 0
