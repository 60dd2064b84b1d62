from dataclasses import replace
from fractions import Fraction

import pytest
from references.networks import TANDEM, Parts, network

from mcbound.formula.expr import between, compare, var
from mcbound.theorems.countable import drift_inequality
from mcbound.theorems.countable.drift_inequality import Witness

V = "(a + b)^2 + 2*a^2 + 1"


def witness(parts, box=((0, 30), (0, 30))):
    return Witness(
        parts.formulas[0], Fraction(1), ((parts.formulas[1], Fraction(1, 10)),), box, Fraction(1, 10), (0, 0)
    )


def excess(a, b):
    def v(a, b):
        return (a + b) ** 2 + 2 * a**2

    moves = [(1, a + 1, b), (2, a - 1, b + 1), (Fraction(3, 2), a, b - 1)]
    return sum(rate * (v(x, y) - v(a, b)) for rate, x, y in moves if min(x, y) >= 0) + 1 + Fraction(b, 10)


def test_a_good_witness_proves_stability_and_lists_its_core():
    parts = Parts(network(*TANDEM), V, "b")
    assert drift_inequality.verify(parts.generator, parts.facts, witness(parts)).proved
    points, bounds = drift_inequality.core(parts.generator, witness(parts))
    truth = {(a, b): g for a in range(60) for b in range(60) if (g := excess(a, b)) > 0}
    found = dict(zip(map(tuple, points.tolist()), bounds.tolist(), strict=True))
    assert all(found[x] >= g for x, g in truth.items())
    assert all(g < truth.get(x, 0) + 1e-9 for x, g in found.items())


@pytest.mark.parametrize(
    "change",
    [
        {"box": ((0, 1), (0, 1))},
        {"box": ((0, 30), (30, 0))},
        {"box": ((0, 30),)},
        {"least": Fraction(0)},
        {"least": Fraction(1000)},
        {"slope": Fraction(0)},
        {"slope": Fraction(1000)},
        {"centre": (0,)},
        {"exempt": compare("le", 5, var("a"))},
        {"log_offset": Fraction(100)},
    ],
)
def test_a_wrong_witness_proves_nothing(change):
    parts = Parts(network(*TANDEM), V, "b")
    assert not drift_inequality.verify(parts.generator, parts.facts, replace(witness(parts), **change)).proved


@pytest.mark.parametrize(
    ("moves", "v", "h"),
    [
        (TANDEM, "a^2 + b^2 + 1", "b"),  # It rises along a face.
        (TANDEM, V, "b^2"),
        (TANDEM, V, "b + 10^12*(a == 10^9)"),
        (TANDEM, V, "b + 1/(a - 500)"),
        ((*TANDEM[:2], "b - 1 @ 1.5 if b < 10^12 else 0.5"), V, "b"),
        ((*TANDEM[:2], "b - 1 @ 0.5"), "10^9 - (a + b)^2", "0"),  # It falls, but is not bounded below.
        (("a + 1 @ 8^a", "b - 1 @ b", "b + 1 @ 1", "a - 1 @ 1"), "b + 10/2^a", "0"),  # Explosive: V stays bounded.
        ((*TANDEM, "k: a + k @ k^-2.5/100"), V, "0"),  # LV is infinite.
    ],
)
def test_a_false_inequality_is_not_passed(moves, v, h):
    parts = Parts(network(*moves), v, h)
    assert not drift_inequality.check(parts.generator, witness(parts)).fact.holds


def test_a_formula_that_no_spec_could_write_is_refused():
    parts = Parts(network(*TANDEM), V, "b")
    v = replace(parts.formulas[0], expr=parts.formulas[0].expr + between(0, 0))
    assert not drift_inequality.check(parts.generator, replace(witness(parts), v=v)).fact.holds
