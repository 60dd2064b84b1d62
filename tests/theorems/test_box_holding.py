"""The chance of leaving a box counts only if the box has mass."""

import math

import numpy as np
from references.real_witnesses import chain_of

from mcbound.models.reals.boxes import Boxes
from mcbound.theorems.reals.box_holding import Witness, verify
from mcbound.theorems.reals.one_step import Cut


def test_no_witness_proves_too_much():
    # From every point of [0, 1], a quarter of the proposals land in it again.
    chain = chain_of({"x": [0, 9]}, target="x < 1", proposal={"uniform": 2})

    def bound(lo, hi, cut=(512, 512)):
        return verify(chain, chain.partition.valid, Witness(Boxes(np.array([[lo]]), np.array([[hi]])), Cut(*cut)))

    assert bound(0.5, 0.501).proved and 0.25 <= bound(0.5, 0.501).upper < 0.26
    assert all(bound(0.1, 0.9, cut).upper >= 0.25 for cut in ((1, 1), (3, 1), (64, 8)))
    for lo, hi in ((5.0, 6.0), (0.5, 0.5), (0.6, 0.4), (-9.0, -8.0), (-1.0, 0.5), (math.nan, 1.0), (0.0, math.inf)):
        assert not bound(lo, hi).proved
    assert not any(bound(0.5, 0.6, cut).proved for cut in ((0, 0), (10, 3), (2**40, 1)))
