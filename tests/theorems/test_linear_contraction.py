import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mat
from pytest import approx
from scipy import stats
from scipy.linalg import solve_discrete_lyapunov

from mcbound.estimates.samplers.linear_distances import normal_total_variation
from mcbound.models.samplers.linear_chain import LinearChain
from mcbound.numerics.interval import Interval
from mcbound.numerics.interval_matrices import inverse, least_eigenvalue, norm, product
from mcbound.results import Fact
from mcbound.search.samplers.normal_search import linear_witness
from mcbound.theorems.samplers.linear_contraction import Witness, verify
from mcbound.theorems.samplers.normal_distance import normal_distance
from mcbound.theorems.samplers.random_step_count import mean_distance

GIVEN = (Fact("the chain is as given", True, "it is"),)
PLANE = np.stack(np.meshgrid(*[np.linspace(-9, 9, 241)] * 2), axis=-1).reshape(-1, 2)
CHAINS = {
    "defective": ([[0.8, 5], [0, 0.8]], [[1, 0], [0, 1]]),
    "rotating": ([[0.6, -0.7], [0.7, 0.6]], [[1, 0.5], [0.5, 1]]),
    "singular noise": ([[1.2, -0.4], [1, 0]], [[1, 0], [0, 0]]),
    "nilpotent": ([[0, 3], [0, 0]], [[1, 0], [0, 1]]),
}


def linear(b, noise, **keys):
    b, noise = np.array(b, float), np.array(noise, float)
    chain = LinearChain(Interval(b), Interval(np.ones(len(b))), Interval(noise), **keys)
    centre = np.linalg.solve(np.eye(len(b)) - b, np.ones(len(b)))
    return chain, linear_witness(chain, np.linalg.cholesky(solve_discrete_lyapunov(b, noise)), centre)


def by_quadrature(mean, covariance):
    """The distance from N(0, I) in the plane."""
    ratio = stats.multivariate_normal(mean, covariance).logpdf(PLANE) - (
        own := -(PLANE**2).sum(1) / 2 - math.log(2 * math.pi)
    )
    return float(np.exp(own) @ -np.expm1(np.minimum(ratio, 0))) * 0.075**2


def true_distances(chain, witness, start, counts):
    back, law = np.linalg.inv(witness.root), (start, np.zeros((2, 2)))
    for count in range(1, max(counts) + 1):
        b = chain.matrix.mid
        law = b @ law[0] + 1, b @ law[1] @ b.T + chain.covariance.mid
        if count in counts:
            yield count, by_quadrature(back @ (law[0] - witness.centre), back @ law[1] @ back.T)


def test_an_autoregression_gets_its_true_mixing_times():
    chain, witness = linear([[0.9]], [[1]])
    bounds, (curve,) = verify(chain, GIVEN, Interval(witness.centre + 10), witness)
    assert [curve.mixing_time(Fraction(1, n), False) for n in (4, 100)] == [19, 49]
    assert 0.9 <= bounds[0].upper < 0.9 + 1e-9 and bounds[0].quantity == "contraction" and bounds[0].proved


@pytest.mark.parametrize("name", CHAINS)
def test_good_and_wrong_witnesses_never_undercut_the_truth(name):
    chain, good = linear(*CHAINS[name])
    rng, start = np.random.default_rng(1), np.array([7.0, -4.0])
    truths, radius = (
        dict(true_distances(chain, good, start, (3, 10, 30, 60))),
        max(abs(np.linalg.eigvals(chain.matrix.mid))),
    )
    beta = np.linalg.norm(np.linalg.solve(good.root, chain.matrix.mid @ good.root), 2)
    wrong = [replace(good, centre=start), replace(good, norm=good.norm / 2), replace(good, root=good.root * 0)]
    wrong += [replace(good, root=good.root * math.nan), replace(good, centre=good.centre * math.nan)]
    wrong += [
        replace(good, root=good.root @ (np.eye(2) + size * rng.normal(size=(2, 2)))) for size in (1e-3, 0.01, 0.03, 1)
    ]
    for witness in [good, *wrong]:
        with np.errstate(all="ignore"):
            bounds, curves = verify(chain, GIVEN, Interval(start), witness)
            assert all(curve.distance(k) >= truth * 0.999 - 1e-12 for curve in curves for k, truth in truths.items())
        assert all(b.upper >= {"contraction": radius, "beta": beta}.get(b.quantity, 0) for b in bounds if b.proved)
    bounds, (curve,) = verify(chain, GIVEN, Interval(start), good)
    assert bounds[0].upper < radius + 0.01 and curve.distance(60) < 1.1 * truths[60] + 1e-12


@pytest.mark.parametrize("b", [1.0, -1.0, 1.001, 30.0])
def test_a_chain_that_does_not_contract_gets_no_proof(b):
    chain = LinearChain(Interval([[b]]), Interval([0.0]), Interval([[1e-6]]))
    bounds, curves = verify(chain, GIVEN, Interval([0.0]), Witness(np.eye(1), np.zeros(1), 0.5))
    assert not curves and not any(bound.proved for bound in bounds)


def test_the_distance_between_normal_laws():
    rng = np.random.default_rng(2)
    for _ in range(20):
        shifts, losses = rng.normal(size=2) * 10 ** rng.uniform(-3, 0.5), 0.9 * rng.random(2) * 10 ** rng.uniform(-3, 0)
        truth = by_quadrature(shifts, np.diag(1 - losses))
        assert normal_total_variation(shifts, losses).value == approx(truth, rel=2e-3)
        assert normal_distance(np.linalg.norm(shifts), losses.sum(), np.linalg.norm(losses)) >= truth * 0.999


@pytest.mark.parametrize("time", [1, 7, 300, 3000])
def test_a_random_count_of_steps(time):
    factor = math.exp(-5 / time)
    for timed, truth in ((False, (0.7 + 0.3 * factor) ** time), (True, math.exp(-0.3 * time * (1 - factor)))):
        assert truth * (1 - 1e-12) <= mean_distance(lambda n: factor**n, time, Fraction(3, 10), timed) < truth * 1.02


def test_interval_matrices_hold_the_exact_results():
    def rational(a):
        return fmpq_mat([[fmpq(*x.as_integer_ratio()) for x in row] for row in a.tolist()])

    rng = np.random.default_rng(3)
    for _ in range(10):
        a, b = rng.normal(size=(2, 5, 5)) * 10 ** rng.uniform(-2, 2, (2, 5, 5))
        for found, truth in (
            (product(Interval(a), Interval(b)), rational(a) * rational(b)),
            (inverse(Interval(a)), rational(a).inv()),
        ):
            assert min((truth - rational(found.lo)).entries()) >= 0 >= max((truth - rational(found.hi)).entries())
        assert norm(Interval(a)) >= np.linalg.norm(a, 2)
    second = Interval(2 * np.eye(3) - np.eye(3, k=1) - np.eye(3, k=-1))
    assert (
        0.5857 < least_eigenvalue(second, 0.58578) < 2 - math.sqrt(2) and least_eigenvalue(second, 0.586) == -math.inf
    )
    assert inverse(Interval([[1.0, 1.0], [1.0, 0.9]], [[1.0, 1.0], [1.0, 1.2]])) is None
