"""YAML, JSON and Python objects as one tree."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
import yaml
from spec.reading import WALK, apply, load, moves

from mcbound.spec.load import spec_from_object
from mcbound.spec.model import Axis


def test_a_dict_reads_as_its_yaml_does():
    chain = {"kind": "birth-death", "states": (0, np.int64(9)), "up": 0.2, "down": Fraction(3, 10), "lazy": None}
    found, wanted = spec_from_object({"chain": chain}).chain, load(WALK).chain
    assert found.space == wanted.space
    assert [move.rate.expr for move in found.moves] == [move.rate.expr for move in wanted.moves]


def test_merge_keys():
    text = "params: {<<: [{n: 1, p: 1/n}, {n: 2, q: 7}], n: 4, r: p + q}\n"
    spec = load(text + moves("&m {to: {i: i + 1}, prob: p}", "{to: {i: i - 1}, <<: *m}"))
    assert spec.params == {"n": 4, "p": 0.25, "q": 7, "r": 7.25}
    found = [(apply(move, [0, 0, 0, 1])[3], move.rate.expr.rational) for move in spec.chain.moves]
    assert found == [(2, 0.25), (0, 0.25)]
    assert list(load(WALK + 'observe: {"<<": x}').observe) == ["<<"]


@pytest.mark.parametrize("name", ["\U0001f600 \U00020bb7", r"\ud83d\ude00", '\\"\U0001f600'])
@pytest.mark.parametrize("layout", [{}, {"indent": "\t"}, {"separators": (",", ":")}])
def test_json_with_surrogate_pairs(name, layout):
    assert load(json.dumps({"name": name, **yaml.safe_load(WALK)}, **layout)).name == name


def test_json_with_null_and_infinity():
    chain = {"kind": "birth-death", "states": [-math.inf, math.inf], "up": 0.2, "down": 0.3, "lazy": None}
    spec = load(json.dumps({"name": None, "chain": chain}))
    assert (spec.name, spec.lazy, spec.chain.space.axes) == ("a", 0, (Axis("x", -math.inf, math.inf),))
