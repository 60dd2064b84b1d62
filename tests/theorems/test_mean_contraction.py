"""Contraction on average, against closed forms and against grids that share no code with it."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy import stats

from mcbound.enclosure.enclose import enclose
from mcbound.formula.expr import INF, const, var
from mcbound.formula.laws import LAWS
from mcbound.job import Job
from mcbound.models.draws.inlined_step import inlined
from mcbound.models.draws.random_map import random_map
from mcbound.numerics.interval import Interval
from mcbound.search.draws.contraction_search import contraction_bounds, find_witness
from mcbound.spec.load import spec_from_object
from mcbound.theorems.draws.mean_contraction import CONTRACTS, MOVES, STARTS, VALID, verify
from mcbound.theorems.draws.slope_operator import SlopeOperator

LINE, POSITIVE, UNIT = ["-inf", "inf"], [0, "inf"], [0, 1]


def spec_of(span, start, *step, others=None, **chain):
    reals = {"x": span} | (others or {})
    return spec_from_object({"chain": {"kind": "draws", "reals": reals, "step": list(step), **chain}, "start": start})


def prove(*arguments, **options):
    spec = spec_of(*arguments, **options)
    (bound,), curves = contraction_bounds(spec, inlined(spec.chain), Job(effort=0.02))
    return bound, curves[0] if curves else None


def grid_distances(cdf, edges, start, count=40):
    """The distances after 1, 2, ... steps of the chain that is rounded to these cells."""
    points = np.append((edges[:-1] + edges[1:]) / 2, start)
    rows = np.diff(cdf(points[:, None], edges[1:-1]), prepend=0.0, append=1.0)
    law, step = rows[-1], rows[:-1]
    pi = np.linalg.solve(np.eye(len(step)) - step.T + 1, np.ones(len(step)))
    found = []
    for _ in range(count):
        found.append(np.abs(law - pi).sum() / 2)
        law = law @ step
    return np.array(found)


def assert_covers(curve, truths, factor=2):
    bounds = np.array([curve.distance(k + 1) for k in range(len(truths))])
    assert np.all(bounds >= 0.97 * truths - 1e-6)
    assert curve.mixing_time(Fraction(1, 100), False) <= factor * (1 + np.sum(truths >= 0.01)) + 3


def autoregression_distance(a, offset, count):
    """From `offset` stationary deviations away."""
    y = np.linspace(-12, 12, 20001)
    later = stats.norm.cdf(y, a**count * offset, math.sqrt(1 - a ** (2 * count)))
    return np.maximum(np.diff(stats.norm.cdf(y) - later), 0).sum()


@pytest.mark.parametrize(("a", "centre", "scale", "offset"), [(0.9, 0, 1, 4), (-0.6, 1e4, 1e-4, 1e6)])
def test_autoregressions_in_any_units(a, centre, scale, offset):
    step = f"x ~ normal({centre} + {a}*(x - {centre}), {scale}*sqrt(1 - ({a})^2))"
    bound, curve = prove(LINE, centre + offset * scale, step)
    assert abs(a) <= bound.upper <= abs(a) + 1e-3
    assert_covers(curve, np.array([autoregression_distance(a, offset, k) for k in range(1, 70)]))


@pytest.mark.parametrize("seed", range(5))
def test_random_steps_with_kinks_and_heavy_tails(seed):
    a, b, c, d, start = np.round(
        np.random.default_rng(seed).uniform([-0.5, -0.25, -0.8, 0, -9], [0.5, 0.25, 0.8, 0.1, 9]), 2
    )
    law, name = (stats.t(3), "student_t(3, ") if seed % 2 else (stats.norm(), "normal(")
    bound, curve = prove(LINE, start, f"x ~ {name}{a}*x + {b}*abs(x - 1) + {c}*tanh(x), sqrt(1 + {d}*x^2))")
    assert bound.proved

    def cdf(x, y):
        return law.cdf((y - a * x - b * abs(x - 1) - c * np.tanh(x)) / np.sqrt(1 + d * x**2))

    assert_covers(curve, grid_distances(cdf, np.sinh(np.linspace(-6, 6, 500)), start), factor=3)


def _two_sided(x, y):
    return (np.minimum(y / x, 1) + np.maximum((y - x) / (1 - x), 0)) / 2


def _scaled_square(x, y):
    return stats.chi2.cdf((y - 0.2 - 0.5 * x) / (0.2 * x), 1)


def _normal_model(x, y):
    nodes, weights = np.polynomial.hermite_e.hermegauss(16)
    ratios = [(10 + x * z**2) / 2 / y for z in nodes]
    return sum(w * np.exp(-r) * (1 + r) for r, w in zip(ratios, weights / weights.sum(), strict=True))


NORMAL_MODEL = ("mu ~ normal(4, sqrt(x/5))", "x ~ inv_gamma(2, (10 + 5*(4 - mu)^2)/2)")
WIDE = np.geomspace(1e-4, 1e6, 300)


@pytest.mark.parametrize(
    ("span", "start", "step", "cdf", "edges", "factor"),
    [
        (POSITIVE, 1000, NORMAL_MODEL, _normal_model, WIDE, 2),
        (POSITIVE, 90, ["x ~ lognormal(0.6*log(x), 1)"], lambda x, y: stats.norm.cdf(np.log(y / x**0.6)), WIDE, 2),
        (
            POSITIVE,
            9,
            ["z ~ normal(0, sqrt(x))", "x = 0.2 + 0.2*z^2 + 0.5*x"],
            _scaled_square,
            np.geomspace(0.3, 99, 900),
            4,
        ),
        (
            UNIT,
            0.01,
            ["b ~ bernoulli(0.5)", "u ~ uniform(0, 1)", "x = u*x if b else x + u*(1 - x)"],
            _two_sided,
            np.sin(np.linspace(0, np.pi / 2, 600)) ** 2,
            3,
        ),
        (
            POSITIVE,
            0,
            ["z ~ normal(0, 1)", "x = max(0, 0.7*x + z)"],
            lambda x, y: stats.norm.cdf(y - 0.7 * x),
            np.append(-1e-9, np.linspace(1e-9, 12, 400)),
            2,
        ),
    ],
)
def test_steps_on_part_of_the_line(span, start, step, cdf, edges, factor):
    bound, curve = prove(span, start, *step)
    assert bound.proved
    assert_covers(curve, grid_distances(cdf, edges, start), factor)


@pytest.mark.parametrize(("span", "limits", "start"), [(POSITIVE, (0, np.inf), 9), ([-1, 3], (-1, 3), 3)])
def test_truncated_normal_draws(span, limits, start):
    bound, curve = prove(span, start, f"x ~ normal(0.7*x - 0.3, 0.5) T[{span[0]}, {span[1]}]")
    assert bound.upper < 0.71

    def cdf(x, y):
        low, at, high = (stats.norm.cdf(v, 0.7 * x - 0.3, 0.5) for v in (limits[0], y, limits[1]))
        return (at - low) / (high - low)

    assert_covers(curve, grid_distances(cdf, np.linspace(limits[0], min(limits[1], 12), 300), start), factor=3)


def test_the_enclosure_of_a_truncated_quantile():
    z, mean = np.meshgrid(np.linspace(-5, 5, 21), np.linspace(-9, 9, 19))
    for low, high in ((0, np.inf), (-np.inf, 1), (-1, 2)):
        limits = [-INF if low < -1 else const(low), INF if high > 2 else const(high)]
        value = LAWS["normal"].truncated(var("z"), *limits, var("m"), const(2))
        found = enclose(value, {"z": Interval(z), "m": Interval(mean)})
        truth = stats.truncnorm.ppf(stats.norm.cdf(z), (low - mean) / 2, (high - mean) / 2, mean, 2)
        assert np.all((found.lo <= truth + 1e-7) & (truth - 1e-7 <= found.hi))


def test_like_draws_do_not_cancel():
    spec = spec_of(
        LINE, 1, "a ~ normal(0, 2 + sin(x))", "b ~ normal(0, 2 + sin(x))", "c ~ normal(0, 1)", "x = c + a - b"
    )
    (branch,) = random_map(spec.chain, inlined(spec.chain)).branches
    assert all(shift.a is not const(0) for shift in branch.shifts)


def test_cauchy_noise():
    bound, curve = prove(LINE, 50, "x ~ student_t(1, x/2, 1)")
    assert 0.5 <= bound.upper < 0.6
    y, laws = np.sinh(np.linspace(-25, 25, 4001)), [stats.cauchy(50 / 2**k, 2 - 2 / 2**k) for k in range(1, 26)]
    assert_covers(curve, np.array([np.abs(np.diff(law.cdf(y) - stats.cauchy.cdf(y, 0, 2))).sum() / 2 for law in laws]))


def test_a_precision_mixes_as_its_variance_does():
    _, curve = prove(POSITIVE, 0.001, "mu ~ normal(4, 1/sqrt(5*x))", "x ~ gamma(2, (10 + 5*(4 - mu)^2)/2)")
    assert_covers(curve, grid_distances(_normal_model, WIDE, 1000))


def test_other_coordinates_cost_a_step_and_laziness_slows_the_rate():
    _, alone = prove(LINE, 5, "x ~ normal(x/2, 1)")
    _, paired = prove(LINE, [5, 0], "y = x", "x ~ normal(x/2, 1)", others={"y": LINE})
    assert [paired.distance(k + 1) for k in range(9)] == [alone.distance(k) for k in range(9)]
    assert 0.75 <= prove(LINE, 5, "x ~ normal(x/2, 1)", lazy=0.5)[0].upper < 0.751


@pytest.mark.parametrize(
    ("span", "step", "claim"),
    [
        (LINE, "x ~ normal(x - 0.01*x^3, 0.14)", CONTRACTS),
        (LINE, "x ~ normal(x, 1)", CONTRACTS),
        (LINE, "x ~ normal(x/2 + 1e-30*x^2, 1)", CONTRACTS),
        (LINE, "x ~ normal(x/2 + (50 if x > 7 else 0), 1)", CONTRACTS),
        (LINE, "x ~ normal(x/2 + floor(x/3), 1)", CONTRACTS),
        (LINE, "x ~ normal(x/2, 1 + 1e-20*x)", VALID),
        (LINE, "x ~ normal(x/2 + sqrt(x + 1e30)^2 - x - 1e30, 1)", VALID),
        ([-1000, "inf"], "x ~ normal(x/2, 1)", VALID),
        (LINE, "x ~ student_t(0.3, x/2, 1)", MOVES),
    ],
)
def test_steps_that_get_no_proof(span, step, claim):
    bound, curve = prove(span, 1, step)
    assert (bound.proved, bound.obstacle.claim, curve) == (False, claim, None)


def test_an_end_that_the_chain_never_leaves_is_no_start():
    step = "z ~ normal(0, 1)", "x = sqrt(x)*exp(z)"
    bound, curve = prove(POSITIVE, 0, *step)
    assert (bound.proved, bound.obstacle.claim, curve) == (False, STARTS, None)


@pytest.mark.parametrize("unused", ["x*(1/x)", "x*x^-1", "x*exp(-log(x))"])
def test_a_side_that_is_never_taken_does_not_lower_the_slope(unused):
    bound, _ = prove([1, "inf"], 1, "z ~ exponential(1)", f"x = 1 + z + x*(0.9 - (0 if x > 0 else 0.8*{unused}))")
    assert not bound.proved or bound.upper >= 0.9


def test_a_jump_in_the_draw_is_not_shifted():
    _, curve = prove(LINE, -50, "z ~ normal(0, 1)", "x = sqrt(z^2)/z*exp(0.05*tanh(x) + z)")

    def cdf(x, y):
        level = stats.norm.cdf(np.log(np.abs(y)) - 0.05 * np.tanh(x))
        return np.where(y < 0, np.maximum(0.5 - level, 0), np.maximum(level, 0.5))

    edges = np.concatenate([-np.geomspace(1.2, 1e-3, 300), np.geomspace(0.9, 1.2, 100), np.geomspace(1.21, 200, 50)])
    assert curve is None or curve.distance(1) >= 0.97 * grid_distances(cdf, edges, -50, 1)[0]


@cache
def arch_witness():
    spec = spec_of(LINE, 20, "x ~ normal(0.6*x, sqrt(1 + 0.1*x^2))")
    with np.errstate(all="ignore"):
        return find_witness(random_map(spec.chain, inlined(spec.chain)), Interval(20.0), 0.01)


@pytest.mark.parametrize("seed", range(6))
def test_wrong_witnesses_prove_nothing_false(seed):
    rng, good = np.random.default_rng(seed), arch_witness()
    weights = good.weights * np.exp(rng.normal(0, 0.02 * seed, len(good.weights)))
    window = tuple(np.sort(rng.normal(0, 10, 2)))
    witness = replace(good, weights=weights, centres=(rng.normal(0, 20),), window=window, count=1 + 3 * seed)
    bound, curves = verify(witness, Interval(20.0), Fraction(1), False)
    assert bound.proved or seed
    truths = grid_distances(
        lambda x, y: stats.norm.cdf(y, 0.6 * x, np.sqrt(1 + 0.1 * x**2)), np.sinh(np.linspace(-5, 5, 300)), 20
    )
    assert not bound.proved or bound.upper >= 0.6
    assert all(curve.distance(k + 1) >= 0.97 * truth - 1e-6 for curve in curves for k, truth in enumerate(truths))


def test_malformed_witnesses_are_rejected():
    good = arch_witness()
    grids = [
        replace(good.grid, edges=good.grid.edges[::-1]),
        replace(good.grid, powers=(None, None)),
        replace(good.grid, powers=(Fraction(0), Fraction(1))),
        replace(good.grid, cuts=((1.0, -1.0),)),
    ]
    wrong = [replace(good, grid=grid) for grid in grids]
    wrong += [replace(good, weights=w) for w in (-good.weights, good.weights[1:], good.weights * np.nan)]
    wrong += [replace(good, centres=(math.inf,)), replace(good, count=0), replace(good, moment=Fraction(2))]
    assert not any(verify(witness, Interval(20.0), Fraction(1), False)[0].proved for witness in wrong)


@pytest.mark.parametrize("power", ["0", "1", "3", "-1/2"])
def test_the_operator_bounds_the_mean_slope_in_every_cell(power):
    spec, rng, g = spec_of(LINE, 1, "x ~ normal(0, sqrt(1 + 2*x^2))"), np.random.default_rng(1), Fraction(power)
    edges, cuts = np.linspace(-5, 5, 82), (tuple(np.arange(-40, 41) / 20),)
    grid = replace(
        arch_witness().grid, step=random_map(spec.chain, inlined(spec.chain)), edges=edges, powers=(g, g), cuts=cuts
    )
    w, z = rng.uniform(1, 1.2, len(grid)), stats.norm.ppf((np.arange(4000) + 0.5) / 4000)

    def weight(vector, x):
        return vector[np.searchsorted(edges, x)] * np.maximum(np.abs(x) / 5, 1) ** float(g)

    x = np.concatenate([rng.uniform(-8, 8, 200), [-1e9, 50, 1e4]])[:, None]
    root = np.sqrt(1 + 2 * x**2)
    truth = np.mean(np.abs(2 * x / root * z) * weight(w, root * z), axis=1)
    with np.errstate(all="ignore"):
        assert np.all(truth <= weight(SlopeOperator(grid)(w), x[:, 0]))
