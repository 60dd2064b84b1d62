"""Compiled formulas against the same formulas in NumPy and SciPy."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import special

from mcbound.formula.expr import add, var
from mcbound.simulation import program as programs
from mcbound.simulation.program import Program
from mcbound.spec.load import spec_from_object

NAMES = ["a", "b", "c"]


def expression(text, **params):
    chain = {"kind": "gibbs", "integers": {name: [0, 1] for name in NAMES}, "target": 1}
    return spec_from_object({"params": params, "chain": chain, "observe": {"f": text}}).observe["f"].expr


def matrix(a, b):
    return np.array([[a / 7, 1], [-1, 2 + b * b]])


FORMULAS = {
    "sum(exp(-k*a*a) * (k + b) for k in range(1, 9))": lambda a, b, c: sum(
        np.exp(-k * a * a) * (k + b) for k in range(1, 9)
    ),
    "max(a, b, c, 2*a) + min(a, b) * floor(c/3) + a % 3": lambda a, b, c: (
        max(a, b, c, 2 * a) + min(a, b) * (c // 3) + a % 3
    ),
    "log(a) if a > 0 else sqrt(b)": lambda a, b, c: np.log(a) if a > 0 else np.sqrt(b),
    "(0.1*a + 0.2 == 0.1*b) + c*log(abs(c))": lambda a, b, c: (a + 2 == b) + special.xlogy(c, abs(c)),
    "[a, 7, b*c][c]": lambda a, b, c: [a, 7, b * c][int(c)] if 0 <= c < 3 else np.nan,
    "sum(k*b for k in range(a, c))": lambda a, b, c: sum(k * b for k in range(int(a), int(c))),
    "log(Phi(20*a)) + erf(b) + lgamma(5 + c)": lambda a, b, c: (
        special.log_ndtr(20 * a) + special.erf(b) + special.gammaln(5 + c)
    ),
    "logdet([[a/7, 1], [-1, 2 + b^2]]) + dot([1, 2], solve([[a/7, 1], [-1, 2 + b^2]], [c, 1]))": lambda a, b, c: (
        np.log(np.linalg.det(matrix(a, b))) + np.linalg.solve(matrix(a, b), [c, 1]) @ [1, 2]
    ),
}


def test_values_agree_with_numpy():
    program, states = Program(NAMES), np.random.default_rng(0).integers(-4, 5, (200, 3)).astype(float)
    found = program.evaluate([program.add(expression(text)) for text in FORMULAS], states)
    with np.errstate(all="ignore"):
        wanted = [[f(*state) for f in FORMULAS.values()] for state in states]
    np.testing.assert_allclose(found, wanted, rtol=1e-11, atol=1e-12)


def test_the_code_holds_neither_data_nor_names(monkeypatch):
    sources = []

    def record(source):
        sources.append(source)
        raise StopIteration

    monkeypatch.setattr(programs, "_function", record)
    for rows in (10, 300):
        data = np.random.default_rng(rows).normal(size=(rows, 3)).tolist()
        program = Program(NAMES)
        program.add(expression("sum(log(1 + exp(dot(row, [a, b, c]))) for row in X)", X=data))
        with pytest.raises(StopIteration):
            program.evaluate(list(program.costs), np.zeros((1, 3)))
    assert sources[0] == sources[1]
    assert not {"a", "b", "c"} & set(compile(sources[0], "", "exec").co_consts[0].co_names)


def test_a_kept_sum_counts_a_repeated_term_each_time():
    names, long = [f"s{k}" for k in range(9)], 1 + Fraction(1, 2**21_000)
    program = Program(names, keep_sums=True)
    program.add(add(*[long * var("s0")] * 5, *map(var, names[1:])) ** 2)
    assert program.work(np.ones(9))[9:].tolist() == [13.0]
