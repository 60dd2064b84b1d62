"""Holding a report to its spec's expectations."""

import math

import pytest
from report.handmade import double_well, queue

from mcbound.errors import InputError, Location
from mcbound.expect import check
from mcbound.job import PARTS
from mcbound.report.json_report import as_record
from mcbound.spec.model import Expectation

ALL = frozenset(PARTS)


def failure(report, path, **wanted):
    (verdict,) = check(as_record(report), [Expectation(path, **wanted)], ALL)
    return verdict.failure


@pytest.mark.parametrize(
    ("path", "wanted", "holds"),
    [
        ("bounds.eta.constant", {"equals": 10}, True),
        ("bounds.eta.constant", {"equals": 10.1}, False),
        ("bounds.eta.constant", {"equals": 10.1, "rel": 0.02}, True),
        ("bounds.eta.constant", {"maximum": 10}, False),
        ("bounds.eta.constant", {"equals": math.inf}, False),
        ("bounds.K.constant", {"equals": math.inf}, True),
        ("bounds.K.constant", {"equals": 1e300, "rel": 10}, False),
        ("bounds.K.constant", {"minimum": 5}, True),
        ("bounds.K.constant", {"maximum": 5}, False),
        ("bounds.K.status", {"equals": "proved"}, True),
        ("bounds.K.status", {"minimum": 0}, False),
        ("bounds.eta.bottleneck.1", {"equals": 4}, True),
        ("chain.reversible", {"equals": True}, True),
        ("chain.reversible", {"equals": False}, False),
        ("mixing.1.truth", {"minimum": 123, "maximum": 123}, True),
        ("mixing.2.truth", {"minimum": 0}, False),
        ("acceptance", {"maximum": 1}, False),
        ("bounds.tuned.gap", {"minimum": 0}, False),
    ],
)
def test_expectations(path, wanted, holds):
    assert (failure(queue(), path, **wanted) is None) == holds


def test_tolerance_is_relative_however_small_or_large_the_figure():
    assert failure(double_well(), "gap.truth", equals=0) == "gap.truth is 1.94648302725e-40, expected 0 (rel 1e-06)"
    assert failure(double_well(), "mixing.0.truth", equals=3.5610235e39) is None
    assert failure(double_well(), "mixing.0.paths", equals=1e308)


def test_a_misspelt_figure_is_bad_input():
    with pytest.raises(InputError, match=r"a\.yaml:7: .*did you mean gap\.truth"):
        failure(queue(), "gap.turth", equals=1, location=Location("a.yaml", 7))


def test_parts_left_out_are_not_checked():
    wanted = [Expectation(path, 1) for path in ("gap.truth", "gap.lower", "mixing.0.truth", "chain.period")]
    verdicts = check(as_record(queue()), wanted, frozenset({"spectrum"}))
    assert [verdict.figure for verdict in verdicts] == ["gap.truth", "chain.period"]
