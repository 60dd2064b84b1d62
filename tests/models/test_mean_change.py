import itertools

import numpy as np
import pytest
from scipy.stats import binom

from mcbound.formula.bind import Binder
from mcbound.formula.exact import as_float, exact
from mcbound.formula.expr import ZERO, var
from mcbound.formula.parser import parse
from mcbound.models.countable.mean_change import first_moves, mean_change
from mcbound.spec.load import spec_from_object

K = np.arange(0.0, 60_000)


def read(to, rate, ends=(0, "inf"), **more):
    move = {"for": {"k": list(ends)}, "to": to, "rate": rate}
    integers = {"n": [0, "inf"], "m": [0, "inf"], "g": [0, 1]}
    chain = {"kind": "moves", "time": "continuous", "integers": integers, "moves": [move], **more}
    chain = spec_from_object({"chain": chain}).chain
    return chain.space, chain.moves


def formula(text):
    return Binder().bind(parse(text), {name: var(name) for name in "nmg"})


def v(n, m, g):
    return (2 + (g == 1)) * n * n - n * m + 3 * m + 5 * g


V = "(2 + (g == 1))*n^2 - n*m + 3*m + 5*g"

# The move as it is written, then as NumPy has it, and whether its mean change is exact.
CASES = [
    ({"n": "n + k"}, "(1 + m) * 0.8^k", lambda n, m, g: (n + K, m, g, (1 + m) * 0.8**K), True),
    ({"n": "k", "g": "1 - g"}, "0.5^k + n * 0.3^k", lambda n, m, g: (K, m, 1 - g, 0.5**K + n * 0.3**K), True),
    ({"n": "max(n + k - 2, 0)"}, "0.5^k", lambda n, m, g: (np.maximum(n + K - 2, 0), m, g, 0.5**K), True),
    ({"n": "n + k", "m": "m - 1"}, "[0.5, 0.7][g]^k", lambda n, m, g: (n + K, m - 1, g, [0.5, 0.7][g] ** K), True),
    ({"n": "min(n + k, 9)"}, "(k + 1)^-5", lambda n, m, g: (np.minimum(n + K, 9), m, g, (K + 1) ** -5), False),
    ({"n": "n + 2*k"}, "(k + 1)^-6.5", lambda n, m, g: (n + 2 * K, m, g, (K + 1) ** -6.5), False),
    ({"n": "n - k", "m": "m + k"}, "0.9^k", lambda n, m, g: (n - K, m + K, g, 0.9**K), False),
    ({"n": "max(n + 1 - k, 0)"}, "0.9^k", lambda n, m, g: (np.maximum(n + 1 - K, 0), m, g, 0.9**K), False),
    ({"n": "n - k if k < n else 2"}, "0.9^k", lambda n, m, g: (np.where(n > K, n - K, 2), m, g, 0.9**K), False),
    ({"n": "n - 2*k"}, "(k + 1)^-1.5", lambda n, m, g: (n - 2 * K, m, g, (K + 1) ** -1.5), False),
    ({"n": "n + floor(k/2)"}, "0.9^k", lambda n, m, g: (n + K // 2, m, g, 0.9**K), False),
]


@pytest.mark.parametrize(("to", "rate", "written_out", "is_exact"), CASES)
def test_the_mean_change_holds_the_sum(to, rate, written_out, is_exact):
    space, (move,) = read(to, rate)
    plain = mean_change(space, move, formula(V))
    kinked = mean_change(space, move, formula(f"{V} + 2*abs(n - m) - max(n, 50)"), 45)
    assert plain[1] is ZERO or not is_exact
    for state in itertools.product((0, 3, 44, 300), (0, 60), (0, 1)):
        *there, rates = written_out(*state)
        rates = rates * (there[0] >= 0) * (there[1] >= 0)
        kink = lambda n, m, g: v(n, m, g) + 2 * abs(n - m) - np.maximum(n, 50)  # noqa: E731
        for found, f in ((plain, v), (kinked, kink)):
            centre, radius = (as_float(exact(e, dict(zip("nmg", state, strict=True)))) for e in found)
            truth = np.sum(rates * (f(*there) - f(*state)))
            assert abs(centre - truth) <= radius + 1e-10 * (1 + abs(truth))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("to", "rate", "written_out"),
    [
        ("n - k", "m * binomial(n, k) * 0.3^k * 0.7^(n - k)", lambda n, m: (n - K, m * binom.pmf(K, n, 0.3))),
        ("k", "binomial(n, k) / 2^n", lambda n, m: (K, binom.pmf(K, n, 0.5))),
        (
            "n + k",
            "binomial(m, k) * exp(-k) * (1 - exp(-1))^(m - k)",
            lambda n, m: (n + K, binom.pmf(K, m, np.exp(-1))),
        ),
        ("n - k", "(k + m) / (n + 1)", lambda n, m: (n - K, (K + m) / (n + 1))),
        ("k", "1/n if k < n else 0", lambda n, m: (K, (n > K) / max(n, 1))),
        ("n + 2*k", "3 * (k <= m - 2)", lambda n, m: (n + 2 * K, 3 * (m - 2 >= K))),
    ],
)
def test_a_sum_that_ends_with_the_state_is_exact(first, to, rate, written_out):
    space, (move,) = read({"n": to}, rate, (first, "inf"))
    centre, radius = mean_change(space, move, formula("n^3 - n*m"))
    assert radius is ZERO
    for n, m in itertools.product((0, 1, 2, 30), (0, 7)):
        there, rates = written_out(n, m)
        truth = np.sum(rates * (there >= 0) * (first <= K) * (there**3 - there * m - n**3 + n * m))
        assert as_float(exact(centre, {"n": n, "m": m})) == pytest.approx(truth, rel=1e-11, abs=1e-9)


@pytest.mark.parametrize("rate", ["binomial(m, k) / 2^m", "k <= m", "binomial(n, k) * 0.3^k * 0.7^(n + k)"])
def test_a_sum_with_two_ends_or_no_law_gives_nothing(rate):
    space, (move,) = read({"n": "n - k"}, rate)
    assert mean_change(space, move, formula("n")) is None


def test_more_terms_shrink_the_radius():
    space, (move,) = read({"n": "n - k"}, "0.9^k")
    radii = [as_float(exact(mean_change(space, move, formula("n^2"), terms)[1], {"n": 50})) for terms in (0, 400)]
    assert radii[1] < 1e-10 < radii[0] < 1000


def test_an_infinite_moment_gives_nothing():
    space, (move,) = read({"n": "n + k"}, "k^-2.5", (1, "inf"))
    assert mean_change(space, move, formula("n"))
    assert mean_change(space, move, formula("n^2")) is None


def test_a_range_over_all_integers_is_two_moves():
    _, moves = read({"n": "n + k"}, "0.5^abs(k)", ("-inf", "inf"))
    shifts = [exact(first.to[0][1], {"n": 0}) for move in moves for first in first_moves(move, 3)[0]]
    assert shifts == [0, 1, 2, -1, -2, -3]
    assert first_moves(moves[1], 3)[1].low == 4
