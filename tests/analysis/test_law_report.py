"""The stationary law, the means over time and the run lengths, against closed forms."""

import math
from dataclasses import replace

import numpy as np
import pytest
from references.makers import metropolis
from scipy.stats import binom, poisson

import mcbound
from mcbound.analysis.finite_analysis import FiniteAnalysis
from mcbound.analysis.pipeline import Listing
from mcbound.errors import McboundError
from mcbound.estimates.heaviest_states import confirmed_masses
from mcbound.models.starting_law import point_law
from mcbound.results import Fact, not_proved

COIN = {"kind": "matrix", "labels": ["heads", "tails"], "rows": [[0.9, 0.1], [0.3, 0.7]]}
SERVERS = {"kind": "birth-death", "time": "continuous", "states": [0, 400], "up": 10, "down": "x"}


def urn(balls):
    return {"kind": "birth-death", "states": [0, balls], "up": f"({balls} - x)/{2 * balls}", "down": f"x/{2 * balls}"}


def observed(chain, observe, only="observe", **more):
    return mcbound.bound({"chain": chain, "observe": observe, **more}, only=only)


def test_a_small_chain_lists_every_state_in_order():
    report = mcbound.bound({"chain": urn(30)}, only="observe")
    assert [row.state for row in report.stationary] == list(range(31))
    assert [row.probability for row in report.stationary] == pytest.approx(binom.pmf(range(31), 30, 0.5), rel=1e-9)
    assert report.stationary_mass == 1
    assert [row.state for row in mcbound.bound({"chain": COIN}).stationary] == ["heads", "tails"]


def test_a_large_chain_lists_its_heaviest_states_and_their_mass():
    report = mcbound.bound({"chain": urn(100_000)}, only="observe")
    states = [row.state for row in report.stationary]
    assert (states[:3], len(states)) == ([50_000, 49_999, 50_001], 500)
    assert report.stationary_mass == pytest.approx(binom.pmf(states, 100_000, 0.5).sum())


def test_a_truncation_lists_only_what_a_narrower_one_confirms():
    light, heavy = -np.arange(60.0), -1.5 * np.log1p(np.arange(60))
    found = confirmed_masses(metropolis(light), metropolis(light[:20]))
    assert [row.state for row in found] == list(range(20))
    assert all(abs(row.probability - (1 - 1 / math.e) * math.exp(-row.state)) < row.error for row in found)
    assert confirmed_masses(metropolis(heavy), metropolis(heavy[:30])) == []


@pytest.mark.parametrize("top", [400, "inf"])
def test_infinitely_many_servers_fill_as_a_poisson_law(top):
    times = [3, 0, 0.01, 1, 1e9]
    row = observed(SERVERS | {"states": [0, top]}, {"busy": "x"}, start=0, steps=times).observe["busy"]
    assert row.steps == times
    assert row.transient == pytest.approx([-10 * math.expm1(-t) for t in times], rel=1e-7)


def test_a_mean_that_a_narrower_truncation_does_not_confirm_is_left_out(monkeypatch):
    def listing(size, narrower=None):
        return Listing(metropolis(np.zeros(size)), point_law(size, 0), narrower)

    monkeypatch.setattr(FiniteAnalysis, "listing", lambda self: listing(40, lambda: listing(20)))
    report = observed(urn(4), {"f": "x"}, start=0, steps=[10, 1000])
    assert [mean is None for mean in report.observe["f"].transient] == [False, True]
    assert (report.stationary, len(report.notes)) == ([], 2)


def test_a_tiny_probability_over_time_keeps_its_digits():
    times = [0.05, 1, 5]
    found = observed(SERVERS, {"many": "x >= 100"}, start=0, steps=times).observe["many"].transient
    assert found == pytest.approx([poisson.sf(99, -10 * math.expm1(-t)) for t in times], rel=1e-7, abs=0)
    found = observed(urn(300), {"all": "x == 300"}, start=0, steps=[299, 300]).observe["all"].transient
    assert found == pytest.approx([0, math.factorial(300) / 600**300], rel=1e-7, abs=0)


def test_the_means_follow_the_worst_start_at_the_times_of_the_distances():
    report = observed(COIN, {"tails": "x"}, only=None)
    row = report.observe["tails"]
    assert (report.worst_start, row.steps) == ("tails", [distance.steps for distance in report.distance])
    assert row.transient == pytest.approx([0.25 + 0.75 * 0.6**k for k in row.steps], rel=1e-9)
    assert "name a `start`" in observed(COIN, {"tails": "x"}, steps=[1]).notes[0]


def test_a_weighted_start_and_a_periodic_chain():
    ring = {"kind": "matrix", "rows": [[0, 1, 0], [0, 0, 1], [1, 0, 0]]}
    row = observed(ring, {"f": "x"}, start={"weight": "x"}, steps=[0, 1, 10**6 + 1]).observe["f"]
    assert row.transient == pytest.approx([5 / 3, 2 / 3, 2 / 3])


def test_a_time_past_the_budget_is_skipped_with_a_note():
    walk = {"kind": "birth-death", "states": [0, 20_000], "up": 0.3, "down": 0.3}
    spec = {"chain": walk, "observe": {"f": "x"}, "start": 10_000, "steps": [10, 10**8]}
    report = mcbound.bound(spec, only="observe", effort=0.01)
    assert report.observe["f"].transient == [pytest.approx(10_000), None]
    assert any("Skipped some means over time" in note and "--effort" in note for note in report.notes)


def test_the_run_length_gives_the_standard_error_asked_for():
    observe = {"asked": "x", "usual": "x", "centred": "x - 1/4", "constant": "2"}
    found = observed(COIN, observe, precision={"asked": 0.05}).observe
    spread = 3 / 16 * (1 + 0.6) / (1 - 0.6)
    assert found["asked"].run_length == round(spread / 0.05**2)
    assert (found["usual"].precision, found["usual"].run_length) == (pytest.approx(0.0025), round(spread / 0.0025**2))
    assert found["centred"].run_length == 40_000
    assert found["constant"].run_length is None


def test_a_rare_event_is_measured_against_its_own_probability():
    row = observed(SERVERS, {"many": "x >= 60"}).observe["many"]
    assert row.precision == pytest.approx(poisson.sf(59, 10) / 100, rel=1e-6, abs=0)


def test_only_proved_ends_are_recorded_and_a_mean_outside_them_is_an_error(monkeypatch):
    real = FiniteAnalysis.mean_bounds
    open_bound = not_proved("mean of f", "", "", Fact("V exists", None, "none was found"))
    monkeypatch.setattr(FiniteAnalysis, "mean_bounds", lambda self: {"f": open_bound})
    report = observed(COIN, {"f": "x"}, only="observe,proof")
    assert (report.observe["f"].lower, report.observe["f"].upper) == (None, None)
    assert "The mean of f is not proved: none was found." in report.notes
    monkeypatch.setattr(FiniteAnalysis, "mean_bounds", lambda self: {"f": replace(real(self)["f"], lower=0.3, upper=1)})
    with pytest.raises(McboundError, match=r"the mean of f is computed as 0\.25"):
        observed(COIN, {"f": "x"}, only="observe,proof")


def test_a_mean_keeps_falling_after_the_chain_is_all_but_absorbed():
    deaths = {"kind": "birth-death", "states": [0, 300], "up": 0, "down": "x/1000"}
    row = observed(deaths, {"alive": "x"}, start=300, steps=[10, 400_000]).observe["alive"]
    assert row.transient == pytest.approx([300 * 0.999**10, 300 * 0.999**400_000], rel=1e-7, abs=0)


@pytest.mark.parametrize("time", ["discrete", "continuous"])
def test_a_chain_with_several_closed_classes_gets_its_means_over_time(time):
    ruin = {"kind": "birth-death", "states": [0, 10], "up": "(0 < x < 10)/2", "down": "(0 < x < 10)/2", "time": time}
    means = observed(ruin, {"coins": "x", "rich": "x == 10"}, start=3, steps=[0, 5, 10**12]).observe
    assert means["coins"].transient == pytest.approx([3, 3, 3]) and means["coins"].mean is None
    assert means["rich"].transient[::2] == pytest.approx([0, 0.3])
    assert observed(ruin, {"coins": "x"}, "observe,reach", start=3).observe["coins"].steps == [5, 10, 20, 40, 80]
    assert "need a `start`" in observed(ruin, {"coins": "x"}).notes[-1]


def test_a_mean_over_a_very_short_time_counts_the_first_jump():
    chain = {"kind": "matrix", "time": "continuous", "rows": [[-1, 1], [1, -1]]}
    found = observed(chain, {"moved": "x"}, start=0, steps=[1e-30]).observe["moved"].transient
    assert found == pytest.approx([1e-30], rel=1e-6, abs=0)


def test_an_observable_with_no_value_at_a_transient_state_gets_a_note():
    report = observed({"kind": "matrix", "rows": [[0.5, 0.5], [0, 1]]}, {"f": "1/x", "g": "1 - x"}, start=0, steps=[1])
    assert report.observe["f"].mean == 1 and "not given: at x = 0, `1/x` is undefined" in report.notes[-1]
