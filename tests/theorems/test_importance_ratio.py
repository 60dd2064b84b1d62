"""An independence sampler's gap on the reals stays enclosed, whatever the covers."""

import math
from dataclasses import replace

from references.real_chains import HALF
from references.real_witnesses import chain_of, false_covers, spoilt

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover
from mcbound.models.reals.space_ends import PolarChart
from mcbound.theorems.reals.importance_ratio import Witness, verify


def test_no_witness_proves_too_much():
    chain, gap = chain_of(HALF, target="x*exp(-x)", proposal={"independent": "exp(-x/2)"}), math.e / 4
    target, proposal = chain.partition, chain.moves.partition
    valid, cover = (target.valid, proposal.valid), target.cover(1000)
    good = Witness(cover, proposal.cover(1000), cover, cover.boxes)
    bound, decay = verify(chain, valid, good)
    assert bound.proved and 0.99 * gap < bound.lower <= gap <= bound.upper < 1.01 * gap and decay.uniform
    coarse, past_the_peak = Cover(PolarChart(chain.space).shell(0.0, 64.0), 64.0), cover.boxes.lo[:, 0] > 3
    covers = [coarse, replace(cover, boxes=cover.boxes[past_the_peak]), *false_covers(cover)]
    others = [
        replace(good, **{part: one}) for part in ("target_cover", "proposal_cover", "weight_cover") for one in covers
    ]
    outside = Boxes(-cover.boxes.hi, -cover.boxes.lo)
    others += [replace(good, peaks=boxes) for boxes in (outside, cover.boxes[past_the_peak], *spoilt(cover.boxes))]
    for witness in (None, *others):
        bound, decay = verify(chain, valid, witness)
        assert bound.lower <= gap <= bound.upper and decay.beta >= 1 - gap
