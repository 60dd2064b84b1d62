"""Stepped bounds on the density, against closed forms and fine grids."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from references.real_chains import normal_density, normal_distance, report, spec
from references.real_witnesses import false_covers

from mcbound.models.reals.boxes import Boxes
from mcbound.search.reals.stepping_cells import stepping_cells
from mcbound.theorems.decay import Decay
from mcbound.theorems.reals.stepped_burn_in import DensityStart, Witness, verify
from mcbound.truncations.reals.partitioned_chain import partitioned_chain, start_of

AR = {"proposal": {"normal": 0.8, "mean": "0.6*x"}}


def curve(count=300, rate=0.0, spoil=lambda witness: witness, **keys):
    written = spec(**keys)
    chain = partitioned_chain(written)
    start = given = start_of(written, chain)
    if isinstance(start, np.ndarray):
        start = given = Boxes(start[None], start[None])
    else:
        given = DensityStart(start.density, start.valid, start.cover(1000))
    witness = Witness(*stepping_cells(chain, start, count, 0.01), 40)
    return verify(chain, chain.partition.valid, given, Decay(rate), spoil(witness))


def ar_distance(weights, start, sd=0.0):
    """From N(start, sd^2), when j steps of x -> 0.6 x + 0.8 z are taken with chance weights[j]."""
    x = np.linspace(-12, 12, 4001)
    laws = [
        weight * normal_density(x, start * 0.6**j, math.sqrt(1 + 0.36**j * (sd**2 - 1)))
        for j, weight in enumerate(weights)
        if j or sd
    ]
    return (np.abs(sum(laws) - normal_density(x)).sum() * (x[1] - x[0]) + (0 if sd else weights[0])) / 2


@pytest.mark.parametrize("lazy", [0, 0.5])
@pytest.mark.parametrize("gap", [False, True])
@pytest.mark.parametrize(("start", "sd"), [(3, 0), ({"weight": "exp(-2*(x-2)^2)"}, 0.5)])
def test_an_autoregression_in_both_kinds_of_time(lazy, gap, start, sd):
    mean, p = 2 if sd else 3, 1 - lazy
    steps = curve(rate=gap * -math.log(1 - 0.4 * p) * 0.999, start=start, lazy=lazy, **AR)
    timed = curve(rate=gap * 0.4 * p * 0.999, start=start, lazy=lazy, time="continuous", **AR)
    for k in (1, 3, 8, 20, 35):
        binomial = [math.comb(k, j) * p**j * lazy ** (k - j) for j in range(k + 1)]
        poisson = [math.exp(j * math.log(p * k) - p * k - math.lgamma(j + 1)) for j in range(120)]
        for bound, weights in ((steps, binomial), (timed, poisson)):
            truth = ar_distance(weights, mean, sd)
            assert truth - 1e-6 <= bound.distance(k) <= truth + 0.3


def grid_distances(h, q, low, high, start, cells=1200):
    x = low + (np.arange(cells) + 0.5) * (width := (high - low) / cells)

    def moves(a):
        return np.minimum(q(a, x), h(x) * q(x, a) / h(a)) * width

    step, first, law, atom = moves(x[:, None]), moves(start), np.zeros(cells), 1.0
    step += np.diag(1 - step.sum(axis=1))
    for _ in range(30):
        law, atom = law @ step + atom * first, atom * (1 - first.sum())
        yield (np.abs(law - h(x) / h(x).sum()).sum() + atom) / 2


def walk(sd):
    return lambda x, y: normal_density(y, x, sd)


GRIDS = {
    "heavy tails": (
        {"target": "(1+x^2/9)^-5", "proposal": {"normal": 2}},
        lambda x: (1 + x**2 / 9) ** -5,
        walk(2),
        -20,
        20,
    ),
    "where": ({"where": "x > 0.3"}, normal_density, walk(1), 0.3, 7),
    "a hole": (
        {"reals": {"x": [-3, 3]}, "target": "abs(x) > 0.5", "proposal": {"uniform": 2}},
        lambda x: (abs(x) > 0.5) + 1e-100,
        lambda x, y: (abs(x - y) < 2) / 4,
        -3,
        3,
    ),
    "langevin": (
        {"log_target": "-x^4", "proposal": {"normal": 0.7, "mean": "x - x^3/2"}},
        lambda x: np.exp(-(x**4)),
        lambda x, y: normal_density(y, x - x**3 / 2, 0.7),
        -3,
        3,
    ),
}


@pytest.mark.parametrize("name", GRIDS)
def test_the_bound_is_just_above_a_fine_grid(name):
    keys, *reference = GRIDS[name]
    bound = curve(500, start=1, **keys)
    assert bound.argument.proved
    for k, truth in enumerate(grid_distances(*reference, 1.0), 1):
        assert truth - 1e-3 <= bound.distance(k) <= truth + 0.1


@pytest.mark.parametrize("inner", [1, 40, 150, 320])
@pytest.mark.parametrize("shuffled", [False, True])
def test_any_choice_of_cells_gives_a_true_bound(inner, shuffled):
    def spoil(witness):
        boxes = witness.cover.boxes
        boxes = boxes[np.random.default_rng(inner).permutation(len(boxes))] if shuffled else boxes
        return Witness(replace(witness.cover, boxes=boxes), inner, 12)

    bound = curve(rate=0.51, spoil=spoil, start=-2, **AR)
    for k in (1, 4, 12):
        assert bound.distance(k) >= normal_distance(2 * 0.6**k, math.sqrt(1 - 0.36**k)) - 1e-6


def test_a_false_cover_proves_nothing():
    chain, start = partitioned_chain(spec()), Boxes(np.ones((1, 1)), np.ones((1, 1)))
    cover, inner = stepping_cells(chain, start, 50, 0.01)
    wrong = [Witness(false, inner, 5) for false in false_covers(cover)] + [Witness(cover, n, 5) for n in (0, 10**6)]
    for witness in wrong:
        bound = verify(chain, chain.partition.valid, start, Decay(0.1), witness)
        assert not bound.argument.proved and bound.mixing_time(Fraction(1, 4), False) is None


@pytest.mark.parametrize("keys", [{"start": 8}, {"target": "(1+x^2/9)^-5", "proposal": {"normal": 2}}])
def test_a_report_is_within_twice_the_truth_from_far_out_or_with_no_gap(keys):
    for row in report("proof,distance", **keys).mixing:
        assert row.truth <= row.bound <= 2 * row.truth + 3
