"""The distance from a point, for an autoregression whose laws are all normal."""

import math
from dataclasses import replace

import numpy as np
from references.real_chains import normal_distance
from references.real_witnesses import chain_of, false_covers

from mcbound.models.reals.boxes import Boxes
from mcbound.results import Fact
from mcbound.theorems.decay import decay_from_beta
from mcbound.theorems.reals.one_step import Cut
from mcbound.theorems.reals.point_burn_in import Witness, verify


def test_no_witness_proves_too_much():
    chain, start = chain_of(proposal={"normal": 0.8, "mean": "0.6*x"}), Boxes(*np.full((2, 1, 1), 2.0))
    valid, decay = chain.partition.valid, decay_from_beta(0.6000001, (Fact("given", True, ""),))
    exact = {k: normal_distance(2 * 0.6**k, math.sqrt(1 - 0.36**k)) for k in (1, 5, 20)}
    good = Witness(Cut(2048, 2048), chain.partition.cover(300))
    curve = verify(chain, valid, start, decay, good)
    assert curve.argument.proved and all(truth <= curve.distance(k) < 20 * truth for k, truth in exact.items())
    for witness in (replace(good, cut=Cut(*cut)) for cut in ((1, 1), (7, 7), (64, 2))):
        assert all(truth <= verify(chain, valid, start, decay, witness).distance(k) for k, truth in exact.items())
    false = [replace(good, cut=Cut(*cut)) for cut in ((0, 1), (10, 4))]
    for witness in (*false, *(replace(good, cover=cover) for cover in false_covers(good.cover))):
        curve = verify(chain, valid, start, decay, witness)
        assert not curve.argument.proved and curve.distance(20) == 1
