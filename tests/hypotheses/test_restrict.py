"""Which class `restrict` keeps, and advice that names only a setting that works."""

import re

import numpy as np
import pytest

import mcbound

SITE = [["home", "shop"], ["shop", "cart"], ["cart", "home"], ["shop", "home"], ["cart", "exit"]]


def law(chain):
    return np.exp(mcbound.bound({"chain": chain}, detail=True).detail.log_pi)


def test_connected_drops_the_moves_out_and_rescales_the_rows():
    chain = {"kind": "graph", "edges": SITE, "directed": True, "restrict": "connected"}
    assert sorted(law(chain)) == pytest.approx([0.2, 0.4, 0.4])
    rows = [[0.5, 0.25, 0.25], [0.1, 0.3, 0.6], [0, 0, 1]]
    gap = mcbound.bound({"chain": {"kind": "matrix", "rows": rows, "restrict": "connected"}}).gap
    assert gap.lower <= 1 / 3 + 1 / 4 <= gap.upper < gap.lower * (1 + 1e-9)


def test_connected_leaves_rates_as_they_are():
    rows = [[0, 2, 5], [3, 0, 0], [0, 0, 0]]
    gap = mcbound.bound({"chain": {"kind": "matrix", "rows": rows, "time": "continuous", "restrict": "connected"}}).gap
    assert gap.lower <= 5 <= gap.upper < 5.0001


def test_a_law_that_balanced_before_the_rows_were_rescaled_is_not_taken_for_pi():
    moves = [{"to": {"x": "(x + 1) % 3"}, "prob": "0.5*(x < 3)"}, {"to": {"x": 3}, "prob": "0.25*(x == 0)"}]
    chain = {"kind": "moves", "integers": {"x": [0, 3]}, "moves": moves, "restrict": "connected"}
    assert law(chain) == pytest.approx(np.array([1.5, 2, 2]) / 5.5)


@pytest.mark.parametrize(
    ("rows", "more", "advised"),
    [
        ([[0, 1, 0], [0.5, 0, 0.5], [0, 0, 1]], {"restrict": "largest"}, "connected"),
        ([[1, 0, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]], {}, "largest"),
        ([[0, 1, 0], [0, 0, 1], [0, 0, 1]], {"restrict": "largest"}, None),
    ],
)
def test_a_refusal_advises_only_what_works(rows, more, advised):
    chain = {"kind": "matrix", "rows": rows, **more}
    with pytest.raises(mcbound.InputError) as refusal:
        mcbound.bound({"chain": chain})
    assert re.findall(r"with `restrict: (\w+)`", str(refusal.value)) == [advised] * bool(advised)
    if advised:
        assert mcbound.bound({"chain": chain | {"restrict": advised}}).chain.states == 2


def test_a_truncation_of_a_star_is_not_a_closed_class():
    star = {"kind": "star", "weight": "(i % 2)/2^i", "back": "1/i", "restrict": "start"}
    with pytest.raises(mcbound.InputError, match="keeps only a finite closed class"):
        mcbound.bound({"chain": star, "start": 0})
    assert mcbound.bound({"chain": star | {"leaves": 9}, "start": 0}).chain.states == 6


def test_the_class_of_a_start_weight_holds_all_of_it():
    chain = {"kind": "birth-death", "up": "0.2*(x != 1)*(x != 103)", "down": "0.4*(x != 100)", "restrict": "start"}
    assert mcbound.bound({"chain": chain, "start": {"weight": "x == 101"}}).chain.states == 4
    with pytest.raises(mcbound.InputError, match="spans several classes"):
        mcbound.bound({"chain": chain, "start": {"weight": "x == 0 or x == 101"}})


def test_a_row_too_faint_to_rescale_is_refused():
    chain = {"kind": "birth-death", "states": [0, 2], "up": "1/2 if x == 0 else 1 - 2e-400", "down": "1e-400*(x == 1)"}
    with pytest.raises(mcbound.LimitError, match="too little to rescale"):
        mcbound.bound({"chain": chain | {"restrict": "connected"}})
