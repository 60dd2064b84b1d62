"""From a spec to a chain: kernels against brute force, classes, periods, reversibility and limits."""

import itertools
import os
import random

import mpmath
import numpy as np
import pytest
from references import audit, brute, inventor

from mcbound.errors import InputError, LimitError, McboundError
from mcbound.hypotheses.assemble import assemble, whole_chain
from mcbound.hypotheses.restrict import kept_transitions
from mcbound.hypotheses.stationary_search import stationary_witness
from mcbound.job import Job
from mcbound.models.finite_chain import WholeChain
from mcbound.models.kinds import gibbs_kernel as gibbs
from mcbound.models.kinds import independence_kernel as independence
from mcbound.models.tabulate import tabulate
from mcbound.spec.load import load_spec

LONG = int(os.environ.get("MCBOUND_LONG", 1))


def build(spec):
    loaded = load_spec("-", text=spec if isinstance(spec, str) else brute.text_of(spec))
    kept = kept_transitions(loaded, tabulate(loaded, None, Job()).whole(), Job())
    return whole_chain(loaded, kept, stationary_witness, Job())[0]


def invented(kind, count):
    found = (inventor.invent(random.Random(f"build {kind} {seed}"), kind) for seed in itertools.count())
    return itertools.islice(((spec, exact) for spec, exact in found if isinstance(exact, brute.Chain)), count)


def log(value):
    with mpmath.workprec(2000):
        return float(mpmath.log(mpmath.mpf(value.numerator) / value.denominator))


def cycle(size, moves, more=""):
    listed = ", ".join(f"{{to: {{x: (x + {by}) % {size}}}, prob: {prob}}}" for by, prob in moves.items())
    return f"chain: {{kind: moves, integers: {{x: [0, {size - 1}]}}, moves: [{listed}], {more}}}"


def split(restrict, start):
    """State 0 is transient, and the closed classes are {1, 2} and {3, 4, 5}."""
    rows = [[int(y in heads) for y in range(6)] for heads in ([1, 3], [2], [1], [4], [5], [3])]
    return {"chain": {"kind": "matrix", "rows": rows, "normalize": True} | restrict, "start": start}


@pytest.mark.parametrize("kind", inventor.KINDS)
def test_kernel_and_structure_match_brute_force(kind):
    for spec, exact in invented(kind, 15 * LONG):
        chain = build(spec)
        edges = chain.edges
        assert list(map(tuple, chain.states.points.tolist())) == exact.states or kind == "graph"
        order = [exact.states.index((int(x),)) for x in chain.states.labels or ()] or range(exact.size)
        pairs = [(order[x], order[y]) for x, y in zip(edges.tails, edges.heads, strict=True)]
        assert set(pairs) == {(x, y) for x, y in exact.pairs if exact.rates[x][y]}
        assert np.abs(edges.log_rates - [log(exact.rates[x][y]) for x, y in pairs]).max() <= edges.error < 1e-8
        assert np.abs(chain.log_pi - [log(exact.pi[x]) for x in order]).max() <= chain.pi_error < 1e-7
        assert chain.period == (exact.period or 1)
        assert chain.reversible.verdict == exact.reversible or (kind, chain.reversible.verdict) == ("gibbs", None)
        if not exact.continuous:
            holding = [float(1 - exact.leaving[x]) for x in order]
            assert np.abs(chain.holding - holding).max() <= chain.holding_error


@pytest.mark.parametrize("kind", ["gibbs", "independent"])
def test_operators_match_brute_force(kind, monkeypatch):
    monkeypatch.setattr(gibbs, "_LISTED", 0)
    monkeypatch.setattr(independence, "_LISTED", 0)
    found = [(o, exact) for spec, exact in invented(kind, 30 * LONG) if (o := build(spec).operator)]
    assert found
    for operator, exact in found:
        kernel = np.array(exact.rates, dtype=float) + np.diag([float(1 - q) for q in exact.leaving])
        assert np.abs(operator.push(np.eye(exact.size)) - kernel.T).sum(axis=0).max() <= operator.error < 1e-8
        assert operator.pull(np.eye(exact.size)) == pytest.approx(kernel, abs=1e-9)


@pytest.mark.parametrize(
    ("spec", "period", "reversible"),
    [
        (cycle(6, {1: 1}), 6, False),
        (cycle(6, {1: 0.3, 4: 0.7}), 3, False),
        (cycle(6, {1: 0.5, -1: 0.5}), 2, True),
        (cycle(5, {1: 0.5, -1: 0.5}), 1, True),
        (cycle(6, {1: 1}, "lazy: 1e-30"), 1, False),
        (cycle(6, {1: "0.5 + 1e-30", -1: "0.5 - 1e-30"}), 2, False),
        (cycle(6, {1: "1/(1 + e)", -1: "e/(1 + e)"}), 2, False),
        (cycle(6, {1: "exp(-x - 1)", -1: "exp(-x - 1)"}), 1, True),
    ],
)
def test_period_and_reversibility_are_exact(spec, period, reversible):
    chain = build(spec)
    assert (chain.period, chain.reversible.verdict) == (period, reversible)


@pytest.mark.parametrize(
    ("restrict", "start", "kept"),
    [("largest", 3, [3, 4, 5]), ("start", 2, [1, 2]), ("start", {"weight": "0 < x < 3"}, [1, 2])],
)
def test_restrict_keeps_one_closed_class(restrict, start, kept):
    assert build(split({"restrict": restrict}, start)).states.points.ravel().tolist() == kept


def test_a_stationary_law_may_vanish_on_the_states_that_restrict_drops():
    moves = [{"to": {"x": "2 if x == 1 else 1"}, "prob": 0.5}]
    chain = {"kind": "moves", "integers": {"x": [0, 2]}, "moves": moves, "restrict": "largest"}
    assert audit.report_of({"chain": chain | {"stationary": "x > 0"}})["chain"]["states"] == 2
    with pytest.raises(InputError, match="is not stationary"):
        audit.report_of({"chain": chain | {"stationary": "x"}})


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        (split({}, 1), InputError, r"\{1, 2\} \(closed\), \{3, 4, 5\} \(closed\), \{0\} \(transient\)"),
        (split({"restrict": "start"}, 0), InputError, "transient"),
        (split({"restrict": "start"}, {"weight": "x"}), InputError, "several classes"),
        (cycle(4, {2: 1}), InputError, "reducible"),
        (cycle(4, {1: 0.5, -1: "0.5 + 1e-400"}), InputError, "just over 1"),
        (cycle(4, {1: "(2 - x)/4"}), InputError, "at x = 3"),
        ("chain: {kind: star, leaves: 3, weight: 1/3 + 1e-400}", InputError, "just over 1"),
        ("chain: {kind: star, leaves: 3, weight: 1e400}", InputError, "sum to inf"),
        ("chain: {kind: metropolis, integers: {x: [0, 3]}, target: x == 2}", InputError, "only the state 2"),
        ("chain: {kind: gibbs, integers: {s: {permutation: 30}}, target: 1}", LimitError, "2.653e"),
        ("chain: {kind: star, leaves: 10^9, weight: 1e-10}", LimitError, "--effort"),
        (cycle(4, {1: "1e290"}, "time: continuous"), LimitError, "smaller unit"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_refusals(spec, error, message):
    with pytest.raises(error, match=message):
        build(spec)


@pytest.mark.parametrize(
    "chain",
    [
        "{kind: birth-death, up: 1/4, down: 1/2}",
        "{kind: star, weight: 2^-i}",
        "{kind: gibbs, integers: {x: [0, inf]}, target: 2^-x}",
        "{kind: metropolis, integers: {x: [0, inf]}, target: 2^-x}",
    ],
)
def test_a_truncation_cannot_pass_for_a_whole_chain(chain):
    spec = load_spec("-", text=f"chain: {chain}")
    transitions = tabulate(spec, [(0, 5)], Job())
    truncation = assemble(spec, transitions, stationary_witness, Job())
    assert not isinstance(truncation, WholeChain) and not hasattr(truncation, "facts")
    assert truncation.holding + truncation.edges.leaving == pytest.approx(1)
    with pytest.raises(McboundError, match="truncation was taken for a whole chain"):
        transitions.whole()
