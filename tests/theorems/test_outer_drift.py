"""The bounds on the drift, against quadrature, and their refusal of boxes that leave something out."""

import math
from dataclasses import replace

import numpy as np
import pytest
from references.real_chains import DATA, LINE, PLANE, TARGETS, normal_density, spec
from references.real_witnesses import random_boxes, trial

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.real_chain import real_chain
from mcbound.models.reals.space_ends import PolarChart
from mcbound.theorems.reals.one_step import Cut, enclose_step
from mcbound.theorems.reals.outer_drift import CLIP, Drift, DriftBoxes, Lyapunov, least_drift


@pytest.mark.parametrize("text", TARGETS)
@pytest.mark.parametrize("pull", [1, 0.7])
def test_drift_and_leaving(text, pull):
    proposal = {"normal": 0.9} | ({} if pull == 1 else {"mean": f"{pull}*x"})
    chain, log = real_chain(spec(LINE, log_target=text, params=DATA, proposal=proposal)), TARGETS[text]
    drift, boxes = Drift(chain, Lyapunov(0.5)), random_boxes(np.random.default_rng(3), 1)
    cells, z = chain.target.on(boxes), np.linspace(-9, 9, 40_001)
    drifts = np.maximum(*(drift.on(boxes, cut) for cut in (Cut(512, 1), Cut(512, 64))))
    for k in range(len(boxes)):
        chance = (
            enclose_step(chain, boxes[k : k + 1], cells.level[k : k + 1], Cut(4096, 512)).leaving if k < 2 else None
        )
        for x in np.linspace(boxes.lo[k, 0], boxes.hi[k, 0], 3):
            y = pull * x + 0.9 * z
            rise = log(y) - log(x)
            ratio = rise + (z**2 - ((x - pull * y) / 0.9) ** 2) / 2
            moves = normal_density(z) * np.exp(np.minimum(ratio, 0)) * (z[1] - z[0])
            assert drifts[k] <= moves @ (1 - np.exp(np.clip(-rise / 2, -np.log(CLIP), np.log(CLIP)))) + 1e-4
            assert chance is None or chance.lo - 1e-4 <= moves.sum() <= chance.hi + 1e-4
    assert drifts.max() > 0.05


def test_drift_in_the_plane():
    chain = real_chain(spec(PLANE, log_target="-(u^2 - u*v + v^2)/2 - u^4/20"))
    power, boxes = 0.3125, random_boxes(np.random.default_rng(4), 2)
    drifts = Drift(chain, Lyapunov(power)).on(boxes, Cut(40, 20))
    a, b = np.meshgrid(*[np.linspace(-7, 7, 401)] * 2)

    def log(u, v):
        return -(u**2 - u * v + v**2) / 2 - u**4 / 20

    for drift, (u, v) in zip([*drifts, *drifts], [*boxes.lo, *boxes.hi], strict=True):
        rise = log(u + a, v + b) - log(u, v)
        gains = np.exp(np.minimum(rise, 0)) * (1 - np.clip(np.exp(-power * rise), 1 / CLIP, CLIP))
        assert drift <= (normal_density(a) * normal_density(b) * gains).sum() * 0.035**2 + 1e-4
    assert drifts.max() > 0.2


def test_boxes_that_leave_something_out_show_no_drift():
    found = trial("normal")
    chain, window, good = found.region.chain, found.pairs.window, found.region.drift_boxes
    assert least_drift(chain, window.v, window.inside, good) >= found.region.theta > 0.1
    for bad in (
        replace(good, boxes=good.boxes[1:], cuts=good.cuts[1:]),
        replace(good, directions=good.directions[1:], direction_cuts=good.direction_cuts[1:]),
        replace(good, directions=Boxes(good.directions.lo * 2, good.directions.hi * 2)),
        replace(good, cuts=good.cuts[1:]),
        *(replace(good, radius=radius) for radius in (4 * good.radius, 1.0, -64.0, math.nan, math.inf)),
        *(replace(good, cuts=good.cuts * 0 + cut) for cut in ((0, 0), (10, 3), (-4, -2), (2**40, 1), (8.0, 2.0))),
    ):
        assert least_drift(chain, window.v, window.inside, bad) == -math.inf
    for power in (0.0, 1.0, -0.5, math.nan):
        assert least_drift(chain, Lyapunov(power), window.inside, good) == -math.inf


def test_directions_in_the_plane_must_tile_every_face():
    chain = real_chain(spec(PLANE, log_target="-(u^2 + v^2)/2"))
    polar = PolarChart(chain.space)
    inside, directions = polar.shell(0.0, 64.0), polar.directions(8)

    def theta(directions):
        witness = DriftBoxes(
            inside[:0], np.zeros((0, 2), int), 64.0, directions, np.tile([24, 1], (len(directions), 1))
        )
        return least_drift(chain, Lyapunov(0.3), inside, witness)

    assert 0 < theta(directions) < 0.5
    for k in (0, 13, 31):
        assert theta(directions[np.arange(32) != k]) == -math.inf
