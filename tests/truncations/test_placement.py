"""Where an infinite chain is cut, and the finite class that `restrict` keeps."""

import pytest
from references.lines import queue, report

from mcbound.errors import InputError


def test_restrict_looks_past_the_first_closed_class():
    assert report(queue("0.2*(x != 2)*(x < 100)", "0.3*(x != 3)", restrict="largest")).chain.states == 98
    assert report(queue("max(0, 5 - x)/10", 0.3, restrict="largest")).chain.states == 6
    with pytest.raises(InputError, match="reducible"):
        report(queue("0.2*(x != 5)", "0.3*(x != 6)", restrict="largest"))


def test_long_steps_fit_in_the_first_truncation():
    moves = [{"to": {"n": "n + 7"}, "prob": 0.1}, {"to": {"n": "n - 30"}, "prob": 0.4}]
    found = report({"kind": "moves", "integers": {"n": [0, "inf"]}, "moves": moves}, "spectrum")
    assert found.gap.truth > 0
