"""The product that bounds a density in the plane, against its values."""

import numpy as np
import pytest
from references.real_chains import spec

from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.product_bound import factors_above
from mcbound.models.reals.real_chain import real_chain
from mcbound.truncations.reals.mass_partition import partition_mass

HALF = {"m": ["-inf", "inf"], "s": [0, "inf"]}


def target(text):
    return real_chain(spec(HALF, log_target=text)).target


@pytest.mark.parametrize("flat", [False, True])
def test_a_normal_model_is_a_density(flat):
    density = target("sum(-log(s) - (k - m)^2/(2*s^2) for k in range(8))" + " - m^2/200 - s" * (not flat))
    points = np.random.default_rng(0).uniform([-20, 0], 20, (500, 2))
    above = sum(log_at(factor, points[:, [k]]) for k, factor in enumerate(factors_above(density, flat)))
    m, s = points.T
    assert (
        above >= sum(-np.log(s) - (k - m) ** 2 / (2 * s**2) for k in range(8)) - (m**2 / 200 + s) * (not flat) - 1e-9
    ).all()
    assert partition_mass(density).valid.holds


@pytest.mark.parametrize("joint", ["m^2/s", "-m/s", "-m^2*log(s)", "-m^2/(s - 1)", "-m^3*s", "-s/m^2", "1/(m + s)"])
def test_a_term_that_may_be_positive_or_undefined_is_not_dropped(joint):
    assert factors_above(target(f"{joint} - m^4 - s")) is None
