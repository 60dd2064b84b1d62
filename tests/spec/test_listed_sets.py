"""Sets that are written as lists of states, and labels in observables."""

import math

import pytest

import mcbound
from mcbound.analysis import analyse
from mcbound.errors import InputError
from mcbound.job import Job
from mcbound.spec.load import load_spec

RING = "chain: {kind: graph, edges: [[a, b], [b, c], [c, d], [d, e], [e, a]]}\nstart: a\n"
NUMBERED = "chain: {kind: graph, edges: [[1, 2], [2, 3], [3, 4], [4, 5], [5, 1]]}\nstart: 1\n"
LINE = "chain: {kind: birth-death, states: [0, 10], up: 1/2, down: 1/2}\nstart: 3\n"
PLANE = "chain: {kind: metropolis, integers: {u: [0, 1], v: [0, 1]}, target: 1}\nstart: [0, 0]\n"


def report_of(text, overrides=()):
    return analyse(load_spec("spec.yaml", dict(overrides), text=text), Job(frozenset({"reach", "observe"})))


@pytest.mark.parametrize(
    ("chain", "written", "time"),
    [
        (RING, "[c, e]", 2),
        (NUMBERED, "[2, 4]", 2),
        (LINE, "[0, 10]", 21),
        (PLANE, "[[0, 1], [1, 0]]", 2),
        (PLANE, "[1, 1]", 8),
    ],
)
def test_a_set_may_be_a_list_in_the_spec_or_in_a_setting(chain, written, time):
    for report in (report_of(f"{chain}reach: {{set: {written}}}"), report_of(chain, {"reach.set": written})):
        assert report.reach["set"].time.truth == pytest.approx(time)


def test_a_formula_may_still_begin_with_a_list():
    assert report_of(RING, {"reach.set": "[0, 0, 1, 0, 1][x]"}).reach["set"].time.truth == pytest.approx(2)


def test_python_takes_one_state_of_a_plane():
    chain = {"kind": "metropolis", "integers": {"u": [0, 1], "v": [0, 1]}, "target": 1}
    report = mcbound.bound({"chain": chain}, reach={"far": (1, 1)}, start=(0, 0), only="reach")
    assert report.reach["far"].time.truth == pytest.approx(8)


@pytest.mark.parametrize(
    ("chain", "written", "message"),
    [
        (RING, "[]", "this set is empty"),
        (RING, "[c, z]", "no state is labelled 'z'"),
        (LINE, "[0, 11]", "x = 11 is outside the space"),
        (LINE, "[1,000]", "comma|separator"),
        (LINE, "[{a: 1}]", "not a mapping"),
        (PLANE, "[0, 1, 1]", "a state has 2 values, not 3"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(chain, written, message):
    with pytest.raises(InputError, match=message) as refusal:
        report_of(f"{chain}reach: {{set: {written}}}")
    assert refusal.value.location.line == 3


@pytest.mark.parametrize(
    ("written", "mean"),
    [("x == e", 0.2), ('x >= "c"', 0.6), ("x != b", 0.8), ("e^x", (math.e**5 - 1) / (math.e - 1) / 5)],
)
def test_an_observable_may_compare_the_state_with_a_label(written, mean):
    assert report_of(RING, {"observe.f": written}).observe["f"].mean == pytest.approx(mean)
