"""Statements as users write them, and as they get them wrong."""

import numpy as np
import pytest

from mcbound.errors import InputError
from mcbound.models.draws.inlined_step import inlined
from mcbound.models.draws.linear_step import linear_chain
from mcbound.spec.load import load_spec

LINE, PAIR = "reals: {x: [-inf, inf]}", "reals: {x: {size: 2, range: [-inf, inf]}}"


def load(*step, space=LINE, start="0"):
    statements = "".join(f"    - {statement}\n" for statement in step)
    text = f"params: {{c: 2}}\nstart: {start}\nchain:\n  kind: draws\n  {space}\n  step:\n{statements}"
    return load_spec("s.yaml", text=text).chain


def linear(*step):
    return linear_chain(load(*step, space=PAIR, start="[0, 0]"), 0, False)


def test_a_loop_reads_what_its_earlier_turns_set_and_a_vector_statement_does_not():
    assert linear("x[i] ~ normal(x[1 - i]/2, 1) for i in range(2)").matrix.mid == pytest.approx(
        np.array([[0, 0.5], [0, 0.25]])
    )
    assert linear("x ~ normal([x[1]/2, x[0]/2], 1)").matrix.mid == pytest.approx(np.array([[0, 0.5], [0.5, 0]]))


def test_temporary_vectors_grow_entry_by_entry():
    found = linear("z[i] ~ normal(i, c) for i in range(4) if i < 3", "x = [sum(z), z[2]]")
    assert found.offset.mid == pytest.approx([3, 2])
    assert found.covariance.mid == pytest.approx(np.array([[12, 4], [4, 4]]))


@pytest.mark.parametrize("law", ["multi_normal", "multi_normal_prec"])
def test_a_normal_vector_has_its_covariance(law):
    matrix = np.array([[4, 1, -1], [1, 3, 0.5], [-1, 0.5, 2]])
    chain = load(f"x ~ {law}([1, 2, 3], {matrix.tolist()})", space=PAIR.replace("2", "3"), start="[0, 0, 0]")
    found = linear_chain(chain, 0, False)
    assert found.covariance.mid == pytest.approx(matrix if law == "multi_normal" else np.linalg.inv(matrix))
    assert found.offset.mid == pytest.approx([1, 2, 3])


def test_only_what_is_read_before_it_is_drawn_is_carried():
    space = "reals: {p: [0, 1]}\n  integers: {k: [0, 9]}"
    chain = load("p ~ beta(1 + k, 10 - k)", "k ~ binomial(9, p) T[1, ]", space=space, start="[0.5, 3]")
    assert chain.names == ("p", "k") and inlined(chain).carried == (1,)
    assert chain.echoes[1] == "k ~ binomial(n = 9, p = p) T[1, ]"
    with pytest.raises(InputError, match="whole number"):
        load("p ~ beta(1, 1)", "k ~ binomial(9, p)", space=space, start="[1, 0.5]")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("x ~ Normal(0, 1)", "did you mean normal(mean, sd)?"),
        ("x ~ dgamma(1, 1)", "did you mean gamma(shape, rate)?"),
        ("x ~ wishart(1)", "the laws are bernoulli, beta"),
        ("x ~ normal(0)", "normal takes 2 arguments, not 1; write normal(mean, sd)"),
        ("x ~ normal(mean = 0, sd = 1)", "leave out their names"),
        ("x ~ normal(0, 1) + 1", "draw into a temporary"),
        ("x <- normal(0, 1)", "must be followed by ~ or ="),
        ("x = normal(0, 1)", "write `x ~ normal("),
        ("x ~ normal(later, 1)", "`later` is read before it is set"),
        ("x ~ normal(0, -c)", "sd must be positive"),
        ("x ~ normal(inf, 1)", "must be finite"),
        ("x ~ normal(0, 1) T[2, 1]", "the truncation must leave some values"),
        ("c ~ normal(0, 1)", "`c` is a param"),
        ("x[1] ~ normal(0, 1)", "x is declared as one number"),
        ("x ~ normal([0, 1], 1)", "x is declared as one number"),
        ("z[x] = 1", "cannot use the state"),
        ("z ~ normal([0, 1], [1, 1, 1])", "lists of 2 and 3 entries"),
        ("z ~ multi_normal([0, 0], [[1, 2], [2, 1]])", "not positive definite"),
        ("z ~ multi_normal([0, 0], [[1, 0.1], [0.2, 1]])", "not symmetric"),
        ("z ~ multi_normal([0, 0], [1, 1])", "a list of 2 rows"),
        ("z ~ categorical(1)", "a list of weights"),
        ("z ~ categorical([[1, 2], [3, 4]])", "a list of weights, each a number"),
        ("z ~ poisson(1) T[inf, ]", "the truncation must leave some values"),
        ("x = []", "an empty list"),
        ("x = x/2 + normal(0, 1)", "draw it in an earlier statement"),
    ],
)
def test_a_mistake_gets_its_line_and_a_remedy(statement, message):
    with pytest.raises(InputError) as refusal:
        load("y = 1", statement, "later = 2", "x ~ normal(0, 1)")
    assert message in refusal.value.message and refusal.value.location.line == 8


def test_what_a_step_leaves_out():
    with pytest.raises(InputError, match=r"no statement sets x\[1\]"):
        load("x[0] ~ normal(0, 1)", space=PAIR, start="[0, 0]")
    with pytest.raises(InputError, match="entry of a temporary vector before it is set"):
        load("z[1] ~ normal(0, 1)", "x = sum(z)")
    with pytest.raises(InputError, match="needs a state to start from"):
        load("x ~ normal(0, 1)", start="worst")
