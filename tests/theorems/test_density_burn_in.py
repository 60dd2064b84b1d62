"""The distance from a density that is wider than the target, for an autoregression whose laws are all normal."""

import math
from dataclasses import replace

import numpy as np
from references.real_chains import normal_distance
from references.real_witnesses import chain_of, false_covers

from mcbound.results import Fact
from mcbound.theorems.decay import decay_from_beta
from mcbound.theorems.reals.density_burn_in import Witness, verify


def test_no_witness_proves_too_much():
    chain, start = chain_of(proposal={"normal": 0.8, "mean": "0.6*x"}), chain_of(log_target="-(x - 1)^2/8").partition
    valid, decay = (chain.partition.valid, start.valid), decay_from_beta(0.6000001, (Fact("given", True, ""),))
    exact = {k: normal_distance(0.6**k, math.sqrt(1 + 3 * 0.36**k)) for k in (0, 5, 20)}
    good = Witness(start.cover(1000), chain.partition.cover(300), 0.5 ** np.arange(1, 30))
    curve = verify(chain, valid, start.density, decay, good)
    assert curve.argument.proved and curve.distance(20) < 0.1
    for rests in (good.rests, [], [0.0], [-1.0, math.nan, 2.0, math.inf], [[0.9, 0.999]]):
        curve = verify(chain, valid, start.density, decay, replace(good, rests=np.array(rests)))
        assert all(truth <= curve.distance(k) for k, truth in exact.items())
    for part in ("start_cover", "target_cover"):
        for cover in false_covers(getattr(good, part)):
            curve = verify(chain, valid, start.density, decay, replace(good, **{part: cover}))
            assert not curve.argument.proved and curve.distance(20) == 1
