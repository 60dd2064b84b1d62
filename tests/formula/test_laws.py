"""Each law against SciPy's, with Stan's parameters."""

import numpy as np
import pytest
from flint import arb
from scipy import stats

from mcbound.formula.expr import const, var
from mcbound.formula.floats import evaluate
from mcbound.formula.laws import LAWS

CASES = {
    "normal": ((1.5, 0.7), stats.norm),
    "lognormal": ((0.3, 0.8), lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu))),
    "student_t": ((3.5, 1, 2), stats.t),
    "uniform": ((-1, 2.5), lambda a, b: stats.uniform(a, b - a)),
    "gamma": ((2.5, 4), lambda shape, rate: stats.gamma(shape, scale=1 / rate)),
    "inv_gamma": ((3.5, 4), lambda shape, scale: stats.invgamma(shape, scale=scale)),
    "exponential": ((3,), lambda rate: stats.expon(scale=1 / rate)),
    "beta": ((2, 3.5), stats.beta),
    "bernoulli": ((0.3,), stats.bernoulli),
    "binomial": ((9, 0.3), stats.binom),
    "poisson": ((2.5,), stats.poisson),
    "categorical": ((1, 3, 4), lambda *w: stats.rv_discrete(values=(range(3), np.divide(w, sum(w))))),
}


def test_every_law_has_a_case():
    assert CASES.keys() == LAWS.keys()


@pytest.mark.parametrize("name", CASES)
def test_densities_quantiles_and_ends(name):
    (numbers, reference), law = CASES[name], LAWS[name]
    parameters, theirs, levels = list(map(const, numbers)), reference(*numbers), np.array([0.1, 0.45, 0.9])
    points = theirs.ppf(levels)
    logs = theirs.logpmf(points) if law.family.is_whole else theirs.logpdf(points)
    assert evaluate(law.log_density(var("v"), *parameters), {"v": points}) == pytest.approx(logs)
    assert [evaluate(end, {}) for end in law.ends(*parameters)] == list(theirs.support())
    if not law.family.is_whole:
        z, shapes = evaluate(law.inverse(var("v"), *parameters), {"v": points}), law.shapes(*parameters)
        assert evaluate(law.value(var("z"), *parameters), {"z": z}) == pytest.approx(points)
        found = [float(law.family.cdf(arb(x), *(arb(evaluate(shape, {})) for shape in shapes))) for x in z]
        assert found == pytest.approx(levels if law.rises else 1 - levels)
