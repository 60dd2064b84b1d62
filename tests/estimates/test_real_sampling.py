import numpy as np
import pytest
from pytest import approx
from references.real_chains import HALF, LINE, PLANE, report, spec

from mcbound.estimates.sampling import sample

STEPS = 12_000


def run(steps, seed=1, **keys):
    names, rows = sample(spec(**keys), steps, seed)
    return names, np.array(list(rows))


@pytest.mark.parametrize(
    "keys",
    [
        {"reals": LINE, "target": "exp(-(x - 1)^2) + exp(-(x + 1)^2)/2", "proposal": {"uniform": 3}},
        {"reals": LINE, "proposal": {"normal": 1.4, "mean": "x/4 + 0.2"}, "lazy": 0.3},
        {
            "reals": HALF,
            "target": "x^2*exp(-x)",
            "proposal": {"independent": "1/(4 + x^2)"},
            "start": {"weight": "x < 1"},
        },
    ],
)
def test_long_runs_agree_with_the_report(keys):
    names, rows = run(STEPS, **keys)
    found, x = report("observe", observe={"x": "x"}, **keys), rows[:, 0]
    seen = found.observe["x"]
    assert names == ["x"] and len(x) == STEPS + 1
    assert np.mean(np.diff(x) != 0) == approx(found.acceptance * (1 - keys.get("lazy", 0)), abs=0.02)
    assert x.mean() == approx(seen.mean, abs=4 * np.sqrt(seen.variance * seen.autocorrelation_time / STEPS))
    assert x.var() == approx(seen.variance, rel=0.12)


def test_gibbs_from_far_out():
    target = "-(u^2 - u*v + v^2)/1.5"
    _, rows = run(3000, reals=PLANE, kind="gibbs", scan="systematic", log_target=target, start=[0, 200])
    assert rows[1] == approx([100, 50], abs=4)
    assert np.cov(rows[20:].T) == approx(np.array([[1, 0.5], [0.5, 1]]), abs=0.12)


def test_in_continuous_time_each_row_is_a_jump():
    names, rows = run(3000, time="continuous", lazy=0.5)
    assert names == ["time", "x"] and np.all(np.diff(rows, axis=0) != 0)
    assert 3000 / rows[-1, 0] == approx(0.7048 / 2, rel=0.08)


@pytest.mark.parametrize("start", [{}, {"start": {"weight": "x < 1"}}])
def test_a_log_normal_step_does_not_start_at_a_mode_that_it_cannot_leave(start):
    _, rows = run(STEPS, reals=HALF, target="exp(-x)", proposal={"lognormal": 2}, **start)
    assert rows.mean() == approx(1, abs=0.1)


def test_a_seed_fixes_the_run():
    assert np.array_equal(run(50)[1], run(50)[1]) and not np.array_equal(run(50)[1], run(50, 2)[1])
