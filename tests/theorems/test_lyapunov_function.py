"""Every form in which the drift is enclosed holds -LV/V, worked out from its definition."""

import random

import mpmath
import pytest
from references.lattices import LONG, PLANE, QUADRANT, chain_of, metropolis, network
from references.states import cells_around, random_states, value_at

from mcbound.enclosure.cones import cover
from mcbound.enclosure.regions import Box
from mcbound.models.countable.weight_ratios import valley_directions
from mcbound.theorems.countable.line_correction import LineCorrection
from mcbound.theorems.countable.lyapunov_function import InverseRoot, drift_of

V = "exp(i/4) + exp(j/8)"
PHI = LineCorrection((1, 0), 2, -1, (0.5, -0.25, 1.0, 0.125))
CHAINS = [
    ("-sqrt(1 + i^2 + j^2 + i*j)/2", PLANE),
    ("-(i^2 + j^2 - i*j)/8", PLANE),
    ("-max(abs(i), abs(j)) - abs(i - 2*j)/4", PLANE),
    ("-i - lgamma(j + 1) + log(1 + i*j)", QUADRANT),
    ({(1, 0): "8", (-1, 0): "2*i", (-2, 1): "i*(i-1)/16", (2, -1): "j"}, QUADRANT),
    ({(1, 0): "1", (0, 1): "2", (-1, 0): "9*i/(i+j)", (0, -1): "9*j/(i+j)"}, QUADRANT),
]


def phi(i, j):
    return mpmath.exp(PHI.logs[j + 1] if i >= 2 and -1 <= j <= 2 else 0)


@pytest.mark.parametrize("seed", range(len(CHAINS) * LONG))
def test_drift_is_enclosed(seed):
    rng, (model, space) = random.Random(seed), CHAINS[seed % len(CHAINS)]
    chain = chain_of((network(model) if isinstance(model, dict) else metropolis(model, space)) + f"\nlyapunov: {V}")
    walk, box = chain.walk, chain.walk.box
    states = random_states(rng, Box(box.names, [lo - 1 for lo in box.lo], box.hi))
    cells = cells_around(rng, cover(box, (0, 0), valley_directions(walk)), states, (12, 30))

    def rate(x, y):
        if isinstance(model, dict):
            return value_at(model[y[0] - x[0], y[1] - x[1]], x)
        return mpmath.exp(min(value_at(model, y) - value_at(model, x), 0)) / 4

    ratios = {
        InverseRoot(): lambda x, y: mpmath.sqrt(rate(y, x) / rate(x, y)),
        InverseRoot((PHI,)): lambda x, y: mpmath.sqrt(rate(y, x) / rate(x, y)) * phi(*y) / phi(*x),
        chain.spec.lyapunov: lambda x, y: value_at(V, y) / value_at(V, x),
    }
    with mpmath.workdps(120):
        for v, ratio in ratios.items():
            found = drift_of(walk, v).on(cells)
            assert found.defined.any()
            for x, lo, hi in zip(states, found.lo.tolist(), found.hi.tolist(), strict=True):
                ends = [(x[0] + a, x[1] + b) for a, b in walk.moves]
                drift = sum(rate(x, y) * (1 - ratio(x, y)) for y in ends if space == PLANE or min(y) >= 0)
                assert not (lo <= hi) or lo - 1e-40 <= drift <= hi + 1e-40
