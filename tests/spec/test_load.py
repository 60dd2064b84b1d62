"""Specs written by formulas: what they are read as, and how they are refused."""

import math
import pickle
from fractions import Fraction
from pathlib import Path

import jsonschema
import pytest
import yaml
from spec.reading import WALK, load, moves

from mcbound.errors import InputError
from mcbound.formula.exact import exact
from mcbound.spec.load import load_spec
from mcbound.spec.model import Axis
from mcbound.spec.schema import json_schema

GALLERY = sorted((Path(__file__).parents[2] / "specs").glob("*.yaml"))
LINE = "chain: {kind: metropolis, reals: {x: [0, inf]}, target: exp(-x), proposal: {normal: 1}}\n"
DECK = "chain: {kind: gibbs, integers: {s: {permutation: 3}, t: {values: [5, 1]}}, target: 1}\n"


def test_params_are_exact_and_follow_overrides():
    text = "params: {a: 0.1, b: 3*a, m: [[1, a], [b, 010]], r: sqrt(4*a)}\n"
    text += "chain:\n  kind: birth-death\n  up: m[1][0]\n  down: b + x/10\n"
    spec = load(text)
    assert spec.params == {"a": 0.1, "b": 0.3, "m": [[1, 0.1], [0.3, 10]], "r": math.sqrt(0.4)}
    assert spec.chain.moves[0].rate.expr.rational == Fraction(3, 10)
    assert exact(load(text, a="1/7").chain.moves[1].rate.expr, {"x": 10}) == Fraction(10, 7)
    assert load(text, m="[[0], [1/2]]").params["m"] == [[0], [0.5]]
    assert spec.chain.space.axes == (Axis("x", 0, math.inf),)
    assert spec.name == "a"


def test_overrides_are_checked():
    with pytest.raises(InputError, match="no param 'lamda' to set; did you mean 'lambda'"):
        load("params: {lambda: 1}\n" + WALK, lamda="2")
    with pytest.raises(InputError, match="--set a: this formula has no value"):
        load("params: {a: 1}\n" + WALK, a="1/0")


def test_requests():
    spec = load(
        "params: {n: 4}\nchain: {kind: star, weight: 2^-i, leaves: .inf, lazy: 1/n, time: continuous}\n"
        "steps: [0.5, 10^40]\nepsilon: 1/n\ntruncations: '[10^k for k in range(3)]'\nstart: {weight: i < n}\n"
    )
    assert (spec.lazy, spec.continuous_time, spec.chain.leaves) == (Fraction(1, 4), True, math.inf)
    assert (spec.steps, spec.epsilon, spec.truncations) == ((0.5, 10**40), (0.25,), (1, 10, 100))
    assert spec.start.weight.expr.variables == {"i"}


def test_expectations():
    spec = load(
        "params: {proved: 2}\n" + WALK + "expect:\n  a: {equals: 1/proved, rel: 0.01}\n  b: {equals: inf}\n"
        "  c: {equals: false}\n  d.status: {equals: proved}\n  e: {min: 10^30, max: inf}\n"
        "  f: {equals: 1/(proved - 2)}\n"
    )
    assert [e.equals for e in spec.expect] == [0.5, math.inf, False, "proved", None, "undefined"]
    assert (spec.expect[0].rel, spec.expect[4].minimum, spec.expect[4].location.line) == (0.01, 10**30, 8)


@pytest.mark.parametrize("start", ["[[2, 0, 1], 5]", "[2, 0, 1, 5]"])
def test_vector_states_are_nested_or_flat(start):
    spec = load(DECK + f"start: {start}")
    assert [e.rational for e in spec.start.point] == [2, 0, 1, 5]
    assert spec.chain.space.permutations == (range(3),)
    assert spec.chain.space.axes[3] == Axis("t", 1, 5, (1, 5))


def test_proposals_on_reals():
    spec = load(
        "chain:\n  kind: metropolis\n  reals: {v: {size: 2, range: [-pi, inf]}}\n  target: 1\n"
        "  proposal: {normal: 2, mean: '[u/2 for u in v]'}\nwindow: {'v[0]': [-9, 9]}\nstart: [-pi, 0.5]"
    )
    assert [scale.expr.rational for scale in spec.chain.proposal.scales] == [2, 2]
    assert [exact(mean.expr, {"v[0]": 2, "v[1]": 6}) for mean in spec.chain.proposal.means] == [1, 3]
    assert spec.window == {"v[0]": (-math.pi, 9)}


@pytest.mark.parametrize(
    "formula",
    [
        "sum(unread for i in range(2000) for j in range(2000))",
        "sum(prod(unread for j in range(i)) for i in range(3000))",
    ],
)
def test_a_formula_s_loops_are_counted_before_any_term_is_read(formula):
    with pytest.raises(InputError, match="run over 2,000,000 times"):
        load(f"params:\n  a: {formula}\n" + WALK)


REFUSED = [
    (WALK + "params: {<<: 3}", 2, "merges mappings"),
    (WALK + r'name: "\ud83d"', 2, "half of a pair"),
    ("", 1, "empty"),
    ("- 1", 1, "a spec is a mapping"),
    ("name: x", 1, "lacks the key 'chain'"),
    (WALK + "truncation: [10]", 2, "did you mean 'truncations'"),
    (WALK + "lazy: 0.5", 2, "inside 'chain'"),
    (WALK + "start: 1\nstart: 2", 3, "twice"),
    (WALK + "---\n" + WALK, 3, "second YAML document"),
    (WALK + "name: !!python/name:os.system x", 2, "no YAML tags"),
    (WALK + "name: *a", 2, "no earlier value"),
    (WALK + "name: a\x01", 2, "control characters"),
    (WALK + "name: [a]", 2, "name must be one value"),
    (WALK + "observe: [x]", 2, "observe must be a mapping"),
    (WALK + "paths: geodesics", 2, "did you mean 'geodesic'"),
    (WALK + "paths: {explicit: [[0, 10]]}", 2, "outside the space"),
    (WALK + "paths: {linear: {step: 2}}", 2, "only paths on reals"),
    (WALK + "start: 10", 2, "x = 10 is outside the space"),
    (WALK + "start: 0.5", 2, "whole number"),
    (WALK + "start: [1, 2]", 2, "not 2"),
    (WALK + "steps: [1.5]", 2, "whole number"),
    (WALK + "epsilon: [1]", 2, "between 0 and 1"),
    (WALK + "window: {x: [0, 1]}", 2, "real axes"),
    (WALK + "expect: {gap.truth: 1}", 2, "must be a mapping"),
    (WALK + "expect: {gap.truth: {rel: 1}}", 2, "nothing is expected"),
    (WALK + "expect: {gap.truth: {equals: 1/q}}", 2, "unknown name"),
    (WALK + "params: {x: 1}", 1, "rename the param"),
    (WALK + "params: {a: b, b: 1}", 2, "unknown name"),
    (WALK + "params: {a: 0,5}", 2, "decimals with a point"),
    (WALK + "params: {a: [{b: 1}]}", 2, "not a mapping"),
    (WALK + "params: {a: {file: missing.csv}}", 2, "cannot read missing.csv"),
    ("chain: {kind: birth-death, up: 4, down: min(x, 5)}", 1, "quotes"),
    ("chain:\n\tkind: star", 2, "not tabs"),
    ("chain: {kind: star, weight: 1\nstart: 0", 2, "opened on line 1"),
    ("chain: birth-death", 1, "chain must be a mapping"),
    ("chain: {up: 1}", 1, "lacks the key 'kind'"),
    ("chain: {kind: birth_death}", 1, "did you mean 'birth-death'"),
    ("chain: {kind: [star]}", 1, "kind cannot be"),
    ("chain: {kind: birth-death, up: 1}", 1, "lacks the key 'down'"),
    ("chain: {kind: star, weight: 1, start: 0}", 1, "top level"),
    ("chain: {kind: star, weight: x}", 1, "unknown name"),
    ("chain: {kind: star, weight: 1, lazy: true}", 1, "lazy: 0.5"),
    ("chain: {kind: star, weight: 1, lazy: 1}", 1, "below 1"),
    ("chain: {kind: star, weight: 1, restrict: start}", 1, "needs a state"),
    ("chain: {kind: birth-death, states: [3, 1], up: 1, down: 1}", 1, "empty"),
    ("chain: {kind: gibbs, integers: {x: [0, 1]}}", 1, "'target' or 'log_target'"),
    ("chain: {kind: gibbs, integers: {x: [0, 1]}, target: 1, log_target: 0}", 1, "keep one"),
    ("chain: {kind: metropolis, reals: {x: [0, 1]}, target: 1}", 1, "need a proposal"),
    ("chain: {kind: metropolis, integers: {x: [0, 1]}, target: 1, proposal: {normal: 1}}", 1, "needs `reals`"),
    (LINE.replace("normal: 1", "normal: x"), 1, "cannot depend on the state"),
    (LINE.replace("normal: 1", "normal: 0"), 1, "positive"),
    (LINE.replace("normal: 1", "uniform: 1, mean: x"), 1, "only a normal"),
    (LINE + "start: -1e-400", 2, "outside the space"),
    (LINE + "paths: geodesic", 2, "discrete space"),
    (DECK + "start: [0, 0, 1, 5]", 2, "no permutation"),
    (DECK + "start: [0, 2, 1, 3]", 2, r"t in \{1, 5\}"),
    (moves("{to: {s[0]: 1}, prob: 1}"), 5, "quotes"),
    (moves("{to: {j: 1}, prob: 1}"), 5, "not a coordinate"),
    (moves("{to: {s: 1}, prob: 1}"), 5, "takes 3 values"),
    (moves('{to: {"s[3]": 1}, prob: 1}'), 5, "not among 0 to 2"),
    (moves('{to: {"s[0] + 1": 1}, prob: 1}'), 5, "cannot be assigned"),
    (moves("{to: {i: 1}, prob: 1}", "{to: {i: 1}}"), 6, "'prob' or 'rate'"),
    (moves('{for: {k: [0, 1]}, to: {"s[0]": 1, "s[k]": 2}, prob: 1}'), 5, "two different values"),
    (moves("{for: {i: [0, 1]}, to: {i: 1}, prob: 1}"), 5, "rename"),
]


@pytest.mark.parametrize(("text", "line", "message"), REFUSED)
def test_refusals_give_line_and_cause(text, line, message):
    with pytest.raises(InputError, match=message) as caught:
        load(text)
    assert (caught.value.location.file, caught.value.location.line) == ("a.yaml", line)


@pytest.mark.parametrize(("line", "column"), [("  up: 1 + q", 11), ('  up: "1 + q"', 12)])
def test_a_formula_error_points_into_the_formula(line, column):
    with pytest.raises(InputError) as caught:
        load(f"chain:\n  kind: birth-death\n{line}\n  down: 1")
    assert str(caught.value.location) == f"a.yaml:3:{column}"


DOUBLING = "".join(f"  a{k + 1}: &a{k + 1} [*a{k}, *a{k}, *a{k}, *a{k}]\n" for k in range(20))
LIMITS = {
    "aliases expanded": "params:\n  a0: &a0 [1]\n" + DOUBLING,
    "nested": "chain: " + "[" * 100_000,
    "larger than": "name: " + "x" * 9_000_000,
    "at most 1,000": "chain: {kind: gibbs, reals: {v: {size: 1001, range: [0, 1]}}, target: 1}",
    "at most 10,000": "chain: {kind: gibbs, integers: {v: {permutation: 10^9}}, target: 1}",
    "repeat more than": moves("{for: {k: [0, 10^30]}, to: {i: k}, prob: 0}"),
    "too large": "params: {a: 9^9^9}\n" + WALK,
    "values": "params: {a: range(1000), b: '[a for k in a]', c: '[b for k in a]'}\n" + WALK,
}


@pytest.mark.parametrize("message", LIMITS)
def test_limits(message):
    with pytest.raises(InputError, match=message):
        load(LIMITS[message])


@pytest.mark.parametrize("path", GALLERY, ids=lambda path: path.stem)
def test_the_gallery_loads_and_fits_the_schema(path):
    spec = pickle.loads(pickle.dumps(load_spec(path)))
    assert spec.expect
    assert path.read_text().startswith("# ")
    jsonschema.Draft202012Validator(json_schema()).validate(yaml.safe_load(path.read_text()))


def test_the_schema_refuses_what_the_reader_does():
    jsonschema.Draft202012Validator.check_schema(json_schema())
    validator = jsonschema.Draft202012Validator(json_schema())
    for text in (WALK + "truncation: [1]", WALK + "start:", "chain: {kind: star}", WALK + "paths: x"):
        assert not validator.is_valid(yaml.safe_load(text))
