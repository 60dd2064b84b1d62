"""Small chains on a line with known spectra, good witnesses for them, and ways to spoil those."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from references.real_chains import LINE, LONG, normal_density, refined_gap, spec

from mcbound.formula.expr import var
from mcbound.hypotheses.reals.growth_at_ends import Strips
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.numerics.inertia import Shift
from mcbound.search.reals.cell_refinement import finer_trials
from mcbound.search.reals.window_choice import choose_region
from mcbound.theorems.reals.outer_drift import Lyapunov
from mcbound.truncations.reals.partitioned_chain import partitioned_chain

CHAINS = {
    "normal": ({"lazy": 0.25}, lambda: 0.75 * refined_gap(normal_density, 1.0, -8, 8, 150)),
    # Its eigenvalues are the powers of -0.6.
    "autoregression": ({"proposal": {"normal": 0.8, "mean": "-0.6*x"}}, lambda: 0.64),
    # The cells at its zero are loose.
    "a zero": (
        {"reals": {"x": [-2, 2]}, "target": "abs(x)", "proposal": {"normal": 1.5}},
        lambda: refined_gap(abs, 1.5, -2, 2, 150),
    ),
    # A window that holds one mode alone would show a far greater gap.
    "two modes": (
        {"target": "exp(-x^2/2) + exp(-(x - 5)^2/2)"},
        lambda: refined_gap(lambda x: normal_density(x) + normal_density(x, 5), 1.0, -7, 12, 150),
    ),
}


def chain_of(reals=LINE, **keys):
    return partitioned_chain(spec(reals, **keys))


@cache
def true_gap(name):
    return CHAINS[name][1]()


@cache
def trial(name):
    """The search's first and coarsest partition."""
    chain = chain_of(**CHAINS[name][0])
    goal = true_gap(name) / float(chain.proposal_rate)
    region = choose_region(chain, Lyapunov(0.5), goal, Job())
    return next(finer_trials(region, min(goal, region.theta), Job()))


def random_boxes(random, size):
    lo = random.uniform(-5, 5, (8 * LONG, size))
    return Boxes(lo, lo + 10 ** random.uniform(-3, 0.3, lo.shape))


def spoilt(boxes):
    """Lists of boxes that no longer tile what these did."""
    k, count = len(boxes) // 2, len(boxes)
    yield from (boxes[np.arange(count) != k], boxes[:k], boxes[:0], Boxes.join(boxes, boxes[k : k + 1]))
    yield from (Boxes(boxes.hi, boxes.lo), Boxes(np.tile(boxes.lo, 2), np.tile(boxes.hi, 2)))
    for end in (np.nextafter(boxes.hi[k], -math.inf), math.nan, math.inf):
        yield Boxes(boxes.lo, np.where(np.arange(count)[:, None] == k, end, boxes.hi))


def false_covers(cover):
    yield from (replace(cover, boxes=boxes) for boxes in spoilt(cover.boxes))
    yield from (replace(cover, radius=radius) for radius in (math.nan, math.inf, -1.0, 0.0))


def false_windows(window):
    yield from (replace(window, inside=boxes) for boxes in spoilt(window.inside))
    yield from (replace(window, radius=radius) for radius in (math.nan, -1.0))
    yield from (replace(window, v=Lyapunov(power)) for power in (0.0, 1.0, math.nan))
    yield replace(window, inside=window.inside[::-1], banded=True)
    if len(window.outside):
        yield replace(window, outside=window.outside[1:])
    if window.outside.hi.max(initial=0) == window.radius:
        yield replace(window, radius=4 * window.radius)


def other_windows(window):
    """Windows that tile the space, though no search would choose them."""
    yield replace(window, banded=True)
    yield from (replace(window, looseness=looseness) for looseness in (1e-7, 0.0, math.inf, math.nan))
    yield from (replace(window, v=v) for v in (Lyapunov(0.05), Lyapunov(0.95), Lyapunov(0.5, -(var("x") ** 2))))
    half = len(window.inside) // 2
    yield replace(window, inside=window.inside[:half], outside=Boxes.join(window.outside, window.inside[half:]))


def perturbed_comparisons(good, seed):
    """Witnesses of the comparison with a chain on cells, each wrong in some part."""
    random = np.random.default_rng(seed)
    yield from (replace(good, window=window) for window in other_windows(good.window))
    for factor in (0.5, 1.02, 1.2, 3.0, 1e6, -1.0, math.nan, math.inf):
        yield replace(good, shift=Shift(factor * good.shift.value))
    greedy = replace(good, shift=Shift(1.3 * good.shift.value))
    for ratios in (good.ratios * 0, good.ratios * 0 + 1, good.ratios + 5, -good.ratios, good.ratios * math.nan):
        yield from (replace(good, ratios=ratios), replace(greedy, ratios=ratios))
    yield from (replace(good, ratios=random.random(size)) for size in (len(good.ratios), len(good.ratios) + 1))


def all_strips(chain):
    """Strips to every end, and to ends that the space does not have."""
    boxes = chain.partition.strips
    for some in (boxes, boxes[:0], Boxes(boxes.hi, boxes.lo), Boxes(boxes.lo * math.nan, boxes.hi)):
        yield from (Strips(axis, side, some) for axis in (-1, 0, 1, 2) for side in (-1, 0, 1))
