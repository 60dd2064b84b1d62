"""Whole specs, as users write them."""

import math

import numpy as np
import pytest

from mcbound.analysis import analyse
from mcbound.job import Job
from mcbound.spec.load import load_spec

pytestmark = pytest.mark.filterwarnings("error")


def report_of(text, **options):
    return analyse(load_spec("-", text=text), Job(**options))


def test_example_5_1_has_all_three_columns_and_a_curve():
    report = report_of("chain: {kind: birth-death, up: 0.2, down: 0.3}\nstart: 0\nsteps: [100]", detail=True)
    assert report.paths_status == "proved"
    assert [(row.paths, row.bound, row.truth) for row in report.mixing] == [(832, 8, 8), (3405, 123, 123)]
    (row,) = report.distance
    assert (row.paths, row.truth) == pytest.approx((0.62397075391, 0.0154751083033))
    curve = report.detail.curve
    assert len(curve) > 30
    assert all(point.truth <= point.bound <= point.paths for point in curve)
    assert np.all(np.diff([point.truth for point in curve]) < 0)


def test_a_periodic_infinite_chain_keeps_its_floor_though_truncations_hold():
    chain = "chain: {kind: birth-death, up: 1 if x == 0 else 0.3, down: 0.7}"
    report = report_of(chain + "\nstart: 0\nsteps: [1000, 1e200]")
    assert [row.truth for row in report.distance] == pytest.approx([0.5, 0.5])
    assert all(row.bound >= 0.5 for row in report.distance)
    assert [(row.bound, row.truth) for row in report.mixing] == [(None, math.inf)] * 2


def test_a_sweep_too_large_to_list_matches_its_two_by_two_core():
    """The last two coordinates are drawn afresh in every sweep, so only the first pair remembers."""
    report = report_of(
        "chain: {kind: gibbs, scan: systematic, target: 9 if i == j else 1,"
        " integers: {i: [0, 1], j: [0, 1], a: [0, 39], b: [0, 39]}}\nstart: [0, 0, 0, 0]\nsteps: [2, 10]",
        only=frozenset({"distance", "proof"}),
    )
    for row in report.distance:
        assert row.truth == pytest.approx(0.4 * 0.64 ** (row.steps - 1))
        assert row.truth <= row.bound < 1.001 * row.truth


def test_a_start_whose_weights_have_no_digits_gets_a_truth_and_no_false_bound():
    chain = "chain: {kind: metropolis, integers: {x: [0, 7]}, target: 2^-x}"
    (row,) = report_of(chain + "\nstart: {weight: exp(1e18*(x - 2)^2)}\nsteps: [0]").distance
    assert row.truth == pytest.approx(1 - 1 / 255)
    assert row.bound is None or row.bound >= row.truth
