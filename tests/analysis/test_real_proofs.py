import math

import numpy as np
import pytest
from pytest import approx
from references.real_chains import HALF, LINE, LONG, PLANE, normal_density, normal_distance, refined_gap, report


@pytest.mark.parametrize("seed", range(4 * LONG))
def test_mixtures_of_normals(seed):
    random = np.random.default_rng(seed)
    parts = random.uniform([0.1, -2.5, 0.5], [1, 2.5, 1.2], (random.integers(1, 4), 3)).round(2)
    step, end = round(random.uniform(0.7, 3), 2), 4 if seed % 2 else 14
    target = " + ".join(f"{w}/{sd}*exp(-((x - {mean})/{sd})^2/2)" for w, mean, sd in parts)
    found = report("spectrum,proof", {"x": [-4, 4]} if seed % 2 else LINE, target=target, proposal={"normal": step})
    low, high = (max(-end, (parts[:, 1] - 8 * parts[:, 2]).min()), min(end, (parts[:, 1] + 8 * parts[:, 2]).max()))
    gap = refined_gap(lambda x: sum(w * normal_density(x, mean, sd) for w, mean, sd in parts), step, low, high)
    assert 0.95 * gap < found.gap.lower <= gap <= found.gap.upper < 1.05 * gap
    assert found.gap.truth == approx(gap, rel=2e-3)


@pytest.mark.parametrize(
    ("reals", "target", "density", "ends"),
    [
        ({"x": [0, 1]}, "x^2*(1 - x)^4", lambda x: x**2 * (1 - x) ** 4, (0, 1)),
        ({"x": [0, "pi"]}, "sin(x)", np.sin, (0, math.pi)),
        (LINE, "x^2*exp(-x^2)", lambda x: x**2 * np.exp(-(x**2)), (-6, 6)),
    ],
)
def test_densities_that_vanish(reals, target, density, ends):
    found, gap = (report("proof", reals, target=target, proposal={"normal": 0.8}), refined_gap(density, 0.8, *ends))
    assert 0.95 * gap < found.gap.lower <= gap <= found.gap.upper < 1.05 * gap


def test_a_spike_between_grid_points():
    found = report("spectrum,proof", {"x": [-5, 5]}, target="exp(-x^2/2) + 10^9*exp(-((x - 1.2345678)*10^9)^2/2)")
    # The chance of leaving the spike, over the mass outside it, is at most this.
    assert 0 < found.gap.lower <= found.gap.truth <= found.gap.upper < 1.4831e-9


def test_a_faint_mode_past_every_window_is_never_proved_away():
    found = report("proof", target="exp(-x^2/2) + 1e-200*exp(-(x - 5000)^2/2)")
    assert found.gap.lower == 0
    assert any("drifts inward" in note for note in found.notes)


@pytest.mark.parametrize(
    ("reals", "keys"),
    [
        (LINE, {"log_target": "-sqrt(1 + abs(x))"}),
        ({"x": [0, 1]}, {"target": "1/sqrt(x)"}),
        (LINE, {"proposal": {"independent": "exp(-x^2)"}}),
        (PLANE, {"log_target": "-3*log(4 + u^2 + v^2)"}),
    ],
)
def test_no_gap(reals, keys):
    assert report("proof", reals, **keys).gap.upper == 0


def test_langevin_sticks_in_a_quartic_tail():
    found = report("spectrum,proof", log_target="-x^4/4", proposal={"normal": 0.5, "mean": "x - x^3/8"})
    assert found.gap.truth == 0 and found.gap.upper < 1e-15


def test_an_independence_sampler_gets_its_exact_gap():
    found = report(reals=HALF, target="x*exp(-x)", proposal={"independent": "exp(-x/2)"}, lazy=0.5, steps=[10])
    gap = math.e / 4 / 2
    assert gap * (1 - 1e-5) < found.gap.lower <= gap <= found.gap.upper < gap * (1 + 1e-5)
    assert found.distance[0].bound == approx((1 - gap) ** 10, rel=1e-4)


@pytest.mark.parametrize("r", [0.6, -0.6])
def test_burn_in_of_an_autoregression_from_a_point(r):
    found = report("proof,distance", proposal={"normal": 0.8, "mean": f"{r}*x"}, start=2, steps=[1, 5, 20])
    gap = 1 - max(r, r * r)
    assert 0.95 * gap < found.gap.lower <= gap <= found.gap.upper < 1.05 * gap
    assert 0.6 <= found.beta.bound < 0.63
    for row in found.distance:
        exact = normal_distance(2 * r**row.steps, math.sqrt(1 - r ** (2 * row.steps)))
        assert exact <= row.bound < 20 * exact


def test_burn_in_from_a_density_wider_than_the_target():
    keys = {"proposal": {"normal": 0.8, "mean": "0.6*x"}, "start": {"weight": "exp(-x^2/8)"}, "steps": [0, 5, 20]}
    found = report("proof,distance", **keys)
    for row in found.distance:
        exact = normal_distance(0, math.sqrt(1 + 3 * 0.36**row.steps))
        assert exact <= row.bound and (row.steps > 5 or row.truth == approx(exact, rel=2e-3))
    assert found.mixing[1].truth <= found.mixing[1].bound < 60


def test_a_users_lyapunov_function():
    assert 0.19 < report("proof", lyapunov="exp(x^2/4)").gap.lower < 0.20187
    assert report("proof", lyapunov="exp(-x^2)").gap.lower == 0


def test_a_box_in_the_plane():
    # With a flat target and steps that span the box, a move is a draw from the target, 1/2.5^2 of the time.
    flat = report("proof", {"u": [0, 1], "v": [0, 1]}, target="1", proposal={"uniform": 1.25})
    assert 0.159 < flat.gap.lower <= 0.16 <= flat.gap.upper < 0.1601
    found = report("spectrum,proof", {"u": [-2, 2], "v": [-2, 2]}, log_target="-(u^2 - u*v + v^2)/2")
    assert found.gap.truth / 2 < found.gap.lower < found.gap.truth < found.gap.upper


def test_vanishing_steps_get_no_lower_bound():
    assert report("proof", proposal={"uniform": "10^-300"}).gap.lower == 0
