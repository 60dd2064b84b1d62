"""Prove the gap and beta of a Metropolis chain with a normal or uniform proposal: see THEOREMS."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.search.reals.window import Window, choose_window
from mcbound.theorems.decay import Decay, decay_from_gap
from mcbound.theorems.reals.cells import CellForm
from mcbound.theorems.reals.one_step import OneStep

_SETTING = "Let the chain move from x to y with density f_x(y), reversibly for the target density h. "
THEOREMS = {
    "cells": _SETTING + "Cut a bounded region, the window, into cells of mass pi_i, and take symmetric c_ij <= "
    "f_x(y)/h(y) over all of cell i x cell j. Let G have rates c_ij pi_j, and d_i = sum_j c_ij pi_j. For any V > 0, "
    "let W_i be at most the integral of f_x(y) (1 - V(y)/V(x)) over the y outside, for x in cell i, and theta at most "
    "that integral over all y, for x outside. Then gap >= min(lambda_2(W - G), min_i (d_i + W_i), theta).",
    "a step function": _SETTING + "The gap is at most E(f, f)/Var f for any f. Here f is constant on each cell and 0 "
    "outside, the flows are bounded from above and the masses from below.",
    "holding": _SETTING + "The holding probabilities belong to the spectrum, so the gap is at most the essential "
    "infimum of the chance of leaving, and so at most its mean over any cell.",
    "positive": _SETTING + "A normal walk's flow h(x) f_x(y) is the product of two positive definite kernels, the "
    "proposal's density and min(h(x), h(y)), and a chain that is lazy half the time is positive too. Then beta = 1 - "
    "gap.",
    "the lowest spectrum": "<f, (I + P) f> is at least the Dirichlet form with f(x) + f(y) for f(x) - f(y). The "
    "theorem on cells bounds that below, by its first eigenvalue, so beta <= 1 - min(gap, that bound).",
}
REVERSIBLE = Fact("the chain is reversible", True, "by the Hastings ratio")

_CELLS = {1: (300, 1200, 2800), 2: (1000, 2000, 4000, 6000)}
"""By dimension: the partitions tried in turn. The first only shows where cells are needed."""
_CELLS_A_STEP, _MOST_BANDED, _MOST_PAIRS = 56, 20_000, 4e7
_ROUGHEST = {1: 0.4, 2: 0.6}


def cell_bounds(
    chain: RealChain, step: OneStep, estimate: float, ceiling: float, job: Job
) -> tuple[list[Bound], Decay, Boxes | None]:
    """Return bounds on the gap, the decay that they give, and the cells on which they were proved.

    `estimate` guesses the gap and `ceiling` is proved to be above it, both without `lazy`.
    """
    size, valid = len(chain.space), chain.survey.valid
    if not valid.holds:
        return [Bound("gap", "cells", THEOREMS["cells"], (valid,))], Decay(), None
    goal = min(max(estimate, 1e-14), 1.0) * (1.0 if size == 1 else 0.65)
    window = choose_window(chain, step, goal, job)
    if size == 1 and 1.02 * goal < ceiling < 3 * goal:
        window = _wide_enough(window, goal, job)
    uppers, forms = [], []
    for form in _forms(window, min(goal, window.theta) if window.theta > 0 else goal, job):
        forms.append(form)
        for method, upper in (("a step function", form.upper()), ("holding", form.least_leaving())):
            ceiling, paced = min(ceiling, upper), float((Interval(upper) * Interval.of(chain.pace)).hi)
            numbers = (("cells", len(form.cells)),)
            uppers.append(Bound("gap", method, THEOREMS[method], (valid, REVERSIBLE), 0.0, paced, numbers))
        if len(forms) > 1 and _good_enough(form, estimate, ceiling, len(forms)):
            break
    if not forms:
        reason = "the steps are too short beside the target, or the target is too rough"
        crowded = Fact("few enough cells resolve the chain", None, reason)
        return [Bound("gap", "cells", THEOREMS["cells"], (valid, crowded))], Decay(), None
    best = max(forms[::-1], key=lambda form: max(form.promise, 0.0))
    lower = _lower_bound(chain, best, job)
    # The lowest spectrum seldom needs the finest cells.
    roomy = next((form for form in forms[1:] if form.own_bounds.min() > best.promise), best)
    return [lower, *uppers], _decay(chain, roomy, lower, job) if lower.proved else Decay(), best.cells.boxes


def _good_enough(form: CellForm, gap: float, ceiling: float, tries: int) -> bool:
    if form.promise >= form.window.theta > 0:
        return True
    if len(form.window.step.steps.space) == 1:
        return form.promise >= 0.96 * max(gap, ceiling / 1.04)
    if tries == 2:
        return form.promise >= 0.62 * gap
    # The last partition of the plane is dear, so it is tried only on a box, and if it may reach half the gap.
    return bool(form.window.step.steps.space.unbounded.any()) or not 0.25 * gap < form.promise < 0.51 * gap


def _wide_enough(window: Window, goal: float, job: Job) -> Window:
    """In an exponential tail the slow function fades slowly, and cutting it off would spoil the upper bound."""
    for _ in range(2):
        pilot = next(islice(_forms(window, goal, job), 1, None), None) if len(window.outside) else None
        if pilot is None or pilot.leak < 0.01 * goal:
            break
        window = window.widened()
    return window


def _forms(window: Window, goal: float, job: Job) -> Iterator[CellForm]:
    """Ever finer partitions, each with its cells where the last one lost most."""
    base, steps = window.inside, window.step.steps
    size = len(steps.space)
    # An edge crosses a cell with no swing to tell of it.
    rough = base.boxes.widths / steps.spreads + np.where(np.isfinite(base.swing), np.minimum(base.swing, 60), 2.0) / 2
    rough = np.minimum(rough, 1e12)
    blame = np.exp(base.mass.hi - base.mass.hi.max())
    blame /= blame.sum()
    counts, banded = _counts(window, job)
    for count in counts:
        boxes, parents = base.boxes.split(_share_out(rough, blame, count, _ROUGHEST[size]))
        job.stage(f"a proof on {len(boxes):,} cells")
        cells = window.step.target.on(boxes)
        order = np.flatnonzero(~cells.empty)[np.argsort(boxes.lo[~cells.empty, 0])]
        form = CellForm(window, cells[order], goal, banded)
        pairs = sum((rows.stop - rows.start) * (columns.stop - columns.start) for rows, columns in form.blocks)
        if form.tight.sum() > 1 and cells.mass.hi.max() < math.inf and pairs < _MOST_PAIRS * job.effort:
            yield form
            blame = (blame + 2 * np.bincount(parents[order], form.blame(), len(base))) / 3


def _counts(window: Window, job: Job) -> tuple[list[int], bool]:
    """The sizes of the partitions, and whether they are banded. Short steps need many cells, but few pairs."""
    steps, boxes = window.step.steps, window.inside.boxes
    pilot, *later = _CELLS[len(steps.space)]
    counts = [pilot, *(round(count * job.effort ** (1 / 3)) for count in later)]
    length = boxes.hull().widths[0, 0]
    if len(steps.space) == 1 and np.abs(steps.mean(boxes.centres) - boxes.centres).max() < length / 16:
        wanted, most = _CELLS_A_STEP * length / steps.spreads[0] / steps.variance, _MOST_BANDED * job.effort
        if counts[-1] < wanted < 12 * most / steps.variance:
            return [round(min(wanted, most) / share) for share in (12, 4, 2, 1)], True
    return counts if len(boxes) <= counts[2] else [], False


def _share_out(rough: Floats, blame: Floats, count: int, roughest: float) -> Floats:
    """Pieces for each side of each cell, about `count` in all, that minimise the sum of blame * roughness."""
    size = rough.shape[1]

    def pieces(fineness: Floats | float) -> Floats:
        return np.asarray(np.maximum(np.round(rough * np.reshape(fineness, (-1, 1))), 1.0))

    least = 1 / roughest
    while pieces(least).prod(axis=1).sum() > max(0.6 * count, len(rough)):
        least /= 1.2
    wanted, low, high = (blame / rough.prod(axis=1)) ** (1 / (size + 1)), 1e-30, 1e30
    for _ in range(24):
        middle = math.sqrt(low * high)
        fits = pieces(np.maximum(middle * wanted, least)).prod(axis=1).sum() <= count
        low, high = (middle, high) if fits else (low, middle)
    return pieces(np.maximum(low * wanted, least))


def _lower_bound(chain: RealChain, form: CellForm, job: Job) -> Bound:
    window, hull = form.window, form.cells.boxes.hull()
    inner = form.lower(job) if window.fact.holds else 0.0
    facts = [chain.survey.valid, REVERSIBLE, window.fact]
    if window.fact.holds:
        reason = "by the inertia of a factorisation, with its residual and all rounding"
        if not inner > 0:
            reason = f"{len(form.cells):,} cells were too coarse"
            if form.goal < 1e-9:
                reason = "it is too small to tell from rounding"
            elif form.promise > -form.goal / 2 and form.upper() > form.goal / 2:
                # The loss is first order in the cells' width, so only a near miss can be made up.
                reason += "; a larger --effort may do it"
        facts.append(Fact("the chain of cells has a gap", True if inner > 0 else None, reason))
    numbers: list[tuple[str, float | int | str]] = [
        ("window", chain.space.spell_box(hull)),
        ("cells", len(form.cells)),
        ("lambda_2(W - G), at least", inner),
        ("d + W, at least", float(form.own_bounds.min())),
    ]
    function = f"h^-{window.step.power}" if window.step.log_v is None else "the spec's `lyapunov`"
    numbers += [("V", function), ("theta, at least", window.theta)] * math.isfinite(window.theta)
    numbers += [("times the chance of a proposal", float(chain.pace))] * (chain.pace < 1)
    lower = float((Interval(max(min(inner, window.theta), 0.0)) * Interval.of(chain.pace)).lo)
    method = "cells" if window.theta == math.inf else "cells and drift"
    return Bound("gap", method, THEOREMS["cells"], tuple(facts), lower, numbers=tuple(numbers))


def _decay(chain: RealChain, form: CellForm, gap: Bound, job: Job) -> Decay:
    if chain.continuous_time:
        return decay_from_gap(gap.lower, 0.0, True, True, gap.facts)
    method, margin = "positive", gap.lower
    if not chain.positive:
        pace = Interval.of(chain.pace)
        floor = max(min(form.floor(gap.lower / float(chain.pace), job), form.window.theta), 0.0)
        method, margin = "the lowest spectrum", min(margin, float((2.0 * (1.0 - pace) + pace * floor).lo))
    rate = max(0.0, float((-Interval(-min(margin, 1 - 1e-15)).log1p()).lo))
    name = "the gap of a positive chain" if chain.positive else "the gap and the lowest spectrum"
    return Decay(rate, gap.facts, False, name, THEOREMS[method], (("1 - beta, at least", margin),))
