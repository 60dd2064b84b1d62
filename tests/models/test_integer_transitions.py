"""The listed transitions of steps of draws, against exact rationals, closed forms and SciPy's quadrature."""

import math
import random
from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest
from scipy import integrate, special, stats

from mcbound.errors import InputError
from mcbound.job import Job
from mcbound.models.draws.inlined_step import inlined
from mcbound.models.draws.integer_transitions import integer_step
from mcbound.models.draws.step_conditions import Unlisted
from mcbound.spec.load import spec_from_object


def listed(n, *step):
    chain = spec_from_object(
        {"chain": {"kind": "draws", "integers": {"x": [0, n]}, "step": list(step)}, "start": 0}
    ).chain
    return integer_step(inlined(chain), chain.space.axes, (0,)).whole(Job())


def agree(found, truth, slack=1e-14):
    truth, edges = np.array(truth, dtype=float), found.edges
    moves = truth * (1 - np.eye(len(truth)))
    assert np.array_equal([edges.tails, edges.heads], np.nonzero(moves))
    assert np.abs(edges.log_rates - np.log(moves[moves > 0])).max() <= edges.error + slack < 1e-6
    assert np.array_equal(found.holding > 0, truth.diagonal() > 0)
    assert np.abs(found.holding - truth.diagonal()).max() <= found.holding_error + slack


def binomial(n, p):
    return [math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)]


@pytest.mark.parametrize("seed", range(12))
def test_random_discrete_steps_match_exact_rationals(seed):
    rng = random.Random(seed)
    n, c = rng.randint(3, 7), rng.randint(1, 3)
    last = rng.choice(["min(max(x + a - b - c, 0), N)", "(a*b + c + x) % (N + 1)", "b if c == 1 else min(a + c, N)"])
    last = last.replace("N", str(n))
    step = [
        f"a ~ binomial({n}, x/{n})",
        f"b ~ binomial(x, (a + 1)/{n + c + 1}) T[0, {c}]",
        "c ~ categorical([x, 1, b])",
    ]
    truth = np.zeros((n + 1, n + 1), dtype=object)
    for x, a in product(range(n + 1), repeat=2):
        cut = binomial(x, F(a + 1, n + c + 1))[: c + 1]
        for b, k in product(range(len(cut)), range(3)):
            chance = binomial(n, F(x, n))[a] * cut[b] / sum(cut) * F([x, 1, b][k], x + 1 + b)
            truth[x, eval(last, {"x": x, "a": a, "b": b, "c": k})] += chance
    agree(listed(n, *step, f"x = {last}"), truth)


def test_a_beta_draw_is_integrated_out_of_one_draw_or_two():
    truth = [stats.betabinom.pmf(range(10), 9, 0.5 + x, 11 - x) for x in range(10)]
    agree(listed(9, "p ~ beta(0.5 + x, 11 - x)", "x ~ binomial(9, p)"), truth, 1e-13)
    agree(
        listed(9, "p ~ beta(0.5 + x, 11 - x)", "a ~ binomial(4, p)", "b ~ binomial(5, 1 - p)", "x = a + 5 - b"),
        truth,
        1e-13,
    )


def test_a_poisson_tail_is_kept_whole():
    truth = [[*stats.poisson.pmf(range(6), x / 2), stats.poisson.sf(5, x / 2)] for x in range(7)]
    agree(listed(6, "a ~ poisson(x/2)", "x = min(a, 6)"), truth, 1e-13)


def test_entries_far_below_the_floats_keep_their_logs():
    edges = listed(60, "x ~ binomial(60, (x + 1)/10^20)").edges
    assert len(edges.heads) == 60 * 61
    assert abs(edges.log_rates[59] + 1200 * math.log(10)) <= edges.error + 1e-12 < 1e-9


def test_floors_and_thresholds_of_a_normal_draw():
    cuts = np.array([-np.inf, *range(1, 9), np.inf])
    truth = [np.diff(stats.norm.cdf(cuts, 0.7 * x + 1, 2)) for x in range(9)]
    agree(listed(8, "e ~ normal(0.7*x + 1, 2)", "x = floor(min(max(e, 0), 8))"), truth, 1e-11)
    truth = [np.diff(stats.truncnorm.cdf(range(5), -x, 4 - x, x)) for x in range(4)]
    agree(listed(3, "e ~ normal(x, 1) T[0, 4]", "x = floor(e)"), truth, 1e-11)
    edges = listed(1, "e ~ normal(100*x - 50, 1)", "x = 1 if e > 0 else 0").edges
    assert np.abs(edges.log_rates - special.log_ndtr(-50)).max() <= edges.error + 1e-12 < 1e-10


@pytest.mark.parametrize(
    ("draw", "link", "law", "chance"),
    [
        (
            "normal(x/2 - 1, 0.8)",
            "1/(1 + exp(-e))",
            lambda x: stats.norm(x / 2 - 1, 0.8),
            lambda e, x: special.expit(e),
        ),
        ("gamma(1 + x, 3)", "1 - exp(-e)", lambda x: stats.gamma(1 + x, scale=1 / 3), lambda e, x: -np.expm1(-e)),
        ("beta(1 + x, 2)", "0.1 + e/2", lambda x: stats.beta(1 + x, 2), lambda e, x: 0.1 + e / 2),
        (
            "lognormal(0, 0.3)",
            "x*e/(x*e + 3 - x)",
            lambda x: stats.lognorm(0.3),
            lambda e, x: x * e / (x * e + (3 - x)),
        ),
    ],
)
def test_quadrature_matches_scipy(draw, link, law, chance):
    def row(x):
        frozen = law(x)
        ends = frozen.ppf(1e-17), frozen.isf(1e-17)
        return integrate.fixed_quad(lambda e: frozen.pdf(e) * np.array(binomial(3, chance(e, x))), *ends, n=300)[0]

    agree(listed(3, f"e ~ {draw}", f"x ~ binomial(3, {link})"), [row(x) for x in range(4)], 1e-10)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (["x ~ binomial(5, x/4)"], "from x = 5.*p must be from 0 to 1"),
        (["a ~ bernoulli(0.5)", "x = x - a"], "from x = 0.*at least 0"),
        (["a ~ bernoulli(0.5)", "x = a/2"], "whole number"),
        (["x ~ poisson(1)"], "at most 5"),
        (["x ~ binomial(x, 0.5) T[1, 5]"], "from x = 0.*must leave some values"),
        (["e ~ normal(0, 1)", "x ~ binomial(5, e)"], "p must be from 0 to 1"),
        (["e ~ normal(0, x)", "x ~ binomial(5, 0.5)"], "from x = 0.*sd must be positive"),
    ],
)
def test_a_statement_that_can_fail_is_refused(step, message):
    with pytest.raises(InputError, match=message):
        listed(5, *step)


def test_a_failure_with_chance_zero_is_none():
    agree(listed(1, "a ~ bernoulli(x/2)", "x = 1 if x == 0 else x - a"), [[0, 1], [0.5, 0.5]])


def test_a_kink_is_not_integrated_as_if_it_were_smooth():
    with pytest.raises(Unlisted):
        listed(3, "e ~ normal(x, 1)", "x ~ binomial(3, min(abs(e), 1))")


def test_a_limit_beyond_the_values_of_a_law_cuts_nothing():
    agree(listed(1, "g ~ inv_gamma(2, 1) T[-1, 5]", "x ~ bernoulli(0.5)", "h = sqrt(g)"), np.full((2, 2), 0.5))


def test_thresholds_are_one_only_if_they_are_equal():
    with pytest.raises(Unlisted, match="too close"):
        listed(1, "g ~ normal(0, 1)", "x = (x + (g > tanh(100)) + (g > tanh(101))) % 2")
    truth = [np.diff(stats.norm.cdf([-np.inf, 1, 2, np.inf], x + 1, 2**0.5)) for x in range(3)]
    agree(listed(2, "g ~ normal(x + 1, sqrt(2))", "x = 2 if g > 2 else max(min(floor(g), 1), 0)"), truth, 1e-12)
