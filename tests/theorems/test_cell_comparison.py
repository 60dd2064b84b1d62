"""The comparison with a chain on cells proves nothing false, whatever its witness."""

from dataclasses import replace

import numpy as np
import pytest
from references.real_witnesses import CHAINS, false_windows, perturbed_comparisons, trial, true_gap

from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.numerics.inertia import Shift
from mcbound.results import Fact
from mcbound.theorems.reals.cell_comparison import verify


@pytest.mark.parametrize("name", CHAINS)
def test_no_witness_proves_too_much(name):
    chain, good, gap = trial(name).region.chain, trial(name).gap_witness(Job()), true_gap(name)
    valid = chain.partition.valid
    bound = verify(chain, valid, good)
    assert bound.proved and 0.6 * gap < bound.lower <= gap
    assert not verify(chain, Fact("valid", None, "open"), good).proved
    for witness in perturbed_comparisons(good, 0):
        assert verify(chain, valid, witness).lower <= gap
    for window in false_windows(good.window):
        assert not verify(chain, valid, replace(good, window=window)).proved


def test_a_window_on_one_mode_does_not_hide_the_other():
    found = trial("two modes")
    chain, good = found.region.chain, found.gap_witness(Job())
    cells, drift = good.window.inside, good.drift
    left = cells.hi[:, 0] < 2.5
    window = replace(good.window, inside=cells[left], outside=Boxes.join(good.window.outside, cells[~left]))
    cuts = np.vstack([drift.cuts, np.tile([256, 32], ((~left).sum(), 1))])
    for boxes in (drift, replace(drift, boxes=Boxes.join(drift.boxes, cells[~left]), cuts=cuts)):
        witness = replace(good, window=window, drift=boxes, shift=Shift(0.05))
        assert not verify(chain, chain.partition.valid, witness).proved


def test_the_record_holds_the_witness():
    chain, good = trial("a zero").region.chain, trial("a zero").gap_witness(Job())
    bound = verify(chain, chain.partition.valid, good)
    vectors = dict(bound.vectors)
    assert dict(bound.numbers)["shift 1 of H"] == good.shift.value
    assert dict(bound.numbers)["negative pivots at shift 1 of H"] == 1
    assert len(good.ratios) and (vectors["r for the loose cells"] == good.ratios).all()
    assert (vectors["the cells, by lower and upper corner"][:, 0] == good.window.inside.lo).all()
