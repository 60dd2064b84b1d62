"""The step of a logarithm is right wherever it is defined."""

import pytest
from references.formulas import LONG, cases, formula, holds, mp

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.regions import Box
from mcbound.formula.differences import step
from mcbound.formula.logarithms import log_of, spread_logs
from mcbound.numerics.interval import Interval


@pytest.mark.parametrize("seed", range(2 * LONG))
def test_steps_of_logarithms(seed):
    finite = 0
    for text, e, f, ends, points in cases(1000_000 + seed, 40):
        print(text, ends)
        if infimum(log_of(e, True), Box("x", ends[:1], [ends[1] + 1]), boxes=1).defined:
            finite += holds(step(log_of(e, True), {"x": 1}), ends, lambda x, f=f: mp.log(f(x + 1) / f(x)), points)
    assert finite >= 3


def test_a_step_ignores_a_form_that_is_undefined():
    """The logarithm of a square is spread as 2 log u, which must not be cancelled where u < 0."""
    change = step(spread_logs(formula("-exp(0.5*log((i - 100.5)^2))"), True), {"i": 1})
    found = enclose(change, {"i": Interval(3.0)}, ["i"])
    assert found.lo <= 1 <= found.hi
