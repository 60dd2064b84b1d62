"""Design matrices, graphs as params, and the proposals that posteriors use."""

import numpy as np
import pytest
from spec.reading import WALK, apply, load, moves

from mcbound.errors import InputError
from mcbound.formula.floats import evaluate
from mcbound.models.reals.cell_chains import has_cells, langevin_as_normal
from mcbound.spec import model
from mcbound.spec.load import load_spec


def param(text, keys, name="d.txt"):
    spec = load_spec("a.yaml", text=f"params:\n  P: {{file: {name}, {keys}}}\n{WALK}", files={name: text.encode()})
    return spec.params["P"], " ".join(spec.notes)


def sampler(proposal, reals="{x: [-inf, inf], y: [0, inf]}", target="log_target: -x^2 - y"):
    return load(f"chain:\n  kind: metropolis\n  reals: {reals}\n  {target}\n  proposal: {proposal}")


def test_columns_make_rows_in_the_order_asked():
    assert param("id,a,b\nu,1,0.5\nv,2,-3\n", "columns: [b, a]")[0] == [[0.5, 1], [-3, 2]]
    assert param("id,a,b\nu,10,1\nv,20,0\nw,40,0\n,70,1\n", "columns: [b, a]")[0] == [[1, 10], [0, 20], [0, 40]]


def test_a_long_param_is_reported_by_its_size():
    assert param("a,b\n" + "1,2\n" * 3000, "columns: [a, b]")[0] == "6,000 values in 3,000 rows"


PATH = [[0, 1], [1, 2]]
MARKET = "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n3 2\n4 3\n"


@pytest.mark.parametrize(
    ("name", "text", "keys", "pairs", "note"),
    [
        ("g.edges", "2 1\n0 1\n1 0\n1 2\n", "", PATH, ""),
        ("g.edges", "3 2\n1 2\n2 2\n", "", PATH, "node 1 is position 0"),
        ("g.edges", "b a\na c\n", "", PATH, "'b' is 0"),
        ("g.edges", "0 1 2.5\n1 2 -1\n0 2 0\n", "", PATH, "Ignored the weights"),
        ("g.edges", "0 1 2.5\n2 1 -1\n1 0 2.5\n", ", weighted: true", [[0, 1, 2.5], [1, 2, -1]], ""),
        ("g.edges", "2 3\n3 5\n", ", numbering: from-1", [[1, 2], [2, 4]], ""),
        ("g.edges", "2 3\n3 5\n", ", numbering: from-0", [[2, 3], [3, 5]], ""),
        ("g.edges", "100 20\n20 3\n", ", numbering: in-order", PATH, ""),
        ("g.mtx", MARKET, "", [[1, 2], [2, 3]], ""),
        ("g.csv", "0,1,0\n1,0,1\n0,1,0\n", "", PATH, ""),
    ],
)
def test_edges_are_pairs_of_positions(name, text, keys, pairs, note):
    found, notes = param(text, "edges: true" + keys, name)
    assert found == pairs
    assert note in notes if note else not notes


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("0 1\n1 3\n", "edges: true", "numbering: from-0"),
        ("0 1\n1 3\n", "edges: true, numbering: from-1", "there is a node 0"),
        ("0 1 2\n1 0 3\n", "edges: true, weighted: true", "weighs both 2 and 3"),
        ("0 1\n", "edges: true, column: a", "exclude each other"),
        ("a,b\n1,2\n", "columns: [a, c]", "no column 'c'"),
        ("a,b\n1,2\n3,NA\n", "columns: [a, b]", "g.edges:3: 'NA' is not a finite number"),
        ("a,b\n1,2\n", "columns: [a], weight: b", "does not apply"),
    ],
)
def test_refused_files(text, keys, message):
    with pytest.raises(InputError, match=message):
        param(text, keys, "g.edges")


def test_a_move_loops_over_pairs():
    text = moves('{for: {"j, k": E}, to: {"s[j]": "s[k]", "s[k]": "s[j]"}, prob: 1/2}')
    chain = load("params: {E: [[0, 1], [1, 2]]}\n" + text).chain
    assert [apply(move, [0, 1, 2, 0]) for move in chain.moves] == [[1, 0, 2, 0], [0, 2, 1, 0]]


def test_covariances():
    spec = sampler("{normal: {covariance: [[4, 1], [1, 2]]}}")
    assert spec.chain.proposal.factor == pytest.approx(np.linalg.cholesky([[4, 1], [1, 2]]))
    assert not has_cells(spec)
    diagonal = sampler("{normal: {covariance: [[4, 0], [0, 9]]}}")
    assert [evaluate(scale.expr, {}) for scale in diagonal.chain.proposal.scales] == [2, 3]
    assert has_cells(diagonal)


@pytest.mark.parametrize(
    ("proposal", "message"),
    [
        ("{normal: {covariance: [[1, 0.5], [0.4, 1]]}}", "not symmetric"),
        ("{normal: {covariance: [[0.1, 0.3], [0.3, 0.9]]}}", "not positive definite"),
        ("{normal: {covariance: [[1, 0], [0, -1]]}}", "positive variances"),
        ("{normal: {covariance: [1, 0, 0, 1]}}", "2 by 2"),
        ("{normal: {covariance: [[2, 1], [1, 2]]}, mean: [x, y]}", "remove 'mean'"),
        ("{normal: [[2, 1], [1, 2]]}", "covariance: MATRIX"),
        ("{lognormal: 1}", "sign of x"),
        ("{langevin: 0}", "positive and finite"),
    ],
)
def test_refused_proposals(proposal, message):
    with pytest.raises(InputError, match=message):
        sampler(proposal)


@pytest.mark.parametrize("target", ["log_target: 2*log(y) - y - x^2*y", "target: y^2 * exp(-x^2*y) / exp(y)"])
def test_langevin_follows_the_gradient(target):
    normal = langevin_as_normal(sampler("{langevin: [1/2, 2]}", target=target).chain)
    assert [evaluate(scale.expr, {}) for scale in normal.scales] == [1, 2]
    assert [evaluate(mean.expr, {"x": 30, "y": 2}) for mean in normal.means] == [30 - 60, 2 - 1800]


@pytest.mark.parametrize(
    "target", ["-abs(x) - y", "-x^2 - lgamma(y)", "-x^2 - floor(y)", "-x^2 if y < 1 else -y - x^2"]
)
def test_langevin_without_an_exact_gradient_has_no_cells(target):
    assert not has_cells(sampler("{langevin: 1}", target=f"log_target: {target}"))


def test_many_reals_and_the_seed():
    spec = sampler("{lognormal: 1}", "{v: {size: 1000, range: [0, inf]}}", "log_target: -sum(v)")
    assert isinstance(spec.chain.proposal, model.LogNormalProposal)
    assert (len(spec.chain.proposal.scales), spec.seed, has_cells(spec)) == (1000, 0, False)
    assert load(WALK + "seed: 7").seed == 7
